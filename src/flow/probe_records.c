#include "flow/probe_records.h"

#include "base/symbol_names.h"
#include "base/writer.h"
#include "profile/llvm_names.h"

/* In a name: "f.__uniq.1.llvm.2.resume.cold.3" has 7. */
enum { MAX_DOTS = 32 };

/* The GUIDs of a sampled symbol's name, or of its start, and of that name up to its last dot. */
struct derivation {
	uint64_t derived, origin;
};

struct search {
	struct probe_index *index;
	struct string_pool *names;
	code_alias_vec *aliases;
	struct wanted_probes wanted;
	MAP(struct { const char *key; }) functions; /* that are sampled */
	VEC(struct derivation) derivations;	    /* the shorter origin of one name first */
	bool has_numbered_parts;
};

static void search_deinit(struct search *search)
{
	wanted_probes_deinit(&search->wanted);
	map_deinit(&search->functions);
	vec_deinit(&search->derivations);
}

/* The parts of a coroutine stay apart, since each has a frame of its own. */
static size_t length_of_function(const char *symbol)
{
	return length_without(symbol, SUFFIX_SECTION | SUFFIX_LTO | SUFFIX_TAIL);
}

static struct error *want(struct search *search, const char *function, const char *name,
			  size_t length, const char *suffix)
{
	SCOPED(writer_deinit) struct writer whole = {0};
	put_bytes(&whole, name, length);
	put_text(&whole, suffix);
	uint64_t hash = llvm_name_hash(writer_text(&whole));
	struct wanted_symbol *symbol = map_insert(&search->wanted.symbols, &hash);
	TRY_ALLOC(symbol);
	symbol->function = function;
	return writer_error(&whole);
}

/*
 * A pass that makes a function out of another names it with a suffix. The probes of its calls then
 * have the GUID of that name, for which there is no descriptor, but the numbers of the original.
 */
static struct error *want_descriptors(struct search *search, const char *name)
{
	if (!strchr(name, '.'))
		return NULL;
	SCOPED(free_pointer) char *start = strdup(name);
	TRY_ALLOC(start);
	struct derivation derivation = {0};
	for (size_t length = 0, dots = 0; name[length] && dots <= MAX_DOTS; dots++) {
		length = (size_t)(strchrnul(name + length + 1, '.') - name);
		start[length] = '\0';
		derivation = (struct derivation){llvm_name_hash(start), derivation.derived};
		start[length] = name[length];
		TRY_ALLOC(map_insert(&search->index->probes.descriptors, &derivation.derived));
		TRY_ALLOC(dots == 0 || vec_push(&search->derivations, derivation));
	}
	return NULL;
}

/* Wants the function's other parts too: their probes get zeros if they never ran. */
static struct error *add_alias(struct search *search, struct probed_code *code, const char *name)
{
	size_t length = length_without(name, SUFFIX_SECTION);
	const char *function = intern_bytes(search->names, name, length_of_function(name));
	TRY_ALLOC(function && map_insert(&search->functions, &function));
	TRY(want(search, function, name, length, name + length));
	TRY(want(search, function, name, length, name[length] ? "" : ".cold"));

	TRY(want_descriptors(search, name));
	search->has_numbered_parts |= starts_with(name + length, ".__part.");

	TRY_ALLOC(
		vec_push(search->aliases, (struct code_alias){code->start, llvm_name_hash(name)}));
	if (!code->function) {
		code->function = function;
		code->is_entry = !name[length];
	}
	return NULL;
}

/* With a section for each block, only the symbol table knows which parts a function has. */
static struct error *want_numbered_parts(struct search *search, const symbol_vec *all,
					 struct window *strings)
{
	vec_each(symbol, all) {
		const char *name;
		TRY(window_string(strings, symbol->name, &name));
		if (!has_suffix(name, SUFFIX_SECTION))
			continue;
		const char *function =
			string_pool_find(search->names, name, length_of_function(name));
		if (function && map_find(&search->functions, &function))
			TRY(want(search, function, name, strlen(name), ""));
	}
	return NULL;
}

static struct error *read_names(struct search *search, const struct symbols *symbols)
{
	SCOPED(vec_deinit) symbol_vec all = {0};
	SCOPED(window_deinit) struct window strings = {.section = &symbols->names};
	TRY(symbols_collect(symbols, symbol_is_in_code, &all));
	TRY_ALLOC(vec_sort_by(&all, name));
	vec_each(symbol, &all) {
		struct probed_code *code = probed_code_at(search->index, symbol->address);
		if (!code || code->start != symbol->address)
			continue;
		const char *name;
		TRY(window_string(&strings, symbol->name, &name));
		if (*name)
			TRY(add_alias(search, code, name));
	}
	TRY_ALLOC(vec_sort_by(search->aliases, address));
	vec_each(code, &search->index->code)
		TRY_ALLOC(vec_push(&search->wanted.code, (struct range){code->start, code->end}));
	return search->has_numbered_parts ? want_numbered_parts(search, &all, &strings) : NULL;
}

/* A damaged name would put a function's counts where the compiler never looks. */
static struct error *check_descriptors(const struct probes *probes, const struct elf *elf)
{
	vec_each(descriptor, &probes->descriptors)
		if (descriptor->name && llvm_name_hash(descriptor->name) != descriptor->key)
			return error_fix(
				error_new(FINDING_DAMAGED_PROBES,
					  "%s: .pseudo_probe_desc: the name '%s' does not have the "
					  "hash that stands beside it",
					  elf->path, descriptor->name),
				"rebuild the binary, or add --ignore-probes for a profile by "
				"lines");
	return NULL;
}

static void inherit_descriptors(struct search *search)
{
	struct probes *probes = &search->index->probes;
	vec_each(derivation, &search->derivations) {
		struct probe_descriptor *derived =
			map_find(&probes->descriptors, &derivation->derived);
		const struct probe_descriptor *origin =
			map_find(&probes->descriptors, &derivation->origin);
		if (!derived->name)
			*derived = (struct probe_descriptor){derived->key, origin->checksum,
							     origin->name};
	}
}

/* Of the sampled code that an absolute record has probes in, the first that is its own; or NULL. */
static const char *find_own_function(const struct probe_index *index,
				     const struct probe_record *record)
{
	const char *name = root_name(index, record);
	const struct probe *probe = index->probes.list.items + record->first_probe;
	for (uint32_t left = record->probe_count; left > 0; left--, probe++) {
		const struct probed_code *code = probed_code_at(index, probe->address);
		if (code && is_made_from(code->function, name))
			return code->function;
	}
	return NULL;
}

/*
 * Inlined probes that lost their context make records of their own, under the symbol that they lie
 * in. As in llvm-profgen, these count only if their function was sampled out of line too.
 */
static void drop_stray_records(struct search *search)
{
	struct probes *probes = &search->index->probes;
	size_t kept = 0;
	vec_each(record, &probes->records) {
		const char *name = root_name(search->index, record);
		if (record->is_absolute)
			record->function = find_own_function(search->index, record);
		if (!is_made_from(record->function, name) && !map_find(&search->functions, &name))
			continue;
		record->function = record->function ? record->function : name;
		probes->records.items[kept++] = *record;
	}
	probes->records.count = kept;
}

struct error *find_probe_records(struct probe_index *index, const struct elf *probe_file,
				 const struct symbols *symbols, struct string_pool *names,
				 code_alias_vec *aliases)
{
	SCOPED(search_deinit)
	struct search search = {.index = index, .names = names, .aliases = aliases};
	TRY(read_names(&search, symbols));
	TRY(probes_read(&index->probes, probe_file, &search.wanted, names));
	TRY(check_descriptors(&index->probes, probe_file));
	inherit_descriptors(&search);
	TRY(probes_drop_nameless(&index->probes, &index->nameless));
	drop_stray_records(&search);
	return NULL;
}
