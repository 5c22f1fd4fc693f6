/* Reads the members of a zip file, such as a jar: stored or deflated, with or without zip64. */
#pragma once

#include "base/writer.h"
#include "profile/reading.h"

struct zip {
	struct stream *in;    /* or NULL, for a zip in memory */
	const uint8_t *bytes; /* of one in memory */
	uint64_t size;
	uint64_t prefix_size; /* of whatever precedes the archive, such as a launch script */
	byte_vec directory;
	struct cursor unread;
};

struct zip_member {
	const char *name; /* not terminated */
	size_t name_length;
	uint16_t flags, method;
	uint32_t crc;
	uint64_t size, stored_size, header_offset;
};

/* Call zip_close even after a failure. It leaves `in` open. */
MUST_CHECK struct error *zip_open(struct zip *zip, struct stream *in);
/* The same for one that another holds. `bytes` must outlive it. */
MUST_CHECK struct error *zip_open_bytes(struct zip *zip, const byte_vec *bytes);
void zip_close(struct zip *zip);

/* After the last member, `member->name` is NULL. */
MUST_CHECK struct error *zip_next(struct zip *zip, struct zip_member *member);
/* Replaces what `content`, a writer in memory, holds. `limit` is a whole number of MiB. */
MUST_CHECK struct error *zip_extract(struct zip *zip, const struct zip_member *member, size_t limit,
				     struct writer *content);
