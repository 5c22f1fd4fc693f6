#include "binary/plt.h"

#include "binary/aarch64.h"

bool plt_is_section(const struct elf_section *section)
{
	const char *name = section->content.name;
	return elf_section_is_code(section) &&
	       (strcmp(name, ".plt") == 0 || starts_with(name, ".plt.") ||
		strcmp(name, ".iplt") == 0);
}

/* A stub is a bare jump of 8 bytes, or has 16 with the code for lazy binding or an endbr64. */
static struct error *find_stub_size(struct code *code, const struct elf_section *section,
				    uint64_t *size)
{
	struct instruction first, second;
	TRY(code_peek(code, section->header.sh_addr, &first));
	TRY(code_peek(code, first.address + first.size, &second));
	*size = first.kind == INSTRUCTION_INDIRECT_JUMP && second.kind == INSTRUCTION_NOP ? 8 : 16;
	return NULL;
}

/* Stubs differ in size, and each starts after the jump and the padding of the one before. */
static struct error *find_aarch64_stub(struct code *code, uint64_t address, struct plt_stub *stub)
{
	stub->address = address - address % AARCH64_INSTRUCTION_SIZE;
	uint64_t at = stub->address;
	while (at > stub->section->header.sh_addr && address - at < AARCH64_MAX_STUB_SIZE) {
		struct instruction before;
		at -= AARCH64_INSTRUCTION_SIZE;
		TRY(code_peek(code, at, &before));
		if (!falls_through(before.kind))
			break;
		if (before.kind != INSTRUCTION_NOP)
			stub->address = at;
	}
	struct cursor bytes;
	TRY(code_read(code, stub->address, AARCH64_MAX_STUB_SIZE, &bytes));
	stub->slot = aarch64_follow_stub(bytes, stub->address).slot;
	return NULL;
}

struct error *plt_find_stub(struct code *code, uint64_t address, struct plt_stub *stub)
{
	*stub = (struct plt_stub){0};
	vec_each(section, &code->elf->sections)
		if (address - section->header.sh_addr < section->header.sh_size &&
		    plt_is_section(section))
			stub->section = section;
	if (!stub->section)
		return NULL;
	if (elf_is_aarch64(code->elf))
		return find_aarch64_stub(code, address, stub);

	uint64_t size;
	TRY(find_stub_size(code, stub->section, &size));
	stub->address = address - (address - stub->section->header.sh_addr) % size;
	for (uint64_t within = 0; within < size && !stub->slot;) {
		struct instruction instruction;
		TRY(code_peek(code, stub->address + within, &instruction));
		if (instruction.kind == INSTRUCTION_INDIRECT_JUMP)
			stub->slot = instruction.target;
		within += instruction.size;
	}
	return NULL;
}

static struct error *read_callee(const struct elf *elf, const struct elf_section *relocations,
				 uint64_t index, struct string_pool *names, const char **callee)
{
	if (index == 0 || relocations->header.sh_link >= elf->sections.count)
		return NULL;
	const struct elf_section *table = &elf->sections.items[relocations->header.sh_link];
	struct section strings = elf_linked_content(elf, table);
	SCOPED(window_deinit) struct window window = {.section = &strings};
	Elf64_Sym symbol;
	const char *name;
	TRY(section_read(&table->content, index * sizeof(symbol), &symbol, sizeof(symbol)));
	TRY(window_string(&window, symbol.st_name, &name));
	*callee = intern(names, name);
	TRY_ALLOC(*callee);
	return NULL;
}

static struct error *search_relocations(const struct elf *elf, const struct elf_section *section,
					plt_stub_vec *stubs, struct string_pool *names)
{
	SCOPED(window_deinit) struct window window = {.section = &section->content};
	uint64_t relative = elf_is_aarch64(elf) ? R_AARCH64_RELATIVE : R_X86_64_RELATIVE;
	uint64_t indirect = elf_is_aarch64(elf) ? R_AARCH64_IRELATIVE : R_X86_64_IRELATIVE;
	for (size_t i = 0; i < section->content.size / sizeof(Elf64_Rela); i++) {
		struct cursor in;
		TRY(window_peek(&window, i * sizeof(Elf64_Rela), sizeof(Elf64_Rela), &in));
		uint64_t slot = cursor_u64(&in), info = cursor_u64(&in), addend = cursor_u64(&in);
		if (ELF64_R_TYPE(info) == relative)
			continue;
		size_t at = vec_lower_bound(stubs, slot, slot);
		for (; at < stubs->count && stubs->items[at].slot == slot; at++) {
			if (ELF64_R_TYPE(info) == indirect)
				stubs->items[at].resolver = addend;
			TRY(read_callee(elf, section, ELF64_R_SYM(info), names,
					&stubs->items[at].callee));
		}
	}
	return NULL;
}

struct error *plt_find_callees(const struct elf *elf, plt_stub_vec *stubs,
			       struct string_pool *names)
{
	TRY_ALLOC(vec_sort_by(stubs, slot));
	vec_each(section, &elf->sections)
		if (stubs->count > 0 && section->header.sh_type == SHT_RELA &&
		    (section->header.sh_flags & SHF_ALLOC))
			TRY(search_relocations(elf, section, stubs, names));
	return NULL;
}
