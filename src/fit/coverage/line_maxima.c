#include "fit/coverage/line_maxima.h"

struct error *raise_line(line_maxima *maxima, uint64_t copy, struct source_line place,
			 uint64_t count)
{
	if (!place.file || !place.line)
		return NULL;
	struct line_maximum_key key = {copy, place};
	struct line_maximum *maximum = map_insert(maxima, &key);
	TRY_ALLOC(maximum);
	maximum->count = MAX(maximum->count, count);
	return NULL;
}

struct error *cover_line_maxima(struct coverage *coverage, const line_maxima *maxima)
{
	vec_each(maximum, maxima)
		TRY(cover_line(coverage, maximum->key.place.file, (uint32_t)maximum->key.place.line,
			       maximum->count));
	return NULL;
}
