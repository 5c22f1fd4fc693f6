/* Where a profile's weight lies: all that comparing needs, so that the profile can be released. */
#pragma once

#include "analysis/memprof/symbolize.h"
#include "analysis/sampling.h"

struct function_weight {
	struct {
		const char *name;
		uint64_t hash;
	} key;
	const char *label;
	uint64_t stable_name; /* a hash of its name, without what a rebuild changes */
	double share;	      /* in percent */
};

struct site_weight {
	uint64_t key; /* of the function and the site */
	double share;
	size_t function; /* an index of `functions` */
};

/* In order of key, with each key once, and only the sites that ran. */
typedef VEC(struct site_weight) site_vec;

struct placed_weights {
	MAP(struct function_weight) functions;
	site_vec sites;
};

/* A zeroed one is ready for use. */
struct weights {
	const struct profile_kind *kind;
	const char *site_scheme; /* see profile_facts */
	bool has_hashed_names;
	struct sampling sampling;

	struct placed_weights by_site;
	/* Each function, with its clones and parts, is one site. */
	struct placed_weights by_function;
	/* `by_site`, as if nothing had been renamed; only if it was asked for. */
	site_vec by_stable_name;
	/* An .iprof stays open then too, since its builds are compared entry by entry. */
	struct profile iprof;
};

struct weighing {
	struct string_pool *names; /* the same for profiles that are to be compared */
	const struct profiled_binary *binary;
	bool wants_stable_names, wants_hashed_names;
};

MUST_CHECK struct error *weights_read(struct weights *weights, const char *path,
				      struct weighing how, struct warnings *warnings);
void weights_deinit(struct weights *weights);
