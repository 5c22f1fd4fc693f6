/*
 * The proof that a profile took. A candidate is recorded, and each sample is put to the question:
 * is this code where only the profile can have put it?
 */
#pragma once

#include "binary/image.h"
#include "optimize/build.h"
#include "optimize/samples.h"

struct unapplied {
	const char *key;   /* an object file or a library, interned */
	const char *cause; /* NULL if it is not known */
	uint64_t weight;
};

/* A zeroed one is not known. */
struct applied {
	bool is_known;
	struct share share;
	MAP(struct unapplied) rest; /* in the end, from the heaviest */
	struct string_pool names;
};

/* One product of a candidate. */
struct evidence {
	struct project *project;
	const char *profiles; /* the route's folder of them */
	size_t product;
	const char *linked, *finished; /* its paths */
	const struct product_samples *samples;
	struct applied *applied;
};

/* Adds to `applied->share.part`, or clears `is_known`. */
typedef struct error *judge_function(const struct evidence *evidence);

MUST_CHECK struct error *measure_applied(struct project *project, const char *route,
					 const struct build *build, const char *counts,
					 judge_function *judge, struct applied *applied);
void applied_deinit(struct applied *applied);

MUST_CHECK struct error *add_unapplied(struct applied *applied, const char *name, size_t length,
				       const char *cause, uint64_t weight);

/* The names of a route's profiles, in its folder. */
#define LLVM_PROFILE "llvm.profdata"
#define GCC_PROFILE "gcc.afdo"
#define GO_PROFILE "default.pgo"

/* For the routes of GCC, clang and rustc. */
judge_function judge_compiled;
/* For a link order: the functions that come just where the route's file `order` has them. */
MUST_CHECK struct error *judge_by_order(const struct evidence *evidence, const char *order);

/* "62% is in a.o (cause), 10% in b.o", for the three heaviest. NULL if nothing is worth naming. */
const char *describe_unapplied(struct texts *texts, const struct applied *applied);
