#include "analysis/merge.h"

#include "analysis/census.h"
#include "analysis/correlate.h"
#include "analysis/overview.h"
#include "analysis/temporal_order.h"
#include "base/folder.h"
#include "base/workers.h"
#include "counts/aging.h"
#include "counts/period_name.h"
#include "profile/llvm_instr/merge.h"
#include "profile/reading.h"
#include "profile/sample_kinds.h"

#include <stdatomic.h>

struct sum {
	struct profile profile;
	size_t first_input;
};

/* A sum of some of the inputs. There is room for one for each thread, but few are used. */
struct part {
	pthread_mutex_t lock; /* of the sums */
	/* Heap profiles stay apart until they are symbolized, and may then join LLVM's counters. */
	struct sum sum, heap;
	struct merging merging; /* of the thread with this number, whichever part it adds to */
};

struct input_state {
	uint64_t total;		   /* only when normalizing */
	struct error *skipped_for; /* or NULL */
	struct warnings warnings;  /* apart, so that they come in the same order with any threads */
};

struct job {
	const struct merge_options *options;
	const struct merge_input *inputs;
	VEC(struct input_state) states;
	VEC(struct part) parts;
	struct tallies tallies;
	atomic_bool has_spoilt_tally; /* it holds some of an input that was then skipped */
	size_t distance;	      /* between the parts that are being joined */
	struct instr_correlation correlation;
	uint64_t largest_total;
	struct aging aging;
	atomic_size_t done;
};

static void clear_sums(struct job *job)
{
	vec_each(part, &job->parts) {
		profile_close(&part->sum.profile);
		profile_close(&part->heap.profile);
		merging_deinit(&part->merging);
		part->merging = (struct merging){0};
	}
	tallies_deinit(&job->tallies);
}

static void job_deinit(struct job *job)
{
	vec_each(state, &job->states) {
		error_destroy(state->skipped_for);
		warnings_deinit(&state->warnings);
	}
	clear_sums(job);
	vec_deinit(&job->states);
	vec_deinit(&job->parts);
	instr_correlation_deinit(&job->correlation);
}

/* A program that is killed leaves an empty file, and there is nothing in that to lose. */
static bool may_skip(const struct job *job, const struct error *error)
{
	return error->id == FINDING_EMPTY_PROFILE ||
	       (job->options->keep_going && error != error_no_memory());
}

static bool has_expired(const struct merge_input *input)
{
	return input->is_from_folder && period_has_expired(input->path);
}

/* Leaves `profile` closed if the input is skipped. */
static struct error *open_input(struct job *job, size_t worker, size_t index,
				struct addition addition, struct profile *profile)
{
	const struct merge_options *options = job->options;
	size_t done = atomic_fetch_add(&job->done, 1);
	if (worker == 0 && options->progress)
		options->progress(options->observer, "merging", done,
				  job->states.count * (options->normalize ? 2 : 1));
	struct input_state *state = &job->states.items[index];
	if (state->skipped_for)
		return NULL;

	warnings_deinit(&state->warnings);
	addition.correlation = options->correlate ? &job->correlation : NULL;
	struct error *error =
		profile_open_addend(profile, job->inputs[index].path, &addition, &state->warnings);
	if (!error)
		error = error_in_file(check_raw_profile(profile, &options->binary),
				      input_name(job->inputs[index].path));
	if (!error)
		return NULL;
	if (may_skip(job, error) || has_expired(&job->inputs[index])) {
		profile_close(profile);
		state->skipped_for = error;
		if (addition.is_tallied)
			job->has_spoilt_tally = true;
		return NULL;
	}
	if (job->states.count == 1 || !error->fix)
		return error;
	return error_fix(error, "%s; or skip it with --keep-going", error->fix);
}

static struct error *measure_input(void *shared, size_t worker, size_t index)
{
	struct job *job = shared;
	const char *path = job->inputs[index].path;
	if (!can_be_read_again(path))
		return error_fix(error_new(FINDING_USAGE,
					   "--normalize reads each input twice, and %s can "
					   "be read only once",
					   input_name(path)),
				 "save it to a file first");

	SCOPED(profile_close) struct profile profile = {0};
	SCOPED(overview_deinit) struct overview overview = {0};
	TRY(open_input(job, worker, index, (struct addition){0}, &profile));
	if (profile.model)
		TRY(overview_make(&overview, &profile));
	job->states.items[index].total = overview.total;
	return NULL;
}

static struct error *check_options(const struct merge_options *options,
				   const struct profile *profile)
{
	const struct profile_kind *kind = profile->kind;
	if (options->write.llvm_version && !kind->takes_llvm_version)
		return option_of_other_kinds("--llvm-version", "LLVM's profiles", kind);
	if (options->write.gcc_version && !kind->takes_gcc_version)
		return option_of_other_kinds("--gcc-version", "GCC's profiles", kind);
	if (options->sparse && !kind->make_sparse)
		return option_of_other_kinds("--sparse", "LLVM instrumentation profiles", kind);
	if (options->only_instr && kind != &llvm_instr_kind && kind != &memprof_kind)
		return option_of_other_kinds("--instr", "LLVM instrumentation and MemProf profiles",
					     kind);
	if (options->only_sample && !is_sample_profile(profile))
		return option_of_other_kinds("--sample", "LLVM sample and GCC AutoFDO profiles",
					     kind);
	if ((options->correlate || options->trace_length) && kind != &llvm_instr_kind)
		return option_of_other_kinds(options->correlate ? "--correlate" : "--trace-length",
					     "LLVM instrumentation profiles", kind);
	if (options->order && kind != &llvm_instr_kind)
		return option_of_other_kinds("--order", "LLVM instrumentation profiles", kind);
	const struct write_options *write = &options->write;
	if (!write->hashes_names && !write->compresses)
		return NULL;
	const struct profile_format *format;
	TRY(profile_find_format(profile, options->format, &format));
	if (strcmp(format->name, "llvm") == 0)
		return NULL;
	return error_fix(error_new(FINDING_USAGE,
				   "%s is for LLVM's binary sample profile, and not for %s",
				   write->hashes_names ? "--md5" : "--compress", format->name),
			 "give -f llvm, or leave it out");
}

static struct error *two_kinds(const struct profile *a, const struct profile *b)
{
	return error_fix(error_new(FINDING_UNLIKE_PROFILES, "they are of two kinds (%s; %s)",
				   a->kind->title, b->kind->title),
			 "merge each kind on its own");
}

static struct error *name_inputs(const struct job *job, struct error *error, size_t a, size_t b)
{
	return error_at(error, "cannot merge %s and %s", job->inputs[a].path, job->inputs[b].path);
}

/* Takes over `profile`, which started as the input `index`. */
static struct error *add_to_part(const struct job *job, struct part *part, struct profile *profile,
				 size_t index, struct merging *merging)
{
	const struct profile_kind *kind = profile->kind;
	struct sum *sum = kind == &memprof_kind ? &part->heap : &part->sum;
	if (!sum->profile.model) {
		if (sum == &part->sum)
			TRY(check_options(job->options, profile));
		*sum = (struct sum){*profile, index};
		*profile = (struct profile){0};
		return NULL;
	}
	struct error *error = kind == sum->profile.kind
				      ? kind->merge(sum->profile.model, profile->model, merging)
				      : two_kinds(&sum->profile, profile);
	profile_close(profile);
	return name_inputs(job, error, sum->first_input, index);
}

/* The first that is free, so that there are only as many sums as threads that add at once. */
static struct part *lock_a_part(const struct job *job)
{
	for (size_t i = 0;; i = (i + 1) % job->parts.count)
		if (pthread_mutex_trylock(&job->parts.items[i].lock) == 0)
			return &job->parts.items[i];
}

static struct error *add_input(void *shared, size_t worker, size_t index)
{
	struct job *job = shared;
	struct merging *merging = &job->parts.items[worker].merging;
	struct weight weight = job->inputs[index].weight;
	uint64_t total = job->states.items[index].total;
	if (total > 0)
		weight = weight_product(weight, (struct weight){job->largest_total, total});
	SCOPED(profile_close) struct profile profile = {0};
	TRY(open_input(
		job, worker, index,
		(struct addition){.tallies = &job->tallies, .weight = weight, .merging = merging},
		&profile));
	if (!profile.model)
		return NULL;
	if (!profile.kind->merge)
		return error_fix(
			error_new(FINDING_UNSUPPORTED,
				  "%s: this kind of file (%s) cannot be added up",
				  job->inputs[index].path, profile.kind->title),
			"give all the recordings, or their counts files, to one `pgokit convert`");

	if (job->aging.half_life && profile.kind != &counts_kind)
		return option_of_other_kinds("--half-life", "counts files", profile.kind);
	TRY(aging_apply(job->aging, job->inputs[index].path, profile.model));
	if (weight.numerator != weight.denominator)
		TRY(error_at(profile.kind->scale(profile.model, merging, weight), "%s",
			     job->inputs[index].path));
	struct part *part = lock_a_part(job);
	struct error *error = add_to_part(job, part, &profile, index, merging);
	pthread_mutex_unlock(&part->lock);
	return error;
}

static struct error *collect_remarks(struct job *job, struct merge_report *report)
{
	for (size_t i = 0; i < job->states.count; i++) {
		struct input_state *state = &job->states.items[i];
		vec_each(warning, &state->warnings.list)
			TRY(warn(&report->warnings, take_error(warning)));
		if (!state->skipped_for)
			continue;
		struct skipped_input *skipped = vec_add(&report->skipped);
		TRY_ALLOC(skipped);
		*skipped = (struct skipped_input){job->inputs[i].path,
						  take_error(&state->skipped_for)};
		if (skipped->cause->id != FINDING_EMPTY_PROFILE)
			TRY(writer_check_is_not_input(job->options->output, skipped->path));
	}
	size_t skipped = report->skipped.count;
	report->merged = job->states.count - skipped;
	if (skipped == 0)
		return NULL;
	return warn(&report->warnings,
		    error_fix(error_new(FINDING_SKIPPED, "%zu of %zu inputs could not be used",
					skipped, job->states.count),
			      "make them again if their workload matters"));
}

static int compare_conflicts(const void *left, const void *right)
{
	const struct conflict *a = left, *b = right;
	return strcmp(a->function, b->function) ?: strcmp(a->outcome, b->outcome);
}

static struct error *collect_conflicts(const struct job *job, struct merge_report *report)
{
	struct merging *all = &report->merging;
	vec_each(part, &job->parts) {
		vec_each(conflict, &part->merging.conflicts)
			TRY(report_conflict(all, conflict->function, "%s", conflict->outcome));
	}
	vec_sort(&all->conflicts, compare_conflicts);
	size_t count = 0;
	vec_each(conflict, &all->conflicts)
		count += count == 0 || conflict->function != conflict[-1].function;
	if (count > 0)
		TRY(warn(&report->warnings,
			 error_fix(error_new(FINDING_CONFLICTS,
					     "%zu function%s in hash or shape between the inputs",
					     count, count == 1 ? " differs" : "s differ"),
				   "merge only profiles of the same build, if you can")));
	return NULL;
}

static struct error *warn_of_inexact_counts(const struct job *job, struct merge_report *report)
{
	/* A percentage. */
	const double rounding_worth_a_warning = 5;
	struct merging *all = &report->merging;
	vec_each(part, &job->parts) {
		all->saturated |= part->merging.saturated;
		all->scaled += part->merging.scaled;
		all->rounded_away += part->merging.rounded_away;
	}
	double moved = all->scaled > 0 ? 100 * all->rounded_away / all->scaled : 0;
	if (moved >= rounding_worth_a_warning)
		TRY(warn(&report->warnings,
			 error_fix(error_new(FINDING_ROUNDED,
					     "rounding to whole counts changed the inputs that "
					     "have fractional weights by %.0f%%",
					     moved),
				   "multiply every weight by the same number, so that the smallest "
				   "is 1 or more")));
	if (all->saturated)
		TRY(warn(&report->warnings,
			 error_fix(error_new(FINDING_SATURATED,
					     "some counts stopped at the format's largest number"),
				   "give smaller weights, such as -w 0.5,FILE")));
	return NULL;
}

/* A file that proves damaged cannot be taken out of a tally, so the rest are then added anew. */
static struct error *add_inputs(struct job *job)
{
	size_t count = job->states.count;
	bool uses_tallies = count > 1;
	for (size_t i = 0; i < count && job->options->keep_going; i++)
		uses_tallies &= can_be_read_again(job->inputs[i].path);
	size_t done = job->done;
	do {
		clear_sums(job);
		job->has_spoilt_tally = false;
		job->done = done;
		if (uses_tallies)
			TRY(tallies_init(&job->tallies));
		TRY(workers_for(job->parts.count, count, add_input, job));
	} while (job->has_spoilt_tally);
	return NULL;
}

static struct error *join_pair(void *shared, size_t worker, size_t pair)
{
	struct job *job = shared;
	struct part *into = &job->parts.items[2 * pair * job->distance],
		    *from = into + job->distance;
	struct sum *sums[] = {&from->sum, &from->heap};
	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		if (sums[i]->profile.model)
			TRY(add_to_part(job, into, &sums[i]->profile, sums[i]->first_input,
					&job->parts.items[worker].merging));
	return NULL;
}

/* Leaves everything in the first part. */
static struct error *add_up(struct job *job)
{
	size_t workers = job->parts.count, count = job->states.count;
	job->aging.half_life = job->options->half_life;
	for (size_t i = 0; i < count; i++)
		TRY(aging_note(&job->aging, job->inputs[i].path));
	if (job->options->normalize)
		TRY(workers_for(workers, count, measure_input, job));
	vec_each(state, &job->states)
		job->largest_total = MAX(job->largest_total, state->total);
	TRY(add_inputs(job));
	for (job->distance = 1; job->distance < workers; job->distance *= 2)
		TRY(workers_for(workers, (workers + job->distance - 1) / (2 * job->distance),
				join_pair, job));
	struct part *whole = job->parts.items;
	TRY(tallies_collect(&job->tallies, &whole->sum.profile, &whole->merging));
	tallies_deinit(&job->tallies);
	return NULL;
}

static struct error *nothing_ran(const char *message)
{
	return error_fix(error_new(FINDING_EMPTY_PROFILE, "%s", message),
			 "check that the profiled program ran, and ended normally");
}

/* As in llvm-profdata, an empty file is an instrumentation profile in text form. */
static struct error *start_empty_sum(struct job *job, struct merge_report *report)
{
	bool is_allowed = job->options->allow_empty && !job->options->only_sample &&
			  report->skipped.count > 0;
	vec_each(skipped, &report->skipped)
		is_allowed &=
			skipped->cause->id == FINDING_EMPTY_PROFILE && !is_folder(skipped->path);
	if (!is_allowed)
		return nothing_ran("no input holds a profile");
	SCOPED(profile_close) struct profile empty = {0};
	TRY(profile_open_as(&empty, &llvm_instr_kind, job->inputs[0].path, &report->warnings));
	return add_to_part(job, job->parts.items, &empty, 0, &job->parts.items->merging);
}

/* Leaves everything in the part's `sum`. */
static struct error *add_heap(const struct job *job, struct part *part, struct warnings *warnings)
{
	const struct merge_options *options = job->options;
	struct profile *sum = &part->sum.profile, *heap = &part->heap.profile;
	TRY(check_binary_applies(&options->binary, heap->model ? heap->kind : sum->kind));
	if (!heap->model)
		return NULL;
	if (!sum->model)
		TRY(check_options(options, heap));
	else if (sum->kind != &llvm_instr_kind)
		return name_inputs(job, two_kinds(sum, heap), part->sum.first_input,
				   part->heap.first_input);
	else if (options->normalize)
		return error_fix(
			error_new(FINDING_USAGE,
				  "--normalize cannot weigh a heap profile against counters"),
			"normalize each kind on its own, and merge the two results");
	TRY(apply_binary(heap, &options->binary, false, warnings));
	if (sum->model)
		return instr_add_heap(sum->model, &heap->model, &part->merging);
	*sum = *heap;
	*heap = (struct profile){0};
	return NULL;
}

static struct error *examine_sum(const struct profile *sum, const struct merge_options *options,
				 struct merge_report *report)
{
	uint64_t total;
	TRY(take_census(sum, &report->functions, &total));
	if (report->functions == 0) {
		struct error *error = nothing_ran("no input has a function to keep");
		return options->allow_empty ? warn(&report->warnings, error) : error;
	}
	if (report->merging.saturated || total <= MAX_POSSIBLE_COUNT)
		return NULL;
	SCOPED(overview_deinit) struct overview overview = {0};
	TRY(overview_make(&overview, sum));
	struct error *huge = huge_count_finding(&overview, sum);
	return huge ? warn(&report->warnings, huge) : NULL;
}

static struct error *save_order(struct instr_profile *profile, const struct merge_options *options,
				struct merge_report *report)
{
	if (profile->traces.count == 0) {
		struct error *error =
			error_fix(error_new(FINDING_EMPTY_PROFILE, "no input has a temporal trace"),
				  "build the program with -ftemporal-profile, and run it again");
		TRY(options->allow_empty ? warn(&report->warnings, error) : error);
	}
	return save_temporal_order(profile, options->output, &report->functions);
}

struct error *merge(const struct merge_inputs *inputs, const struct merge_options *options,
		    struct merge_report *report)
{
	SCOPED(job_deinit) struct job job = {.options = options, .inputs = inputs->list.items};
	SCOPED(workers_restore) size_t former = workers_limit(options->workers);
	size_t workers = MAX(MIN(workers_available(), inputs->list.count), 1);
	TRY_ALLOC(vec_reset(&job.states, inputs->list.count) && vec_reset(&job.parts, workers));
	TRY(check_is_not_binary(options->output, &options->binary));
	if (options->correlate) {
		TRY(writer_check_is_not_input(options->output, options->correlate));
		TRY(read_correlation(options->correlate, &job.correlation));
	}
	TRY(add_up(&job));
	TRY(collect_remarks(&job, report));

	struct part *whole = job.parts.items;
	struct profile *sum = &whole->sum.profile;
	if (!sum->model && !whole->heap.profile.model)
		TRY(start_empty_sum(&job, report));
	TRY(add_heap(&job, whole, &report->warnings));
	TRY(sum->kind->finish(sum->model, &whole->merging));
	if (options->sparse)
		TRY(sum->kind->make_sparse(sum->model));
	if (options->trace_length)
		instr_shorten_traces(sum->model, options->trace_length);
	TRY(collect_conflicts(&job, report));
	TRY(warn_of_inexact_counts(&job, report));

	TRY(examine_sum(sum, options, report));
	if (options->order)
		return save_order(sum->model, options, report);
	return profile_save(sum, options->format, &options->write, options->output,
			    &report->warnings);
}

void merge_report_deinit(struct merge_report *report)
{
	vec_each(skipped, &report->skipped)
		error_destroy(skipped->cause);
	vec_deinit(&report->skipped);
	merging_deinit(&report->merging);
	warnings_deinit(&report->warnings);
}
