/* When counts are written, and what becomes of them if they cannot be. See docs/always-on.md. */
#pragma once

#include "always_on/period_folder.h"
#include "always_on/tally.h"

struct period_options {
	const char *output; /* a folder, or without `seconds` a file */
	uint64_t seconds;   /* 0 for a single period */
	uint64_t keep;	    /* 0 for all */
	/* Hears at once, in the recorder's process, of trouble that the recording survives. */
	void (*tell)(const struct error *finding);
};

struct periods {
	struct period_options options;
	struct tally tally;
	uint64_t next_end; /* of clock_nanoseconds, or UINT64_MAX */

	struct period_folder folder;
	struct writer file;
	uint64_t last_sampled, samples_by_then; /* the end of the last period with samples */
	bool cannot_count, cannot_write, cannot_trim, has_dropped;
};

/* Checks the output before the program starts. Always call periods_deinit. */
MUST_CHECK struct error *periods_open(struct periods *periods, struct period_options options);
void periods_begin(struct periods *periods);
/* Takes a result of the tally's. */
void periods_survive(struct periods *periods, struct error *error);
/* Call it at `next_end`. Writes the records up to `time`, or else keeps them for the next try. */
void periods_end_one(struct periods *periods, uint64_t time);
MUST_CHECK struct error *periods_finish(struct periods *periods);
void periods_deinit(struct periods *periods);
