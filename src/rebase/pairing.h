/* Which function of the old build is which of the new. A doubt leaves both unpaired. */
#pragma once

#include "rebase/stable_names.h"

/* Names are interned in one pool for both builds. */
struct identity {
	const char *name;
	const char *file; /* without its folders; or NULL */
	uint64_t key;	  /* see name_key */
	uint64_t shape;	  /* a hash of its code, or 0 */
	uint64_t callees; /* a hash of the shapes of those that it calls */
	bool is_numbered; /* as a closure is, whose name says only that it is the Nth */
	bool is_stranger; /* the other build has no function with its key */
	bool is_small;	  /* so that unrelated functions may have its shape */
	/* Sets of hashes: of the code of each line or block, and of the text of each line. */
	number_vec code, text;
	struct identity *partner;
};

typedef VEC(struct identity *) identity_vec;

struct candidates {
	identity_vec old, new;
};

enum criterion {
	BY_NAME = 1 << 0,
	BY_KEY = 1 << 1,
	BY_FILE = 1 << 2,
	BY_SHAPE = 1 << 3,
	BY_CALLEES = 1 << 4,
	AMONG_STRANGERS = 1 << 5,
	WITH_NUMBERED = 1 << 6, /* which BY_NAME leaves out otherwise */
};

/* Does nothing if either has a partner, or if their text or code shows them to be unrelated. */
bool pair_up_if_free(struct identity *old, struct identity *new);

/* Pairs those of which each side has only one that is free and fits `criteria`. */
MUST_CHECK struct error *pair_unique(const struct candidates *candidates, unsigned criteria);
/* Pairs those that are clearly the most alike, BY_KEY or AMONG_STRANGERS. */
MUST_CHECK struct error *pair_alike(const struct candidates *candidates, enum criterion within);

/* The only free stranger among the callees of one function, if there is just one. */
struct lone_stranger {
	struct identity *identity;
	bool has_others;
};

void note_callee(struct lone_stranger *lone, struct identity *callee);
/* A caller has lost one callee and gained another: that may be one that was renamed and edited. */
void pair_lone_strangers(struct lone_stranger old, struct lone_stranger new);

void identity_deinit(struct identity *identity);
void candidates_deinit(struct candidates *candidates);
