/* The messages of a pprof file, for the model's writer and for the converter, which has no model.
 */
#pragma once

#include "base/gzip.h"
#include "profile/pprof/profile.h"
#include "profile/pprof/schema.h"
#include "profile/pprof/wire.h"

/* The file's strings, in order of first use. They are interned, and the first is empty. */
typedef MAP(struct pprof_entry) pprof_strings;

/* A lack of memory fails `out`. */
uint64_t pprof_string_index(pprof_strings *strings, const char *text, struct writer *out);
/* The sample types, period, times, notes and comments. */
MUST_CHECK struct error *pprof_put_description(struct writer *out, pprof_strings *strings,
					       const struct pprof *profile);
void pprof_put_mapping(struct writer *out, pprof_strings *strings, uint64_t id,
		       const struct pprof_mapping *mapping, uint64_t start);
void pprof_put_function(struct writer *out, pprof_strings *strings, uint64_t id,
			const struct pprof_function *function);
void pprof_put_label(struct writer *out, pprof_strings *strings, const struct pprof_label *label);
/* Comes last, since the others add to the strings. */
MUST_CHECK struct error *pprof_put_strings(struct gzip_writer *gzip, const pprof_strings *strings);

/* The rest use no strings, so that several threads may call them. */

/* Put its lines next, and then give the result to wire_end. */
size_t pprof_begin_location(struct writer *out, uint64_t id, uint64_t mapping, uint64_t address);

static inline void pprof_put_line(struct writer *out, uint64_t function, int64_t number,
				  int64_t column)
{
	wire_put_numbers(out, LOCATION_LINE,
			 (uint64_t[]){function, (uint64_t)number, (uint64_t)column}, LINE_END - 1);
}

/* Lists of ids are packed, the leaf first. Samples in a row tend to have the same callers. */
struct encoded_sample {
	struct cursor leaves, callers;
	const uint64_t *values;
	size_t value_count;
	struct cursor labels; /* from pprof_put_label */
};

void pprof_put_sample(struct writer *out, const struct encoded_sample *sample);
