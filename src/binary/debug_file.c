#include "binary/debug_file.h"

#include "base/folder.h"
#include "binary/debuginfod.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

struct error *elf_open_if_present(struct elf *elf, const char *format, ...)
{
	char path[PATH_MAX];
	va_list values;
	va_start(values, format);
	int length = vsnprintf(path, sizeof(path), format, values);
	va_end(values);
	elf_close(elf);
	return length >= 0 && length < PATH_MAX && access(path, F_OK) == 0 ? elf_open(elf, path)
									   : NULL;
}

static struct error *open_by_build_id(const struct debug_paths *paths, const struct build_id *id,
				      struct elf *found)
{
	struct build_id_text hex = build_id_text(id);
	if (id->size > 1)
		TRY(elf_open_if_present(found, "%s/.build-id/%.2s/%s.debug", debug_folder(paths),
					hex.text, hex.text + 2));
	if (!build_id_matches(id, &found->build_id))
		elf_close(found);
	return NULL;
}

static struct error *compute_checksum(const struct elf *elf, uint32_t *checksum)
{
	SCOPED(window_deinit) struct window window = {.section = &elf->file};
	*checksum = 0;
	for (uint64_t offset = 0; offset < elf->file.size;) {
		struct cursor in;
		TRY(window_peek(&window, offset, MIB, &in));
		*checksum = (uint32_t)crc32_z(*checksum, in.at, cursor_left(&in));
		offset = in.end_offset;
	}
	return NULL;
}

/* Closes `debug` if it is not the file that the link means. */
static struct error *check_linked_file(const struct elf *binary, uint32_t checksum,
				       struct elf *debug, struct warnings *warnings)
{
	if (!elf_find_section(debug, ".debug_info") && !elf_find_section_type(debug, SHT_SYMTAB)) {
		elf_close(debug);
		return NULL;
	}
	bool have_ids = binary->build_id.size && debug->build_id.size;
	uint32_t actual = 0;
	if (!have_ids)
		TRY(compute_checksum(debug, &actual));
	if (have_ids ? build_id_matches(&binary->build_id, &debug->build_id) : actual == checksum)
		return NULL;

	struct error *warning =
		error_new(FINDING_DEBUG_FILE_MISMATCH, "%s is from another build than %s",
			  debug->path, binary->path);
	elf_close(debug);
	return warn(warnings, error_fix(warning, "name the right debug file with --debug-file"));
}

struct debug_link {
	char name[PATH_MAX]; /* empty if there is no link */
	uint32_t checksum;
};

static struct error *read_link(const struct elf *binary, struct debug_link *link)
{
	struct section section = elf_content(binary, ".gnu_debuglink");
	size_t size = MIN(section.size, sizeof(link->name));
	TRY(section_read(&section, 0, link->name, size));
	struct cursor in = cursor_over(link->name, size, 0);
	cursor_string(&in);
	cursor_skip(&in, -cursor_offset(&in) % sizeof(uint32_t));
	link->checksum = cursor_u32(&in);
	if (in.failed)
		*link->name = '\0';
	return NULL;
}

static struct error *open_by_link(const struct elf *binary, const struct debug_paths *paths,
				  struct elf *debug, struct warnings *warnings)
{
	struct debug_link link;
	TRY(read_link(binary, &link));
	if (!*link.name)
		return NULL;

	SCOPED(free_pointer) char *folder = real_folder(binary->path);
	TRY_ALLOC(folder);
	const char *const places[][2] = {
		{folder, ""}, {folder, "/.debug"}, {debug_folder(paths), folder}};
	for (size_t i = 0; i < ARRAY_SIZE(places) && !elf_is_open(debug); i++) {
		TRY(elf_open_if_present(debug, "%s%s/%s", places[i][0], places[i][1], link.name));
		TRY(check_linked_file(binary, link.checksum, debug, warnings));
	}
	return NULL;
}

/* A debug file keeps the headers of the sections that it leaves empty. */
static bool has_same_code_layout(const struct elf *binary, const struct elf *debug)
{
	const struct elf_section *text = elf_find_section(binary, ".text");
	vec_each(section, &debug->sections)
		if (text && strcmp(section->content.name, ".text") == 0)
			return section->header.sh_addr == text->header.sh_addr &&
			       section->header.sh_size == text->header.sh_size;
	return !text;
}

static struct error *compare_sections(const struct section *one, const struct section *other,
				      bool *are_same)
{
	SCOPED(window_deinit) struct window first = {.section = one};
	SCOPED(window_deinit) struct window second = {.section = other};
	*are_same = one->size == other->size;
	for (uint64_t offset = 0; offset < one->size && *are_same; offset += MIB) {
		struct cursor a, b;
		TRY(window_read(&first, offset, MIN(MIB, one->size - offset), &a));
		TRY(window_read(&second, offset, cursor_left(&a), &b));
		*are_same = memcmp(a.at, b.at, cursor_left(&a)) == 0;
	}
	return NULL;
}

/*
 * Sets what shows that `debug` is of another build, by the best evidence that there is, or NULL. It
 * may be the binary from before stripping, which has the code but not the link's checksum.
 */
static struct error *find_difference(const struct elf *binary, const struct elf *debug,
				     const char **what)
{
	if (binary->build_id.size && debug->build_id.size) {
		*what = build_id_matches(&binary->build_id, &debug->build_id) ? NULL : "build ids";
		return NULL;
	}
	struct section code = elf_content(binary, ".text"), copy = elf_content(debug, ".text");
	bool is_same = has_same_code_layout(binary, debug);
	if (is_same && copy.size > 0)
		TRY(compare_sections(&code, &copy, &is_same));
	*what = is_same ? NULL : "code sections";

	struct debug_link link;
	TRY(read_link(binary, &link));
	if (!is_same || copy.size > 0 || !*link.name)
		return NULL;
	uint32_t checksum;
	TRY(compute_checksum(debug, &checksum));
	*what = checksum == link.checksum ? NULL : "checksums for .gnu_debuglink";
	return NULL;
}

static struct error *search_debug_file(const struct elf *binary, const struct debug_paths *paths,
				       struct elf *debug, struct warnings *warnings)
{
	TRY(open_by_build_id(paths, &binary->build_id, debug));
	if (!elf_is_open(debug))
		TRY(open_by_link(binary, paths, debug, warnings));
	/* A binary that was never stripped has all that a server could send. */
	bool is_whole =
		elf_find_section(binary, ".debug_info") && elf_find_section(binary, ".symtab");
	if (elf_is_open(debug) || is_whole || paths->is_offline)
		return NULL;
	return debuginfod_fetch(SERVED_DEBUG_FILE, &binary->build_id, binary->path, debug,
				warnings);
}

struct error *open_debug_file(const struct elf *binary, const struct debug_paths *paths,
			      struct elf *debug, struct warnings *warnings)
{
	if (!paths->file)
		return search_debug_file(binary, paths, debug, warnings);

	TRY(elf_open(debug, paths->file));
	const char *difference;
	TRY(find_difference(binary, debug, &difference));
	if (!difference)
		return NULL;
	return error_fix(error_new(FINDING_DEBUG_FILE_MISMATCH,
				   "%s is from another build than %s: their %s differ", debug->path,
				   binary->path, difference),
			 "give the debug file that was split off this binary");
}

static struct error *search_alternate(const struct elf *debug, const struct debug_paths *paths,
				      const char *name, const struct build_id *id,
				      struct elf *alternate)
{
	SCOPED(free_pointer) char *folder = real_folder(debug->path);
	TRY_ALLOC(folder);
	bool is_installed = starts_with(name, DEFAULT_DEBUG_FOLDER "/");
	const char *const places[][2] = {
		{*name == '/' ? "" : folder, name + (*name == '/')},
		{debug_folder(paths), name + (is_installed ? sizeof(DEFAULT_DEBUG_FOLDER) : 0)},
		{folder, file_name(name)},
	};
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		TRY(elf_open_if_present(alternate, "%s/%s", places[i][0], places[i][1]));
		if (elf_is_open(alternate) &&
		    (alternate->build_id.size == 0 || build_id_matches(id, &alternate->build_id)))
			return NULL;
	}
	return open_by_build_id(paths, id, alternate);
}

struct error *open_alternate_file(const struct elf *debug, const struct debug_paths *paths,
				  struct elf *alternate, struct warnings *warnings)
{
	struct section link = elf_content(debug, ".gnu_debugaltlink");
	bool is_standard = link.size == 0;
	if (is_standard)
		link = elf_content(debug, ".debug_sup");
	if (link.size == 0)
		return NULL;

	SCOPED(window_deinit) struct window window = {.section = &link};
	struct cursor in;
	TRY(window_read(&window, 0, MIN(link.size, PATH_MAX), &in));
	if (is_standard)
		cursor_skip(&in, 3); /* the version, and whether this is itself the alternate */
	const char *name = cursor_string(&in);
	if (is_standard)
		cursor_uleb(&in); /* the size of the id */
	TRY(section_error(&link, cursor_error(&in, "the link")));

	struct build_id id = build_id_from(in.at, cursor_left(&in));
	TRY(search_alternate(debug, paths, name, &id, alternate));
	/* Servers know files by build id, and the standard's link has a checksum in its place. */
	if (!elf_is_open(alternate) && !is_standard && !paths->is_offline)
		TRY(debuginfod_fetch(SERVED_DEBUG_FILE, &id, name, alternate, warnings));
	if (elf_is_open(alternate))
		return NULL;
	return error_fix(
		error_new(FINDING_NO_DEBUG_INFO,
			  "%s keeps part of its debug information in %s (build id %s), which "
			  "is missing or from another build",
			  debug->path, name, build_id_text(&id).text),
		"put that file beside it, or name the folder that holds .dwz with --debug-dir");
}
