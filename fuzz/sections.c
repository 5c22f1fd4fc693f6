#include "sections.h"

#include <elf.h>

#define SEPARATOR "\n=SECTION"
#define TEXT_ADDRESS 0x10000 /* where fuzz/seeds.py links it */

enum { SHT_LLVM_BB_ADDR_MAP = 0x6fff4c0a };
enum { MAX_SECTIONS = 32, HEADERS_SIZE = sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr) };

struct layout {
	Elf64_Phdr code;
	Elf64_Shdr sections[MAX_SECTIONS];
	Elf64_Half count, strings, machine;
};

/* Passes over the next separator, and gives what came before it. */
static struct cursor take_part(struct cursor *in)
{
	const uint8_t *end = memmem(in->at, cursor_left(in), SEPARATOR, strlen(SEPARATOR));
	struct cursor part = cursor_take(in, (size_t)((end ? end : in->end) - in->at));
	cursor_skip(in, strlen(SEPARATOR));
	return part;
}

static void add_section(struct layout *layout, struct cursor part)
{
	Elf64_Shdr *section = &layout->sections[layout->count++];
	section->sh_type = SHT_PROGBITS;
	section->sh_name = (Elf64_Word)cursor_offset(&part);
	const char *name = cursor_string(&part);
	section->sh_offset = HEADERS_SIZE + cursor_offset(&part);
	section->sh_size = cursor_left(&part);
	if (strcmp(name, ".strtab") == 0) {
		section->sh_type = SHT_STRTAB;
		layout->strings = layout->count - 1;
	} else if (strcmp(name, ".symtab") == 0) {
		section->sh_type = SHT_SYMTAB;
		section->sh_link = layout->strings;
	}
	if (strcmp(name, ".llvm_bb_addr_map") == 0)
		section->sh_type = SHT_LLVM_BB_ADDR_MAP;
	if (strcmp(name, "aarch64") == 0)
		layout->machine = EM_AARCH64;
	if (strcmp(name, ".text") != 0)
		return;
	section->sh_flags = SHF_ALLOC | SHF_EXECINSTR;
	section->sh_addr = TEXT_ADDRESS;
	layout->code = (Elf64_Phdr){.p_type = PT_LOAD,
				    .p_flags = PF_X,
				    .p_offset = section->sh_offset,
				    .p_vaddr = TEXT_ADDRESS,
				    .p_filesz = section->sh_size};
}

struct cursor put_elf_of_sections(struct writer *file, const uint8_t *data, size_t size)
{
	/* The input as a whole serves as the table of section names. */
	struct layout layout = {
		.sections[1] = {.sh_type = SHT_STRTAB, .sh_offset = HEADERS_SIZE, .sh_size = size},
		.count = 2,
		.machine = EM_X86_64,
	};
	struct cursor in = cursor_over(data, size, 0);
	struct cursor preface = take_part(&in);
	while (!in.failed && layout.count < MAX_SECTIONS)
		add_section(&layout, take_part(&in));

	const Elf64_Ehdr header = {
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB},
		.e_type = ET_EXEC,
		.e_machine = layout.machine,
		.e_phoff = sizeof(Elf64_Ehdr),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = 1,
		.e_shoff = HEADERS_SIZE + size,
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = layout.count,
		.e_shstrndx = 1,
	};
	put_bytes(file, &header, sizeof(header));
	put_bytes(file, &layout.code, sizeof(layout.code));
	put_bytes(file, data, size);
	put_bytes(file, layout.sections, layout.count * sizeof(Elf64_Shdr));
	return preface;
}
