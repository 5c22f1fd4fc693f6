#include "binary/kernel.h"

#include "binary/symbols.h"

enum image_kind image_kind(const struct elf *elf)
{
	if (elf->header.e_type == ET_REL) {
		vec_each(section, &elf->sections)
			if (strcmp(section->content.name, ".modinfo") == 0)
				return IMAGE_MODULE;
		return IMAGE_PROGRAM;
	}
	vec_each(segment, &elf->segments)
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
		    is_kernel_address(segment->p_vaddr))
			return IMAGE_KERNEL;
	return IMAGE_PROGRAM;
}

struct region {
	uint64_t next, end;
};

struct error *module_place_sections(struct elf *elf)
{
	struct region core = {MODULE_ADDRESS, MODULE_INIT_ADDRESS},
		      init = {MODULE_INIT_ADDRESS, MODULE_DATA_ADDRESS},
		      data = {MODULE_DATA_ADDRESS, UINT64_MAX - MIB};
	elf->is_module = true;
	elf->segments.count = 0;
	vec_each(section, &elf->sections) {
		Elf64_Shdr *header = &section->header;
		header->sh_addr = 0;
		if (!(header->sh_flags & SHF_ALLOC))
			continue;
		bool is_code = elf_section_is_code(section);
		struct region *region = !is_code				      ? &data
					: starts_with(section->content.name, ".init") ? &init
										      : &core;
		uint64_t alignment = MAX(header->sh_addralign, 1);
		uint64_t padding = (alignment - region->next % alignment) % alignment;
		if (!fits(padding, header->sh_size, region->end - region->next))
			return error_fix(
				error_new(FINDING_LIMIT,
					  "%s has more than 64 MiB of code, or 800 MiB of data",
					  elf->path),
				"check that this is a kernel module");
		header->sh_addr = region->next + padding;
		region->next = header->sh_addr + header->sh_size;
		if (section->content.size > 0)
			TRY_ALLOC(vec_push(&elf->segments,
					   (Elf64_Phdr){.p_type = PT_LOAD,
							.p_flags = is_code ? PF_R | PF_X : PF_R,
							.p_offset = header->sh_offset,
							.p_vaddr = header->sh_addr,
							.p_filesz = header->sh_size}));
	}
	return NULL;
}

static uint64_t section_address(const struct elf *elf, const char *name, uint64_t otherwise)
{
	const struct elf_section *section = elf_find_section(elf, name);
	return section ? section->header.sh_addr : otherwise;
}

struct error *kernel_find_anchors(const struct elf *elf, struct kernel_anchors *anchors)
{
	*anchors = (struct kernel_anchors){MODULE_ADDRESS, MODULE_ADDRESS};
	if (image_kind(elf) != IMAGE_KERNEL)
		return NULL;
	/* Where the linker scripts put them, for a kernel that has lost its symbols. */
	struct script_symbol wanted[] = {
		{"_text", section_address(elf, ".head.text", section_address(elf, ".text", 0))},
		{"_stext", section_address(elf, ".text", 0)}};
	TRY(find_script_symbols(elf, wanted, ARRAY_SIZE(wanted)));
	*anchors = (struct kernel_anchors){wanted[0].address, wanted[1].address};
	return NULL;
}
