#include "binary/plt.h"

#include "binary/arch/arch.h"

bool plt_is_section(const struct elf_section *section)
{
	const char *name = section->content.name;
	return elf_section_is_code(section) &&
	       (strcmp(name, ".plt") == 0 || starts_with(name, ".plt.") ||
		strcmp(name, ".iplt") == 0);
}

struct error *plt_find_stub(struct code *code, uint64_t address, struct plt_stub *stub)
{
	*stub = (struct plt_stub){0};
	vec_each(section, &code->elf->sections)
		if (address - section->header.sh_addr < section->header.sh_size &&
		    plt_is_section(section))
			stub->section = section;
	stub->address = address;
	return stub->section ? code->elf->architecture->find_plt_stub(code, &stub->section->header,
								      &stub->address, &stub->slot)
			     : NULL;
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
	for (size_t i = 0; i < section->content.size / sizeof(Elf64_Rela); i++) {
		struct cursor in;
		TRY(window_peek(&window, i * sizeof(Elf64_Rela), sizeof(Elf64_Rela), &in));
		uint64_t slot = cursor_u64(&in), info = cursor_u64(&in), addend = cursor_u64(&in);
		if (ELF64_R_TYPE(info) == elf->architecture->relative_relocation)
			continue;
		vec_each_with(stub, stubs, slot, slot) {
			if (ELF64_R_TYPE(info) == elf->architecture->ifunc_relocation)
				stub->resolver = addend;
			TRY(read_callee(elf, section, ELF64_R_SYM(info), names, &stub->callee));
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
