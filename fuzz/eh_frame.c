/* An .eh_frame section, and the rules at the start, middle and end of each function in it. */
#include "binary/eh_frame.h"

#include "harness.h"
#include "sections.h"

static void check_rule(struct register_rule rule)
{
	REQUIRE(rule.kind <= REGISTER_SAVED_AT && rule.base <= DWARF_CFA);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(writer_deinit) struct writer file = {0};
	put_elf_of_sections(&file, data, size);
	SCOPED(input_close) struct input binary = input_file(file.buffer.items, file.buffer.count);
	SCOPED(elf_close) struct elf elf = {0};
	SCOPED(eh_frame_deinit) struct eh_frame frames = {0};
	if (!settle(elf_open(&elf, binary.path)) || !settle(eh_frame_read(&frames, &elf)))
		return 0;
	/* The one segment stands at the first exception table, wherever that is said to be. */
	vec_each(function, &frames.descriptions)
		if (elf.segments.count && eh_frame_lsda(&frames, function->start)) {
			elf.segments.items->p_vaddr = eh_frame_lsda(&frames, function->start);
			break;
		}
	SCOPED(code_deinit) struct code code = {.elf = &elf};
	SCOPED(vec_deinit) number_vec pads = {0};
	vec_each(function, &frames.descriptions)
		settle(eh_frame_landing_pads(&frames, &code, function->start, &pads));
	vec_each(function, &frames.descriptions)
		for (uint64_t half = 0; half <= 2; half++) {
			struct unwind_row row;
			if (!eh_frame_row(&frames,
					  function->start + (function->size - 1) / 2 * half, &row))
				continue;
			REQUIRE(row.cfa.base < DWARF_CFA && row.cfa.kind >= REGISTER_IS);
			for (size_t i = 0; i < DWARF_REGISTER_COUNT; i++)
				check_rule(row.registers[i]);
		}
	return 0;
}
