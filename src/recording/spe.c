#include "recording/spe.h"

#include "recording/sample_stats.h"
#include "recording/spe_packets.h"

enum { MAX_PADDING = 7, FIRST_INFO_SIZE = 16, MAX_BUFFERS = 1 << 16 };

void spe_read_info(struct spe *spe, struct cursor body)
{
	cursor_u64(&body);
	/* Later forms start with their version and the size of their header. */
	if (cursor_left(&body) > FIRST_INFO_SIZE)
		cursor_skip(&body, 2 * sizeof(uint64_t));
	spe->pmu_type = (uint32_t)cursor_u64(&body);
}

struct error *spe_read_clock(struct spe *spe, struct cursor body)
{
	struct spe_clock clock = {.mask = UINT64_MAX};
	clock.shift = cursor_u64(&body);
	clock.multiplier = cursor_u64(&body);
	clock.zero = cursor_u64(&body);
	TRY(cursor_error(&body, "a record of the clock"));

	uint64_t base = cursor_u64(&body), mask = cursor_u64(&body);
	cursor_u8(&body);
	if (cursor_u8(&body)) {
		clock.base = base;
		clock.mask = mask;
	}
	spe->clock = clock.shift < 64 ? clock : (struct spe_clock){0};
	return NULL;
}

static uint64_t time_of(const struct spe_clock *clock, uint64_t timestamp)
{
	uint64_t ticks = clock->base + ((timestamp - clock->base) & clock->mask);
	return clock->zero + (uint64_t)((__uint128_t)ticks * clock->multiplier >> clock->shift);
}

struct error *spe_start_data(struct spe *spe, struct cursor body, struct recording_info *info)
{
	cursor_u64(&body);
	uint64_t offset = cursor_u64(&body);
	cursor_u64(&body);
	uint32_t index = cursor_u32(&body), owner = cursor_u32(&body), cpu = cursor_u32(&body);
	TRY(cursor_error(&body, "a record of trace data"));
	struct spe_buffer *buffer = spe->current = map_insert(&spe->buffers, &index);
	TRY_ALLOC(buffer);
	if (spe->buffers.count > MAX_BUFFERS)
		return error_damaged(cursor_offset(&body), "there are more than %d trace buffers",
				     MAX_BUFFERS);
	buffer->owner = owner;
	buffer->cpu = cpu;

	/* perf pads its data to whole words, and only the next offset shows by how much. */
	uint64_t padding = buffer->end - offset;
	if (padding <= MAX_PADDING) {
		buffer->unfinished.count -= MIN(padding, buffer->unfinished.count);
	} else {
		info->samples.lost_samples += buffer->unfinished.count > 0;
		buffer->unfinished.count = 0;
		buffer->end_of_last_record = offset;
	}
	buffer->end = offset;
	return NULL;
}

static struct perf_sample sample_of(const struct spe *spe, const struct spe_record *record)
{
	bool has_time = record->timestamp && spe->clock.multiplier && !spe->lacks_times;
	struct perf_sample sample = {
		.ip = record->pc,
		.time = has_time ? time_of(&spe->clock, record->timestamp) : 0,
		.has_time = has_time,
		.in_kernel = is_kernel_address(record->pc),
		.is_from_spe = true,
		.spe = {.context = record->context ? record->context : SPE_ANY,
			.owner = spe->current->owner,
			.cpu = spe->current->cpu,
			.needs_process = true,
			.is_mispredicted = record->is_mispredicted},
	};
	if (record->is_branch)
		sample.spe.next = record->is_not_taken ? record->pc + AARCH64_INSTRUCTION_SIZE
						       : record->target;
	sample.branch_count = sample.spe.next != 0;
	return sample;
}

static struct perf_event *find_event(const struct spe *spe, const struct perf_events *events)
{
	vec_each(event, &events->list)
		if (event->attr.type == spe->pmu_type)
			return event;
	return NULL;
}

static struct error *read_records(struct spe *spe, struct cursor *in, struct record_block *block,
				  struct recording_info *info, uint64_t *latest_time)
{
	struct perf_event *event = find_event(spe, &info->events);
	/* TIME_CONV leads to perf's usual clock only. */
	spe->lacks_times |= event && event->attr.use_clockid;
	struct spe_record record;
	for (enum spe_outcome outcome; (outcome = spe_read_record(in, &record)) != SPE_NEED_MORE;) {
		spe->current->end_of_last_record = cursor_offset(in);
		info->samples.lost_samples += outcome == SPE_DAMAGE;
		if (outcome == SPE_DAMAGE || record.is_cancelled)
			continue;
		struct perf_sample sample = sample_of(spe, &record);
		if (!sample.has_time)
			sample.time = ++*latest_time;
		sample.event = (uint32_t)(event ? (size_t)(event - info->events.list.items)
						: info->events.list.count);
		if (event) {
			event->samples++;
			event->with_branches += sample.branch_count;
			event->lacks_periods = true;
		}
		stats_count_sample(&info->samples, &sample);
		info->samples.with_branches += sample.branch_count;
		TRY_ALLOC(vec_push(&block->samples, sample));
	}
	return NULL;
}

struct error *spe_read_data(struct spe *spe, const struct record *piece,
			    struct recording_info *info, uint64_t *latest_time)
{
	struct spe_buffer *buffer = spe->current;
	if (!buffer || spe->source == SPE_FROM_INJECTED)
		return NULL;
	spe->source = SPE_FROM_PACKETS;
	spe->bytes.count = 0;
	TRY_ALLOC(vec_append(&spe->bytes, buffer->unfinished.items, buffer->unfinished.count) &&
		  vec_append(&spe->bytes, piece->body.at, cursor_left(&piece->body)));
	struct cursor in = cursor_over(spe->bytes.items, spe->bytes.count,
				       buffer->end - buffer->unfinished.count);
	buffer->end = in.end_offset;

	/* Padding may have stood in for the last bytes of a record, which come only now. */
	uint64_t owed = buffer->end_of_last_record - cursor_offset(&in);
	cursor_skip(&in, owed <= MAX_PADDING ? MIN(owed, cursor_left(&in)) : 0);
	TRY(read_records(spe, &in, piece->block, info, latest_time));
	buffer->unfinished.count = 0;
	TRY_ALLOC(vec_append(&buffer->unfinished, in.at, cursor_left(&in)));
	return NULL;
}

/* No other trace gives these fields to an event whose branch stacks name no type of branch. */
bool spe_made_event(const struct perf_event *event)
{
	const uint64_t fields = PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
	const struct perf_event_attr *attr = &event->attr;
	return (attr->sample_type & fields) == fields && attr->type == PERF_TYPE_HARDWARE &&
	       !attr->freq && !attr->precise_ip &&
	       !(attr->branch_sample_type & ~(uint64_t)PERF_SAMPLE_BRANCH_HW_INDEX);
}

static bool counts_instructions(const struct perf_event *event)
{
	return event->attr.config == PERF_COUNT_HW_INSTRUCTIONS;
}

static bool has_other_made_event(const struct perf_events *events)
{
	vec_each(event, &events->list)
		if (spe_made_event(event) && !counts_instructions(event))
			return true;
	return false;
}

/* A second entry has only the target of the branch before, and is of no use. */
bool spe_adopt_sample(struct spe *spe, const struct perf_events *events,
		      const struct perf_event *event, struct perf_sample *sample)
{
	if (spe->source == SPE_FROM_PACKETS)
		return false;
	spe->source = SPE_FROM_INJECTED;
	struct perf_branch entry = {0};
	if (sample->branch_count > 0 &&
	    !(counts_instructions(event) && has_other_made_event(events)))
		memcpy(&entry, sample->branches, sizeof(entry));
	sample->is_from_spe = true;
	sample->spe.is_mispredicted = entry.flags & PERF_BRANCH_MISPREDICTED;
	if (entry.from == sample->ip)
		sample->spe.next = entry.flags & PERF_BRANCH_NOT_TAKEN
					   ? entry.from + AARCH64_INSTRUCTION_SIZE
					   : entry.to;
	sample->branch_count = sample->spe.next != 0;
	return true;
}

void spe_deinit(struct spe *spe)
{
	vec_each(buffer, &spe->buffers)
		vec_deinit(&buffer->unfinished);
	map_deinit(&spe->buffers);
	vec_deinit(&spe->bytes);
	spe_threads_deinit(&spe->threads);
}
