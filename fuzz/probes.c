/* Code, symbols and pseudo-probe sections, through to a flat LLVM profile. */
#include "binary/probes.h"

#include "harness.h"
#include "profile/llvm_names.h"
#include "sections.h"

/* A record must have the same length whether it is skimmed or kept. */
static void compare_skimming(const char *path)
{
	SCOPED(elf_close) struct elf elf = {0};
	SCOPED(string_pool_deinit) struct string_pool names = {0};
	SCOPED(wanted_probes_deinit) struct wanted_probes wanted = {0};
	SCOPED(probes_deinit) struct probes skimmed = {0};
	SCOPED(probes_deinit) struct probes kept = {0};
	if (!settle(elf_open(&elf, path)))
		return;
	bool can_skim = settle(probes_read(&skimmed, &elf, &wanted, &names));
	uint64_t hash = llvm_name_hash("main");
	REQUIRE(map_insert(&wanted.symbols, &hash));
	if (settle(probes_read(&kept, &elf, &wanted, &names)))
		REQUIRE(can_skim && skimmed.list.count == 0 &&
			skimmed.records_in_section == kept.records_in_section &&
			skimmed.probes_in_section == kept.probes_in_section);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(writer_deinit) struct writer file = {0};
	put_elf_of_sections(&file, data, size);
	SCOPED(input_close) struct input binary = input_file(file.buffer.items, file.buffer.count);
	compare_skimming(binary.path);
	fuzz_binary(file.buffer.items, file.buffer.count, "llvm-text");
	return 0;
}
