#include "rebase/kinds.h"

#include "base/workers.h"

/* In percent of the weight. */
static const double WORTH_A_WARNING = 10, MOST = 50;

static const struct {
	const struct profile_kind *kind;
	rebaser *rebase;
} kinds[] = {
	{&llvm_sample_kind, rebase_samples}, {&gcc_afdo_kind, rebase_samples},
	{&pprof_kind, rebase_stacks},	     {&bolt_fdata_kind, rebase_fdata},
	{&llvm_instr_kind, rebase_counters},
};

const char *loss_title(enum loss_cause cause)
{
	static const char *const titles[] = {"not in the old binary", "function gone",
					     "code changed", "call gone"};
	return titles[cause];
}

struct error *count_loss(struct rebasing *rebasing, const char *function, enum loss_cause cause,
			 uint64_t weight)
{
	struct rebase_report *report = rebasing->report;
	if (weight == 0)
		return NULL;
	struct rebase_loss_key key = {intern(&report->names, function), cause};
	struct rebase_loss *loss = key.function ? map_insert(&report->losses, &key) : NULL;
	TRY_ALLOC(loss);
	add_to(&loss->weight, weight);
	count_fate(rebasing, DROPPED, weight);
	return NULL;
}

static struct error *require_lines_of(const struct revision *revision)
{
	struct error *fault = debug_info_fault(&revision->debug, &revision->image);
	if (revision->debug.functions.count > 0 ||
	    (revision->image.dwarf_file && revision->bodies.count == 0))
		return fault ? warn(revision->image.warnings, fault) : NULL;
	return fault
		       ?: error_fix(
				  error_new(
					  FINDING_NO_DEBUG_INFO,
					  "%s has no debug information for the profile's functions",
					  revision->path),
				  "build it with -g, or keep its debug file where --debug-dir "
				  "finds it");
}

struct error *require_lines(const struct rebasing *rebasing)
{
	TRY(require_lines_of(&rebasing->match.old));
	return require_lines_of(&rebasing->match.new);
}

static int compare_losses(const void *left, const void *right)
{
	const struct rebase_loss *a = left, *b = right;
	return COMPARE(b->weight, a->weight) ?: strcmp(a->key.function, b->key.function) ?: COMPARE(a->key.cause, b->key.cause);
}

/* Counts of any other build would be moved from places where they never were. */
static struct error *check_origin(const struct rebasing *rebasing,
				  const struct rebase_options *options)
{
	struct rebase_report *report = rebasing->report;
	uint64_t foreign = rebasing->misfit;
	vec_each(loss, &report->losses)
		add_to(&foreign, loss->key.cause == NOT_IN_OLD_BINARY ? loss->weight : 0);
	double share = percent(foreign, report->total);
	if (share < WORTH_A_WARNING)
		return NULL;
	struct error *finding = error_fix(
		error_new(FINDING_BINARY_MISMATCH, "%.1f%% of the weight of %s does not fit %s",
			  share, input_name(options->profile), options->old_binary),
		"give --from the very binary that was profiled, and -b the new one");
	return share >= MOST ? finding : warn(&report->warnings, finding);
}

static struct error *check_losses(struct rebase_report *report,
				  const struct rebase_options *options)
{
	double share = percent(report->weights[DROPPED], report->total);
	if (report->weights[DROPPED] == report->total)
		return error_fix(error_new(FINDING_EMPTY_PROFILE,
					   "no count of %s has a place in %s",
					   input_name(options->profile), options->new_binary),
				 "profile this build of the program");
	if (share < WORTH_A_WARNING)
		return NULL;
	return warn(&report->warnings,
		    error_fix(error_new(FINDING_MUCH_DROPPED,
					"%.1f%% of the weight has no sure place in %s", share,
					options->new_binary),
			      report->by_code > report->by_source &&
					      !(options->old_source && options->new_source)
				      ? "give --old-source and --source, or profile this build"
				      : "profile this build when you can"));
}

static void rebasing_deinit(struct rebasing *rebasing)
{
	profile_close(&rebasing->profile);
	match_deinit(&rebasing->match);
}

static rebaser *rebaser_of(const struct profile_kind *kind)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].kind == kind)
			return kinds[i].rebase;
	return NULL;
}

bool can_rebase(const struct profile_kind *kind)
{
	return rebaser_of(kind) != NULL;
}

static struct error *rebase_kind(struct rebasing *rebasing, const char *path)
{
	const struct profile_kind *kind = rebasing->profile.kind;
	if (can_rebase(kind))
		return rebaser_of(kind)(rebasing);
	return error_fix(error_new(FINDING_UNSUPPORTED, "%s: this kind cannot be rebased: %s",
				   input_name(path), kind->title),
			 kind == &bolt_yaml_kind
				 ? "give it to llvm-bolt with -infer-stale-profile, or convert the "
				   "recording to fdata"
				 : "rebase takes LLVM's sample and instrumentation profiles, GCC's "
				   "AutoFDO, pprof and fdata");
}

static struct error *check_folder(const char *option, const char *folder)
{
	return !folder || is_folder(folder)
		       ? NULL
		       : error_fix(error_new(FINDING_USAGE, "%s is no folder", folder),
				   "give %s the top folder of that build's sources", option);
}

struct error *rebase(const struct rebase_options *options, struct rebase_report *report)
{
	SCOPED(workers_restore) const size_t former = workers_limit(options->workers);
	struct image image = {.paths.folder = options->debug_folder, .warnings = &report->warnings};
	SCOPED(rebasing_deinit)
	struct rebasing rebasing = {
		.match = {.old = {options->old_binary, options->old_source, .image = image},
			  .new = {options->new_binary, options->new_source, .image = image}},
		.report = report};
	TRY(check_folder("--old-source", options->old_source));
	TRY(check_folder("--source", options->new_source));
	TRY(profile_open(&rebasing.profile, options->profile, &report->warnings));
	TRY(rebase_kind(&rebasing, options->profile));
	vec_each(routine, &rebasing.match.old.routines)
		if ((*routine)->is_aligned && (*routine)->has_changed)
			++*((*routine)->text_lines.count ? &report->by_source : &report->by_code);
	vec_sort(&report->losses, compare_losses);
	TRY(check_origin(&rebasing, options));
	TRY(check_losses(report, options));
	SCOPED(merging_deinit) struct merging merging = {0};
	TRY(rebasing.profile.kind->finish(rebasing.profile.model, &merging));
	return profile_save(&rebasing.profile, NULL, &rebasing.write_options, options->output,
			    &report->warnings);
}

void rebase_report_deinit(struct rebase_report *report)
{
	map_deinit(&report->losses);
	string_pool_deinit(&report->names);
	warnings_deinit(&report->warnings);
}
