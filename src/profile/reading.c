#include "profile/reading.h"

struct error *impossible_count(uint64_t offset, const char *what, uint64_t count)
{
	return error_fix(
		error_damaged(offset,
			      "%s has a count of %" PRIu64
			      ", which no run can reach: beside it, all code would look cold",
			      what, count),
		"remove the file and run again; if it recurs, the program overwrites its "
		"counters, or links objects of two compiler releases");
}

struct error *check_growth(const struct stream *in, uint64_t held)
{
	/* Counters that never ran compress without bound, and a .gcda file may have 64 MiB. */
	enum { MAX_GROWTH = 1000, ALWAYS_HELD = 80 * MIB };
	if (!in->compression || held <= ALWAYS_HELD || held / MAX_GROWTH <= in->stored_offset)
		return NULL;
	return error_fix(error_new(FINDING_LIMIT,
				   "it unpacks to more than the limit of %d times its size",
				   MAX_GROWTH),
			 "if it is not damaged, decompress it first");
}

struct error *hold_content(struct stream *in, uint64_t size, byte_vec *bytes)
{
	while (size > 0) {
		size_t step = MIN(size, MIB), end = bytes->count + step;
		TRY(stream_append(in, step, bytes));
		if (bytes->count < end)
			break;
		TRY(check_growth(in, end));
		size -= step;
	}
	return NULL;
}

struct error *read_whole(struct stream *in, size_t limit, const char *remedy, byte_vec *bytes)
{
	bytes->count = 0;
	if (in->stored_size <= limit)
		TRY(hold_content(in, limit + 1, bytes));
	return MAX(bytes->count, in->stored_size) > limit ? content_too_large(limit, remedy)
							  : check_is_whole(in);
}

struct error *content_too_large(size_t limit, const char *remedy)
{
	return error_fix(error_new(FINDING_LIMIT, "the content is larger than the limit of %zu GiB",
				   limit / GIB),
			 "%s", remedy);
}

struct error *check_is_whole(struct stream *in)
{
	TRY(stream_check(in));
	return in->cut_short ? error_damaged(in->stored_offset, "compressed data is cut short")
			     : NULL;
}

struct error *warn_if_saturated(const struct merging *repeats, enum finding_id id,
				const struct stream *in, struct warnings *warnings)
{
	if (!repeats->saturated)
		return NULL;
	return warn(warnings, error_fix(error_new(id,
						  "%s: counts that it gives more than once add up "
						  "past the largest that fits",
						  in->name),
					"check how the profile was made"));
}
