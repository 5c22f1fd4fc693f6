#include "binary/relocations.h"

#include "binary/arch/arch.h"
#include "binary/kernel.h"

enum { RUN_LENGTH = 256, MAX_FIELD_SIZE = 8 };

/* A run of entries of one table. They are mostly in order, so a run concerns a short stretch. */
struct run {
	uint64_t start, end;
	uint64_t furthest_end; /* of this run and all before it */
	const struct section *table;
	uint64_t first;	  /* the index of its first entry */
	uint64_t origin;  /* where the entries' section starts in what is read */
	uint64_t address; /* of that section */
};

struct relocation_index {
	const struct relocations *all;
	VEC(struct run) runs; /* in order of `start` */
};

struct relocations {
	const struct relocation_field *fields;
	number_vec symbols; /* their addresses */
	/* For each section. The first serves the file as a whole, through which code is read. */
	VEC(struct relocation_index) indexes;
};

/* NULL for a type that bears on neither control flow nor DWARF. */
static const struct relocation_field *field_of(const struct relocations *all,
					       const Elf64_Rela *entry)
{
	for (const struct relocation_field *field = all->fields; field->size; field++)
		if (field->type == ELF64_R_TYPE(entry->r_info))
			return field;
	return NULL;
}

static struct error *read_run(const struct run *run, Elf64_Rela entries[RUN_LENGTH], size_t *count)
{
	*count = MIN(run->table->size / sizeof(*entries) - run->first, RUN_LENGTH);
	return section_read(run->table, run->first * sizeof(*entries), entries,
			    *count * sizeof(*entries));
}

/* The field may lie only in part within `bytes`. */
static void apply(const struct relocations *all, const struct run *run, const Elf64_Rela *entry,
		  uint64_t offset, uint8_t *bytes, size_t size)
{
	uint64_t place = run->origin + entry->r_offset - offset;
	if (place + MAX_FIELD_SIZE >= size + MAX_FIELD_SIZE ||
	    ELF64_R_SYM(entry->r_info) >= all->symbols.count)
		return;
	const struct relocation_field *field = field_of(all, entry);
	if (!field)
		return;
	uint64_t value = all->symbols.items[ELF64_R_SYM(entry->r_info)] + (uint64_t)entry->r_addend;
	value -= field->is_relative ? run->address + entry->r_offset : 0;
	value = (field->counts_instructions ? value / 4 : value) << field->shift;
	uint64_t mask = UINT64_MAX >> (64 - field->bits) << field->shift;
	for (size_t i = 0; i < field->size; i++, value >>= 8, mask >>= 8)
		if (place + i < size)
			bytes[place + i] = (uint8_t)((bytes[place + i] & ~mask) | (value & mask));
}

struct error *relocations_apply(const struct relocation_index *index, uint64_t offset,
				uint8_t *bytes, size_t size)
{
	size_t at = vec_lower_bound(&index->runs, furthest_end, offset + 1);
	for (; at < index->runs.count && index->runs.items[at].start < offset + size; at++) {
		const struct run *run = &index->runs.items[at];
		Elf64_Rela entries[RUN_LENGTH];
		size_t count = 0;
		if (run->end > offset)
			TRY(read_run(run, entries, &count));
		for (size_t i = 0; i < count; i++)
			apply(index->all, run, &entries[i], offset, bytes, size);
	}
	return NULL;
}

static struct error *index_table(struct relocation_index *index, struct run run,
				 uint64_t section_size)
{
	for (; run.first < run.table->size / sizeof(Elf64_Rela); run.first += RUN_LENGTH) {
		Elf64_Rela entries[RUN_LENGTH];
		size_t count;
		TRY(read_run(&run, entries, &count));
		run.start = UINT64_MAX;
		run.end = 0;
		for (size_t i = 0; i < count; i++) {
			if (entries[i].r_offset >= section_size)
				return section_error(
					run.table,
					error_damaged((run.first + i) * sizeof(*entries),
						      "a relocation lies outside its section"));
			run.start = MIN(run.start, run.origin + entries[i].r_offset);
			run.end = MAX(run.end, run.origin + entries[i].r_offset + MAX_FIELD_SIZE);
		}
		TRY_ALLOC(vec_push(&index->runs, run));
	}
	return NULL;
}

static struct error *index_section(struct elf *elf, const struct elf_section *table)
{
	size_t number = table->header.sh_info;
	struct elf_section *section = &elf->sections.items[number];
	bool is_loaded = section->header.sh_flags & SHF_ALLOC;
	/* The lists of where variables live have most of the relocations, and are never read. */
	if (section->content.size == 0 ||
	    (!is_loaded && (section->header.sh_type == SHT_RELA ||
			    starts_with(section->content.name, ".debug_loc"))))
		return NULL;
	return index_table(&elf->relocations->indexes.items[is_loaded ? 0 : number],
			   (struct run){.table = &table->content,
					.origin = is_loaded ? section->header.sh_offset : 0,
					.address = section->header.sh_addr},
			   section->content.size);
}

static struct error *read_symbols(const struct elf *elf, number_vec *addresses)
{
	const struct elf_section *table = elf_find_section_type(elf, SHT_SYMTAB);
	SCOPED(window_deinit) struct window window = {.section = table ? &table->content : NULL};
	for (size_t i = 0; table && i < table->content.size / sizeof(Elf64_Sym); i++) {
		struct cursor in;
		Elf64_Sym symbol;
		TRY(window_peek(&window, i * sizeof(symbol), sizeof(symbol), &in));
		memcpy(&symbol, in.at, sizeof(symbol));
		TRY_ALLOC(vec_push(addresses, symbol.st_shndx == SHN_UNDEF && i > 0
						      ? MODULE_IMPORT_ADDRESS
						      : elf_symbol_address(elf, &symbol)));
	}
	return NULL;
}

struct error *elf_relocate(struct elf *elf)
{
	if (!elf->is_module || !elf->architecture || elf->relocations)
		return NULL;
	struct relocations *all = elf->relocations = calloc(1, sizeof(*all));
	TRY_ALLOC(all && vec_reset(&all->indexes, elf->sections.count));
	all->fields = elf->architecture->relocation_fields;
	TRY(read_symbols(elf, &all->symbols));
	vec_each(table, &elf->sections)
		if (table->header.sh_type == SHT_RELA &&
		    table->header.sh_info < elf->sections.count)
			TRY(index_section(elf, table));

	for (size_t i = 0; i < all->indexes.count; i++) {
		struct relocation_index *index = &all->indexes.items[i];
		uint64_t furthest_end = 0;
		index->all = all;
		TRY_ALLOC(vec_sort_by(&index->runs, start));
		vec_each(run, &index->runs)
			run->furthest_end = furthest_end = MAX(furthest_end, run->end);
		if (index->runs.count > 0)
			(i == 0 ? &elf->file : &elf->sections.items[i].content)->relocations =
				index;
	}
	return NULL;
}

void relocations_destroy(struct relocations *relocations)
{
	if (!relocations)
		return;
	vec_each(index, &relocations->indexes)
		vec_deinit(&index->runs);
	vec_deinit(&relocations->indexes);
	vec_deinit(&relocations->symbols);
	free(relocations);
}
