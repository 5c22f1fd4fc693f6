#include "optimize/optimize.h"

#include "optimize/baseline.h"
#include "optimize/choose.h"
#include "optimize/deliver.h"
#include "optimize/old_profile.h"

/* Of the hot code, in percent. Below the first a route has failed; below the second, say why. */
static const double LEAST_APPLIED = 1, WELL_APPLIED = 80;

static bool is_in_list(const char *names, const char *name)
{
	for (const char *at = names;; at++) {
		size_t length = strcspn(at, ",");
		if (length == strlen(name) && starts_with(at, name))
			return true;
		if (!*(at += length))
			return false;
	}
}

struct error *check_route_names(const char *names)
{
	SCOPED(writer_deinit) struct writer known = {0};
	for (size_t i = 0; i < ROUTES; i++)
		put_format(&known, "%s%s", i ? "," : "", routes[i]->name);
	SCOPED(free_pointer) char *list = strdup(names);
	TRY_ALLOC(list);
	for (char *rest = list; rest;) {
		const char *name = strsep(&rest, ",");
		if (!is_in_list(writer_text(&known), name))
			return error_fix(error_new(FINDING_USAGE, "there is no route '%s'", name),
					 "--route takes any of %s", writer_text(&known));
	}
	return NULL;
}

static struct error *check_applied(struct project *project, const struct candidate *candidate)
{
	const struct applied *applied = &candidate->applied;
	double share = percent(applied->share.part, applied->share.whole);
	if (!applied->is_known || share >= WELL_APPLIED)
		return NULL;
	const char *cause = project->toolchain.optimises
				    ? describe_unapplied(&project->texts, applied)
				    : "the build does not optimise";
	struct error *finding =
		error_fix(error_new(FINDING_PROFILE_NOT_APPLIED,
				    "the profile of %s was applied to %.0f%% of the hot code%s%s",
				    candidate->name, share,
				    cause ? ": " : "; the cause is not known", cause ? cause : ""),
			  "have the build compile all hot code from source, with -O2 and a "
			  "compiler from PATH");
	return share < LEAST_APPLIED ? finding : warn(project->warnings, finding);
}

static struct error *make_candidate(struct optimization *run, const struct route *route,
				    struct candidate *candidate)
{
	struct project *project = &run->project;
	const char *why = route->obstacle(project);
	if (!why && route->records && run->cannot_record &&
	    !starts_from_old_profile(project, route->name))
		why = TEXT("programs cannot be recorded here: %s", run->cannot_record->message);
	if (why)
		return note_new(FINDING_ROUTE_UNAVAILABLE, "%s", why);

	struct attempt attempt = {project, &run->layout, .recipe = candidate->base->recipe};
	attempt.recipe.keeps_symbols = true;
	TRY(route->make(&attempt));
	candidate->recipe = attempt.recipe;
	candidate->build = attempt.build;
	struct recording recording;
	TRY(check_candidate(project, route->name, &candidate->build, !run->cannot_record,
			    &recording));
	if (recording.counts)
		TRY(measure_applied(project, route->name, &candidate->build, recording.counts,
				    route->judge, &candidate->applied));
	return check_applied(project, candidate);
}

/* A route that fails does not end the others. */
static struct error *make_candidates(struct optimization *run, bool post_link,
				     const struct candidate *base)
{
	const struct optimize_options *options = run->project.options;
	for (size_t i = 0; i < ROUTES; i++) {
		struct candidate *candidate = &run->candidates[i];
		if (!candidate->is_wanted || routes[i]->is_post_link != post_link)
			continue;
		candidate->base = base;
		candidate->failure = make_candidate(run, routes[i], candidate);
		TRY_ALLOC(!run->project.texts.failed);
		if (candidate->failure && options->on_failure)
			options->on_failure(options->observer, candidate->name, candidate->failure);
	}
	return NULL;
}

static bool has_post_link_route(struct optimization *run)
{
	for (size_t i = 0; i < ROUTES; i++)
		if (run->candidates[i].is_wanted && routes[i]->is_post_link &&
		    !run->cannot_record && !routes[i]->obstacle(&run->project))
			return true;
	return false;
}

static struct error *refuse_without_routes(const struct optimization *run)
{
	const struct candidate *worst = NULL;
	for (const struct candidate *each = run->candidates; each != run->candidates + ROUTES;
	     each++)
		if (each->failure && (!worst || each->failure->severity > worst->failure->severity))
			worst = each;
	return error_fix(error_new(FINDING_NO_ROUTE, "no route gave a program; %s: %s",
				   worst ? worst->name : "", worst ? worst->failure->message : ""),
			 "mend that, or choose others with --route; finished steps are kept");
}

static struct error *refuse_unused_profile(const struct optimization *run)
{
	const char *route = run->project.old_profile.route, *wanted = run->project.options->routes;
	if (!route || !wanted || is_in_list(wanted, route))
		return NULL;
	return error_fix(error_new(FINDING_USAGE,
				   "%s is for the route %s, which --route leaves out",
				   run->project.options->profile, route),
			 "add it to --route");
}

static struct error *try_routes(struct optimization *run)
{
	struct project *project = &run->project;
	TRY(project_open(project));
	TRY(make_baseline(project, &run->baseline.build));
	TRY(examine_old_profile(project));
	TRY(refuse_unused_profile(run));
	run->cannot_record = try_recorder(project);
	TRY(make_candidates(run, false, &run->baseline));
	const struct candidate *base = &run->baseline;
	if (has_post_link_route(run))
		TRY(choose_base(run, &base));
	TRY(make_candidates(run, true, base));
	TRY(choose_winner(run));
	if (!run->winner)
		return refuse_without_routes(run);
	run->best = run->winner->speedup.low > 0 ? run->winner : &run->baseline;
	if (!project->options->bench)
		TRY(warn(project->warnings,
			 error_fix(note_new(FINDING_TIMED_ON_TRAINING,
					    "the programs were timed on the training load, which "
					    "flatters them"),
				   "give another load with --bench")));
	return deliver(project, candidate_title(project, run->best), &run->best->recipe,
		       &run->best->build);
}

const char *candidate_title(struct project *project, const struct candidate *candidate)
{
	return candidate->base && candidate->base->base
		       ? TEXT("%s on %s", candidate->name, candidate->base->name)
		       : candidate->name;
}

struct error *optimize(struct optimization *run)
{
	const char *wanted = run->project.options->routes;
	run->baseline.name = "baseline";
	for (size_t i = 0; i < ROUTES; i++)
		run->candidates[i] = (struct candidate){
			routes[i]->name,
			.is_wanted = !wanted || is_in_list(wanted, routes[i]->name)};
	struct error *error = try_routes(run);
	if (!run->project.texts.failed)
		return error;
	error_destroy(error);
	return error_no_memory();
}

void optimization_deinit(struct optimization *run)
{
	for (size_t i = 0; i < ROUTES; i++) {
		error_destroy(run->candidates[i].failure);
		applied_deinit(&run->candidates[i].applied);
	}
	error_destroy(run->cannot_record);
	project_close(&run->project);
}
