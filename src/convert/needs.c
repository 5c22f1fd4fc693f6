#include "convert/needs.h"

#include "binary/bat.h"
#include "binary/kernel.h"

struct error *check_has_symbols(const struct conversion *conversion)
{
	if (conversion->image->symbol_file)
		return NULL;
	return error_fix(
		error_new(FINDING_NO_SYMBOLS, "%s is stripped, and no debug file has its symbols",
			  conversion->image->elf.path),
		"give the binary from before stripping, or add %s", debug_option(conversion));
}

static struct error *lacks_debug_info(const struct conversion *conversion)
{
	const struct image *binary = conversion->image;
	return error_fix(
		error_new(FINDING_NO_DEBUG_INFO, "%s has no debug information%s",
			  elf_is_open(&binary->debug) ? binary->debug.path : binary->elf.path,
			  elf_is_open(&binary->debug) ? "" : ", and no debug file was found"),
		"build with -g (for clang: -gline-tables-only -fdebug-info-for-profiling) "
		"and record again, or add %s",
		debug_option(conversion));
}

struct error *check_rewriting(const struct conversion *conversion)
{
	const struct image *image = conversion->image;
	bool has_original = conversion->options->original;
	if (!image->is_rewritten)
		return !has_original ? NULL
				     : error_fix(error_new(FINDING_USAGE,
							   "--original is given, but BOLT has not "
							   "rewritten %s",
							   image->elf.path),
						 "name the binary that was recorded with -b, and "
						 "the one from before BOLT with --original");
	if (!elf_find_section(&image->elf, BAT_SECTION))
		return error_fix(
			error_new(FINDING_BOLTED_BINARY,
				  "%s was rewritten by BOLT, and has no table that leads back to "
				  "the original",
				  image->elf.path),
			"if it was stripped, give the file that llvm-bolt wrote; else add "
			"--enable-bat to llvm-bolt, and record again");
	if (has_original && !image->symbol_file)
		return error_fix(error_new(FINDING_NO_SYMBOLS,
					   "%s is stripped, and BOLT's table needs its symbols",
					   image->elf.path),
				 "give the file that llvm-bolt wrote");
	return NULL;
}

struct error *check_needs(const struct conversion *conversion)
{
	const struct format *format = conversion->format;
	const struct image *image = conversion->image;
	if (image->is_rewritten && !format->reads_bat)
		return error_fix(
			error_new(FINDING_BOLTED_BINARY,
				  "%s was rewritten by BOLT, and -f %s needs the original too",
				  image->elf.path, format->name),
			"add --original with the file that llvm-bolt was given");
	if (!format->parts)
		return NULL;
	if (!(format->parts & WITH_DWARF) || image->probe_file ||
	    (format->symbols_will_do && !image->dwarf_file))
		return check_has_symbols(conversion);
	return image->dwarf_file ? NULL : lacks_debug_info(conversion);
}

struct error *note_lack_of_relocations(struct conversion *conversion)
{
	const struct elf *elf = &conversion->image->elf;
	if (image_kind(elf) != IMAGE_PROGRAM || conversion->image->is_rewritten ||
	    has_code_relocations(elf))
		return NULL;
	return conversion_warn(
		conversion, error_fix(note_new(FINDING_NO_RELOCATIONS,
					       "%s has no relocations for its code, so BOLT "
					       "could reorder blocks but not functions",
					       elf->path),
				      "for BOLT, link with -Wl,--emit-relocs, and record again"));
}
