/* The kinds of profile that can be put onto a binary, for coverage or to measure staleness. */
#pragma once

#include "fit/coverage/covering.h"
#include "fit/stale/check.h"

struct fit_kind {
	const struct profile_kind *kind;
	binary_coverer *cover; /* NULL if it needs no binary for that */
	stale_checker *check_staleness;
};

/* Zeroed for any other kind. */
struct fit_kind fit_kind_of(const struct profile_kind *kind);
