/* An LLVM instrumentation profile: counters, MC/DC bitmaps and values for each function. */
#pragma once

#include "base/build_id.h"
#include "profile/kind.h"

extern const struct profile_kind llvm_instr_kind; /* its model is a struct instr_profile */

/* The upper half of a file's version word. */
#define INSTR_LOOP_ENTRIES (UINT64_C(1) << 55)
#define INSTR_IR (UINT64_C(1) << 56)
#define INSTR_CONTEXTS (UINT64_C(1) << 57)
#define INSTR_ENTRY_FIRST (UINT64_C(1) << 58)
#define INSTR_CORRELATED (UINT64_C(1) << 59)
#define INSTR_BYTE_COVERAGE (UINT64_C(1) << 60)
#define INSTR_ENTRY_ONLY (UINT64_C(1) << 61)
#define INSTR_MEMPROF (UINT64_C(1) << 62)
#define INSTR_TEMPORAL (UINT64_C(1) << 63)

/* In a first counter, the two above the largest count mark a function as hot or warm. */
#define INSTR_MAX_COUNT (UINT64_MAX - 2)

/* Of one record in a file that is read, and of a profile. */
enum {
	MAX_COUNTERS = 1 << 24,
	MAX_BITMAP_SIZE = 1 << 26,
	MAX_VALUES = 1 << 22,
	MAX_TRACES = 1 << 20
};

enum instr_value_kind { CALL_TARGET, MEMOP_SIZE, VTABLE_TARGET, VALUE_KINDS };

struct instr_value {
	uint32_t site; /* numbered through all kinds, in their order */
	/* Targets outside the profile are all 0. They stay apart, ranked from the hottest. */
	uint32_t rank;
	uint64_t value; /* a size, or the MD5 of a name */
	uint64_t count;
};

typedef VEC(struct instr_value) instr_values;

/* Records add up only if all of this is equal. */
struct instr_shape {
	uint64_t name_md5, hash;
	uint32_t counter_count, bitmap_size, site_counts[VALUE_KINDS];
	uint32_t is_marked; /* as hot or warm, in place of counts */
};

struct instr_function {
	struct instr_shape key;
	const char *name;   /* a local function's starts with "file;" or "file:" */
	uint64_t *counters; /* one or more */
	uint8_t *bitmap;
	instr_values values;   /* by site, value and rank */
	size_t values_put_off; /* the last ones, which are out of order until they are settled */
};

typedef MAP(struct instr_function) instr_functions;

struct instr_name {
	uint64_t key; /* its MD5 */
	const char *text;
	bool is_vtable;
	bool has_record; /* as read; if so, a merge need not look it up on its own */
};

/* The functions of one run, in the order of their first calls. */
struct instr_trace {
	uint64_t weight;
	size_t length;
	const uint64_t *name_md5s;
};

struct instr_binary_id {
	struct build_id key;
};

enum instr_storage { STORED_AS_TEXT, STORED_INDEXED, STORED_RAW };
/* LLVM 19 changed what the bits of a bitmap mean. */
enum instr_bitmaps { NO_BITMAPS, BITMAPS_OF_LLVM_18, BITMAPS_OF_LLVM_19 };

/* A zeroed one is empty. */
struct instr_profile {
	uint64_t flags;
	enum instr_storage storage;
	enum instr_bitmaps bitmaps;
	uint32_t raw_version, indexed_version; /* the newest among the inputs, or 0 */

	bool is_tallied; /* it had functions or names, which are in a tally */

	/* Apart, since the threads of a merge read names while they write counters. */
	struct arena arena, name_texts;
	instr_functions functions;
	MAP(struct instr_name) names;
	MAP(struct instr_binary_id) binary_ids;
	VEC(struct instr_trace) traces;
	struct string_pool trace_names; /* equal traces share theirs */
	uint64_t traces_seen;		/* LLVM keeps only a sample of them */
	struct memprof *heap;		/* an indexed file's MemProf section, or NULL */
};

/* Whether the record was counted after inlining, by -fcs-profile-generate. */
static inline bool instr_is_context_sensitive(const struct instr_profile *profile,
					      const struct instr_function *function)
{
	return (profile->flags & INSTR_IR) && (function->key.hash >> 60 & 1);
}

static inline uint64_t instr_site_count(const struct instr_shape *shape)
{
	return (uint64_t)shape->site_counts[CALL_TARGET] + shape->site_counts[MEMOP_SIZE] +
	       shape->site_counts[VTABLE_TARGET];
}

enum instr_value_kind instr_kind_of_site(const struct instr_shape *shape, uint32_t site);
/* False if the profile does not tell: IR counters lie on edges that only the compiler knows. */
bool instr_entry_count(const struct instr_profile *profile, const struct instr_function *function,
		       uint64_t *count);
/* The sum of its counters. */
uint64_t instr_total(const struct instr_function *function);
/* The name without its file prefix. */
const char *instr_symbol(const char *name);
/* NULL if the profile does not have it. */
const char *instr_name_of(const struct instr_profile *profile, uint64_t md5);

/* The profile's entry for `name`, until the next call. NULL without memory. */
MUST_CHECK struct instr_name *instr_add_name(struct instr_profile *profile, uint64_t md5,
					     const char *name, size_t length);
/*
 * Copies `record`, or adds it to the one of its shape. Its name is one of the profile's, and
 * `is_marked` need not be set.
 */
MUST_CHECK struct error *instr_add_function(struct instr_profile *profile,
					    const struct instr_function *record,
					    struct merging *merging);
/* Copies `record` into a profile in which no function is ever looked up. */
MUST_CHECK struct error *instr_append_function(struct instr_profile *profile,
					       const struct instr_function *record);
/* Adds `record`, where `function` is known to have the shape of `record`. */
MUST_CHECK struct error *instr_add_to_function(struct instr_function *function,
					       const struct instr_function *record,
					       struct merging *merging);
/* Puts a reader's values in the order of a function's, and ranks them. */
void instr_order_values(instr_values *values);
MUST_CHECK struct error *instr_add_values(struct instr_function *function,
					  const instr_values *values, struct merging *merging);
/* What adds functions or values may put some values off. Call one of these before using them. */
void instr_settle_values(struct instr_function *function, struct merging *merging);
void instr_settle_all_values(struct instr_profile *profile, struct merging *merging);
/* Leaves out an empty trace. */
MUST_CHECK struct error *instr_add_trace(struct instr_profile *profile, uint64_t weight,
					 const void *name_md5s, size_t length);
/*
 * Keeps each record apart, and its values in the file's order. The profile is then only fit to be
 * listed: no function can be looked up.
 */
MUST_CHECK struct error *instr_read_as_stored(struct stream *in, void *model,
					      struct warnings *warnings);
/* For an instr_functions. Suits SCOPED. */
void instr_functions_deinit(void *functions);
void instr_profile_deinit(void *model); /* a struct instr_profile */

typedef VEC(const struct instr_function *) instr_listing;

/* Every record, by name, hash and shape. */
MUST_CHECK struct error *instr_list(const struct instr_profile *profile, instr_listing *listing);
/* Puts some records in that order. */
void instr_sort_listing(const struct instr_function **records, size_t count);
/* Where the run of records with the name of the one at `start` ends. */
size_t instr_end_of_name(const instr_listing *listing, size_t start);
/* Copies a function's values by site, and there from the hottest, as files have them. */
MUST_CHECK struct error *instr_list_values(const struct instr_function *function,
					   instr_values *values);
/* How many of those, from `start` on, belong to `site`. */
size_t instr_values_at(const instr_values *values, size_t start, uint32_t site);
void instr_sort_traces(struct instr_profile *profile);
