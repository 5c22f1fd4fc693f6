/*
 * LLVM's sample profile: for each function, counts by line, and a nested profile for each call that
 * was inlined. All names are interned in the profile's pool.
 */
#pragma once

#include "base/string_pool.h"
#include "profile/summary.h"

/* Of inlined functions, and of the frames of a context, in a file that is read. */
enum { MAX_SAMPLE_DEPTH = 4096 };

/* A line, counted from the function's first, and a discriminator. Sorts as the pair does. */
static inline uint64_t sample_location(uint32_t line, uint32_t discriminator)
{
	return (uint64_t)line << 32 | discriminator;
}

static inline uint32_t location_line(uint64_t location)
{
	return (uint32_t)(location >> 32);
}

static inline uint32_t location_discriminator(uint64_t location)
{
	return (uint32_t)location;
}

struct call_target {
	const char *name;
	uint64_t count;
};

struct body_sample {
	uint64_t location, count;
	VEC(struct call_target) targets; /* in order of name, until profile_list */
};

struct callee {
	uint64_t location;
	struct function_samples *samples;
};

/* How often a virtual call went through one vtable. */
struct vtable_count {
	uint64_t location;
	const char *name;
	uint64_t count;
};

enum context_attribute {
	CONTEXT_WAS_INLINED = 1 << 0, /* in the profiled binary */
	CONTEXT_SHOULD_BE_INLINED = 1 << 1,
	CONTEXT_DUPLICATED_INTO_BASE = 1 << 2, /* its counts are also in the outlined function */
};

struct function_samples {
	const char *name;
	uint64_t total, head;
	uint64_t checksum; /* of the control flow graph that the probes belong to */
	uint32_t attributes;
	bool is_placeholder;		  /* a context without samples, on the way to others */
	bool is_packed, starts_pack;	  /* see samples_pack */
	VEC(struct body_sample) body;	  /* in order of location */
	VEC(struct callee) callees;	  /* in order of location, then of name */
	VEC(struct vtable_count) vtables; /* likewise */
	/* The next version, with another checksum, until profile_settle picks one. */
	struct function_samples *next_version;
	struct samples_index *index; /* only while it is added to: see entries.h */
};

struct named_function {
	const char *key;
	struct function_samples *samples;
};

typedef VEC(struct function_samples *) function_samples_vec;

/* A zeroed profile is empty. */
struct sample_profile {
	struct string_pool names;
	MAP(struct named_function) functions;
	/* Every function of the binary, so that the rest are known to be cold. */
	text_vec symbol_list;
	bool is_flow_sensitive;
	bool is_probe_based; /* "lines" are the numbers of pseudo probes */
	bool is_preinlined;
	/* Callees are calling contexts of their own, which are no part of their caller's total. */
	bool has_full_contexts;
	bool is_partial;     /* a function that is missing is not known to be cold */
	bool has_attributes; /* even without contexts or the pre-inliner */
	bool has_vtables;
	bool is_for_llvm_13; /* the writers leave out what it cannot read, where later ones allow */
	bool has_md5_names;  /* each name, except in the symbol list, is its hash in decimal */
	bool has_unique_suffixes; /* some hashed name had .__uniq. */
	bool names_have_files;	  /* GCC's: a name may be "file;symbol" */
};

/* A name of the profile's as the linker has it. */
static inline const char *sample_symbol(const struct sample_profile *profile, const char *name)
{
	const char *separator = profile->names_have_files ? strrchr(name, ';') : NULL;
	return separator ? separator + 1 : name;
}

/* These find what they name, adding it if need be. NULL without memory. */
MUST_CHECK struct function_samples *samples_create(const char *name);
MUST_CHECK struct function_samples *profile_function(struct sample_profile *profile,
						     const char *name);
MUST_CHECK struct function_samples *samples_callee(struct function_samples *caller,
						   uint64_t location, const char *name);
MUST_CHECK struct body_sample *samples_body(struct function_samples *samples, uint64_t location);
/* Adds a callee at the end, whatever the order: see samples_put_in_order. */
MUST_CHECK struct function_samples *samples_append_callee(struct function_samples *caller,
							  uint64_t location, const char *name);
MUST_CHECK struct error *samples_add_call(struct function_samples *samples, uint64_t location,
					  const char *target, uint64_t count);
/* Adds to the symbol list, unless this function has added that name before. */
MUST_CHECK struct error *profile_list_symbol(struct sample_profile *profile, const char *name,
					     size_t length);
/* Adds to the line and to the total. */
MUST_CHECK struct error *samples_add_count(struct function_samples *samples, uint64_t location,
					   uint64_t count);
/* Takes over `callee` in any case. The caller has no such callee yet. */
MUST_CHECK struct error *samples_adopt_callee(struct function_samples *caller, uint64_t location,
					      struct function_samples *callee);
struct function_samples *samples_find_callee(const struct function_samples *caller,
					     uint64_t location, const char *name);
const struct call_target *samples_find_call(const struct function_samples *samples,
					    uint64_t location, const char *target);
/* Takes a call target and its count off its line, and gives how much the line lost. */
uint64_t samples_remove_call(struct function_samples *samples, uint64_t location,
			     const char *target);
/* The newest call of a branch stack is seen, though the line that made it may not be. */
void samples_raise_lines_to_calls(struct function_samples *samples);
/* The head count or, failing that, the first line's; at least 1 if anything ran. */
uint64_t samples_entry_count(const struct function_samples *samples);
void samples_destroy(struct function_samples *samples);

/*
 * Gives a copy in one block of memory, which is smaller and quicker to walk; or NULL. Nothing may
 * be added to it but by profile_adopt, and its callees last as long as it does.
 */
MUST_CHECK struct function_samples *samples_pack(const struct function_samples *samples);

/* Calls `visit` for each function, on all cores. `worker` is below workers_available. */
MUST_CHECK struct error *profile_visit(const struct sample_profile *profile,
				       struct error *(*visit)(void *self, size_t worker,
							      struct function_samples *samples),
				       void *self);

typedef bool samples_filter(const struct function_samples *samples, bool is_inlined,
			    void *argument);

/* What becomes of two counts for one line. Totals and calls always add up. */
enum line_merge { LINES_ADD, LINES_MAXIMUM };

MUST_CHECK struct error *samples_merge(struct function_samples *into,
				       const struct function_samples *from, enum line_merge rule);
/* Merges `samples` into the profile's function of that name, and takes it over in any case. */
MUST_CHECK struct error *profile_adopt(struct sample_profile *profile,
				       struct function_samples *samples, enum line_merge rule);
/* Adds the lines of `samples`, but not its callees, to the function of that name. */
MUST_CHECK struct error *profile_merge(struct sample_profile *profile,
				       const struct function_samples *samples);
/* Removes the functions, inlined or not, that `is_unwanted` accepts. It runs on all cores. */
MUST_CHECK struct error *profile_remove(struct sample_profile *profile, samples_filter *is_unwanted,
					void *argument);

struct sample_summary {
	struct summary lines;
	uint64_t functions, max_head;
};

/* Full contexts are first merged by function, or each line would look colder than it is. */
MUST_CHECK struct error *profile_summarise(const struct sample_profile *profile,
					   struct sample_summary *summary);
void sample_profile_deinit(void *model); /* a struct sample_profile */
