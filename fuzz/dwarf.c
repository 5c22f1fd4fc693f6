/* Code and DWARF sections, through to profiles for LLVM, GCC and pprof, and to coverage. */
#include "analysis/coverage/lcov.h"
#include "fit/coverage/edges.h"
#include "harness.h"
#include "sections.h"

/* With a made-up edge from each instruction of the first function to its target. */
static struct error *cover_binary(const char *path)
{
	SCOPED(warnings_deinit) struct warnings warnings = {0};
	SCOPED(coverage_deinit) struct coverage coverage = {0};
	SCOPED(covering_close)
	struct covering covering = {&(struct profile){0}, &coverage,
				    .image = {.paths.package = path, .warnings = &warnings}};
	SCOPED(edge_counts_deinit) struct edge_counts counts = {0};
	SCOPED(writer_deinit) struct writer out = {0};
	TRY(covering_open(&covering, path));
	TRY(covering_locate(&covering, covering.debug.functions.items));
	vec_each(instruction, &covering.function.code.instructions)
		TRY_ALLOC(vec_push(&counts.edges.by_source,
				   (struct edge){instruction->address, instruction->target, 1, 0}));
	TRY(cover_edge_counts(&counts, &covering, &(struct fit){0}));
	return lcov_write(&coverage, &out, &(struct lcov_totals){0}, &warnings);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(writer_deinit) struct writer file = {0};
	put_elf_of_sections(&file, data, size);
	fuzz_binary(file.buffer.items, file.buffer.count, "llvm");
	fuzz_binary(file.buffer.items, file.buffer.count, "gcc");
	fuzz_binary(file.buffer.items, file.buffer.count, "pprof");
	SCOPED(input_close) struct input binary = input_file(file.buffer.items, file.buffer.count);
	error_destroy(cover_binary(binary.path));
	return 0;
}
