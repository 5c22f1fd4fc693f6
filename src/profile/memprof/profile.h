/*
 * A MemProf heap profile: each calling context that allocated, and the call sites on the way.
 * A file lists both under every function that they pass through; here each is held once.
 */
#pragma once

#include "base/build_id.h"
#include "profile/kind.h"
#include "profile/memprof/data_accesses.h"

extern const struct profile_kind memprof_kind; /* its model is a struct memprof */

/* In frames, inlined ones too. The runtime records at most 255 calls. */
enum { MAX_STACK_DEPTH = 4096 };

#define MEMPROF_MAX_FILE_SIZE (16 * GIB)
#define MEMPROF_SIZE_REMEDY "profile again with a smaller malloc_context_size in MEMPROF_OPTIONS"

enum frame_kind {
	FRAME_CALLED,
	FRAME_INLINED, /* into the next frame */
	FRAME_ADDRESS, /* of a raw profile: not yet symbolized */
};

/* As it is hashed. For an address, `function` is the key of its binary. */
struct frame_place {
	uint64_t function; /* a GUID */
	union {
		struct {
			uint32_t line_offset, column;
		};
		uint64_t address;
	};
};

struct frame {
	struct frame_key {
		struct frame_place place;
		uint64_t kind;
	} key;
	uint64_t id; /* the compiler's "stack id" */
};

/* `length` frames from `start` in the profile's words, leaf first. */
struct stack {
	uint32_t start, length;
};

/* The frames of one stack, as indexes. */
struct frame_list {
	struct stack stored; /* zeroed if they are not in the profile's words */
	size_t count;
	uint32_t items[MAX_STACK_DEPTH];
};

/* Sums over a context's allocations: all that the compiler looks at. */
struct heap_use {
	uint64_t count, bytes;
	uint64_t lifetime; /* in milliseconds */
	uint64_t density;  /* accesses to each byte each second, times 100 */
};

/* What an allocation's leaf calls. Only the binary tells. Of two, the later one counts. */
enum allocator {
	ALLOCATOR_UNKNOWN,
	ALLOCATOR_BY_POINTER,
	ALLOCATOR_IN_CALLEE, /* no allocator, but code that left no frames on its way to one */
	ALLOCATOR_OTHER,
	ALLOCATOR_NEW,
};

struct heap_context {
	uint64_t key; /* the compiler's "full stack id" */
	struct stack stack;
	struct heap_use use;
	enum allocator allocator;
	bool is_copy; /* so far it was seen only under a function into which its leaf is inlined */
};

/* The inline stack of one call. */
struct call_site {
	uint64_t key; /* see slice_key */
	struct stack stack;
	bool is_in_leaf; /* false if its first frame is an allocation, and so no call site */
};

struct site_callee {
	struct site_callee_key {
		uint64_t site, function;
	} key;
};

struct heap_function {
	uint64_t key;	  /* its GUID */
	const char *name; /* or NULL */
};

struct raw_binary {
	uint64_t key;
	struct build_id id;
	uint64_t dumps;	      /* that had it loaded */
	uint64_t latest_dump; /* while reading: it may have several segments in one */
};

enum memprof_storage { MEMPROF_INDEXED, MEMPROF_RAW, MEMPROF_YAML };

struct memprof {
	enum memprof_storage storage;
	uint32_t version;      /* of a raw file, or of an indexed one's section */
	uint32_t file_version; /* of an indexed file as a whole */
	bool has_more_fields;  /* which are not kept */

	MAP(struct frame) frames;
	/* Indexes of frames. A negative word jumps ahead to a stack's rest, which is shared. */
	VEC(uint32_t) words;
	MAP(struct heap_context) contexts;
	MAP(struct call_site) call_sites;
	MAP(struct site_callee) callees; /* of indirect calls */
	MAP(struct heap_function) functions;
	MAP(struct raw_binary) binaries; /* of addresses; the program itself is the first */
	uint64_t dumps; /* of the runtime, one for each process that was profiled */
	struct string_pool names;
	struct data_accesses data_accesses;

	/* While reading: copies that are still to come of the latest context. */
	uint64_t latest_context;
	size_t copies_to_come;
};

void memprof_deinit(void *model); /* a struct memprof */

static inline const struct frame *frame_at(const struct memprof *profile,
					   const struct frame_list *list, size_t index)
{
	return &profile->frames.items[list->items[index]];
}

/* Keys a list of stack ids, one at a time. Start from 0. */
static inline uint64_t slice_key(uint64_t key, uint64_t stack_id)
{
	return site_key(key, stack_id);
}

/* Gives false if the stack leaves the words or names no frame; one that was added never does. */
bool memprof_expand(const struct memprof *profile, struct stack stack, struct frame_list *list);
/* The number of frames from `first` that are of one call: up to one that is not inlined. */
size_t frames_of_call(const struct memprof *profile, const struct frame_list *list, size_t first);
/* What the full stack id is the hash of. */
void memprof_list_places(const struct memprof *profile, const struct frame_list *list,
			 struct frame_place *places);
uint64_t memprof_full_id(const struct memprof *profile, const struct frame_list *list);
/* Or NULL. */
const char *memprof_name(const struct memprof *profile, uint64_t function);

/* For the thresholds of clang's options with these names. */
struct coldness {
	double lifetime; /* -memprof-ave-lifetime-cold-threshold, in seconds */
	double density;	 /* -memprof-lifetime-access-density-cold-threshold */
};

#define DEFAULT_COLDNESS {200, 0.05}

bool is_cold(const struct heap_use *use, const struct coldness *coldness);

/* Building. A list that is added must have a frame. */

MUST_CHECK struct error *memprof_add_frame(struct memprof *profile, struct frame_key key,
					   uint32_t *index);
/* Adds the frame to the profile and to `list`. */
MUST_CHECK struct error *memprof_push_frame(struct memprof *profile, struct frame_list *list,
					    struct frame_key key);
MUST_CHECK struct error *memprof_set_name(struct memprof *profile, uint64_t function,
					  const char *name);
/* Adds `use` to that of any context with the same frames. */
MUST_CHECK struct error *memprof_add_context(struct memprof *profile, struct frame_list *list,
					     struct heap_use use, enum allocator allocator);
/* The same for an entry stored under `owner`, which may be a copy. `id` is the list's. */
MUST_CHECK struct error *memprof_add_listed_context(struct memprof *profile, uint64_t owner,
						    uint64_t id, struct frame_list *list,
						    struct heap_use use);
/* Sets `*key` to the site's. */
MUST_CHECK struct error *memprof_add_call_site(struct memprof *profile, struct frame_list *list,
					       bool is_in_leaf, uint64_t *key);
MUST_CHECK struct error *memprof_add_callee(struct memprof *profile, uint64_t site,
					    uint64_t function);
/* Sets `list` to the frames of a stack of `from`, as frames of `into`. */
MUST_CHECK struct error *memprof_import_stack(struct memprof *into, const struct memprof *from,
					      struct stack stack, struct frame_list *list);
/* Adds all but the contexts of `from`. */
MUST_CHECK struct error *memprof_import_call_sites(struct memprof *into,
						   const struct memprof *from);
