/* The sections and the DWARF that describe counters, through to a raw profile with those alone. */
#include "analysis/correlate.h"
#include "harness.h"
#include "profile/llvm_instr/format.h"
#include "profile/profile.h"
#include "sections.h"

enum { COUNTERS_ADDRESS = 0x40000 }; /* where fuzz/seeds.py links them */
enum { COUNTERS = 256, RAW_VERSION = 10, LAST_VALUE_KIND = 2 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint64_t raw[16 + COUNTERS] = {RAW_MAGIC_64, RAW_VERSION, [5] = COUNTERS,
						    [15] = LAST_VALUE_KIND};
	SCOPED(writer_deinit) struct writer file = {0};
	put_elf_of_sections(&file, data, size);
	SCOPED(input_close) struct input binary = input_file(file.buffer.items, file.buffer.count);
	SCOPED(instr_correlation_deinit) struct instr_correlation correlation = {0};
	if (!settle(read_correlation(binary.path, &correlation)))
		return 0;

	correlation.counters = (struct instr_section){COUNTERS_ADDRESS, COUNTERS * sizeof(*raw)};
	SCOPED(input_close) struct input counters = input_file(raw, sizeof(raw));
	SCOPED(profile_close) struct profile profile = {0};
	SCOPED(warnings_deinit) struct warnings warnings = {0};
	settle(profile_open_addend(&profile, counters.path,
				   &(struct addition){.correlation = &correlation}, &warnings));
	return 0;
}
