/* Two revisions of a program, with their functions paired. */
#pragma once

#include "rebase/revision.h"

/* Set up both revisions. It must not move. */
struct match {
	struct string_pool names;
	struct revision old, new;
	number_vec wanted; /* the keys of the profile's functions */
};

/* Tell of each function in the profile before match_read. */
MUST_CHECK struct error *match_want(struct match *match, const char *name);
/* Opens both binaries, and reads those functions and any that may be them under another name. */
MUST_CHECK struct error *match_read(struct match *match, enum dialect dialect);
/* Routines may be added between the two. */
MUST_CHECK struct error *match_pair(struct match *match);
void match_deinit(struct match *match);

/* The steps of match_pair. Each of their rounds follows calls one level further. */
enum { MAX_ROUNDS = 64 };

MUST_CHECK struct error *pair_bodies(struct match *match);
MUST_CHECK struct error *pair_routines(struct match *match);
