#include "profile/lookahead.h"

#define READ_SIZE (64 * KIB)

struct error *lookahead_fill(struct lookahead *ahead, size_t size)
{
	struct stream *stream = ahead->stream;
	if (ahead->is_at_end || ahead->in.failed)
		return NULL;
	if (stream->stored_size > ahead->limit)
		return content_too_large(ahead->limit, ahead->remedy);
	uint64_t offset = cursor_offset(&ahead->in);
	size_t kept = cursor_left(&ahead->in), wanted = size + READ_SIZE;
	vec_remove(&ahead->buffer, 0, ahead->buffer.count - kept);
	struct error *error = stream_append(stream, wanted - kept, &ahead->buffer);
	ahead->in = cursor_over(ahead->buffer.items, ahead->buffer.count, offset);
	ahead->is_at_end = error || ahead->buffer.count < wanted;
	if (!error && ahead->in.end_offset > ahead->limit)
		return content_too_large(ahead->limit, ahead->remedy);
	return error || !ahead->is_at_end ? error : check_is_whole(stream);
}

struct error *lookahead_finish(struct lookahead *ahead, struct error *outcome)
{
	if (outcome && !error_is_damage(outcome))
		return outcome;
	struct error *error = NULL;
	while (ahead->stream->compression && !ahead->is_at_end && !error) {
		ahead->in = cursor_over(ahead->buffer.items, 0, ahead->stream->offset);
		error = lookahead_fill(ahead, 1);
	}
	if (!error_is_damage(error) && outcome) {
		error_destroy(error);
		return outcome;
	}
	error_destroy(outcome);
	return error;
}

void lookahead_deinit(struct lookahead *ahead)
{
	vec_deinit(&ahead->buffer);
}

struct error *past_limit(uint64_t offset, size_t limit, const char *what)
{
	return error_fix(error_new(FINDING_LIMIT,
				   "offset 0x%" PRIx64 ": more than the limit of %zu %s", offset,
				   limit, what),
			 "check how the profile was made");
}
