/*
 * One run of `optimize`: its folders, and what it has learnt of the project.
 *
 *   OUTPUT/steps/ACTION/ROUTE/    what each finished step made
 *   OUTPUT/logs/ROUTE.ACTION.log
 *   SCRATCH/sources/              the project as it was at the start
 *   SCRATCH/tree/ROOT/            a new copy of that for each build; SCRATCH/tree is the "mirror"
 *   SCRATCH/tmp/                  the builds' TMPDIR
 *   SCRATCH/run/                  the programs that are run
 */
#pragma once

#include "optimize/options.h"
#include "optimize/products.h"
#include "optimize/sources.h"
#include "optimize/toolchain.h"
#include "timing/interleave.h"

struct old_profile {
	const char *route, *file; /* that it stands in for; NULL without --profile */
	uint64_t stamp;
};

/* Set the first two fields, and zero the rest. */
struct project {
	const struct optimize_options *options;
	struct warnings *warnings;

	struct texts texts;
	struct runner runner;
	int lock;
	const char *pgokit, *root, *output, *scratch, *mirror, *tree, *temporary; /* all absolute */
	struct sources sources;
	const char *build; /* the command */
	struct toolchain toolchain;

	/* From here on, set by make_baseline. */
	uint64_t key; /* changes with anything that makes finished steps worthless */
	product_vec products;
	bool has_symbols, has_debug_info;
	VEC(struct outcome) trainings; /* the baseline's, one for each --train */
	struct outcome bench;

	struct old_profile old_profile;
};

/* Call project_close even after a failure. */
MUST_CHECK struct error *project_open(struct project *project);
void project_close(struct project *project);

/* Makes `tree` anew. */
MUST_CHECK struct error *renew_tree(struct project *project);

#define TEXT(...) text_of(&project->texts, __VA_ARGS__)

static inline bool uses(const struct project *project, enum family compiler)
{
	return project->toolchain.releases[compiler] > 0;
}

static inline const char *product_name(const struct project *project, size_t index)
{
	return file_name(project->products.items[index]);
}

static inline uint64_t hash_text(uint64_t hash, const char *text)
{
	return text ? hash_mix(hash, hash_bytes(text, strlen(text))) : hash_mix(hash, 1);
}
