#include "binary/dwarf/split.h"

#include "base/folder.h"

enum { INDEX_HEADER_SIZE = 16, MAX_COLUMNS = 64 };

struct error *split_sources_open(struct split_sources *sources, const struct image *image)
{
	*sources = (struct split_sources){.binary_folder = real_folder(image->elf.path)};
	TRY_ALLOC(sources->binary_folder);
	if (image->paths.package)
		TRY(elf_open(&sources->package, image->paths.package));
	if (!elf_is_open(&sources->package))
		TRY(elf_open_if_present(&sources->package, "%s.dwp", image->elf.path));
	if (!elf_is_open(&sources->package))
		TRY(elf_open_if_present(&sources->package, "%s.dwp", image->dwarf_file->path));

	dwarf_file_init(&sources->package_file, &sources->package, DWARF_SPLIT);
	sources->index = elf_content(&sources->package, ".debug_cu_index");
	return NULL;
}

void split_sources_close(struct split_sources *sources)
{
	elf_close(&sources->package);
	free(sources->binary_folder);
}

void split_unit_deinit(struct split_unit *split)
{
	elf_close(&split->dwo);
	dwarf_reader_deinit(&split->reader);
	window_deinit(&split->index);
}

/* Where a unit's share of each section starts. All zero in a .dwo file. */
struct contributions {
	uint64_t info, abbrev, str_offsets, rnglists;
};

/* Tells whether the unit there is the skeleton's. */
static struct error *try_unit(struct split_unit *split, const struct unit *skeleton,
			      const struct contributions *starts, bool *found)
{
	struct unit *unit = &split->unit;
	TRY(unit_read_header(unit, &split->reader, starts->info));
	if (unit->type == DW_UT_split_type)
		return NULL;

	/* A split unit's tables start right after their headers, which DWARF 4 does not have. */
	bool has_headers = unit->format.version >= 5;
	uint64_t length_size = unit->format.offset_size == 8 ? 12 : 4;
	unit->abbrev_offset += starts->abbrev;
	unit->str_offsets_base = starts->str_offsets + (has_headers ? length_size + 4 : 0);
	unit->rnglists_base = starts->rnglists + length_size + 8;
	unit->ranges_base = starts->rnglists;
	unit->main_reader = skeleton->reader;
	unit->addr_base = skeleton->addr_base;
	unit->base_address = skeleton->base_address;
	unit->files = skeleton->files;

	struct die root;
	TRY(unit_read_root(unit, &root));
	*found = unit->dwo_id == skeleton->dwo_id;
	return NULL;
}

struct package_index {
	struct window *window;
	uint32_t version, columns, slots;
};

static struct error *read_index_word(const struct package_index *index, uint64_t offset,
				     size_t size, uint64_t *word)
{
	struct cursor in;
	TRY(window_read(index->window, INDEX_HEADER_SIZE + offset, size, &in));
	*word = cursor_number(&in, size);
	return NULL;
}

/* The index is a hash table with double hashing. Rows count from 1; 0 is for none. */
static struct error *find_row(const struct package_index *index, uint64_t id, uint64_t *row)
{
	uint64_t mask = index->slots - 1U, slot = id & mask, stride = (id >> 32 & mask) | 1;
	for (uint32_t tried = 0; tried < index->slots; tried++, slot = (slot + stride) & mask) {
		uint64_t key;
		TRY(read_index_word(index, slot * 8, 8, &key));
		TRY(read_index_word(index, (uint64_t)index->slots * 8 + slot * 4, 4, row));
		if (key == id || *row == 0)
			return NULL;
	}
	*row = 0;
	return NULL;
}

static struct error *read_row(const struct package_index *index, uint64_t row,
			      struct contributions *starts)
{
	uint64_t table = (uint64_t)index->slots * 12;
	for (uint64_t column = 0; column < MIN(index->columns, MAX_COLUMNS); column++) {
		uint64_t section, start;
		TRY(read_index_word(index, table + column * 4, 4, &section));
		TRY(read_index_word(index, table + (row * index->columns + column) * 4, 4, &start));
		if (section == DW_SECT_INFO)
			starts->info = start;
		else if (section == DW_SECT_ABBREV)
			starts->abbrev = start;
		else if (section == DW_SECT_STR_OFFSETS)
			starts->str_offsets = start;
		else if (section == DW_SECT_RNGLISTS && index->version >= 5)
			starts->rnglists = start;
	}
	return NULL;
}

static struct error *search_package(struct split_unit *split, const struct split_sources *sources,
				    const struct unit *skeleton, bool *found)
{
	struct package_index index = {.window = &split->index};
	split->index.section = &sources->index;
	struct cursor in;
	TRY(window_read(index.window, 0, INDEX_HEADER_SIZE, &in));
	index.version = cursor_u32(&in);
	if (index.version != 2 && index.version != 5)
		return section_error(&sources->index,
				     error_damaged(0,
						   "the package's version %" PRIu32 " is unknown",
						   index.version));
	index.columns = cursor_u32(&in);
	cursor_u32(&in); /* the number of units */
	index.slots = cursor_u32(&in);

	uint64_t row;
	TRY(find_row(&index, skeleton->dwo_id, &row));
	if (row == 0)
		return NULL;
	struct contributions starts = {0};
	TRY(read_row(&index, row, &starts));
	dwarf_reader_aim(&split->reader, &sources->package_file);
	return try_unit(split, skeleton, &starts, found);
}

/* Each type unit of a .dwo file may have a .debug_info.dwo section of its own. */
static struct error *search_dwo(struct split_unit *split, const struct unit *skeleton, bool *found)
{
	dwarf_file_init(&split->dwo_file, &split->dwo, DWARF_SPLIT);
	vec_each(section, &split->dwo.sections) {
		if (!strstr(section->content.name, "debug_info.dwo"))
			continue;
		split->dwo_file.sections[DEBUG_INFO] = section->content;
		dwarf_reader_aim(&split->reader, &split->dwo_file);
		for (uint64_t offset = 0; offset < section->content.size;
		     offset = split->unit.end) {
			TRY(try_unit(split, skeleton, &(struct contributions){.info = offset},
				     found));
			if (*found)
				return NULL;
		}
	}
	return NULL;
}

static struct error *copy_string(const struct unit *unit, const struct die *die, enum field field,
				 char **copy)
{
	const char *text = "";
	if (die_has(die, field))
		TRY(unit_string(unit, &die->values[field], &text));
	*copy = strdup(text);
	TRY_ALLOC(*copy);
	return NULL;
}

static struct error *search_files(struct split_unit *split, const struct split_sources *sources,
				  const struct unit *skeleton, const struct die *root)
{
	SCOPED(free_pointer) char *name = NULL;
	SCOPED(free_pointer) char *folder = NULL;
	TRY(copy_string(skeleton, root, FIELD_DWO_NAME, &name));
	TRY(copy_string(skeleton, root, FIELD_COMP_DIR, &folder));
	const char *const places[][2] = {
		{*name == '/' ? ""
		 : *folder    ? folder
			      : ".",
		 name + (*name == '/')},
		{sources->binary_folder, name},
		{sources->binary_folder, file_name(name)},
	};
	bool exists = false, found = false;
	for (size_t i = 0; i < ARRAY_SIZE(places) && *name && !found; i++) {
		TRY(elf_open_if_present(&split->dwo, "%s/%s", places[i][0], places[i][1]));
		exists |= elf_is_open(&split->dwo);
		TRY(search_dwo(split, skeleton, &found));
	}
	if (found)
		return NULL;
	return error_new(FINDING_MISSING_DWO, "%s/%s is %s", places[0][0], places[0][1],
			 exists ? "from another build" : "missing");
}

struct error *split_unit_open(struct split_unit *split, const struct split_sources *sources,
			      struct unit *skeleton)
{
	struct die root;
	bool found = false;
	TRY(unit_read_root(skeleton, &root));
	if (sources->index.size > 0)
		TRY(search_package(split, sources, skeleton, &found));
	if (!found)
		TRY(search_files(split, sources, skeleton, &root));
	if (split->unit.format.version < 5)
		split->unit.ranges_base = die_number(&root, FIELD_GNU_RANGES_BASE);
	return NULL;
}
