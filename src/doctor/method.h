/* The best way to record on a machine, and what stands in its way. See docs/machines.md. */
#pragma once

#include "doctor/machine.h"

struct method {
	const char *id, *title;
	const char *command;  /* holds no text from a file */
	const char *fallback; /* for a perf that does not know the event, or NULL */
	/* Commands for call chains, the best first, up to a NULL. Empty if no different. */
	const char *with_chains[5];
	/* Roughly, in a second of user time. 0 if there is no period to set. */
	uint64_t events_per_second;
};

/* NULL if there is no branch hardware. */
const struct method *best_hardware(const struct machine *machine);

/* Sets `*method` to NULL if nothing can record. */
MUST_CHECK struct error *choose_method(const struct machine *machine, const struct method **method,
				       struct warnings *findings);
