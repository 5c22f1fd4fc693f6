/* The one view that every kind of profile offers: functions, and their (site, count) pairs. */
#pragma once

#include "base/map.h"
#include "profile/summary.h"

enum site_kind {
	/* A counter, line, edge or stack. These alone make up totals and summaries. */
	SITE_COUNT,
	/* The rest are only shown, but see `compares_values` in kind.h. */
	SITE_VALUE,   /* a call target, receiver type or other value seen at a site */
	SITE_INLINEE, /* an inlined function, whose own sites follow one level deeper */
};

struct site {
	enum site_kind kind;
	/* Tells it from the function's other sites, and is the same in any file: see site_key. */
	uint64_t key;
	uint64_t count;

	/* Only if details are wanted. */
	const char *place; /* such as "12.3", "counter 4" or "0x1c -> 0x40" */
	const char *name;  /* of a value or an inlinee, not demangled; or NULL */
	uint32_t depth;
};

struct function_view {
	/* What the compiler matches it by, with any file prefix or signature. Not demangled. */
	const char *name;
	/* The bare linker symbol, for comparing unlike kinds; NULL if that is `name`. */
	const char *symbol;
	/* What to show in place of a `name` that means nothing to people; or NULL. */
	const char *label;
	uint64_t hash; /* of its shape, as the compiler checks it; 0 if there is none */
	bool has_entry_count;
	uint64_t entry_count;
};

static inline const char *function_label(const struct function_view *function)
{
	return function->label ? function->label : function->name;
}

/*
 * `function` is called and then `site` for each of its sites. A function or a site may come more
 * than once, as in several contexts; the counts then add up. Strings last only for the call.
 */
struct site_visitor {
	void *self;
	/* May set `*wants_details`, which starts false, for this function's sites. */
	struct error *(*function)(void *self, const struct function_view *function,
				  bool *wants_details);
	/* Without details, only counts and compared values need be given. */
	struct error *(*site)(void *self, const struct site *site);
};

/* Keys are built from numbers and names, never from one file's own ids. Start from 0. */
static inline uint64_t site_key(uint64_t key, uint64_t number)
{
	return hash_mix(hash_mix(key, 0x5851f42d4c957f2dU), number);
}

/* For a function or type within a key. It leaves out what a rebuild changes: see stable_name. */
uint64_t site_key_name(uint64_t key, const char *name);

/*
 * Copies `name` without the parts that change from build to build: Rust's symbol hashes and codegen
 * units, .llvm.N, .__uniq.N, and the numbers of Java lambdas. `out` has room for all of `name`.
 */
size_t stable_name(const char *name, char *out);
