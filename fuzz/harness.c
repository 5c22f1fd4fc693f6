#include "harness.h"

#include "advice/mistakes.h"
#include "base/workers.h"
#include "binary/code.h"
#include "binary/kernel.h"
#include "binary/relocations.h"
#include "convert/recordings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_PIPED (64 * KIB)
#define KERNEL_ADDRESS ((uint64_t)0xffffffff81000000U)

/* The library looks for every file that an input names with access(): let it find none. */
// NOLINTBEGIN(bugprone-reserved-identifier)
__typeof__(access) __wrap_access;
int __wrap_access(const char *path, int mode)
{
	(void)path;
	(void)mode;
	errno = ENOENT;
	return -1;
}
// NOLINTEND(bugprone-reserved-identifier)

static struct input fill(int read_end, int write_end, const void *data, size_t size)
{
	struct input input = {.fd = read_end};
	REQUIRE(write_end >= 0 && write(write_end, data, size) == (ssize_t)size);
	(void)snprintf(input.path, sizeof(input.path), "/proc/self/fd/%d", read_end);
	return input;
}

struct input input_file(const void *data, size_t size)
{
	int fd = memfd_create("input", 0);
	return fill(fd, fd, data, size);
}

struct input input_pipe(const void *data, size_t size)
{
	int ends[2];
	REQUIRE(pipe2(ends, O_NONBLOCK) == 0);
	struct input input = fill(ends[0], ends[1], data, size);
	close(ends[1]);
	return input;
}

void input_close(struct input *input)
{
	close(input->fd);
}

bool settle(struct error *error)
{
	REQUIRE(!error || (*error->message && (error->fix || error->id == FINDING_IO)));
	error_destroy(error);
	return !error;
}

struct outcome {
	struct recording_totals totals;
	uint64_t samples[2];
	uint64_t descriptions; /* they decide on the event, and a pipe cannot go back for them */
};

/* Gives whether there was nothing to complain of. The input's size chooses the options. */
static bool count(struct input input, size_t size, struct outcome *outcome)
{
	static char toy_name[] = "toy", kernel_name[] = "vmlinux";
	struct recording_target both[] = {
		{.path = toy_name,
		 .real_path = toy_name,
		 .build_id = build_id_from("a made-up build id..", PERF_BUILD_ID_SIZE)},
		{.index = 1,
		 .path = kernel_name,
		 .real_path = kernel_name,
		 .kind = IMAGE_KERNEL,
		 .anchors = {KERNEL_ADDRESS, KERNEL_ADDRESS}},
	};
	SCOPED(vec_deinit) target_vec targets = {0};
	for (size_t i = 0; i <= size / 2 % 2; i++) {
		uint64_t start = i ? KERNEL_ADDRESS : 0x401000;
		REQUIRE(vec_push(&both[i].code,
				 (struct mapping){start, start + 0x1000, 0x1000, &both[i]}) &&
			vec_push(&targets, &both[i]));
	}
	const struct recording_options options = {.targets = &(struct target_set){.list = targets},
						  .follows_every_file = size % 2,
						  .use = (enum sample_use)(size / 4 % 3),
						  .wants_chains = true,
						  .callers_of_points = 8};
	SCOPED(warnings_deinit) struct warnings warnings = {0};
	SCOPED(recording_info_deinit) struct recording_info info = {0};
	SCOPED(workers_restore) size_t former = workers_limit(1);
	SCOPED(reading_deinit)
	struct reading reading = {.options = &options, .warnings = &warnings, .info = &info};
	bool is_read = settle(recording_read(&reading, input.path)) &&
		       settle(recording_credit(&reading, &outcome->totals));
	outcome->totals.nanoseconds_in_order = 0;
	outcome->descriptions = 2 * info.event_names.count + (info.architecture != NULL);
	settle(advise_more_samples(error_new(FINDING_TOO_FEW_SAMPLES, "made up"), &info, 3));
	for (size_t i = 0; i < ARRAY_SIZE(both); i++) {
		outcome->samples[i] = both[i].samples;
		vec_each(reason, &both[i].why_empty.list)
			settle(take_error(reason));
		both[i].path = both[i].real_path = NULL;
		target_deinit(&both[i]);
	}
	input_close(&input);
	return is_read && warnings.list.count == 0;
}

static void reduce_to_counts(const uint8_t *data, size_t size)
{
	SCOPED(input_close) struct input input = input_file(data, size);
	SCOPED(convert_report_deinit) struct convert_report report = {0};
	const char *recording = input.path;
	settle(convert(&(struct convert_options){.format = COUNTS_FORMAT,
						 .output = "/dev/null",
						 .recordings = &recording,
						 .recording_count = 1,
						 .workers = 1},
		       &report));
}

void fuzz_recording(const uint8_t *data, size_t size)
{
	if (size % 5 == 0)
		reduce_to_counts(data, size);
	struct outcome file = {0}, piped = {0};
	bool file_is_clean = count(input_file(data, size), size, &file);
	if (size <= MAX_PIPED && count(input_pipe(data, size), size, &piped) && file_is_clean &&
	    file.descriptions == piped.descriptions)
		REQUIRE(memcmp(&file, &piped, sizeof(file)) == 0);
}

/* The branch is taken, and the next one after its target leaves the binary. */
static void put_sample(struct writer *script, const struct code *code, size_t index, uint64_t bias)
{
	const struct instruction *all = code->instructions.items, *branch = &all[index];
	bool is_direct = is_direct_jump(branch->kind) || branch->kind == INSTRUCTION_CALL;
	uint64_t target = is_direct ? branch->target : branch->address + branch->size;
	size_t next = code_find(code, target);
	while (next < code->instructions.count && !is_branch(all[next].kind))
		next++;
	put_format(script, " %" PRIx64, target + bias);
	if (next < code->instructions.count)
		put_format(script, " %" PRIx64 "/0/P", all[next].address + bias);
	put_format(script, " %" PRIx64 "/%" PRIx64 "/M\n", branch->address + bias, target + bias);
}

void put_mapping(struct writer *script, const char *path)
{
	put_format(script, "PERF_RECORD_MMAP 1/1: [%" PRIx64 "(ffffffff) @ 0]: x %s\n",
		   LOAD_ADDRESS, path);
}

static struct error *make_up_run(const char *path, struct writer *script)
{
	SCOPED(elf_close) struct elf elf = {0};
	SCOPED(code_deinit) struct code code = {.elf = &elf};
	TRY(elf_open(&elf, path));
	if (!elf.architecture)
		return NULL;
	TRY(elf_relocate(&elf));
	struct kernel_anchors anchors;
	TRY(kernel_find_anchors(&elf, &anchors));
	bool is_program = image_kind(&elf) == IMAGE_PROGRAM;
	if (is_program)
		put_mapping(script, path);
	else
		put_format(script, "PERF_RECORD_MMAP -1/0: [%" PRIx64 "(1) @ 0]: x [%s]\n",
			   anchors.text, elf.is_module ? file_name(path) : "kernel.kallsyms");

	size_t left = MAX_CODE;
	vec_each(segment, &elf.segments) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		size_t size = MIN(segment->p_filesz, left);
		left -= size;
		code_clear(&code);
		TRY(code_decode(&code, segment->p_vaddr, segment->p_vaddr + size));
		for (size_t i = 0; i < code.instructions.count; i++)
			if (is_branch(code.instructions.items[i].kind))
				put_sample(script, &code, i,
					   is_program ? LOAD_ADDRESS + segment->p_offset -
								segment->p_vaddr
						      : 0);
	}
	return NULL;
}

void convert_script(const char *binary, struct convert_options options, const struct writer *script)
{
	SCOPED(input_close)
	struct input run = input_file(script->buffer.items, script->buffer.count);
	const char *recording = run.path;
	options.binaries = &binary;
	options.binary_count = 1;
	options.recordings = &recording;
	options.recording_count = 1;
	options.output = "/dev/null";
	options.workers = 1;
	SCOPED(convert_report_deinit) struct convert_report report = {0};
	settle(convert(&options, &report));
}

void convert_made_up_run(const char *binary, struct convert_options options)
{
	SCOPED(writer_deinit) struct writer script = {0};
	error_destroy(make_up_run(binary, &script));
	convert_script(binary, options, &script);
}

void fuzz_binary(const void *data, size_t size, const char *format)
{
	SCOPED(input_close) struct input binary = input_file(data, size);
	convert_made_up_run(
		binary.path,
		(struct convert_options){
			.format = format,
			.debug.package = binary.path,
			.second_output = strcmp(format, "propeller") == 0 ? "/dev/null" : NULL,
			.symbol_list = strcmp(format, "llvm") == 0,
			.ip_samples = size % 4 == 3,
			.gcc_version = strcmp(format, "gcc") == 0 && size % 2 ? 16 : 0,
			.contexts = DEFAULT_CONTEXT_OPTIONS});
}
