/* The steps that build the program. */
#pragma once

#include "optimize/script.h"
#include "optimize/step.h"

/* The products of a finished step. */
struct build {
	const char *folder; /* has them as they were linked, each with NAME.map if that is known */
	const char *finished; /* has them as the user would get them */
	uint64_t id;
};

/* A build to train. It is not finished, so it keeps its symbols. */
MUST_CHECK struct error *build_for_training(struct project *project, const char *route,
					    const struct recipe *recipe, struct build *build);
MUST_CHECK struct error *build_candidate(struct project *project, const char *route,
					 const struct recipe *recipe, struct build *build);
/* Finishes the products of `linked`, whose recipe lacked only the rewriter. */
MUST_CHECK struct error *rewrite_build(struct project *project, const char *route,
				       const struct recipe *recipe, const struct build *linked,
				       struct build *build);

/* Samples are of no use without them. */
MUST_CHECK struct error *refuse_stripped(struct project *project, const struct build *build);

/* The parts of those, for the baseline, which has yet to learn what the products are. */
MUST_CHECK struct error *run_build(struct project *project, const struct step *step,
				   const struct recipe *recipe);
MUST_CHECK struct error *keep_products(struct project *project, const struct step *step,
				       time_t start);

/* Copies the finished products to where they are run, and gives the program's path. */
MUST_CHECK struct error *stage_build(struct project *project, const struct build *build,
				     const char **program);
