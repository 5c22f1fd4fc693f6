/* One of the two builds: the code that the profile names, and the source functions in it. */
#pragma once

#include "binary/dwarf/debug_info.h"
#include "binary/names.h"
#include "rebase/align.h"
#include "rebase/pairing.h"
#include "rebase/source_text.h"

#include <sys/stat.h>

/* How a kind of profile names functions and the places in them. */
enum dialect {
	BY_SYMBOLS,	 /* BOLT's: it needs no debug information */
	LLVM_LINES,	 /* with base discriminators */
	LLVM_FLOW_LINES, /* with flow-sensitive ones */
	LLVM_PROBES,
	PLAIN_LINES, /* LLVM's names, and no discriminators */
	GCC_LINES,   /* GCC's names, up to release 15 */
	GCC_16_LINES,
};

/* Instructions in a row that have one location and no branch between them. */
struct run {
	uint64_t address, location, traits;
	uint32_t scope;
	uint32_t first; /* how many instructions of the body come before, nops aside */
};

struct body_call {
	uint64_t target, key; /* both are 0 for an indirect call */
	uint64_t run;
};

/* A function as it lies in the binary. */
struct body {
	struct identity identity;
	struct symbol symbol;
	struct debug_function *debug;	/* or NULL */
	VEC(struct routine *) routines; /* for each scope; NULL for one without a name */
	VEC(struct run) runs;
	VEC(struct body_call) calls;
	uint64_t layout; /* a hash of its instructions' offsets and its jumps */
};

struct routine_site {
	uint64_t location, traits;
};

struct routine_call {
	uint64_t location, key;
	struct routine *callee; /* NULL unless it was read */
};

struct site_move {
	uint64_t from, to;
};

/* A function as the source has it, with all its outlined and inlined copies. */
struct routine {
	struct identity identity;
	const char *path; /* or NULL */
	uint32_t line;
	struct routine *namesake; /* the next that has its name */
	bool has_source;
	bool has_changed; /* the body of some copy has */

	/* Each is in order of location, and the calls at one in order of key. */
	VEC(struct routine_site) sites; /* without a source, only of bodies that have changed */
	VEC(struct site_move) moves;	/* old side: of the bodies that have not */
	VEC(struct routine_call) calls; /* inlined or not */

	/* Positions are lines from the first. Both are aligned once there is a partner. */
	element_vec text_lines, code_lines;
	bool is_aligned;
};

#define ANY_LINE UINT64_MAX

/* What tells namesakes apart. The texts are interned, and `file` is a stable one or NULL. */
struct routine_place {
	const char *name, *file;
	uint64_t line;
};

/* Set the first four fields and the image's own, and zero the rest. */
struct revision {
	const char *path, *source_folder;
	struct string_pool *names; /* shared with the other revision */
	enum dialect dialect;
	struct image image;

	named_symbol_vec symbols;
	number_vec keys;	/* for each symbol */
	number_vec symbol_keys; /* the set of them */
	VEC(uint32_t) chiefs;	/* for the first symbol at each address: the index of its chief */
	MAP(struct stub_key {
		uint64_t key;
		uint64_t callee;
	}) stubs;	    /* of the PLT, by address */
	byte_vec constants; /* the start of .rodata */
	uint64_t constants_address;
	struct debug_info debug;
	VEC(struct body) bodies; /* in order of address */

	struct arena arena;
	VEC(struct routine *) routines;
	MAP(struct named_routine {
		const char *key;
		struct routine *first;
		struct routine *last;
	}) routines_by_name;
	MAP(struct placed_routine {
		struct routine_place key;
		struct routine *first;
	}) routines_by_place;
	MAP(struct known_source {
		const char *key; /* its path in the binary */
		text_line_vec lines;
		struct stat file;     /* zeroed if it was not found */
		struct share misfits; /* among its routines */
		bool is_shared;	      /* the other revision has the very same file */
	}) sources;
};

/* The image is open. */
MUST_CHECK struct error *revision_read_symbols(struct revision *revision);
/* Reads the functions whose keys are in `wanted`; or, unless that is NULL, are not in `known`. */
MUST_CHECK struct error *revision_read_code(struct revision *revision, const number_vec *wanted,
					    const number_vec *known);
void revision_deinit(struct revision *revision);

/* Finds it, adding it if need be. `name` is interned, and `path` may be NULL. */
MUST_CHECK struct error *revision_routine(struct revision *revision, const char *name,
					  const char *path, uint32_t line, struct routine **found);
/* The first of its namesakes, or NULL. */
struct routine *routine_named(const struct revision *revision, const char *name);
/* The first that is there, or NULL. */
struct routine *routine_at(const struct revision *revision, struct routine_place place);
/* NULL if the address is in none that was read. */
struct body *body_at(const struct revision *revision, uint64_t address);
/* That of the function or stub which starts at `address`, or 0. */
uint64_t callee_key(const struct revision *revision, uint64_t address);
/* The profile's spelling of a place in the function that starts at `routine`'s line. */
uint64_t spell_location(const struct revision *revision, const struct source_function *function,
			struct source_location location);

static inline struct body *body_partner(const struct body *body)
{
	return body ? (struct body *)body->identity.partner : NULL;
}

static inline struct routine *routine_partner(const struct routine *routine)
{
	return routine ? (struct routine *)routine->identity.partner : NULL;
}

/* Whether it has a partner with the same instructions, from the same functions. */
static inline bool is_unchanged(const struct body *body)
{
	return body->identity.partner && body->identity.partner->shape == body->identity.shape;
}
