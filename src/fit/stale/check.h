/* What the checks of each kind of profile share. */
#pragma once

#include "fit/stale/function_index.h"
#include "fit/stale/stale.h"

struct stale_check {
	const struct profile *profile;
	struct staleness *staleness;
	struct image image; /* with its symbols loaded */
	struct function_index functions;
};

typedef struct error *stale_checker(struct stale_check *check);

MUST_CHECK stale_checker check_samples, check_counters, check_gcda, check_fdata, check_bolt_yaml,
	check_pprof, check_clusters, check_link_order;

MUST_CHECK struct error *stale_add(struct stale_check *check, const char *name, enum fit_result fit,
				   uint64_t weight);
/* Notes the reason, and gives FIT_UNKNOWN. */
enum fit_result stale_unknown(struct stale_check *check, const char *reason);

typedef struct error *function_judge(struct stale_check *check, void *self,
				     const struct function_view *function, enum fit_result *fit);

/* Adds each function of the profile, whole. */
MUST_CHECK struct error *stale_add_functions(struct stale_check *check, function_judge *judge,
					     void *self);
/* Whether it is still there, if only inlined. `symbol` is NULL if its hash is all there is. */
MUST_CHECK struct error *judge_presence(struct stale_check *check, uint64_t hash,
					const char *symbol, enum fit_result *fit);
MUST_CHECK function_judge judge_by_name;
