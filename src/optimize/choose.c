#include "optimize/choose.h"

#include <math.h>

/* Half-widths, in percent. Choosing needs less than what is reported does. */
static const double CHOOSING_PRECISION = 1, PRECISION = 0.5;

/* The baseline comes first. */
typedef VEC(struct candidate *) candidate_vec;

static struct error *list_candidates(struct optimization *run, candidate_vec *list)
{
	list->count = 0;
	TRY_ALLOC(vec_push(list, &run->baseline));
	for (struct candidate *each = run->candidates; each != run->candidates + ROUTES; each++)
		if (each->build.finished && !each->failure)
			TRY_ALLOC(vec_push(list, each));
	return NULL;
}

static struct error *add_candidate(struct project *project, const struct candidate *candidate,
				   struct timing *timing)
{
	const struct optimize_options *options = project->options;
	const char *program,
		**parts = arena_alloc(&project->texts.arena, timing->part_count * sizeof(char *));
	TRY_ALLOC(parts);
	TRY(stage_build(project, &candidate->build, &program));
	for (size_t i = 0; i < timing->part_count; i++)
		parts[i] =
			load_command(project, options->bench ?: options->train.items[i], program);
	TRY_ALLOC(vec_push(&timing->commands, (struct timed_command){.parts = parts}));
	return NULL;
}

/* A candidate that does not end as the baseline does gets a failure. */
static struct error *time_candidates(struct optimization *run, const candidate_vec *list,
				     const char *doing, double precision)
{
	struct project *project = &run->project;
	const struct optimize_options *options = project->options;
	SCOPED(vec_deinit) VEC(struct expected_run) expected = {0};
	if (options->bench)
		TRY_ALLOC(vec_push(&expected, expect_like(&project->bench)));
	else
		vec_each(training, &project->trainings)
			TRY_ALLOC(vec_push(&expected, expect_like(training)));
	SCOPED(timing_deinit)
	struct timing timing = {.part_count = expected.count,
				.expected = expected.items,
				.time_limit =
					options->time_limit * fmax(1, (double)list->count / 4),
				.precision = precision,
				.survives_failures = true};
	vec_each(candidate, list)
		TRY(add_candidate(project, *candidate, &timing));
	if (options->on_step)
		options->on_step(options->observer, "timing", doing, false);
	TRY(time_interleaved(&project->runner, &timing));
	run->rounds = timing.rounds;
	run->discounts_queueing = timing.discounts_queueing;
	for (size_t i = 1; i < list->count; i++) {
		struct candidate *candidate = list->items[i];
		candidate->failure = take_error(&timing.commands.items[i].failure);
		candidate->speedup = timing.commands.items[i].speedup;
		candidate->is_timed = !candidate->failure;
		if (candidate->failure && options->on_failure)
			options->on_failure(options->observer, candidate->name, candidate->failure);
	}
	return NULL;
}

static struct candidate *fastest(const candidate_vec *list)
{
	struct candidate *best = NULL;
	vec_each(each, list)
		if ((*each)->is_timed &&
		    (!best || (*each)->speedup.estimate > best->speedup.estimate))
			best = *each;
	return best;
}

/* It is a step, since another choice after an interruption would undo the steps that follow. */
struct error *choose_base(struct optimization *run, const struct candidate **base)
{
	struct project *project = &run->project;
	SCOPED(vec_deinit) candidate_vec list = {0};
	SCOPED(vec_deinit) text_vec chosen = {0};
	SCOPED(step_deinit)
	struct step step = {"layout", "choose", .doing = "choosing what to build on"};
	TRY(list_candidates(run, &list));
	if (list.count == 1)
		return NULL;
	uint64_t key = hash_text(0, project->options->bench);
	vec_each(candidate, &list)
		key = hash_mix(key, (*candidate)->build.id);
	bool is_kept = step_is_kept(project, &step, key);
	const char *path = TEXT("%s/route", step.folder);
	if (is_kept) {
		TRY(load_list(&project->texts, path, &chosen));
	} else {
		TRY(step_begin(project, &step));
		TRY(time_candidates(run, &list, "the compiler's routes", CHOOSING_PRECISION));
		const struct candidate *best = fastest(&list);
		TRY_ALLOC(!best || best->speedup.estimate <= 0 || vec_push(&chosen, best->name));
		TRY(save_list(path, &chosen));
		TRY(step_finish(project, &step));
	}
	vec_each(candidate, &list)
		if (chosen.count && strcmp((*candidate)->name, chosen.items[0]) == 0)
			*base = *candidate;
	return NULL;
}

struct error *choose_winner(struct optimization *run)
{
	SCOPED(vec_deinit) candidate_vec list = {0}, pair = {0};
	TRY(list_candidates(run, &list));
	if (list.count > 2)
		TRY(time_candidates(run, &list, "all routes", CHOOSING_PRECISION));
	/* The fastest of several was also the luckiest, so its figure is from fresh runs. */
	for (struct candidate *best = list.count == 2 ? list.items[1] : fastest(&list);
	     best && !run->winner; best = fastest(&list)) {
		pair.count = 0;
		TRY_ALLOC(vec_push(&pair, &run->baseline) && vec_push(&pair, best));
		TRY(time_candidates(run, &pair,
				    text_of(&run->project.texts, "%s, on fresh runs", best->name),
				    PRECISION));
		run->winner = best->failure ? NULL : best;
	}
	return NULL;
}
