/* LCOV tracefiles, as genhtml and coverage services read them. */
#pragma once

#include "base/writer.h"
#include "profile/coverage.h"

struct hit_rate {
	uint64_t found, hit;
};

struct lcov_totals {
	uint64_t files;
	struct hit_rate functions, lines, branches;
};

/* The same coverage gives the same bytes. It may gain lines. `totals` starts zeroed. */
MUST_CHECK struct error *lcov_write(struct coverage *coverage, struct writer *out,
				    struct lcov_totals *totals, struct warnings *warnings);
