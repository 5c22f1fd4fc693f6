#include "analysis/correlate.h"

#include "binary/dwarf/counters.h"
#include "profile/llvm_names.h"

/* A debug file has the section's header, though not its content. */
static struct instr_section find_place(const struct elf *elf, const char *name)
{
	vec_each(section, &elf->sections)
		if (section->content.name && strcmp(section->content.name, name) == 0)
			return (struct instr_section){section->header.sh_addr,
						      section->header.sh_size};
	return (struct instr_section){0};
}

static struct error *read_section(const struct elf *elf, const char *name, byte_vec *bytes)
{
	struct section section = elf_content(elf, name);
	TRY_ALLOC(vec_reset(bytes, section.size));
	return section.size ? section_read(&section, 0, bytes->items, section.size) : NULL;
}

static struct error *read_from_file(struct instr_correlation *correlation)
{
	SCOPED(elf_close) struct elf elf;
	TRY(elf_open(&elf, correlation->path));
	correlation->build_id = elf.build_id;
	correlation->counters = find_place(&elf, "__llvm_prf_cnts");
	correlation->bitmaps = find_place(&elf, "__llvm_prf_bits");
	TRY(read_section(&elf, "__llvm_covdata", &correlation->records));
	TRY(read_section(&elf, "__llvm_covnames", &correlation->names));

	SCOPED(vec_deinit) annotated_counters_vec list = {0};
	if (correlation->records.count == 0)
		TRY(list_annotated_counters(&elf, &correlation->function_names, &list));
	vec_each(each, &list) {
		struct described_function function = {each->function,
						      llvm_name_hash(each->function), each->hash,
						      each->address, each->count};
		TRY_ALLOC(vec_push(&correlation->functions, function));
	}
	return elf_check_sections(&elf);
}

struct error *read_correlation(const char *path, struct instr_correlation *correlation)
{
	correlation->path = path;
	TRY(error_fix_damage(read_from_file(correlation), "copy or build the binary again"));
	if (correlation->records.count + correlation->functions.count > 0)
		return NULL;
	return error_fix(error_new(FINDING_NEEDS_CORRELATION, "%s describes no counters", path),
			 "give the unstripped binary that was built with -profile-correlate, or "
			 "its debug file");
}
