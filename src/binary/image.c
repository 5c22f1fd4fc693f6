#include "binary/image.h"

#include "base/lines.h"
#include "binary/arch/arch.h"
#include "binary/kernel.h"
#include "binary/mapping_symbols.h"
#include "binary/relocations.h"

static struct error *check_architecture(const struct elf *elf)
{
	static const struct {
		Elf64_Half machine;
		const char *name;
	} known[] = {{EM_RISCV, "RISC-V"},
		     {EM_PPC64, "POWER"},
		     {EM_S390, "IBM Z"},
		     {EM_MIPS, "MIPS"},
		     {EM_SPARCV9, "SPARC"}};
	if (elf->architecture)
		return NULL;
	const char *name = "another architecture";
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (known[i].machine == elf->header.e_machine)
			name = known[i].name;
	return error_fix(
		error_new(FINDING_UNSUPPORTED_ARCHITECTURE, "%s is built for %s", elf->path, name),
		"pgokit converts x86-64 and AArch64 binaries; try perf2bolt or llvm-profgen");
}

bool has_code(const struct elf *elf)
{
	vec_each(section, &elf->sections)
		if (elf_section_is_code(section) && section->content.size > 0)
			return true;
	return elf->sections.count == 0;
}

static struct error *check_kind(const struct elf *elf)
{
	if (elf->header.e_type != ET_EXEC && elf->header.e_type != ET_DYN && !elf->is_module)
		return error_fix(error_new(FINDING_NOT_A_BINARY,
					   "%s is not a linked program or shared library",
					   elf->path),
				 "name the file that was run");
	if (!has_code(elf))
		return error_fix(error_new(FINDING_NOT_A_BINARY,
					   "%s has no code; it may be a debug file", elf->path),
				 "name the binary with -b, and its debug file with --debug-file");
	return NULL;
}

struct error *refuse_rewritten(const struct image *image)
{
	return !image->is_rewritten ? NULL
				    : error_fix(error_new(FINDING_BOLTED_BINARY,
							  "%s was rewritten by BOLT, and profiles "
							  "are of the original",
							  image->elf.path),
						"give the binary from before BOLT");
}

static struct error *add_debug_file(struct image *image)
{
	image->has_sought_debug_file = true;
	TRY(open_debug_file(&image->elf, &image->paths, &image->debug, image->warnings));
	TRY(elf_relocate(&image->debug));
	return find_mapping_symbols(&image->elf, &image->debug);
}

static const struct elf *file_with(const struct image *image, const char *section)
{
	if (elf_find_section(&image->debug, section))
		return &image->debug;
	return elf_find_section(&image->elf, section) ? &image->elf : NULL;
}

struct error *image_find_section(struct image *image, const char *section, const struct elf **found)
{
	if (!elf_find_section(&image->elf, section) && !image->has_sought_debug_file)
		TRY(add_debug_file(image));
	*found = file_with(image, section);
	return NULL;
}

struct error *image_find_parts(struct image *image, unsigned parts)
{
	if (parts & WITH_SYMBOLS)
		TRY(image_find_section(image, ".symtab", &image->symbol_file));
	if (parts & WITH_DWARF)
		TRY(image_find_section(image, ".debug_info", &image->dwarf_file));
	if (parts & WITH_PROBES)
		image->probe_file = file_with(image, ".pseudo_probe");
	return NULL;
}

struct error *image_open(struct image *image, const char *path, unsigned parts)
{
	struct elf *elf = &image->elf;
	TRY(elf_open(elf, path));
	TRY(check_architecture(elf));
	TRY(check_kind(elf));
	image->is_rewritten =
		elf_find_section(elf, ".note.bolt_info") || elf_find_section(elf, ".bolt.org.text");
	TRY(elf_relocate(elf));
	TRY(find_mapping_symbols(elf, elf));
	if (image->paths.file)
		TRY(add_debug_file(image));
	if (image_kind(elf) != IMAGE_PROGRAM) {
		TRY(image_find_parts(image, WITH_SYMBOLS));
		TRY(patch_sites_load(elf, image->symbol_file ? image->symbol_file : elf));
	}
	return image_find_parts(image, parts);
}

struct error *image_load_symbols(struct image *image)
{
	if (image->symbols.elf)
		return NULL;
	symbols_init(&image->symbols, image->symbol_file ? image->symbol_file : &image->elf);
	struct error *error = symbols_load_functions(&image->symbols);
	if (error)
		symbols_deinit(&image->symbols);
	return error;
}

static struct error *add_relocated_labels(struct image *image)
{
	struct section table = elf_content(&image->elf, ".rela.dyn");
	SCOPED(window_deinit) struct window window = {.section = &table};
	for (uint64_t offset = 0; offset + sizeof(Elf64_Rela) <= table.size;
	     offset += sizeof(Elf64_Rela)) {
		struct cursor in;
		Elf64_Rela entry;
		TRY(window_peek(&window, offset, sizeof(entry), &in));
		memcpy(&entry, in.at, sizeof(entry));
		uint64_t address = (uint64_t)entry.r_addend;
		const struct symbol *function =
			ELF64_R_TYPE(entry.r_info) == image->elf.architecture->relative_relocation
				? symbols_function_at(&image->symbols, address)
				: NULL;
		TRY_ALLOC(!function || function->address == address ||
			  vec_push(&image->symbols.inner_entries, address));
	}
	TRY_ALLOC(numbers_sort_unique(&image->symbols.inner_entries));
	return NULL;
}

struct error *image_load_hidden_entries(struct image *image)
{
	if (elf_find_section(&image->elf, ".gcc_except_table") && !image->eh_frame.bytes.count)
		TRY(eh_frame_read(&image->eh_frame, &image->elf));
	return add_relocated_labels(image);
}

void image_close(struct image *image)
{
	eh_frame_deinit(&image->eh_frame);
	symbols_deinit(&image->symbols);
	elf_close(&image->elf);
	elf_close(&image->debug);
	*image = (struct image){.paths = image->paths, .warnings = image->warnings};
}

/* Raises `newest` to the release that follows `mark` in the comment, as 12 of "12.2.0". */
static void note_release(const char *comment, const char *mark, uint64_t *newest)
{
	const char *at = strstr(comment, mark);
	uint64_t release;
	if (at && scan_text(&at, mark) && scan_decimal(&at, &release) && *at == '.')
		*newest = MAX(*newest, release);
}

/* Comments read "GCC: (Debian 12.2.0-14) 12.2.0" or "Debian clang version 14.0.6". */
struct error *image_find_compilers(const struct image *image, struct compilers *found)
{
	bool has_own = elf_find_section(&image->elf, ".comment");
	struct section section = elf_content(has_own ? &image->elf : &image->debug, ".comment");
	SCOPED(window_deinit) struct window window = {.section = &section};
	struct cursor in;
	TRY(window_read(&window, 0, MIN(section.size, MIB), &in));
	*found = (struct compilers){0};
	while (cursor_left(&in) > 0 && !in.failed) {
		const char *comment = cursor_string(&in);
		if (starts_with(comment, "GCC: "))
			note_release(comment, ") ", &found->gcc);
		note_release(comment, "clang version ", &found->clang);
		note_release(comment, "rustc version 1.", &found->rust);
	}
	return NULL;
}
