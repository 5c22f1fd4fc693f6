#include "convert/needs.h"

static struct error *lacks_symbols(const struct conversion *conversion)
{
	return error_fix(
		error_new(FINDING_NO_SYMBOLS, "%s is stripped, and no debug file has its symbols",
			  conversion->binary.elf.path),
		"give the binary from before stripping, or add %s", debug_option(conversion));
}

static struct error *lacks_debug_info(const struct conversion *conversion)
{
	const struct binary *binary = &conversion->binary;
	return error_fix(
		error_new(FINDING_NO_DEBUG_INFO, "%s has no debug information%s",
			  elf_is_open(&binary->debug) ? binary->debug.path : binary->elf.path,
			  elf_is_open(&binary->debug) ? "" : ", and no debug file was found"),
		"build with -g (for clang: -gline-tables-only -fdebug-info-for-profiling) "
		"and record again, or add %s",
		debug_option(conversion));
}

struct error *conversion_open_binary(struct conversion *conversion, enum needs needs)
{
	const struct convert_options *options = conversion->options;
	struct warnings *warnings = &conversion->report->warnings;
	struct binary *binary = &conversion->binary;
	TRY(binary_open(binary, conversion->path, &options->debug, warnings));
	if (needs >= NEEDS_SYMBOLS)
		TRY(binary_find_section(binary, ".symtab", warnings, &conversion->symbol_file));
	if (needs < NEEDS_NAMES)
		return NULL;

	TRY(binary_find_section(binary, ".debug_info", warnings, &conversion->dwarf_file));
	if (needs < NEEDS_SOURCE)
		return NULL;
	const struct elf *files[] = {&binary->debug, &binary->elf};
	for (size_t i = 0; i < ARRAY_SIZE(files) && !options->ignore_probes; i++)
		if (elf_find_section(files[i], ".pseudo_probe"))
			conversion->probe_file = files[i];
	return NULL;
}

struct error *check_needs(const struct conversion *conversion, enum needs needs)
{
	if (needs == NEEDS_SYMBOLS || conversion->probe_file ||
	    (needs == NEEDS_NAMES && !conversion->dwarf_file))
		return conversion->symbol_file ? NULL : lacks_symbols(conversion);
	return needs == NEEDS_CODE || conversion->dwarf_file ? NULL : lacks_debug_info(conversion);
}

struct error *note_lack_of_relocations(struct conversion *conversion)
{
	const struct elf *elf = &conversion->binary.elf;
	if (image_kind(elf) != IMAGE_PROGRAM || elf_find_section(elf, ".rela.text") ||
	    elf_find_section(elf, ".crel.text"))
		return NULL;
	return warn(&conversion->report->warnings,
		    error_fix(with_severity(SEVERITY_NOTE,
					    error_new(FINDING_NO_RELOCATIONS,
						      "%s has no relocations for its code, so BOLT "
						      "could reorder blocks but not functions",
						      elf->path)),
			      "for BOLT, link with -Wl,--emit-relocs, and record again"));
}
