/* Coverage as the sorted records of an LCOV file, which agree with each other as lcov 2 demands. */
#pragma once

#include "profile/coverage.h"

/* In the order that a file's section has them. */
enum record_kind { RECORD_FUNCTION, RECORD_BRANCH, RECORD_LINE };

struct record {
	const char *file;
	enum record_kind kind;
	uint32_t line, block, arm;
	const char *name;
	uint64_t count;
};

typedef VEC(struct record) record_vec;

/* A run of sorted records. */
struct records {
	struct record *first, *end;
};

/* Adds to `coverage` the lines that its functions and branches imply. */
MUST_CHECK struct error *list_records(struct coverage *coverage, record_vec *records,
				      struct warnings *warnings);
/* Takes from the front of `all` those that are of this file and kind. */
struct records take_records(struct records *all, const char *file, enum record_kind kind);
