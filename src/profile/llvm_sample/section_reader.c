#include "profile/llvm_sample/section_reader.h"

#include "base/lines.h"
#include "profile/llvm_sample/read.h"

#define PIECE_SIZE (64 * KIB)

static struct error *start(struct section_reader *section, uint64_t offset, uint64_t size)
{
	TRY_ALLOC(vec_reserve(&section->buffer, 1));
	section->in = cursor_over(section->buffer.items, 0, offset);
	section->to_come = size;
	return NULL;
}

struct error *section_reader_open(struct section_reader *section, struct stream *stream,
				  uint64_t size)
{
	section->stream = stream;
	return start(section, stream->offset, size);
}

struct error *section_reader_open_packed(struct section_reader *section,
					 struct section_reader *packed)
{
	struct cursor *in = section_next(packed);
	uint64_t size = cursor_uleb(in), packed_size = cursor_uleb(in);
	if (packed_size > cursor_left(in) + packed->to_come)
		cursor_fail(in);
	TRY(cursor_error(in, "compressed data"));
	if (size > MAX_SAMPLE_FILE_SIZE)
		return content_too_large(MAX_SAMPLE_FILE_SIZE, SAMPLE_SIZE_REMEDY);
	if (size / MAX_DEFLATE_RATIO > packed_size)
		return error_damaged(cursor_offset(in), "compressed data has an impossible size");
	*in = cursor_over(in->at, MIN(packed_size, cursor_left(in)), cursor_offset(in));
	packed->to_come = packed_size - cursor_left(in);
	section->packed = packed;
	TRY_ALLOC(section->inflater = decompressor_create(COMPRESSION_ZLIB));
	return start(section, 0, size);
}

void section_reader_deinit(struct section_reader *section)
{
	vec_deinit(&section->buffer);
	decompressor_destroy(section->inflater);
	error_destroy(section->failure);
}

static struct error *inflate_some(struct section_reader *section, uint8_t *out, size_t size,
				  size_t *got)
{
	*got = 0;
	for (bool has_more = true; has_more && *got < size;) {
		size_t written;
		has_more = section_has_more(section->packed);
		TRY(decompress(section->inflater, &section->packed->in, out + *got, size - *got,
			       &written));
		*got += written;
	}
	return NULL;
}

static struct error *wrong_size(const struct section_reader *section)
{
	return error_damaged(cursor_offset(&section->packed->in),
			     "compressed data does not give the %" PRIu64 " bytes that it should",
			     section->in.end_offset + section->to_come);
}

static struct error *read_piece(struct section_reader *section, size_t size)
{
	size_t kept = cursor_left(&section->in), got = 0;
	uint64_t offset = cursor_offset(&section->in);
	size_t wanted = MIN(MAX(size, PIECE_SIZE), section->to_come);
	memmove(section->buffer.items, section->in.at, kept);
	section->buffer.count = kept;
	section->in = cursor_over(section->buffer.items, kept, offset);
	TRY_ALLOC(vec_reserve(&section->buffer, wanted));
	section->in = cursor_over(section->buffer.items, kept, offset);
	uint8_t *out = section->buffer.items + kept;
	TRY(section->packed ? inflate_some(section, out, wanted, &got)
			    : stream_read(section->stream, out, wanted, &got));
	section->in = cursor_over(section->buffer.items, kept + got, offset);
	if (section->to_come == OPEN_ENDED) {
		section->to_come = got < wanted ? 0 : OPEN_ENDED;
		return section->in.end_offset > MAX_SAMPLE_FILE_SIZE
			       ? content_too_large(MAX_SAMPLE_FILE_SIZE, SAMPLE_SIZE_REMEDY)
			       : NULL;
	}
	section->to_come -= got;
	if (got == wanted)
		return NULL;
	return section->packed ? wrong_size(section)
			       : error_damaged(section->in.end_offset, "the file is cut short");
}

void section_refill(struct section_reader *section, size_t size)
{
	if (section->to_come > 0 && !section->in.failed && !section->failure)
		section->failure = read_piece(section, size);
}

/* Compressed data has its checksum at its end, and damage to it garbles what comes before. */
static struct error *check_rest_of_packed(struct section_reader *section)
{
	while (section->to_come > 0) {
		section->in.at = section->in.end;
		TRY(read_piece(section, PIECE_SIZE));
	}
	uint8_t spare;
	size_t got;
	TRY(inflate_some(section, &spare, 1, &got));
	return got == 0 && decompressor_is_finished(section->inflater) ? NULL : wrong_size(section);
}

struct error *section_reader_end(struct section_reader *section, struct error *error)
{
	if (section->packed && !section->failure)
		section->failure = check_rest_of_packed(section);
	if (!section->failure)
		return error;
	error_destroy(error);
	return take_error(&section->failure);
}

const char *section_string(struct section_reader *section, size_t *length)
{
	struct cursor *in = &section->in;
	const uint8_t *end;
	while (!(end = memchr(in->at, 0, cursor_left(in)))) {
		size_t left = cursor_left(in);
		if (left > MAX_LINE_LENGTH && !section->failure)
			section->failure = error_damaged(
				cursor_offset(in), "a name is longer than the limit of %zu MiB",
				MAX_LINE_LENGTH / MIB);
		section_refill(section, left);
		if (cursor_left(in) == left) {
			cursor_fail(in);
			*length = 0;
			return "";
		}
	}
	*length = (size_t)(end - in->at);
	return (const char *)cursor_skip(in, *length + 1);
}
