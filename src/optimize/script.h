/* The shell script that builds the program. `optimize` runs the same text that it hands over. */
#pragma once

#include "optimize/project.h"

/* In a recipe's flags: the path of a file that a route's "profile" step made. */
#define PROFILE(route, file) "\"$PGOKIT_PROFILES/" route "/" file "\""

/* How a build differs from the project's own. A zeroed one does not. Flags are shell words. */
struct recipe {
	const char *flags[COMPILERS], *link_flags;
	bool keeps_symbols; /* and has line tables; so has every build but the baseline */

	/* Optional: a command that rewrites one product, and the strip that suits its output. */
	const char *rewriter, *strip;
	size_t rewritten;

	/* The routes whose profiles it needs: a compiler's, and one for after that. */
	const char *profiles[2];
	uint64_t profiles_id;
};

void add_flags(struct project *project, const char **flags, const char *more);
void add_profile(struct recipe *recipe, const char *route, uint64_t id);

/* The lines that build, in the current folder. They need $here and $PGOKIT_PROFILES. */
const char *build_lines(struct project *project, const struct recipe *recipe);
/*
 * The lines that put the finished products in $here, rewritten, and stripped as the baseline is.
 * They take them from `folder`, or for NULL from where the build left them.
 */
const char *finishing_lines(struct project *project, const struct recipe *recipe,
			    const char *folder);
MUST_CHECK struct error *save_wrapper(struct project *project, const char *folder);
