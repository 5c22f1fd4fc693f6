#include "binary/dwarf/files.h"

#include "binary/dwarf/line_table.h"

/* Twice what the kernel opens. Without a limit, one long folder could be joined to every file. */
#define MAX_PATH_SIZE (8 * KIB)
enum { MAX_KNOWN_STRINGS = 1 << 16 };

struct listing {
	struct source_files *files;
	struct unit unit; /* with the line table's format */
	struct cursor in;
	const char *build_folder;
};

static struct error *keep(struct source_files *files, const char *text, const char **kept)
{
	*kept = intern_bytes(files->names, text, strnlen(text, MAX_PATH_SIZE));
	TRY_ALLOC(*kept);
	return NULL;
}

struct error *source_files_keep_string(struct source_files *files, const struct unit *unit,
				       const struct value *value, const char **kept)
{
	struct window *window;
	struct string_place place;
	TRY(unit_find_string(unit, value, &window, &place.offset));
	if (value->kind == VALUE_ALTERNATE_STRING_OFFSET) {
		window = &files->alternate_strings;
		window->section = &files->alternate->sections[DEBUG_STR];
	}
	if (!window)
		return keep(files, value->kind == VALUE_INLINE_STRING ? value->text : "", kept);

	if (files->strings.count == MAX_KNOWN_STRINGS)
		map_clear(&files->strings);
	place.section = window->section;
	struct known_string *known = map_insert(&files->strings, &place);
	TRY_ALLOC(known);
	if (!known->text) {
		const char *text;
		TRY(window_string(window, place.offset, &text));
		TRY(keep(files, text, &known->text));
	}
	*kept = known->text;
	return NULL;
}

/* Takes off the last component, and tells whether the path now stands for its parent. */
static bool go_up(struct writer *path)
{
	const char *text = writer_text(path), *last = file_name(text);
	if (!*text || strcmp(last, "..") == 0)
		return false;
	size_t length = (size_t)(last - text);
	path->buffer.count = length - (length > 1);
	return true;
}

/* Resolves . and .. by their spelling, as lcov does, so that a header has one name in all units. */
static void append_path(struct writer *path, const char *more)
{
	if (*more == '/') {
		path->buffer.count = 0;
		put_char(path, '/');
	}
	for (size_t length; *more; more += length + (more[length] == '/')) {
		length = strcspn(more, "/");
		bool is_dots = length <= 2 && strspn(more, ".") == length;
		if (is_dots && (length < 2 || go_up(path)))
			continue;
		if (path->buffer.count > 0 && vec_last(&path->buffer) != '/')
			put_char(path, '/');
		put_bytes(path, more, length);
	}
}

static struct error *add_file(struct listing *listing, uint64_t folder, const char *name)
{
	struct source_files *files = listing->files;
	const char *path = NULL;
	if (*name && folder < files->folders.count) {
		files->path.buffer.count = 0;
		append_path(&files->path, listing->build_folder);
		if (folder > 0)
			append_path(&files->path, files->folders.items[folder]);
		append_path(&files->path, name);
		if (files->path.buffer.count >= MAX_PATH_SIZE)
			return error_damaged(cursor_offset(&listing->in),
					     "a path is longer than the limit of %zu KiB",
					     MAX_PATH_SIZE / KIB);
		path = intern(files->names, writer_text(&files->path));
		TRY_ALLOC(path);
	}
	TRY_ALLOC(files->paths->count < UINT32_MAX && vec_push(files->paths, path));
	return writer_error(&files->path);
}

/* Before DWARF 5, both lists count from 1 and end with an empty name. */
static struct error *read_old_lists(struct listing *listing)
{
	struct cursor *in = &listing->in;
	TRY_ALLOC(vec_push(&listing->files->folders, ""));
	for (const char *folder; *(folder = cursor_string(in));)
		TRY_ALLOC(vec_push(&listing->files->folders, folder));
	TRY(add_file(listing, 0, ""));
	for (const char *name; *(name = cursor_string(in));) {
		uint64_t folder = cursor_uleb(in);
		cursor_uleb(in); /* the time */
		cursor_uleb(in); /* the size */
		TRY(add_file(listing, folder, name));
	}
	return NULL;
}

static struct error *read_entry(struct listing *listing, struct cursor layout, const char **name,
				uint64_t *folder)
{
	uint64_t offset = cursor_offset(&listing->in);
	for (unsigned left = cursor_u8(&layout); left > 0; left--) {
		uint64_t content = cursor_uleb(&layout);
		struct value value;
		if (!value_read(cursor_uleb(&layout), listing->unit.format, &listing->in, &value))
			return error_damaged(offset, "a list of files has an unknown form");
		if (listing->in.failed)
			return NULL;
		if (content == DW_LNCT_path)
			TRY(source_files_keep_string(listing->files, &listing->unit, &value, name));
		else if (content == DW_LNCT_directory_index && value.kind == VALUE_NUMBER)
			*folder = value.number;
	}
	/* Otherwise a huge count would never run out of bytes. */
	return cursor_offset(&listing->in) == offset
		       ? error_damaged(offset, "a list of files has empty entries")
		       : NULL;
}

/* In DWARF 5, each list starts with the layout of its entries. Folder 0 is the build's. */
static struct error *read_list(struct listing *listing, bool is_of_folders)
{
	struct cursor *in = &listing->in, layout = *in;
	for (unsigned left = 2U * cursor_u8(in); left > 0; left--)
		cursor_uleb(in);
	for (uint64_t left = cursor_uleb(in); left > 0 && !in->failed; left--) {
		const char *name = "";
		uint64_t folder = 0;
		TRY(read_entry(listing, layout, &name, &folder));
		if (!is_of_folders) {
			TRY(add_file(listing, folder, name));
			continue;
		}
		TRY_ALLOC(vec_push(&listing->files->folders, name));
		if (listing->files->folders.count == 1 && (*name == '/' || !*listing->build_folder))
			listing->build_folder = name;
	}
	return NULL;
}

static struct error *read_lists(struct listing *listing)
{
	listing->files->folders.count = 0;
	if (listing->unit.format.version < 5) {
		TRY(read_old_lists(listing));
	} else {
		TRY(read_list(listing, true));
		TRY(read_list(listing, false));
	}
	return cursor_error(&listing->in, "a list of files");
}

struct error *source_files_read(struct source_files *files, struct unit *unit,
				const struct die *root)
{
	if (!files || !die_has(root, FIELD_STMT_LIST))
		return NULL;
	struct dwarf_reader *reader = unit->reader;
	struct line_table_place place = {reader->file->role, die_number(root, FIELD_STMT_LIST)};
	struct known_file_list *known = map_find(&files->lists, &place);
	if (known) {
		unit->files = known->list;
		return NULL;
	}

	struct listing listing = {.files = files, .unit = *unit, .build_folder = ""};
	if (die_has(root, FIELD_COMP_DIR))
		TRY(source_files_keep_string(files, unit, &root->values[FIELD_COMP_DIR],
					     &listing.build_folder));
	TRY(line_table_find_files(reader, place.offset, &listing.in, &listing.unit.format));
	/* A damaged list stays empty, and is not read again for each unit that shares it. */
	known = map_insert(&files->lists, &place);
	TRY_ALLOC(known);
	size_t first = files->paths->count;
	TRY(section_error(&reader->file->sections[DEBUG_LINE], read_lists(&listing)));
	unit->files = known->list =
		(struct file_list){(uint32_t)first, (uint32_t)(files->paths->count - first)};
	return NULL;
}

void source_files_deinit(struct source_files *files)
{
	map_deinit(&files->lists);
	map_deinit(&files->strings);
	window_deinit(&files->alternate_strings);
	vec_deinit(&files->folders);
	writer_deinit(&files->path);
}
