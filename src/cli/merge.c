#include "analysis/merge.h"

#include "base/demangle.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/terminal.h"
#include "counts/aging.h"

#include <malloc.h>

/* --json lists them all. */
enum { CONFLICTS_SHOWN = 20 };

struct settings {
	struct merge_options merge;
	word_vec weighted;
};

#define SETTING(field) offsetof(struct settings, merge.field)

// clang-format off
static const struct option options[] = {
	{'o', "output", "FILE", "the profile to write, or - for standard output",
	 OPTION_TEXT, .offset = SETTING(output)},
	{'f', "format", "FORMAT", "another encoding of the same kind (default: the inputs')",
	 OPTION_TEXT, .offset = SETTING(format)},
	{'w', "weighted", "WEIGHT,FILE", "an input that counts 3, 0.25 or 1/3 times",
	 OPTION_WORDS, .offset = offsetof(struct settings, weighted)},
	{0, "half-life", "SECONDS", "a period of `record --every` counts half for each such age",
	 OPTION_NUMBER, SETTING(half_life), 1, MAX_HALF_LIFE},
	{0, "normalize", NULL, "first scale every input to the largest one's total",
	 OPTION_FLAG, .offset = SETTING(normalize)},
	{0, "sparse", NULL, "LLVM instrumentation: leave out the functions that never ran",
	 OPTION_FLAG, .offset = SETTING(sparse)},
	{0, "correlate", "FILE", "the binary or debug file, after -profile-correlate",
	 OPTION_TEXT, .offset = SETTING(correlate)},
	{0, "trace-length", "N", "keep the first N functions of each temporal trace",
	 OPTION_NUMBER, SETTING(trace_length), 1, UINT64_MAX},
	{0, "order", NULL, "write a linker's order of functions, from the temporal traces",
	 OPTION_FLAG, .offset = SETTING(order)},
	{0, "md5", NULL, "-f llvm: store hashes in place of names",
	 OPTION_FLAG, .offset = SETTING(write.hashes_names)},
	{0, "compress", NULL, "-f llvm: compress each section",
	 OPTION_FLAG, .offset = SETTING(write.compresses)},
	{0, "llvm-version", "N", "the release of LLVM that is to read the output",
	 OPTION_NUMBER, SETTING(write.llvm_version), 1, 999},
	{0, "gcc-version", "N", "the release of GCC that is to read the output",
	 OPTION_NUMBER, SETTING(write.gcc_version), 1, 999},
	{0, "keep-going", NULL, "skip the inputs that cannot be read, and name them",
	 OPTION_FLAG, .offset = SETTING(keep_going)},
	{0, "allow-empty", NULL, "write a profile even if it has no functions",
	 OPTION_FLAG, .offset = SETTING(allow_empty)},
	{0, "instr", NULL, "take only LLVM instrumentation or MemProf profiles",
	 OPTION_FLAG, .offset = SETTING(only_instr)},
	{0, "sample", NULL, "take only LLVM sample or GCC AutoFDO profiles",
	 OPTION_FLAG, .offset = SETTING(only_sample)},
	{'j', "jobs", "N", "threads to use (default: one for each processor)",
	 OPTION_NUMBER, SETTING(workers), 1, UINT32_MAX},
	PROFILED_BINARY_OPTIONS(SETTING(binary)),
	{0, "json", NULL, "report as JSON on standard output", .type = OPTION_JSON},
	{0},
};
// clang-format on

static struct error *check(const struct call *call)
{
	const struct settings *settings = call->settings;
	TRY(check_output(call, settings->merge.output));
	if (settings->merge.order && settings->merge.format)
		return usage_error(call, "-f is for a profile, which --order replaces");
	if (call->operands.count + settings->weighted.count == 0)
		return usage_error(call, "no profile is given");
	return NULL;
}

static struct error *find_inputs(const struct call *call, struct merge_inputs *inputs)
{
	const struct settings *settings = call->settings;
	vec_each(word, &call->operands)
		TRY(merge_inputs_add(inputs, *word, WEIGHT_ONE));
	vec_each(word, &settings->weighted)
		TRY(merge_inputs_add_weighted(inputs, *word));
	return NULL;
}

static void print_remarks(const struct merge_report *report)
{
	vec_each(skipped, &report->skipped)
		print_note("skipped %s", skipped->cause->message);
	size_t conflicts = report->merging.conflicts.count;
	for (size_t i = 0; i < MIN(conflicts, CONFLICTS_SHOWN); i++) {
		const struct conflict *conflict = &report->merging.conflicts.items[i];
		SCOPED(writer_deinit) struct writer name = {0};
		put_demangled(&name, conflict->function);
		print_note("%s: %s", writer_text(&name), conflict->outcome);
	}
	if (conflicts > CONFLICTS_SHOWN)
		print_note("and %zu more, which --json lists", conflicts - CONFLICTS_SHOWN);
}

static void put_report(struct json *json, const struct merge_report *report)
{
	json_count(json, "inputs", report->merged);
	json_count(json, "functions", report->functions);
	json_open_array(json, "skipped");
	vec_each(skipped, &report->skipped) {
		json_open_object(json, NULL);
		json_text(json, "file", skipped->path);
		json_text(json, "id", finding_name(skipped->cause->id));
		json_text(json, "message", skipped->cause->message);
		json_close_object(json);
	}
	json_close_array(json);
	json_open_array(json, "conflicts");
	vec_each(conflict, &report->merging.conflicts) {
		json_open_object(json, NULL);
		json_names(json, conflict->function);
		json_text(json, "outcome", conflict->outcome);
		json_close_object(json);
	}
	json_close_array(json);
}

/* Each input needs what the last one freed, so giving that back would only cost page faults. */
static void keep_freed_memory(void)
{
#ifdef __GLIBC__
	mallopt(M_MMAP_THRESHOLD, 32 * MIB);
	mallopt(M_TRIM_THRESHOLD, 128 * MIB);
	mallopt(M_MXFAST, 0);
#endif
}

static int run(const struct call *call)
{
	struct settings *settings = call->settings;
	keep_freed_memory();
	struct progress_bar bar = {0};
	settings->merge.progress = progress_bar_update;
	settings->merge.observer = &bar;

	const char *output = settings->merge.output;
	/* A sum may replace one of its inputs, but an order may not. */
	SCOPED(merge_inputs_deinit)
	struct merge_inputs inputs = {.output = settings->merge.order ? NULL : output};
	SCOPED(merge_report_deinit) struct merge_report report = {0};
	struct error *error = find_inputs(call, &inputs);
	if (!error)
		error = merge(&inputs, &settings->merge, &report);
	progress_bar_clear(&bar);
	print_remarks(&report);
	if (!error)
		print_note("wrote %s: %zu function%s, from %zu of %zu input%s",
			   strcmp(output, "-") == 0 ? "the profile" : output, report.functions,
			   plural(report.functions), report.merged, inputs.list.count,
			   plural(inputs.list.count));
	if (call->json)
		put_report(call->json, &report);
	return finish_report(error, &report.warnings, call->json);
}

const struct command merge_command = {
	.name = "merge",
	.summary = "Add up profiles of one kind, or change one's encoding",
	.usage = "-o OUT [OPTION...] [-w WEIGHT,FILE]... [FILE | DIRECTORY | @LIST]...",
	.examples = "  pgokit merge -o server.profdata profiles/\n"
		    "  pgokit merge -o default.pgo --normalize -w 3,checkout.pprof search.pprof\n"
		    "  pgokit merge -o server.txt -f llvm-text server.prof\n"
		    "  pgokit merge -o server.memprofdata -b server memprof.profraw.*\n",
	.options = options,
	.settings = &(struct settings){.merge.output = NULL},
	.format_name = profile_format_name,
	.check = check,
	.run = run,
};
