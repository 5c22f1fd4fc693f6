/* The names of source files. DIEs and rows give them as indexes into a line table's list. */
#pragma once

#include "base/string_pool.h"
#include "base/writer.h"
#include "binary/dwarf/unit.h"

struct known_file_list {
	struct line_table_place {
		uint64_t role, offset;
	} key;
	struct file_list list;
};

/* For one thread at a time. Set the first three fields, and zero the rest. */
struct source_files {
	const struct dwarf_file *alternate;
	struct string_pool *names;
	text_vec *paths; /* interned, by the number of a file; 0 is for an unknown one, and NULL */
	MAP(struct known_file_list) lists;
	struct window alternate_strings;
	/* Unit after unit names the same headers, which lie all over a section. */
	MAP(struct known_string {
		struct string_place {
			const struct section *section;
			uint64_t offset;
		} key;
		const char *text;
	}) strings;
	text_vec folders;   /* scratch */
	struct writer path; /* scratch */
};

/* Sets `unit->files`, unless `files` is NULL. Call it straight after unit_read_root. */
MUST_CHECK struct error *source_files_read(struct source_files *files, struct unit *unit,
					   const struct die *root);
/* Interns a string of a unit that is in no .dwo file, up to the length of the longest path. */
MUST_CHECK struct error *source_files_keep_string(struct source_files *files,
						  const struct unit *unit,
						  const struct value *value, const char **kept);
void source_files_deinit(struct source_files *files);
