#include "fit/stale/function_index.h"

#include "base/symbol_names.h"
#include "profile/llvm_names.h"

#include <ctype.h>

static struct error *add_name(struct function_index *index, const char *name, bool is_symbol)
{
	if (map_find(&index->names, &name))
		return NULL;
	struct string_pool *pool = &index->texts;
	const char *spellings[] = {llvm_canonical_name(pool, name), original_name(pool, name),
				   NULL};
	TRY_ALLOC(spellings[0] && spellings[1]);
	size_t stem = length_before_dot(spellings[1]);
	spellings[2] = index->cuts_names && spellings[1][stem] ? intern_bytes(pool, name, stem)
							       : spellings[1];
	struct name_hashes *entry = map_insert(&index->names, &name);
	TRY_ALLOC(entry && spellings[2]);
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		if (i > 0 && spellings[i] == spellings[i - 1])
			continue;
		entry->hashes[i] = llvm_name_hash(spellings[i]);
		struct known_function *known = map_insert(&index->known, &entry->hashes[i]);
		TRY_ALLOC(known);
		known->name = spellings[i];
		known->has_symbol |= is_symbol;
	}
	return NULL;
}

static struct error *add_scopes(struct function_index *index, const struct debug_function *function)
{
	vec_each(scope, &function->scopes) {
		const char *name = scope->function->name;
		if (!name)
			continue;
		TRY(add_name(index, name, false));
		if (scope != function->scopes.items && !is_mangled(name))
			TRY_ALLOC(intern_bytes(&index->plain_inlinees, name, strcspn(name, "<")));
	}
	return NULL;
}

struct error *function_index_want(struct function_index *index, uint64_t hash, const char *name)
{
	TRY_ALLOC(map_insert(&index->profiled, &hash));
	if (is_mangled(name)) {
		/* DWARF may name a constructor C4, where its symbol has C2. */
		const char *original = original_name(&index->texts, name);
		TRY_ALLOC(original);
		hash = original == name ? hash : llvm_name_hash(original);
		TRY_ALLOC(map_insert(&index->profiled, &hash));
		return NULL;
	}
	/* Operators have no identifier: those of lambdas and unnamed namespaces may match. */
	name = starts_with(name, "operator") ? "_GLOBAL__N_1" : name + (*name == '~');
	TRY_ALLOC(intern_bytes(&index->plain_profiled, name, strcspn(name, "<")));
	return NULL;
}

/* Each identifier in a mangled name follows its length. */
static bool has_identifier(const char *symbol, struct string_pool *identifiers)
{
	if (!is_mangled(symbol))
		return false;
	for (const char *at = symbol, *end = at + strlen(at); at < end;) {
		if (!isdigit((unsigned char)*at)) {
			at++;
			continue;
		}
		char *start;
		size_t length = strtoul(at, &start, 10);
		length = MIN(length, (size_t)(end - start));
		if (string_pool_find(identifiers, start, length))
			return true;
		at = start + length;
	}
	return false;
}

bool function_index_may_have(struct function_index *index, const char *symbol)
{
	return has_identifier(symbol, &index->plain_inlinees);
}

/* GCC's DWARF has only the plain name of a C++ function that is local to its file. */
static bool may_be_profiled(struct function_index *index, const struct named_symbol *symbol)
{
	const struct name_hashes *entry = map_find(&index->names, &symbol->name);
	for (size_t i = 0; i < ARRAY_SIZE(entry->hashes); i++)
		if (entry->hashes[i] && map_find(&index->profiled, &entry->hashes[i]))
			return true;
	return symbol->symbol.is_local && index->plain_profiled.strings.count > 0 &&
	       has_identifier(starts_with(symbol->name, "_ZZ") ? "_Z12_GLOBAL__N_1" : symbol->name,
			      &index->plain_profiled);
}

static struct error *read_symbols(struct function_index *index)
{
	TRY(name_code_symbols(index->image, &index->texts, &index->symbols));
	vec_each(symbol, &index->symbols)
		TRY(add_name(index, symbol->name, true));
	return image_find_parts(index->image, WITH_DWARF);
}

/* Of the functions at `addresses`, or of all for NULL. */
static struct error *read_debug_info(struct function_index *index, const number_vec *addresses)
{
	debug_info_deinit(&index->debug);
	enum wanted_files files = index->is_for_gcc || !addresses ? FILES_OF_FUNCTIONS : FILES_NONE;
	TRY(debug_info_read(
		&index->debug, index->image,
		(struct debug_request){addresses, &index->texts, files, index->is_for_gcc}));
	vec_each(function, &index->debug.functions)
		TRY(add_scopes(index, function));
	return NULL;
}

static struct error *read_profiled_code(struct function_index *index)
{
	SCOPED(vec_deinit) number_vec addresses = {0};
	vec_each(symbol, &index->symbols)
		TRY_ALLOC(!may_be_profiled(index, symbol) ||
			  vec_push(&addresses, symbol->symbol.address));
	TRY_ALLOC(numbers_sort_unique(&addresses));
	return addresses.count ? read_debug_info(index, &addresses) : NULL;
}

static struct error *read_all_code(struct function_index *index)
{
	TRY(read_debug_info(index, NULL));
	struct error *fault = debug_info_fault(&index->debug, index->image);
	if (fault)
		index->why_incomplete = "some of the binary's debug information could not be read";
	return fault ? warn(index->image->warnings, fault) : NULL;
}

struct error *function_index_read(struct function_index *index, enum index_depth depth)
{
	static struct error *(*const steps[])(struct function_index *) = {
		read_symbols, read_profiled_code, read_all_code};
	while (index->depth < depth) {
		TRY(steps[index->depth++](index));
		if (!index->image->dwarf_file)
			index->depth = INDEX_OF_ALL_CODE;
	}
	if (index->depth == INDEX_OF_ALL_CODE && index->debug.functions.count == 0 &&
	    !index->why_incomplete)
		index->why_incomplete =
			"the binary has no debug information (-g) to show what was inlined";
	return NULL;
}

static struct error *find_variant(const struct function_index *index, const char *symbol,
				  const struct known_function **found)
{
	SCOPED(free_pointer) char *variant = strdup(symbol);
	TRY_ALLOC(variant);
	for (char *at = variant; at[1] && at[2]; at++) {
		char own = at[1];
		if (!strchr("CD", *at) || !isdigit((unsigned char)own) || !strchr("EIB", at[2]))
			continue;
		for (at[1] = '0'; at[1] <= '5' && !*found; at[1]++) {
			uint64_t hash = llvm_name_hash(variant);
			*found = map_find(&index->known, &hash);
		}
		at[1] = own;
	}
	return NULL;
}

struct error *function_index_find(struct function_index *index, uint64_t hash, const char *symbol,
				  const struct known_function **found)
{
	for (enum index_depth depth = INDEX_OF_SYMBOLS;; depth = index->depth + 1) {
		TRY(function_index_read(index, depth));
		*found = map_find(&index->known, &hash);
		if (!*found && symbol && starts_with(symbol, "_Z"))
			TRY(find_variant(index, symbol, found));
		if (*found || index->depth == INDEX_OF_ALL_CODE)
			return NULL;
	}
}

void function_index_deinit(struct function_index *index)
{
	map_deinit(&index->profiled);
	string_pool_deinit(&index->plain_profiled);
	string_pool_deinit(&index->texts);
	vec_deinit(&index->symbols);
	debug_info_deinit(&index->debug);
	map_deinit(&index->known);
	map_deinit(&index->names);
	string_pool_deinit(&index->plain_inlinees);
}
