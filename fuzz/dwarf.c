/* Code and DWARF sections, through to profiles for LLVM, GCC and pprof, and to coverage. */
#include "analysis/coverage/edges.h"
#include "analysis/coverage/lcov.h"
#include "harness.h"
#include "sections.h"

/* With a made-up edge from each instruction of the first function to its target. */
static struct error *cover_binary(const char *path)
{
	SCOPED(warnings_deinit) struct warnings warnings = {0};
	SCOPED(program_close) struct program program = {0};
	SCOPED(edge_counts_deinit) struct edge_counts counts = {0};
	SCOPED(coverage_deinit) struct coverage coverage = {0};
	SCOPED(writer_deinit) struct writer out = {0};
	TRY(program_open(&program, path, &(struct debug_paths){.package = path}, &warnings));
	TRY(program_locate(&program, program.debug.functions.items));
	vec_each(instruction, &program.code.instructions)
		TRY_ALLOC(vec_push(&counts.edges, (struct address_edge){instruction->address,
									instruction->target, 1}));
	TRY(cover_edge_counts(&counts, &program, &coverage, &(struct fit){0}));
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
