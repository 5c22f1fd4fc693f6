/*
 * Anything in a file may refer to what comes later. So the reader adds samples up by the file's own
 * ids as they pass, holds the other records, and looks everything up at the end.
 */
#pragma once

#include "profile/lookahead.h"
#include "profile/pprof/profile.h"
#include "profile/pprof/schema.h"
#include "profile/pprof/wire.h"

enum {
	MAX_SAMPLE_TYPES = 256,
	MAX_INLINE_DEPTH = 1024,
	MAX_STACK_DEPTH = 65536,
	MAX_LABELS = 1024,
};

struct numbered {
	uint64_t key;
	uint64_t offset; /* of a location: where a sample first named it */
	uint32_t number; /* in the profile's table, once it has been looked up */
	bool is_defined;
};

typedef MAP(struct numbered) id_map;

/* A caller in the sample before, whose callers the next one is likely to share. */
struct recent_call {
	uint64_t id;
	uint32_t call;
};

struct sample_width {
	uint64_t offset;
	size_t values;
};

struct pprof_reader {
	struct pprof *profile;
	struct lookahead ahead;
	struct merging merging;
	uint64_t unknown_field; /* the offset of the last, plus 1 */
	text_vec strings;
	id_map mappings, functions, locations;

	/* Its locations are those of the map above, and its labels have indexes for strings. */
	struct pprof unresolved;
	/* Of the first sample, and of the first that differs; an offset of 0 means none. */
	struct sample_width widths[2];
	number_vec ids, values;		/* of the sample in hand */
	VEC(struct recent_call) recent; /* the outermost first */

	byte_vec held[PROFILE_END];    /* by field: each one's offset, and then its bytes */
	MAP(struct numbered) comments; /* by the index of the string */
	size_t type_count, repeated_strings;
	/* For telling profiles that were joined from a damaged one. */
	uint32_t fields_seen;
	uint64_t repeat; /* the offset of a second of what a profile has only one of; or 0 */
};

static inline struct error *check_end(const struct cursor *message, const char *what)
{
	return message->failed
		       ? error_damaged(cursor_offset(message), "%s is cut short or malformed", what)
		       : NULL;
}

static inline struct error *wrong_type(const struct wire_field *field, const char *what)
{
	return error_damaged(field->offset, "field %" PRIu64 " of %s has the wrong wire type",
			     field->number, what);
}

static inline struct error *no_such_id(uint64_t offset, const char *what, uint64_t id)
{
	return error_damaged(offset, "there is no %s with id %" PRIu64, what, id);
}

/* Reads the numbers of a message, by field number. Field `nested`, if not 0, holds messages. */
MUST_CHECK struct error *pprof_read_numbers(struct pprof_reader *reader,
					    const struct wire_field *message, const char *what,
					    uint64_t *numbers, size_t count, size_t nested);
MUST_CHECK struct error *pprof_find_string(const struct pprof_reader *reader, uint64_t offset,
					   const char *what, uint64_t index, const char **text);

MUST_CHECK struct error *pprof_read_sample(struct pprof_reader *reader,
					   const struct wire_field *sample);
/* Moves the samples to the profile, which has all else by then. */
MUST_CHECK struct error *pprof_resolve_samples(struct pprof_reader *reader);
