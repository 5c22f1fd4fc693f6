#include "report/report.h"

#include "base/folder.h"
#include "report/data.h"
#include "report/page.h"

static struct error *check_paths(const struct report_options *options)
{
	TRY(check_is_not_binary(options->output, &options->binary));
	for (size_t i = 0; i < options->count; i++) {
		const char *path = options->paths[i];
		if (!is_folder(path))
			TRY(writer_check_is_not_input(options->output, path));
		if (options->count > 1 && !can_be_read_again(path))
			return error_fix(error_new(FINDING_USAGE,
						   "%s is a pipe, and a comparison reads it twice",
						   input_name(path)),
					 "save the profile to a file first");
	}
	return NULL;
}

/* The hottest come first, since the source text is limited. */
static struct error *list_labels(struct reported_profile *subject)
{
	SCOPED(vec_deinit)
	VEC(struct ranked_label {
		uint64_t coldness;
		const char *label;
	}) ranking = {0};
	vec_each(function, &subject->calls.list.functions)
		TRY_ALLOC(vec_push(&ranking, (struct ranked_label){~function->own, function->key}));
	vec_each(function, &subject->examined.overview.functions)
		TRY_ALLOC(vec_push(&ranking,
				   (struct ranked_label){~function->count, function->label}));
	TRY_ALLOC(vec_sort_by(&ranking, coldness));
	SCOPED(map_deinit) MAP(struct { const char *key; }) seen = {0};
	vec_each(ranked, &ranking) {
		const char *label = intern(&subject->excerpts.texts, ranked->label);
		if (!map_find(&seen, &label))
			TRY_ALLOC(label && map_insert(&seen, &label) &&
				  vec_push(&subject->excerpts.labels, label));
	}
	return NULL;
}

static struct error *study(struct reported_profile *subject, const struct report_options *options,
			   struct warnings *source_warnings)
{
	const struct profiled_binary *binary = &options->binary;
	struct profile *profile = &subject->examined.profile;
	TRY(profile_open(profile, subject->path, &subject->findings));
	subject->kind = profile->kind;
	bool is_heap = profile->kind == &memprof_kind;
	if (is_heap)
		TRY(apply_binary(profile, binary, true, &subject->findings));
	TRY(examine_open_profile(&subject->examined, subject->path, is_heap ? NULL : binary->path,
				 &binary->debug, &subject->findings));
	TRY(icicle_make(&subject->icicle, profile, &subject->examined.overview));
	TRY(calls_make(&subject->calls, profile, &subject->icicle.tree));
	if (options->source.folder) {
		TRY(list_labels(subject));
		TRY(excerpts_make(
			&subject->excerpts,
			(struct excerpt_request){&options->source, profile, subject->path, binary},
			source_warnings));
	}
	/* Only one model is held at a time. The unit may lie in it. */
	struct overview *overview = &subject->examined.overview;
	TRY_ALLOC(overview->facts.unit = intern(&overview->names, overview->facts.unit));
	profile_close(profile);
	return NULL;
}

static struct error *compare(struct report *report, const struct report_options *options)
{
	SCOPED(warnings_deinit) struct warnings repeated = {0};
	report->comparison.binary = options->binary;
	TRY(compare_profiles(&report->comparison, options->paths, options->count, &repeated));
	return explain_loss(&report->loss, &report->comparison);
}

struct error *write_report(const struct report_options *options, struct report *report)
{
	TRY(check_paths(options));
	while (report->count < options->count) {
		struct reported_profile *subject = &report->profiles[report->count];
		subject->path = options->paths[report->count++];
		TRY(study(subject, options, &report->source_warnings));
	}
	if (report->count > 1)
		TRY(compare(report, options));

	SCOPED(writer_deinit) struct writer out = {0};
	TRY(writer_open(&out, options->output));
	put_text(&out, page_before_data);
	TRY(put_page_data(&out, report));
	put_text(&out, page_after_data);
	return writer_commit(&out);
}

void report_deinit(struct report *report)
{
	warnings_deinit(&report->source_warnings);
	loss_deinit(&report->loss);
	comparison_deinit(&report->comparison);
	for (size_t i = 0; i < report->count; i++) {
		excerpts_deinit(&report->profiles[i].excerpts);
		calls_deinit(&report->profiles[i].calls);
		icicle_deinit(&report->profiles[i].icicle);
		warnings_deinit(&report->profiles[i].findings);
		profile_report_deinit(&report->profiles[i].examined);
	}
}
