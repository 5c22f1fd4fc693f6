/*
 * A pprof profile: sampled call stacks. Texts, mappings, functions, locations and sets of labels
 * are interned, so that within a profile equal ones have equal addresses. No text is NULL. Stacks
 * share their callers, in a trie. A thing's number is its index in its table plus 1, and 0 is none.
 */
#pragma once

#include "profile/kind.h"

#define PPROF_MAX_VALUE ((uint64_t)INT64_MAX)

struct pprof_type {
	const char *name, *unit;
};

static inline bool pprof_is_count(const struct pprof_type *type)
{
	return strcmp(type->name, "samples") == 0 && strcmp(type->unit, "count") == 0;
}

/* Without its address, so that runs of a program that was loaded elsewhere add up. */
struct pprof_mapping {
	const char *file, *build_id;
	uint64_t size, offset, flags;
	uint64_t repeat; /* tells apart mappings of one input that are otherwise alike */
};

struct pprof_function {
	const char *name, *system_name, *file;
	int64_t start_line;
};

struct pprof_line {
	const struct pprof_function *function;
	int64_t number, column;
};

struct pprof_location {
	const struct pprof_mapping *mapping; /* or NULL */
	uint64_t address;
	uint16_t is_relative; /* to the start of the mapping */
	uint16_t is_folded;
	uint32_t line_count;
	struct pprof_line lines[]; /* the innermost first */
};

struct pprof_label {
	const char *key, *text, *unit;
	uint64_t number;
};

struct pprof_labels {
	size_t count;
	struct pprof_label list[];
};

/* A node of the trie. Its caller has a lower number. */
struct pprof_call {
	struct pprof_call_key {
		uint32_t location, caller;
	} key;
};

struct pprof_stack {
	/* What makes two samples the same: the numbers of a location, a call and a set of labels.
	 */
	struct pprof_stack_key {
		uint32_t leaf, callers, labels;
	} key;
};

/* The profile's list of one sort of interned thing. */
struct pprof_entry {
	const void *key;
	union {
		uint64_t id;	  /* while writing */
		const void *copy; /* while it is merged into another profile */
	};
};

typedef MAP(struct pprof_entry) pprof_table;

struct pprof_placement {
	const struct pprof_mapping *key;
	uint64_t start;
	bool is_main; /* came first in an input, which marks the program itself */
	uint64_t repeats;
};

struct pprof_comment {
	const char *key;
	uint64_t position;
};

enum { PPROF_DROP_FRAMES, PPROF_KEEP_FRAMES, PPROF_DEFAULT_TYPE, PPROF_DOC_URL, PPROF_NOTE_COUNT };

struct pprof {
	struct string_pool pool;
	VEC(struct pprof_type) types;
	pprof_table types_left_out; /* the names of those that only some inputs of a sum had */
	struct pprof_type period_type;
	uint64_t period, time, duration;
	const char *notes[PPROF_NOTE_COUNT];
	MAP(struct pprof_comment) comments;

	MAP(struct pprof_placement) placements;
	pprof_table mappings, functions, locations, label_sets;
	MAP(struct pprof_call) calls;
	MAP(struct pprof_stack) stacks;
	number_vec values; /* for each stack, one of each type */
	/* After a fractional weight or mixed rates, only the times are exact. */
	bool needs_recount;
	struct writer draft; /* of a location or a set of labels */
};

/* Sets `*interned`, a pointer to a pointer, to the profile's copy, and lists it in `table`. */
MUST_CHECK struct error *pprof_intern(struct pprof *profile, pprof_table *table, const void *object,
				      size_t size, void *interned);
/* The same for what `draft` holds, which it empties, but gives its number. */
MUST_CHECK struct error *pprof_intern_draft(struct pprof *profile, pprof_table *table,
					    uint32_t *number);
/* Moves `*call` inwards, to the call at `location` that it led to. */
MUST_CHECK struct error *pprof_enter(struct pprof *profile, uint32_t *call, uint32_t location);
/* Adds one value of each type. */
MUST_CHECK struct error *pprof_add_sample(struct pprof *profile, struct pprof_stack_key key,
					  const uint64_t *values, struct merging *merging);

/* For each index in one profile's tables, the number in another's. */
struct pprof_renumbering {
	VEC(uint32_t) locations, label_sets;
};

void pprof_renumbering_deinit(struct pprof_renumbering *numbers);
/* Both have as many types. Leaves `from` fit only to be freed. */
MUST_CHECK struct error *pprof_take_samples(struct pprof *into, struct pprof *from,
					    const struct pprof_renumbering *numbers,
					    struct merging *merging);
MUST_CHECK struct error *pprof_add_comment(struct pprof *profile, const char *text,
					   uint64_t position);

static inline uint64_t *pprof_values(const struct pprof *profile, const struct pprof_stack *stack)
{
	return profile->values.items +
	       (size_t)(stack - profile->stacks.items) * profile->types.count;
}

/* NULL for 0. */
static inline const struct pprof_location *pprof_location(const struct pprof *profile,
							  uint32_t number)
{
	return number ? profile->locations.items[number - 1].key : NULL;
}

/* The innermost frame. Follow pprof_caller from there, until the location is 0. */
static inline struct pprof_call_key pprof_leaf(const struct pprof_stack *stack)
{
	return (struct pprof_call_key){stack->key.leaf, stack->key.callers};
}

static inline struct pprof_call_key pprof_caller(const struct pprof *profile,
						 struct pprof_call_key frame)
{
	return frame.caller ? profile->calls.items[frame.caller - 1].key
			    : (struct pprof_call_key){0};
}

/* Indexes of sample types; `types.count` for one that is absent. */
struct pprof_columns {
	size_t count; /* samples/count */
	size_t time;  /* the type that the period is given in */
	size_t used;  /* by Go's compiler or, failing that, by pprof */
};

struct pprof_columns pprof_columns(const struct pprof *profile);
/* Replaces a coarser unit of time with `nanoseconds`. Gives the factor for values, or 1. */
uint64_t pprof_to_nanoseconds(struct pprof_type *type, const char *nanoseconds);
/* "samples/count cpu/nanoseconds" */
void pprof_put_types(struct writer *out, const struct pprof *profile);

void pprof_deinit(void *model); /* a struct pprof */
bool pprof_recognise(const uint8_t *head, size_t size);
MUST_CHECK struct error *pprof_read(struct stream *in, void *model, struct warnings *warnings);
MUST_CHECK struct error *pprof_write(void *model, const struct write_options *options,
				     struct writer *out, struct warnings *warnings);
MUST_CHECK struct error *pprof_scale(void *model, struct merging *merging, struct weight weight);
/* Leaves both with the same sample types and type of period, or says that they must not mix. */
MUST_CHECK struct error *pprof_match_types(struct pprof *into, struct pprof *from,
					   struct merging *merging);
MUST_CHECK struct error *pprof_merge(void *into, void *from, struct merging *merging);
MUST_CHECK struct error *pprof_finish(void *model, struct merging *merging);
void pprof_describe(const void *model, struct profile_facts *facts);
MUST_CHECK struct error *pprof_visit(const void *model, const struct site_visitor *visitor);
MUST_CHECK struct error *pprof_list_contexts(const void *model, struct call_tree *tree);

/* Where functions start. The texts are the profile's. */
struct pprof_start {
	struct pprof_start_key {
		const char *file, *name;
		int64_t line;
	} key;
	const char *file; /* for a key without one: a file that has that name on that line */
};

typedef MAP(struct pprof_start) pprof_starts;

MUST_CHECK struct error *pprof_note_start(pprof_starts *starts, struct pprof_start_key key);
/* `starts` are a binary's, or none. */
MUST_CHECK struct error *pprof_cover_stacks(const struct pprof *profile, pprof_starts *starts,
					    struct coverage *coverage);
MUST_CHECK struct error *pprof_cover(const void *model, const struct coverage_sources *sources,
				     struct coverage *coverage, struct warnings *warnings);
