#include "optimize/train.h"

#include "base/clock.h"
#include "optimize/samples.h"

#include <math.h>
#include <unistd.h>

/* Past these, a profile and the share that was applied no longer get better. */
enum { PROFILE_SAMPLES = 100000, CHECK_SAMPLES = 5000 };
enum { MIN_FREQUENCY = 200, MAX_FREQUENCY = 20000, TRIES_FOR_A_SAMPLE = 5 };

const char *load_command(struct project *project, const char *load, const char *program)
{
	SCOPED(writer_deinit) struct writer out = {0};
	for (const char *mark; (mark = strstr(load, "{}")); load = mark + strlen("{}"))
		put_format(&out, "%.*s%s", (int)(mark - load), load,
			   quoted(&project->texts, program));
	put_text(&out, load);
	return keep_text(&project->texts, &out);
}

/* Instrumentation and recording slow a program down, but not by this much. */
struct expected_run expect_like(const struct outcome *baseline)
{
	const double slowdown = 100, seconds = 60;
	return (struct expected_run){baseline->status, slowdown * baseline->wall + seconds};
}

/* These would send an instrumented program's counts elsewhere. */
#define WITHOUT_PROFILE_PATHS \
	"env", "-u", "LLVM_PROFILE_FILE", "-u", "GCOV_PREFIX", "-u", "GCOV_PREFIX_STRIP"

struct error *run_load(struct project *project, const struct step *step, const char *load,
		       const char *program, struct outcome *outcome)
{
	return step_run(
		project, step,
		(struct child){WORDS("/bin/sh", "-c", "--", load_command(project, load, program)),
			       .awaits_descendants = true},
		outcome);
}

static struct error *check_status(struct project *project, const struct step *step, size_t load,
				  int status)
{
	int expected = project->trainings.items[load].status;
	if (status == expected)
		return NULL;
	return step_blame(step,
			  error_new(FINDING_COMMAND_FAILED, "`%s` %s, and with the baseline %s",
				    project->options->train.items[load],
				    describe_status(status).text, describe_status(expected).text),
			  NULL);
}

static struct child training_child(struct project *project, size_t load, const char *const *words)
{
	return (struct child){words,
			      .time_limit = expect_like(&project->trainings.items[load]).time_limit,
			      .awaits_descendants = true};
}

static struct error *run_training_load(struct project *project, const struct step *step,
				       size_t load, const char *program)
{
	const char *command = load_command(project, project->options->train.items[load], program);
	struct outcome outcome;
	TRY(step_run(project, step,
		     training_child(project, load,
				    WORDS(WITHOUT_PROFILE_PATHS, "/bin/sh", "-c", "--", command)),
		     &outcome));
	return check_status(project, step, load, outcome.status);
}

struct error *run_training(struct project *project, const struct step *step,
			   const struct build *build)
{
	const char *program;
	TRY(stage_build(project, build, &program));
	for (size_t i = 0; i < project->trainings.count; i++)
		TRY(run_training_load(project, step, i, program));
	return NULL;
}

struct error *try_recorder(struct project *project)
{
	SCOPED(step_deinit)
	struct step step = {"baseline", "record", .doing = "trying the recorder"};
	(void)step_is_kept(project, &step, 0);
	TRY(step_begin(project, &step));
	return step_run_pgokit(project, &step,
			       WORDS("record", "-F", "5000", "-o",
				     TEXT("%s/trial.data", project->scratch), "--", "/bin/sh", "-c",
				     "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done"));
}

struct recorder_settings {
	uint64_t samples;
	double seconds;
	bool with_call_chains;
};

/* Adds one run of one load to the counts file. */
static struct error *record_load(struct project *project, const struct step *step, size_t load,
				 const char *rate, bool with_call_chains, const char *program,
				 const char *counts)
{
	const char *data = TEXT("%s/perf.data", project->scratch),
		   *more = TEXT("%s/more.counts", project->scratch),
		   *command = load_command(project, project->options->train.items[load], program);
	unlink(data);
	SCOPED(vec_deinit) text_vec words = {0};
	TRY_ALLOC(vec_append(&words, WORDS(project->pgokit, "record", "-F", rate, "-o", data, "-g"),
			     6 + (size_t)with_call_chains) &&
		  vec_append(&words, WORDS("--", "/bin/sh", "-c", "--", command), 6));
	struct outcome outcome;
	TRY(step_run(project, step, training_child(project, load, words.items), &outcome));
	/* A load may be too brief for a sample. The status is then the recorder's own. */
	if (!file_exists(data) && outcome.status != STATUS_TIMED_OUT)
		return run_training_load(project, step, load, program);
	TRY(check_status(project, step, load, outcome.status));
	bool is_first = !file_exists(counts);
	TRY(step_run_pgokit(
		project, step,
		WORDS("convert", "-f", "counts", "-o", is_first ? counts : more, data)));
	unlink(data);
	return is_first
		       ? NULL
		       : step_run_pgokit(project, step, WORDS("merge", "-o", counts, counts, more));
}

static struct error *record_passes(struct project *project, const struct step *step,
				   const struct build *build, struct recorder_settings settings,
				   const char *counts)
{
	const char *program;
	TRY(stage_build(project, build, &program));
	double cpu = 0, start = clock_seconds();
	vec_each(training, &project->trainings)
		cpu += training->cpu;
	/* One rate for all loads, so that each weighs as much as the time that it takes. */
	double frequency = fmax(fmin((double)settings.samples / cpu, MAX_FREQUENCY), MIN_FREQUENCY);
	const char *rate = TEXT("%.0f", frequency);
	for (size_t pass = 1;; pass++) {
		for (size_t i = 0; i < project->trainings.count; i++)
			TRY(record_load(project, step, i, rate, settings.with_call_chains, program,
					counts));
		uint64_t samples = 0;
		if (file_exists(counts))
			TRY(count_own_samples(project, counts, &samples));
		if (samples == 0 && pass < TRIES_FOR_A_SAMPLE)
			continue;
		if (samples == 0)
			return step_blame(step,
					  error_new(FINDING_NO_PROFILE_WRITTEN,
						    "training took no sample of %s",
						    product_name(project, 0)),
					  "give a --train that keeps {} busy for a second or more");
		double spent = clock_seconds() - start, passes = (double)pass;
		if ((double)samples * (passes + 0.5) / passes >= (double)settings.samples ||
		    spent + spent / passes > settings.seconds)
			return NULL;
	}
}

static struct error *record_step(struct project *project, struct step *step,
				 const struct build *build, struct recorder_settings settings,
				 struct recording *recording)
{
	bool is_kept = step_is_kept(project, step, hash_mix(build->id, settings.samples));
	recording->counts = settings.samples ? TEXT("%s/samples.counts", step->folder) : NULL;
	if (!is_kept) {
		TRY(step_begin(project, step));
		TRY(recording->counts
			    ? record_passes(project, step, build, settings, recording->counts)
			    : run_training(project, step, build));
		TRY(step_finish(project, step));
	}
	recording->id = step->id;
	return NULL;
}

struct error *record_training(struct project *project, const char *route, const struct build *build,
			      bool with_call_chains, struct recording *recording)
{
	SCOPED(step_deinit) struct step step = {route, "record", .doing = "recording the training"};
	TRY(refuse_stripped(project, build));
	return record_step(project, &step, build,
			   (struct recorder_settings){PROFILE_SAMPLES,
						      project->options->time_limit / 2,
						      with_call_chains},
			   recording);
}

struct error *check_candidate(struct project *project, const char *route, const struct build *build,
			      bool records, struct recording *recording)
{
	SCOPED(step_deinit) struct step step = {route, "check", .doing = "checking the result"};
	return record_step(project, &step, build,
			   (struct recorder_settings){records ? CHECK_SAMPLES : 0,
						      .seconds = project->options->time_limit / 10},
			   recording);
}
