#include "binary/binary.h"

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
	if (elf->header.e_machine == EM_X86_64 || elf_is_aarch64(elf))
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
	if (elf_find_section(elf, ".note.bolt_info") || elf_find_section(elf, ".bolt.org.text"))
		return error_fix(
			error_new(FINDING_BOLTED_BINARY,
				  "%s was rewritten by BOLT, and its addresses no longer match "
				  "the original's",
				  elf->path),
			"record the binary from before BOLT, or use perf2bolt");
	return NULL;
}

static struct error *add_debug_file(struct binary *binary, struct warnings *warnings)
{
	binary->searched = true;
	TRY(open_debug_file(&binary->elf, &binary->paths, &binary->debug, warnings));
	TRY(elf_relocate(&binary->debug));
	return find_mapping_symbols(&binary->elf, &binary->debug);
}

struct error *binary_open(struct binary *binary, const char *path, const struct debug_paths *paths,
			  struct warnings *warnings)
{
	*binary = (struct binary){.paths = *paths};
	TRY(elf_open(&binary->elf, path));
	TRY(check_architecture(&binary->elf));
	TRY(check_kind(&binary->elf));
	TRY(elf_relocate(&binary->elf));
	TRY(find_mapping_symbols(&binary->elf, &binary->elf));
	if (paths->file)
		TRY(add_debug_file(binary, warnings));
	if (image_kind(&binary->elf) == IMAGE_PROGRAM)
		return NULL;
	const struct elf *symbol_file;
	TRY(binary_find_section(binary, ".symtab", warnings, &symbol_file));
	return patch_sites_load(&binary->elf, symbol_file ? symbol_file : &binary->elf);
}

void binary_close(struct binary *binary)
{
	elf_close(&binary->elf);
	elf_close(&binary->debug);
}

struct error *binary_find_section(struct binary *binary, const char *section,
				  struct warnings *warnings, const struct elf **found)
{
	bool in_binary = elf_find_section(&binary->elf, section);
	if (!in_binary && !binary->searched)
		TRY(add_debug_file(binary, warnings));
	if (elf_find_section(&binary->debug, section))
		*found = &binary->debug;
	else
		*found = in_binary ? &binary->elf : NULL;
	return NULL;
}
