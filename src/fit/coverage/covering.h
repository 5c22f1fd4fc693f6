/* Coverage for the kinds of profile that get their files and lines from a binary. */
#pragma once

#include "binary/dwarf/debug_info.h"
#include "binary/names.h"
#include "flow/function.h"
#include "profile/profile.h"

struct source_line {
	const char *file; /* NULL if unknown */
	uint64_t line;	  /* 0 if unknown */
};

/*
 * Lines that never ran are listed too, so every function is read. Names and paths are interned, and
 * compare as pointers. Set the first three fields as for an image, and zero the rest.
 */
struct covering {
	const struct profile *profile;
	struct coverage *coverage;
	struct image image;
	struct string_pool names;
	struct debug_info debug;
	named_symbol_vec symbols;

	struct flow_function function; /* the one that was located last */
	VEC(struct scope_start {
		size_t instruction; /* the first in the scope or those within; or NO_INSTRUCTION */
		struct source_line declaration;
		uint64_t last_line; /* with code, in the declaration's file */
	}) scopes;
};

/* Call covering_close even after a failure. */
MUST_CHECK struct error *covering_open(struct covering *covering, const char *binary);
void covering_close(struct covering *covering);

/* Decodes one of `covering->debug.functions`, and finds where each of its scopes starts. */
MUST_CHECK struct error *covering_locate(struct covering *covering,
					 struct debug_function *function);

static inline struct source_line covering_line(const struct covering *covering,
					       struct source_location location)
{
	return (struct source_line){covering->debug.paths.items[location.file], location.line};
}

/* How much of a profile's counts the binary has a place for. */
struct fit {
	uint64_t total, found;
	uint64_t without_lines; /* in code that is there, but has no debug information */
	const char *example;	/* a function that was not found, or not all of it; or NULL */
};

/* Warns of a poor fit, and refuses one that is no better than chance. */
MUST_CHECK struct error *covering_check_fit(const struct covering *covering, struct fit fit);

/* Adds what the profile says of the binary. */
typedef struct error *binary_coverer(struct covering *covering);

MUST_CHECK binary_coverer cover_samples, cover_counters, cover_fdata, cover_bolt_yaml, cover_stacks;
