/* Running the user's loads, plain or under the recorder. */
#pragma once

#include "optimize/build.h"

/* `load` with the program in place of each {}. */
const char *load_command(struct project *project, const char *load, const char *program);
/* What a candidate must do, given what the baseline did. */
struct expected_run expect_like(const struct outcome *baseline);

MUST_CHECK struct error *run_load(struct project *project, const struct step *step,
				  const char *load, const char *program, struct outcome *outcome);
/* Runs each --train once. Each must end as it did with the baseline. */
MUST_CHECK struct error *run_training(struct project *project, const struct step *step,
				      const struct build *build);

/* NULL if programs can be recorded here. Otherwise why not. */
MUST_CHECK struct error *try_recorder(struct project *project);

struct recording {
	const char *counts; /* the file */
	uint64_t id;
};

/* Repeats the training until there are samples enough for a profile. */
MUST_CHECK struct error *record_training(struct project *project, const char *route,
					 const struct build *build, bool with_call_chains,
					 struct recording *recording);
/* Runs a candidate's training once. `recording->counts` is NULL unless `records`. */
MUST_CHECK struct error *check_candidate(struct project *project, const char *route,
					 const struct build *build, bool records,
					 struct recording *recording);
