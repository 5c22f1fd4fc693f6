/* The count of each line in each copy of a function. The copies add up when they are done. */
#pragma once

#include "fit/coverage/covering.h"
#include "profile/coverage.h"

typedef MAP(struct line_maximum {
	struct line_maximum_key {
		uint64_t copy;
		struct source_line place;
	} key;
	uint64_t count;
}) line_maxima;

/* Raises the line's count to `count`. An unknown place is passed over. */
MUST_CHECK struct error *raise_line(line_maxima *maxima, uint64_t copy, struct source_line place,
				    uint64_t count);
MUST_CHECK struct error *cover_line_maxima(struct coverage *coverage, const line_maxima *maxima);
