/* Split DWARF: finding a skeleton unit's DIEs in a .dwp package or in its .dwo file. */
#pragma once

#include "binary/dwarf/unit.h"
#include "binary/image.h"

/* Shared by all threads. */
struct split_sources {
	struct elf package;
	struct dwarf_file package_file;
	struct section index;
	char *binary_folder;
};

/* Call split_sources_close even after a failure. */
MUST_CHECK struct error *split_sources_open(struct split_sources *sources,
					    const struct image *image);
void split_sources_close(struct split_sources *sources);

/* One thread's. A zeroed one is ready for use. */
struct split_unit {
	struct elf dwo;
	struct dwarf_file dwo_file;
	struct dwarf_reader reader;
	struct window index;
	struct unit unit;
};

static inline bool is_skeleton(const struct die *root)
{
	return die_has(root, FIELD_DWO_NAME);
}

/* Opens `split->unit`, in place of the one before. The error "missing-dwo" says it is gone. */
MUST_CHECK struct error *split_unit_open(struct split_unit *split,
					 const struct split_sources *sources,
					 struct unit *skeleton);
void split_unit_deinit(struct split_unit *split);
