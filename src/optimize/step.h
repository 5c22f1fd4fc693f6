/* A step has a folder and a log. Once finished, it is kept for as long as its key is the same. */
#pragma once

#include "base/text.h"
#include "optimize/project.h"

/* The file that shows a step to be finished. */
#define STEP_STAMP ".finished"

/* Set the first three fields, and zero the rest. */
struct step {
	const char *route;
	const char *action; /* one word, for the names of files */
	const char *doing;  /* for people */

	const char *folder, *log_path;
	int log;
	uint64_t key;
	uint64_t id; /* once finished: it differs each time, so that the steps after it follow */
};

/* Sets `folder`. True if the step is finished already. `key` is of all that it depends on. */
bool step_is_kept(struct project *project, struct step *step, uint64_t key);
/* Otherwise: empties the folder, and opens the log. */
MUST_CHECK struct error *step_begin(struct project *project, struct step *step);
MUST_CHECK struct error *step_finish(struct project *project, struct step *step);
void step_deinit(struct step *step);
const char *step_folder(struct project *project, const char *action, const char *route);

/* Runs `child`, with the step's log. */
MUST_CHECK struct error *step_run(struct project *project, const struct step *step,
				  struct child child, struct outcome *outcome);
/* Runs a command of pgokit's. Its error becomes ours. */
MUST_CHECK struct error *step_run_pgokit(struct project *project, const struct step *step,
					 const char *const *words);

/* Gives `error` a remedy, if `fix` is not NULL, and the end of the log. */
RETURNS_ERROR struct error *step_blame(const struct step *step, struct error *error,
				       const char *fix);
