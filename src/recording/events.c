#include "recording/events.h"

#include "base/clock.h"

#include <stdio.h>

/* Every tracepoint of a kernel together makes a few thousand. */
enum { MAX_EVENTS = 1 << 14 };

enum {
	READ_FORMAT_LOST = 1 << 4,
	KNOWN_READ_FORMATS = (READ_FORMAT_LOST << 1) - 1,
	BRANCH_TYPE_FILTERS = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |
			      PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_COND |
			      PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL,
};

static enum branch_mode branch_mode(const struct perf_event_attr *attr)
{
	uint64_t filter = attr->branch_sample_type;
	if (!(attr->sample_type & PERF_SAMPLE_BRANCH_STACK))
		return BRANCHES_NONE;
	if (filter & PERF_SAMPLE_BRANCH_CALL_STACK)
		return BRANCHES_CALL_STACK;
	/* Stacks that `perf inject` makes from a trace name no type at all. */
	bool is_filtered = (filter & BRANCH_TYPE_FILTERS) && !(filter & PERF_SAMPLE_BRANCH_ANY);
	return is_filtered ? BRANCHES_FILTERED : BRANCHES_ALL;
}

struct error *perf_events_add(struct perf_events *events, struct cursor attr, struct cursor ids)
{
	if (cursor_left(&attr) < PERF_ATTR_SIZE_VER0)
		return error_damaged(cursor_offset(&attr), "an event's attributes are cut short");
	if (events->list.count == MAX_EVENTS)
		return error_fix(
			error_new(FINDING_LIMIT, "there are more than %d events", MAX_EVENTS),
			"record only the events that you need");
	struct perf_event *event = vec_add(&events->list);
	TRY_ALLOC(event);
	memcpy(&event->attr, attr.at, MIN(cursor_left(&attr), sizeof(event->attr)));
	event->branch_mode = branch_mode(&event->attr);
	(void)snprintf(event->code, sizeof(event->code), "r%llx", event->attr.config);
	if ((event->attr.sample_type & PERF_SAMPLE_READ) &&
	    event->attr.read_format > KNOWN_READ_FORMATS)
		return error_fix(error_new(FINDING_UNSUPPORTED_RECORDING,
					   "counter format 0x%llx is newer than this pgokit",
					   event->attr.read_format),
				 "record without the :S event modifier");

	while (cursor_left(&ids) >= sizeof(uint64_t)) {
		uint64_t id = cursor_u64(&ids);
		struct perf_event_id *entry = map_insert(&events->ids, &id);
		TRY_ALLOC(entry);
		entry->event = events->list.count - 1;
	}
	return NULL;
}

struct error *perf_events_add_record(struct perf_events *events, struct cursor body)
{
	struct cursor start = body;
	cursor_skip(&start, offsetof(struct perf_event_attr, size));
	struct cursor attr = cursor_take(&body, cursor_u32(&start));
	return perf_events_add(events, attr, body);
}

void perf_events_deinit(struct perf_events *events)
{
	vec_deinit(&events->list);
	map_deinit(&events->ids);
}

/* The size of those of `fields`, one word each, that `present` has. */
static size_t size_of(uint64_t present, uint64_t fields)
{
	size_t size = 0;
	for (present &= fields; present; present &= present - 1)
		size += sizeof(uint64_t);
	return size;
}

/* Records that perf makes up itself have id 0, and the layout of the first event. */
static struct perf_event *event_with_id(const struct perf_events *events, uint64_t id)
{
	const struct perf_event_id *entry = map_find(&events->ids, &id);
	return &events->list.items[entry ? entry->event : 0];
}

/* perf sees to it that the id has the same place in the samples of every event. */
static struct perf_event *event_of_sample(const struct perf_events *events, struct cursor body)
{
	uint64_t type = events->list.items[0].attr.sample_type;
	if (events->list.count == 1 || !(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return events->list.items;
	if (!(type & PERF_SAMPLE_IDENTIFIER))
		cursor_skip(&body, size_of(type, PERF_SAMPLE_IP | PERF_SAMPLE_TID |
							 PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
	return event_with_id(events, cursor_u64(&body));
}

uint64_t event_period(const struct perf_event *event)
{
	if (!event->attr.freq)
		return event->attr.sample_period;
	return is_clock_event(event) && event->attr.sample_freq
		       ? NANOSECONDS_PER_SECOND / event->attr.sample_freq
		       : 0;
}

static void skip_counter_values(struct cursor *in, uint64_t format)
{
	uint64_t counters = format & PERF_FORMAT_GROUP ? cursor_u64(in) : 1;
	cursor_skip(in, size_of(format,
				PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	cursor_skip_array(in, counters,
			  sizeof(uint64_t) + size_of(format, PERF_FORMAT_ID | READ_FORMAT_LOST));
}

struct error *perf_parse_sample(const struct perf_events *events, const struct cursor *record,
				struct perf_sample *sample)
{
	struct cursor body = *record;
	memset(sample, 0, offsetof(struct perf_sample, spe));
	if (events->list.count == 0)
		return error_damaged(cursor_offset(&body), "a sample comes before any event");
	const struct perf_event *event = event_of_sample(events, body);
	const struct perf_event_attr *attr = &event->attr;
	uint64_t type = attr->sample_type;

	if (type & PERF_SAMPLE_IDENTIFIER)
		cursor_u64(&body);
	if (type & PERF_SAMPLE_IP)
		sample->ip = cursor_u64(&body);
	if (type & PERF_SAMPLE_TID)
		sample->pid = (uint32_t)cursor_u64(&body);
	/* Decoders of traces write all ones, or zero, for a time that they do not know. */
	uint64_t time = type & PERF_SAMPLE_TIME ? cursor_u64(&body) : 0;
	sample->time = time == UINT64_MAX ? 0 : time;
	sample->has_time = sample->time != 0;
	sample->has_all_branches = event->branch_mode == BRANCHES_ALL;
	cursor_skip(&body, size_of(type, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
						 PERF_SAMPLE_CPU));
	sample->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(&body) : event_period(event);
	sample->event = (uint32_t)(event - events->list.items);
	if (type & PERF_SAMPLE_READ)
		skip_counter_values(&body, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		uint64_t length = cursor_u64(&body);
		sample->chain = cursor_skip_array(&body, length, sizeof(uint64_t));
		sample->chain_length = (uint32_t)length;
	}
	if (type & PERF_SAMPLE_RAW)
		cursor_skip(&body, cursor_u32(&body));
	if (type & PERF_SAMPLE_BRANCH_STACK) {
		uint64_t count = cursor_u64(&body);
		if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
			cursor_u64(&body);
		sample->branches = cursor_skip_array(&body, count, sizeof(struct perf_branch));
		sample->branch_count = (uint32_t)count;
		/* The kernel gives a clock no branch stacks. */
		sample->is_from_stop = is_clock_event(event) && (type & PERF_SAMPLE_TIME);
	}
	/* Registers, stack dumps and all newer fields follow, and need not be understood. */
	return cursor_error(&body, "a sample");
}

/* The word that `after` bytes follow at the end of `body`. */
static bool word_before_end(struct cursor body, size_t after, uint64_t *word)
{
	cursor_skip(&body, cursor_left(&body) - after - sizeof(*word));
	*word = cursor_u64(&body);
	return !body.failed;
}

/* The fields at the end of a kernel record other than a sample. */
static uint64_t trailing_fields(const struct perf_events *events, struct cursor body)
{
	if (events->list.count == 0)
		return 0;
	const struct perf_event_attr *attr = &events->list.items[0].attr;
	uint64_t id;
	if (attr->sample_id_all && (attr->sample_type & PERF_SAMPLE_IDENTIFIER) &&
	    word_before_end(body, 0, &id))
		attr = &event_with_id(events, id)->attr;
	return attr->sample_id_all ? attr->sample_type : 0;
}

enum {
	AFTER_TIME =
		PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER
};

bool perf_record_time(const struct perf_events *events, struct cursor body, uint64_t *time)
{
	uint64_t fields = trailing_fields(events, body);
	return (fields & PERF_SAMPLE_TIME) &&
	       word_before_end(body, size_of(fields, AFTER_TIME), time);
}

struct record_origin perf_record_origin(const struct perf_events *events, struct cursor body)
{
	uint64_t fields = trailing_fields(events, body), ids, cpu;
	if (!(fields & PERF_SAMPLE_TID) ||
	    !word_before_end(body, size_of(fields, PERF_SAMPLE_TIME | AFTER_TIME), &ids))
		ids = UINT64_MAX;
	if (!(fields & PERF_SAMPLE_CPU) ||
	    !word_before_end(body, size_of(fields, PERF_SAMPLE_IDENTIFIER), &cpu))
		cpu = UINT32_MAX;
	return (struct record_origin){(uint32_t)ids, (uint32_t)(ids >> 32), (uint32_t)cpu};
}
