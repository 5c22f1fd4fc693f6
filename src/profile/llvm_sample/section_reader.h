/* Reads a section of a binary file a piece at a time, so that its size costs no memory. */
#pragma once

#include "base/stream.h"

/* A section that runs to the end of the file. */
#define OPEN_ENDED UINT64_MAX

struct section_reader {
	struct cursor in; /* the piece at hand */
	uint64_t to_come; /* after that piece; or OPEN_ENDED */
	byte_vec buffer;
	/* It reads from the file, or else decompresses what another reader gives. */
	struct stream *stream;
	struct section_reader *packed;
	struct decompressor *inflater;
	/* Why the content ended early. It is the cause of whatever a parser then says. */
	struct error *failure;
};

/* These start from a zeroed one. The section starts where the stream is. */
MUST_CHECK struct error *section_reader_open(struct section_reader *section, struct stream *stream,
					     uint64_t size);
MUST_CHECK struct error *section_reader_open_packed(struct section_reader *section,
						    struct section_reader *packed);
void section_reader_deinit(struct section_reader *section);
/* Gives the failure, if there was one, in place of `error`, which a parser gave. */
MUST_CHECK struct error *section_reader_end(struct section_reader *section, struct error *error);

void section_refill(struct section_reader *section, size_t size);

/* Gives the cursor, with enough at hand for eight numbers, unless the section ends before. */
static ALWAYS_INLINE struct cursor *section_next(struct section_reader *section)
{
	enum { EIGHT_NUMBERS = 80 };
	if (!LIKELY(cursor_left(&section->in) >= EIGHT_NUMBERS))
		section_refill(section, EIGHT_NUMBERS);
	return &section->in;
}

static inline bool section_has_more(struct section_reader *section)
{
	return cursor_left(section_next(section)) > 0;
}

/* As cursor_string. It is valid until the section is read again. */
const char *section_string(struct section_reader *section, size_t *length);
