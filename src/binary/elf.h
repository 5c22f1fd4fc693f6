/* The headers of a 64-bit little-endian ELF file. */
#pragma once

#include "base/build_id.h"
#include "binary/patch_sites.h"
#include "binary/range.h"
#include "binary/section.h"

#include <elf.h>

struct elf_section {
	Elf64_Shdr header;
	struct section content; /* empty for SHT_NOBITS */
};

struct elf {
	char *path;
	struct section file; /* all of it */
	Elf64_Ehdr header;
	const struct architecture *architecture; /* NULL for one that we do not decode */
	VEC(Elf64_Phdr) segments;
	VEC(struct elf_section) sections;
	VEC(char) section_names;
	struct build_id build_id;
	range_vec data_in_code, veneers; /* see mapping_symbols.h */

	bool is_module;			 /* of the kernel: its addresses and segments are our own */
	struct relocations *relocations; /* a module's, once binary_open has seen it */
	patch_site_vec patch_sites;	 /* likewise, and the kernel's */
};

/* Call elf_close even after a failure. A zeroed struct elf is closed, and has no sections. */
MUST_CHECK struct error *elf_open(struct elf *elf, const char *path);
void elf_close(struct elf *elf);

/* Calls section_check on each section. */
MUST_CHECK struct error *elf_check_sections(const struct elf *elf);

static inline bool elf_is_open(const struct elf *elf)
{
	return elf->path != NULL;
}

/* The first section of this name that has content, or NULL. ".debug_x" also finds ".zdebug_x". */
const struct elf_section *elf_find_section(const struct elf *elf, const char *name);
/* The content of that section, which is empty if there is none. */
struct section elf_content(const struct elf *elf, const char *name);
const struct elf_section *elf_find_section_type(const struct elf *elf, uint32_t type);
/* The content of the section that `section` links to, which is empty if there is none. */
struct section elf_linked_content(const struct elf *elf, const struct elf_section *section);

static inline bool elf_section_is_code(const struct elf_section *section)
{
	return (~section->header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == 0;
}

static inline uint64_t elf_symbol_address(const struct elf *elf, const Elf64_Sym *symbol)
{
	bool is_in_section =
		elf->is_module && symbol->st_shndx < MIN(elf->sections.count, SHN_LORESERVE);
	return symbol->st_value +
	       (is_in_section ? elf->sections.items[symbol->st_shndx].header.sh_addr : 0);
}

/* NULL if there is none. */
const struct elf_section *elf_code_section_at(const struct elf *elf, uint64_t address);
/* The loaded segment with all of `flags` whose bytes in the file include `address`, or NULL. */
const Elf64_Phdr *elf_segment_at_address(const struct elf *elf, uint64_t address, uint32_t flags);
/* The executable segment that includes the byte at file offset `offset`, or NULL. */
const Elf64_Phdr *elf_code_segment_at_offset(const struct elf *elf, uint64_t offset);

/*
 * Gives the bytes that are loaded at `address`, through a window on `elf->file`: `size` of them,
 * or fewer where the segment ends, or none outside every segment.
 */
MUST_CHECK struct error *elf_read_memory(const struct elf *elf, struct window *window,
					 uint64_t address, uint64_t size, struct cursor *out);
