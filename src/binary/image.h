/* One opened program, library, kernel or module, with its debug file and its symbols. */
#pragma once

#include "binary/debug_file.h"
#include "binary/eh_frame.h"
#include "binary/symbols.h"

/* What stripping takes from a binary, and a separate debug file may have. */
enum image_part { WITH_SYMBOLS = 1 << 0, WITH_DWARF = 1 << 1, WITH_PROBES = 1 << 2 };

/* Set `paths` and `warnings`, and zero the rest. It must not move while it is open. */
struct image {
	struct debug_paths paths;
	struct warnings *warnings;

	struct elf elf, debug;
	bool is_rewritten; /* by BOLT */
	bool has_sought_debug_file;
	/* Each is one of those two; or NULL if neither has that part, or it was not asked for. */
	const struct elf *symbol_file, *dwarf_file, *probe_file;
	struct symbols symbols;	  /* see image_load_symbols */
	struct eh_frame eh_frame; /* see image_load_hidden_entries */
};

/* False for a debug file. */
bool has_code(const struct elf *elf);

/* As from `--emit-relocs`. */
static inline bool has_code_relocations(const struct elf *elf)
{
	return elf_find_section(elf, ".rela.text") || elf_find_section(elf, ".crel.text");
}

/* Refuses what cannot be profiled. Call image_close even after a failure. */
MUST_CHECK struct error *image_open(struct image *image, const char *path, unsigned parts);
/* For whatever compares a profile with the image. */
MUST_CHECK struct error *refuse_rewritten(const struct image *image);
/* Looks for more parts. It seeks the debug file if the binary lacks symbols or DWARF. */
MUST_CHECK struct error *image_find_parts(struct image *image, unsigned parts);
/* Loads the functions of `symbol_file`, or else the dynamic ones. Later calls do nothing. */
MUST_CHECK struct error *image_load_symbols(struct image *image);
/* Finds landing pads, and labels whose addresses the loader sets. From then on they start blocks.
 */
MUST_CHECK struct error *image_load_hidden_entries(struct image *image);
/* It can then be opened again. */
void image_close(struct image *image);

/* Gives the file that has `section`: the binary, its debug file, or NULL. */
MUST_CHECK struct error *image_find_section(struct image *image, const char *section,
					    const struct elf **found);

/* The newest release of each compiler that the .comment section names, or 0. */
struct compilers {
	uint64_t gcc, clang;
	uint64_t rust; /* the 96 of 1.96 */
};

MUST_CHECK struct error *image_find_compilers(const struct image *image, struct compilers *found);
