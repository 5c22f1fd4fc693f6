/* The ways to a faster program. A new one is a file in routes/, and a row in routes.c. */
#pragma once

#include "optimize/applied.h"
#include "optimize/train.h"

struct training {
	struct build build;
	struct recording recording;
};

/* What all post-link routes start from. */
struct layout_base {
	bool is_made;
	const char *failure;
	struct recipe recipe;
	struct training training;
	size_t product; /* the hottest, which alone is laid out */
};

struct attempt {
	struct project *project;
	struct layout_base *layout;
	/* Starts as that of the route to build on, if any. */
	struct recipe recipe;
	struct build build;
};

struct route {
	const char *name;
	bool is_post_link;
	bool records;
	/* Why the project's compilers or the installed tools rule it out; or NULL. */
	const char *(*obstacle)(struct project *project);
	/* Completes the recipe, and builds by it. */
	struct error *(*make)(struct attempt *attempt);
	judge_function *judge;
};

enum { ROUTES = 6 };

/* Those of the compiler come first. */
extern const struct route *const routes[ROUTES];
extern const struct route instrumented_route, autofdo_route, csspgo_route, bolt_route,
	propeller_route, order_route;

/* The rest is for the routes. */

/* Why a compiler of the project's is too old for any route; or NULL. */
const char *old_compiler(struct project *project);
MUST_CHECK struct error *build_and_record(struct project *project, const char *route,
					  const struct recipe *recipe, bool with_call_chains,
					  struct training *training);
/*
 * The step that makes a route's profiles, from the step whose id is `source`. Unless it is kept,
 * `fill` writes them into its folder. The attempt's recipe then depends on them.
 */
MUST_CHECK struct error *make_profile(struct attempt *attempt, const char *route, uint64_t source,
				      struct error *(*fill)(struct attempt *attempt,
							    const struct step *step,
							    const void *data),
				      const void *data);
bool has_profile(struct project *project, const char *route, const char *file);
/* Adds up the profiles of the sampled products, as `file`. Fails only if none gives one. */
MUST_CHECK struct error *convert_products(struct project *project, const struct step *step,
					  const struct training *training, const char *format,
					  const char *file);
/* `options` are those of `convert`, with -f and -o. They end with NULL. */
MUST_CHECK struct error *convert_product(struct project *project, const struct step *step,
					 const struct training *training, size_t product,
					 const char *const *options);

/* A profile lets the compiler see further, and so warn of more. */
#define GCC_USE_FLAGS "-freorder-functions -Wno-error -Wno-missing-profile -Wno-coverage-mismatch"
#define CLANG_USE_FLAGS "-Wno-error -Wno-profile-instr-unprofiled"

/* Makes `attempt->layout` if it is not made yet. */
MUST_CHECK struct error *prepare_layout(struct attempt *attempt);
/* Why no post-link route is open; or NULL. */
const char *layout_obstacle(struct project *project);
/* The flag for clang's map of basic blocks. */
const char *address_map_flag(const struct project *project);
