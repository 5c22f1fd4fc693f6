/*
 * A profile has one name for a function and for the pieces that a compiler makes of it: foo.resume
 * of a coroutine, foo.isra.0. Entering such a piece need not be a call of foo. So, like
 * llvm-profgen, we take a function's start for its entry if a symbol there has its name, or if it
 * has no other piece.
 */
#include "convert/llvm/entries.h"

#include "base/symbol_names.h"
#include "flow/probe_records.h"
#include "profile/llvm_names.h"

struct candidate {
	const char *name;
	const char *stem; /* its symbol's name up to the first dot */
	uint64_t entry;
	bool is_confirmed;
};

struct entry_place {
	uint64_t key; /* an address */
	size_t function;
};

struct piece_count {
	const char *key; /* a name or a stem */
	uint64_t address;
	bool has_several;
};

struct search {
	struct window strings;
	symbol_vec symbols;		  /* in order of name offset */
	VEC(struct candidate) candidates; /* for each function */
	MAP(struct entry_place) starts;
	struct string_pool stems;
	MAP(struct piece_count) pieces;
};

static void search_deinit(struct search *search)
{
	window_deinit(&search->strings);
	vec_deinit(&search->symbols);
	vec_deinit(&search->candidates);
	map_deinit(&search->starts);
	string_pool_deinit(&search->stems);
	map_deinit(&search->pieces);
}

static struct error *count_piece(struct search *search, const char *key, uint64_t address)
{
	struct piece_count *count = map_insert(&search->pieces, &key);
	TRY_ALLOC(count);
	count->has_several |= count->address && count->address != address;
	count->address = address;
	return NULL;
}

static bool has_several_pieces(const struct search *search, const char *key)
{
	const struct piece_count *count = map_find(&search->pieces, &key);
	return count && count->has_several;
}

static struct error *compare_with_symbols(struct search *search)
{
	vec_each(symbol, &search->symbols) {
		const struct entry_place *start = map_find(&search->starts, &symbol->address);
		if (!start)
			continue;

		struct candidate *candidate = &search->candidates.items[start->function];
		const char *name;
		TRY(window_string(&search->strings, symbol->name, &name));
		size_t length = length_without(name, SUFFIX_LTO | SUFFIX_TAIL);
		if (strncmp(name, candidate->name, length) == 0 && !candidate->name[length])
			candidate->is_confirmed = true;
		if (!candidate->is_confirmed && strchr(name, '.')) {
			candidate->stem = intern_bytes(&search->stems, name, strcspn(name, "."));
			TRY_ALLOC(candidate->stem);
		}
	}
	return NULL;
}

static struct error *add_candidate(struct search *search, const struct debug_function *function,
				   const char *name)
{
	size_t index = search->candidates.count;
	TRY_ALLOC(name && vec_push(&search->candidates,
				   (struct candidate){.name = name, .entry = function->entry}));
	vec_each(part, &function->parts)
		TRY(count_piece(search, name, part->start));
	if (map_find(&search->starts, &function->entry))
		return NULL;
	struct entry_place *start = map_insert(&search->starts, &function->entry);
	TRY_ALLOC(start);
	start->function = index;
	return NULL;
}

/* The symbol table shows the pieces that were not sampled, whose DWARF we do not read. */
static struct error *count_pieces_by_stem(struct search *search)
{
	if (search->stems.strings.count == 0)
		return NULL;
	vec_each(symbol, &search->symbols) {
		const char *name;
		TRY(window_string(&search->strings, symbol->name, &name));
		const char *stem = string_pool_find(&search->stems, name, strcspn(name, "."));
		if (stem)
			TRY(count_piece(search, stem, symbol->address));
	}
	return NULL;
}

static bool is_function(const struct symbol *symbol)
{
	return symbol->is_function;
}

struct error *find_function_entries(const debug_function_vec *functions,
				    const struct symbols *symbols, struct string_pool *names,
				    function_entries *entries)
{
	SCOPED(search_deinit)
	struct search search = {.strings.section = &symbols->names};
	vec_each(function, functions)
		TRY(add_candidate(&search, function,
				  llvm_canonical_name(names, debug_function_name(function))));
	TRY(symbols_collect(symbols, is_function, &search.symbols));
	TRY_ALLOC(vec_sort_by(&search.symbols, name));
	TRY(compare_with_symbols(&search));
	TRY(count_pieces_by_stem(&search));

	bool has_every_symbol = elf_find_section_type(symbols->elf, SHT_SYMTAB);
	for (size_t i = 0; i < functions->count; i++) {
		const struct candidate *candidate = &search.candidates.items[i];
		if (has_every_symbol && !candidate->is_confirmed &&
		    (has_several_pieces(&search, candidate->name) ||
		     has_several_pieces(&search, candidate->stem)))
			continue;
		struct function_entry *entry = map_insert(entries, &candidate->entry);
		TRY_ALLOC(entry);
		entry->name = candidate->name;
	}
	return NULL;
}

struct error *find_probed_entries(const struct probe_index *index, function_entries *entries)
{
	vec_each(code, &index->code) {
		if (!code->is_entry)
			continue;
		struct function_entry *entry = map_insert(entries, &code->start);
		TRY_ALLOC(entry);
		/* The parts of a coroutine have the probes, and so the name, of the whole. */
		uint64_t guid = llvm_name_hash(code->function);
		const struct probe_descriptor *own = map_find(&index->probes.descriptors, &guid);
		entry->name = own && own->name ? own->name
			      : code->record   ? root_name(index, code->record)
					       : code->function;
	}
	return NULL;
}
