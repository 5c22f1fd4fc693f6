/* What the readers of several kinds share. */
#pragma once

#include "base/stream.h"
#include "profile/merging.h"

/* Years of counting at a billion a second. LLVM's RawInstrProfReader draws the same line. */
#define MAX_POSSIBLE_COUNT (UINT64_C(1) << 56)

/* For a count above that, in a file that a program wrote. `what` has the count. */
RETURNS_ERROR struct error *impossible_count(uint64_t offset, const char *what, uint64_t count);

/* Refuses a small compressed file that unpacks without end. `held` bytes of it are in memory. */
MUST_CHECK struct error *check_growth(const struct stream *in, uint64_t held);
/* As stream_append, with that check. */
MUST_CHECK struct error *hold_content(struct stream *in, uint64_t size, byte_vec *bytes);
/* Replaces what `bytes` holds with all of `in`. Past `limit`, the error is content_too_large. */
MUST_CHECK struct error *read_whole(struct stream *in, size_t limit, const char *remedy,
				    byte_vec *bytes);
/* `limit` is a whole number of GiB. */
RETURNS_ERROR struct error *content_too_large(size_t limit, const char *remedy);
/* Call it once all that is wanted has been read. */
MUST_CHECK struct error *check_is_whole(struct stream *in);

/* `repeats` served to add up what the file has more than once. */
MUST_CHECK struct error *warn_if_saturated(const struct merging *repeats, enum finding_id id,
					   const struct stream *in, struct warnings *warnings);
