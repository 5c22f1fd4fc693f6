/* How often each static variable and string literal was accessed: a part of version 4. */
#pragma once

#include "base/cursor.h"
#include "base/writer.h"
#include "profile/merging.h"

/* A variable has a name, and a string literal the hash of its content. */
struct datum_key {
	const char *name; /* interned; or NULL */
	uint64_t hash;
};

struct datum {
	struct datum_key key;
	uint64_t accesses;
	bool is_sampled;
	bool is_known_cold; /* it was in the profiled program, and had no sample */
};

/* Where a sampled datum is defined. */
struct datum_place {
	struct datum_place_key {
		struct datum_key datum;
		const char *file; /* interned */
		uint64_t line;
	} key;
};

/* A zeroed one is empty. */
struct data_accesses {
	struct string_pool texts;
	MAP(struct datum) data;
	MAP(struct datum_place) places;
};

void data_accesses_deinit(struct data_accesses *all);

/* These intern the texts, and add to what is there. */
MUST_CHECK struct error *data_accesses_add(struct data_accesses *all, struct datum datum);
MUST_CHECK struct error *data_accesses_add_place(struct data_accesses *all,
						 struct datum_place_key place);
MUST_CHECK struct error *data_accesses_merge(struct data_accesses *into,
					     const struct data_accesses *from);

/* In the layout of LLVM's DataAccessProfData::serialize. */
MUST_CHECK struct error *data_accesses_read(struct data_accesses *all, struct cursor in);
MUST_CHECK struct error *data_accesses_write(const struct data_accesses *all, struct writer *out);
