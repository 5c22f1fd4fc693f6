/* GCC's instrumentation profile: a tree of .gcda files, one for each object file. */
#pragma once

#include "profile/gcda/programs.h"
#include "profile/kind.h"

/* In the order of their tags. */
enum gcda_counter_kind {
	GCDA_ARCS,
	GCDA_INTERVAL,
	GCDA_POWER_OF_TWO,
	GCDA_TOP_VALUES,
	GCDA_INDIRECT_CALLS,
	GCDA_AVERAGE,
	GCDA_BITS,
	GCDA_FIRST_RUN,
	GCDA_CONDITIONS,
	GCDA_PATHS,
	GCDA_COUNTER_KINDS,
};

/* The first kinds, whose every counter is a number of executions. */
#define GCDA_PLAIN_COUNT_KINDS GCDA_TOP_VALUES

enum gcda_rule {
	GCDA_SUM,
	GCDA_TOP,      /* a total, with GCDA_OVERFLOWED, and a list of values */
	GCDA_UNION,    /* of bits */
	GCDA_EARLIEST, /* the least that is not 0 */
};

extern const struct gcda_counter_info {
	const char *name;
	enum gcda_rule rule;
} gcda_counter_info[GCDA_COUNTER_KINDS];

/* In the total of a list that has lost values. The file has a negative total for it. */
#define GCDA_OVERFLOWED (GCDA_MAX_COUNT + 1)

enum { GCDA_LONGEST_LIST = 32 };

/* The most values that a list holds. */
static inline size_t gcda_list_size(const struct gcov_release *release)
{
	return release->major >= GCC_OF_GROWING_LISTS ? GCDA_LONGEST_LIST
	       : release->major == GCC_OF_FOUR_VALUES ? 4
						      : 1;
}

struct gcda_value {
	uint64_t counter; /* the index of its list's total */
	uint64_t value, count;
};

struct gcda_function {
	struct gcov_identity identity;
	/* Kept because the instrumented program and gcov-tool pair functions by it. */
	uint32_t position;
	struct gcda_shape {
		uint32_t kinds; /* a bit for each that has a record, even an empty one */
		uint32_t sizes[GCDA_COUNTER_KINDS];
	} shape;
	uint64_t *counters;	       /* kind after kind; NULL if all are 0 */
	VEC(struct gcda_value) values; /* in order of counter, except during a merge */
};

struct gcda_object {
	const char *key;	/* its path within the tree */
	const char *notes_path; /* of the .gcno file beside it, or NULL */
	struct gcov_header header;
	size_t leftover; /* bytes after the end mark */
	bool has_summary;
	uint64_t runs, sum_max;
	gcda_program_vec programs; /* GCC 8 has these in place of that summary */
	/* With the empty records of functions that the linker took from another object. */
	uint32_t positions;
	VEC(struct gcda_function) functions; /* in the order of gcda_compare_functions */
	size_t unsorted; /* during a merge: so many at the end are not, and may repeat */
};

struct gcda_profile {
	uint64_t version;
	bool is_tree;
	/* Every count is this many times too large: see merge.c. */
	uint64_t denominator;
	struct string_pool paths;
	MAP(struct gcda_object) objects;
};

static inline uint64_t gcda_counter(const struct gcda_function *function, size_t index)
{
	return function->counters ? function->counters[index] : 0;
}

static inline size_t gcda_first_counter(const struct gcda_function *function,
					enum gcda_counter_kind kind)
{
	size_t index = 0;
	for (size_t earlier = 0; earlier < kind; earlier++)
		index += function->shape.sizes[earlier];
	return index;
}

void gcda_deinit(void *model);
void gcda_function_deinit(struct gcda_function *function);
void gcda_object_deinit(struct gcda_object *object);
/* By ident, checksums and shape: 0 for two that can be added. */
int gcda_compare_functions(const void *a, const void *b);
const struct gcda_function *gcda_find_function(const struct gcda_object *object, uint32_t ident);
/* Sorts by counter and value, and adds up what comes twice. */
void gcda_fold_values(struct gcda_function *function, struct merging *merging);
/* The values of `into` must be folded before they are used. */
MUST_CHECK struct error *gcda_add_values(struct gcda_function *into,
					 const struct gcda_function *from, struct merging *merging);

/* read.c */
MUST_CHECK struct error *gcda_parse(struct gcda_object *object, const void *bytes, size_t size);

/* tree.c */
MUST_CHECK struct error *gcda_read(struct stream *in, void *model, struct warnings *warnings);
MUST_CHECK struct error *gcda_read_folder(const char *path, void **model,
					  struct warnings *warnings);

/* view.c */
void gcda_describe(const void *model, struct profile_facts *facts);
MUST_CHECK struct error *gcda_visit(const void *model, const struct site_visitor *visitor);
MUST_CHECK struct error *gcda_list_calls(const void *model, struct call_list *list);

/* merge.c */
MUST_CHECK struct error *gcda_scale(void *model, struct merging *merging, struct weight weight);
MUST_CHECK struct error *gcda_merge(void *into, void *from, struct merging *merging);
MUST_CHECK struct error *gcda_finish(void *model, struct merging *merging);

/* write.c */
MUST_CHECK struct error *gcda_write(void *model, const struct write_options *options,
				    struct writer *out, struct warnings *warnings);
MUST_CHECK struct error *gcda_write_folder(void *model, const struct write_options *options,
					   const char *folder, struct warnings *warnings);
