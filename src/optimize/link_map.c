/*
 * GNU ld, gold:   .text  0xADDRESS  0xSIZE        and, indented:  .text.hot  0xADDRESS  0xSIZE  a.o
 *                 After a long name, the rest comes on the next line.
 * lld:            ADDRESS  LOAD-ADDRESS  SIZE  ALIGNMENT  .text     and, last:  a.o:(.text.hot.)
 * mold:           the same without the load address, and with the size in decimal.
 */
#include "optimize/link_map.h"

#include "base/lines.h"

enum dialect { DIALECT_GNU, DIALECT_LLD, DIALECT_MOLD };

struct reading {
	struct link_map *map;
	enum dialect dialect;
	bool has_name; /* GNU: the line before gave only this input section's name */
	struct input_section section;
};

static bool is_of_prefix(const char *name, const char *prefix)
{
	return scan_text(&name, prefix) && strchr(". )", *name);
}

static struct input_section classify(const char *name)
{
	return (struct input_section){.is_hot = is_of_prefix(name, ".text.hot")};
}

static bool scan_field(const char **at, bool is_hex, uint64_t *number)
{
	scan_blanks(at);
	return (is_hex ? scan_hex(at, number) : scan_decimal(at, number)) && strchr(" \t", **at);
}

/* GNU ld lists the sections that it discarded at address 0. */
static struct error *add_section(struct reading *reading, uint64_t address, uint64_t size,
				 const char *object, size_t length)
{
	if (!address || !size)
		return NULL;
	struct input_section section = reading->section;
	section.start = address;
	section.end = saturating_add(address, size);
	TRY_ALLOC(section.object = intern_bytes(&reading->map->objects, object, length));
	TRY_ALLOC(vec_push(&reading->map->sections, section));
	return NULL;
}

static struct error *read_gnu_line(struct reading *reading, const char *at)
{
	bool is_output = scan_text(&at, ".text "), is_input = reading->has_name;
	if (!is_output && is_of_prefix(at, " .text")) {
		reading->section = classify(++at);
		at += strcspn(at, " ");
		is_input = true;
	}
	reading->has_name = is_input && !*at;
	uint64_t address, size;
	if (!scan_field(&at, true, &address) || !scan_field(&at, true, &size))
		return NULL;
	if (is_output)
		reading->map->text = (struct range){address, saturating_add(address, size)};
	scan_blanks(&at);
	return is_input ? add_section(reading, address, size, at, strlen(at)) : NULL;
}

static struct error *read_table_line(struct reading *reading, const char *at)
{
	bool is_lld = reading->dialect == DIALECT_LLD;
	uint64_t address, size, ignored;
	if (!scan_field(&at, true, &address) || (is_lld && !scan_field(&at, true, &ignored)) ||
	    !scan_field(&at, is_lld, &size) || !scan_field(&at, false, &ignored))
		return NULL;
	if (strcmp(at, " .text") == 0)
		reading->map->text = (struct range){address, saturating_add(address, size)};
	scan_blanks(&at);
	const char *name = strstr(at, ":(.text");
	if (!name)
		return NULL;
	reading->section = classify(name + strlen(":("));
	return add_section(reading, address, size, at, (size_t)(name - at));
}

static struct error *link_map_read(struct link_map *map, struct stream *in)
{
	SCOPED(lines_deinit) struct lines lines = {.stream = in};
	struct reading reading = {.map = map};
	for (;;) {
		const char *line;
		TRY(lines_next(&lines, &line));
		if (!line)
			break;
		if (lines.number == 1 && has_word(line, "VMA"))
			reading.dialect = has_word(line, "LMA") ? DIALECT_LLD : DIALECT_MOLD;
		TRY(reading.dialect == DIALECT_GNU ? read_gnu_line(&reading, line)
						   : read_table_line(&reading, line));
	}
	TRY_ALLOC(vec_sort_by(&map->sections, start));
	return NULL;
}

struct error *link_map_open(struct link_map *map, const char *path)
{
	SCOPED(stream_close) struct stream in = {0};
	TRY(stream_open(&in, path));
	return error_in_file(link_map_read(map, &in), path);
}

const struct input_section *link_map_section_at(const struct link_map *map, uint64_t address)
{
	size_t after = vec_upper_bound(&map->sections, start, address);
	return after && address < map->sections.items[after - 1].end
		       ? &map->sections.items[after - 1]
		       : NULL;
}

void link_map_deinit(struct link_map *map)
{
	vec_deinit(&map->sections);
	string_pool_deinit(&map->objects);
}
