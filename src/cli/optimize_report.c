#include "cli/optimize_report.h"

#include "cli/speedup.h"
#include "cli/table.h"

#include <stdio.h>

static const char *skipped_because(const struct candidate *candidate)
{
	return candidate->failure     ? candidate->failure->message
	       : !candidate->is_timed ? "the run ended before it"
				      : NULL;
}

static double applied_percent(const struct applied *applied)
{
	return percent(applied->share.part, applied->share.whole);
}

static struct error *print_route(struct optimization *run, const struct candidate *candidate)
{
	struct project *project = &run->project;
	const struct error *failure = candidate->failure;
	printf("%-26s ", failure ? candidate->name : candidate_title(project, candidate));
	if (failure) {
		printf("%s: ", failure->severity == SEVERITY_NOTE ? "left out" : "failed");
		TRY(print_text(failure->message));
		putchar('\n');
		return NULL;
	}
	const struct applied *applied = &candidate->applied;
	printf("%-27s %s%s\n", describe_speedup(candidate->speedup).text,
	       applied->is_known ? TEXT("%6.0f%%", applied_percent(applied)) : "not known",
	       candidate == run->best ? "  <- best" : "");
	return NULL;
}

struct error *print_optimization(struct optimization *run)
{
	struct project *project = &run->project;
	const char *output = project->options->output;
	printf("%-26s %-27s %s\n", "route", "speed-up (95% interval)", "applied");
	for (size_t i = 0; i < ROUTES; i++)
		if (run->candidates[i].is_wanted)
			TRY(print_route(run, &run->candidates[i]));
	putchar('\n');
	TRY(print_text(TEXT("%s/%s", output, product_name(project, 0))));
	if (run->best == run->winner)
		printf(" is faster than the project's own build: %s.\n",
		       describe_speedup(run->best->speedup).text);
	else
		puts(" is the project's own build, since no route is surely faster.");
	printf("Timed on the %s, by %s; %s again, in %zu rounds of its own.\n",
	       project->options->bench ? "bench" : "training load",
	       measure_title(run->discounts_queueing), run->winner->name, run->rounds);
	TRY(print_text(TEXT("%s/rebuild.sh", output)));
	puts(" builds it again, with no recording.");
	return NULL;
}

static void put_applied(struct json *json, const struct applied *applied)
{
	enum { MAX_LISTED = 10 };
	if (applied->is_known)
		json_number(json, "applied", applied_percent(applied));
	else
		json_text(json, "applied", NULL);
	json_open_array(json, "not_applied");
	for (size_t i = 0; i < MIN(applied->rest.count, MAX_LISTED); i++) {
		const struct unapplied *part = &applied->rest.items[i];
		json_open_object(json, NULL);
		json_text(json, "file", part->key);
		json_number(json, "share", percent(part->weight, applied->share.whole));
		json_text(json, "cause", part->cause);
		json_close_object(json);
	}
	json_close_array(json);
}

void put_optimization(struct json *json, struct optimization *run, bool is_done)
{
	struct project *project = &run->project;
	if (is_done) {
		json_text(json, "verdict", run->best == run->winner ? "faster" : "no-difference");
		json_text(json, "best", run->best->name);
		json_text(json, "binary", TEXT("%s/%s", project->output, product_name(project, 0)));
		json_text(json, "script", TEXT("%s/rebuild.sh", project->output));
		json_text(json, "timed_on", project->options->bench ? "bench" : "train");
		json_text(json, "measure", measure_name(run->discounts_queueing));
	}
	json_open_array(json, "routes");
	for (size_t i = 0; i < ROUTES; i++) {
		const struct candidate *candidate = &run->candidates[i];
		if (!candidate->is_wanted)
			continue;
		json_open_object(json, NULL);
		json_text(json, "name", candidate->name);
		json_speedup(json, candidate->is_timed ? &candidate->speedup : NULL);
		json_text(json, "skipped", skipped_because(candidate));
		json_text(json, "base",
			  routes[i]->is_post_link && candidate->is_timed ? candidate->base->name
									 : NULL);
		put_applied(json, &candidate->applied);
		json_close_object(json);
	}
	json_close_array(json);
}
