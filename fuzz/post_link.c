/* Code, symbols and BOLT's or clang's tables, through to each format for laying code out. */
#include "harness.h"
#include "sections.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const formats[] = {"bolt-yaml", "propeller", "call-graph",
					      "symbol-order"};
	SCOPED(writer_deinit) struct writer file = {0};
	put_elf_of_sections(&file, data, size);
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		fuzz_binary(file.buffer.items, file.buffer.count, formats[i]);

	/* It is its own original, but for the sections that say that it was rewritten. */
	SCOPED(input_close)
	struct input rewritten = input_file(file.buffer.items, file.buffer.count);
	for (uint8_t *at; (at = memmem(file.buffer.items, file.buffer.count, ".note.bolt", 10));)
		*at = '_';
	SCOPED(input_close)
	struct input original = input_file(file.buffer.items, file.buffer.count);
	convert_made_up_run(rewritten.path, (struct convert_options){.format = "bolt",
								     .original = original.path,
								     .ip_samples = size % 4 == 3});
	return 0;
}
