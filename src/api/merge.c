#include "analysis/merge.h"

#include "api/call.h"

static struct error *add_input(struct merge_inputs *inputs, const char *word, uint64_t weight)
{
	if (weight == 0)
		return error_fix(error_new(FINDING_USAGE, "%s has a weight of 0", word),
				 "leave it out, or give a weight from 1 up");
	return merge_inputs_add(inputs, word, (struct weight){weight, 1});
}

static struct error *run(struct merge_inputs *inputs, const char *const *words, size_t count,
			 const struct pgokit_merge_options *given, struct merge_report *report)
{
	struct pgokit_merge_options options = {0};
	TRY(read_options(&options, sizeof(options), given));
	TRY(check_flags(options.flags, PGOKIT_MERGE_NORMALIZE));
	TRY(require_texts(words, count, "inputs"));
	TRY(require_text(inputs->output, "output"));

	for (size_t i = 0; i < count; i++)
		TRY(add_input(inputs, words[i], options.weights ? options.weights[i] : 1));
	struct merge_options request = {
		.output = inputs->output,
		.format = options.format,
		.write = {.llvm_version = options.llvm_version, .gcc_version = options.gcc_version},
		.binary.path = options.binary,
		.workers = options.jobs,
		.normalize = options.flags & PGOKIT_MERGE_NORMALIZE,
	};
	return merge(inputs, &request, report);
}

struct pgokit_error *pgokit_merge(const char *const *inputs, size_t count, const char *output,
				  const struct pgokit_merge_options *options,
				  struct pgokit_findings *findings)
{
	SCOPED(file_guard_end) struct file_guard guard = {0};
	file_guard_begin(&guard);
	SCOPED(merge_inputs_deinit) struct merge_inputs files = {.output = output};
	SCOPED(merge_report_deinit) struct merge_report report = {0};
	return finish_call(run(&files, inputs, count, options, &report), &report.warnings,
			   findings);
}
