#include "recording/sample_runs.h"

#include "recording/deferred.h"
#include "recording/spe.h"

enum { HEADER_SIZE = sizeof(struct perf_event_header), HEADERS_THAT_CONVINCE = 4 };

/* False unless a whole record that looks real is there. */
static ALWAYS_INLINE bool read_header(const uint8_t *at, const uint8_t *end,
				      struct perf_event_header *header)
{
	if (end - at < HEADER_SIZE)
		return false;
	memcpy(header, at, HEADER_SIZE);
	return header->type > 0 && header->type <= UINT8_MAX && header->size >= HEADER_SIZE &&
	       header->size % HEADER_SIZE == 0 && header->size <= end - at;
}

/* Gives `end` if no sample seems to start within a record's length. */
static const uint8_t *guess_sample(const uint8_t *from, const uint8_t *end)
{
	struct perf_event_header header;
	for (size_t skipped = 0; skipped < MIN(MAX_RECORD_SIZE, (size_t)(end - from));
	     skipped += HEADER_SIZE) {
		const uint8_t *at = from + skipped;
		size_t headers = 0;
		for (; headers < HEADERS_THAT_CONVINCE && read_header(at, end, &header) &&
		       (headers > 0 || header.type == PERF_RECORD_SAMPLE);
		     headers++)
			at += header.size;
		if (headers == HEADERS_THAT_CONVINCE)
			return from + skipped;
	}
	return end;
}

/* Damage is left for reading in order to find, and to report. */
static bool parse_ahead(const struct perf_events *events, const uint8_t *at,
			struct perf_event_header header, struct perf_sample *sample)
{
	struct record record = {
		header.type, header.misc,
		.body = cursor_over(at + HEADER_SIZE, header.size - HEADER_SIZE, 0)};
	struct error *error = parse_sample_record(events, &record, sample);
	if (LIKELY(!error))
		return !is_deferred(sample) && !spe_made_event(&events->list.items[sample->event]);
	error_destroy(error);
	return false;
}

struct error *find_sample_runs(struct record_block *block, const struct perf_events *events)
{
	const uint8_t *end = block->ahead.bytes.end;
	block->ahead.known_events = events->list.count;
	struct sample_run *run = NULL;
	struct perf_event_header header;
	for (const uint8_t *at = guess_sample(block->ahead.bytes.at, end);
	     read_header(at, end, &header); at += header.size) {
		if (header.type == PERF_RECORD_FINISHED_ROUND && run) {
			run->rounds++;
			run->size += header.size;
			continue;
		}
		TRY_ALLOC(vec_reserve(&block->ahead.samples, 1));
		struct perf_sample *sample =
			&block->ahead.samples.items[block->ahead.samples.count];
		if (header.type != PERF_RECORD_SAMPLE || !parse_ahead(events, at, header, sample)) {
			run = NULL;
			continue;
		}
		if (!run || run->has_times != sample->has_time) {
			TRY_ALLOC(run = vec_add(&block->ahead.runs));
			*run = (struct sample_run){at, .first = block->ahead.samples.count,
						   .has_times = sample->has_time};
		}
		block->ahead.samples.count++;
		run->count++;
		run->size += header.size;
		run->latest_time = MAX(run->latest_time, sample->time);
	}
	return NULL;
}
