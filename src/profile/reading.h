/* What the readers of several kinds share. */
#pragma once

#include "base/stream.h"
#include "profile/merging.h"

/* Replaces what `bytes` holds with all of `in`. Past `limit`, the error is content_too_large. */
MUST_CHECK struct error *read_whole(struct stream *in, size_t limit, const char *remedy,
				    byte_vec *bytes);
/* `limit` is a whole number of GiB. */
RETURNS_ERROR struct error *content_too_large(size_t limit, const char *remedy);
/* Call it once all that is wanted has been read. */
MUST_CHECK struct error *check_is_whole(struct stream *in);

/* `repeats` served to add up what the file has more than once. */
MUST_CHECK struct error *warn_if_saturated(const struct merging *repeats, const char *id,
					   const struct stream *in, struct warnings *warnings);
