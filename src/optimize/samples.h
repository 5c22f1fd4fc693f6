/* Where in the products a recording's samples fell. */
#pragma once

#include "optimize/project.h"

MUST_CHECK struct error *count_own_samples(struct project *project, const char *counts,
					   uint64_t *samples);

/* A stretch of code that ran straight through. Its weight is its bytes, times how often. */
struct hot_spot {
	uint64_t address, weight;
};

typedef VEC(struct hot_spot) hot_spot_vec;

struct product_samples {
	hot_spot_vec spots;
	uint64_t weight;
};

/* One for each product. A zeroed one is empty. */
typedef VEC(struct product_samples) hot_code;

/* `folder` has the products that were recorded. */
MUST_CHECK struct error *load_hot_code(struct project *project, const char *counts,
				       const char *folder, hot_code *code);
size_t hottest_product(const hot_code *code);
void hot_code_deinit(hot_code *code);
