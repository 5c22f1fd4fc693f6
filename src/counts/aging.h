/* Weighing periods by age, which their names tell. See docs/always-on.md. */
#pragma once

#include "counts/store.h"

/* A hundred years. */
#define MAX_HALF_LIFE UINT64_C(3155760000)

struct aging {
	uint64_t half_life; /* in seconds; 0 for no weighing */
	uint64_t newest;    /* the time of the period that counts in full */
};

/* Call it for every input first. With a half-life, refuses a file that is not named as a period. */
MUST_CHECK struct error *aging_note(struct aging *aging, const char *path);
/* Scales `store`, which was read from `path`. The result depends on nothing but the arguments. */
MUST_CHECK struct error *aging_apply(struct aging aging, const char *path,
				     struct counts_store *store);
