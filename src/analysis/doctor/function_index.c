#include "analysis/doctor/function_index.h"

#include "base/symbol_names.h"
#include "profile/llvm_names.h"

#include <ctype.h>

static struct error *add_name(struct function_index *index, const char *name, bool is_symbol)
{
	if (map_find(&index->names, &name))
		return NULL;
	struct string_pool *pool = &index->program->names;
	const char *spellings[] = {llvm_canonical_name(pool, name), original_name(pool, name)};
	struct name_hashes *entry = map_insert(&index->names, &name);
	TRY_ALLOC(entry && spellings[0] && spellings[1]);
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		entry->hashes[i] = i > 0 && spellings[i] == spellings[0]
					   ? entry->hashes[0]
					   : llvm_name_hash(spellings[i]);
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

static struct error *read_debug_info(struct function_index *index)
{
	const struct debug_info *debug = &index->program->debug;
	struct error *error = program_read_debug_info(index->program, index->warnings);
	if (debug->missing_dwo.count || debug->damaged.count) {
		index->why_incomplete = "some of the binary's debug information could not be read";
		return error && debug->functions.count == 0 ? warn(index->warnings, error) : error;
	}
	if (!error || error->id != FINDING_NO_DEBUG_INFO)
		return error;
	error_destroy(error);
	index->why_incomplete = "the binary has no debug information (-g) to show what was inlined";
	return NULL;
}

struct error *function_index_build(struct function_index *index)
{
	if (index->is_built)
		return NULL;
	index->is_built = true;
	TRY(read_debug_info(index));
	vec_each(symbol, &index->program->symbols)
		if (symbol->is_code)
			TRY(add_name(index, symbol->name, true));
	vec_each(function, &index->program->debug.functions)
		TRY(add_scopes(index, function));
	return NULL;
}

/* Each identifier in a mangled name follows its length. */
bool function_index_may_have(struct function_index *index, const char *symbol)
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
		if (string_pool_find(&index->plain_inlinees, start, length))
			return true;
		at = start + length;
	}
	return false;
}

struct error *function_index_has_variant(const struct function_index *index, const char *symbol,
					 bool *found)
{
	*found = false;
	if (!starts_with(symbol, "_Z"))
		return NULL;
	SCOPED(free_pointer) char *variant = strdup(symbol);
	TRY_ALLOC(variant);
	for (char *at = variant; at[1] && at[2]; at++) {
		char own = at[1];
		if (!strchr("CD", *at) || !isdigit((unsigned char)own) || !strchr("EIB", at[2]))
			continue;
		for (at[1] = '0'; at[1] <= '5'; at[1]++) {
			uint64_t hash = llvm_name_hash(variant);
			*found |= map_find(&index->known, &hash) != NULL;
		}
		at[1] = own;
	}
	return NULL;
}

void function_index_deinit(struct function_index *index)
{
	map_deinit(&index->known);
	map_deinit(&index->names);
	string_pool_deinit(&index->plain_inlinees);
}
