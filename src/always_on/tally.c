#include "always_on/tally.h"

#include "base/clock.h"
#include "base/file_guard.h"
#include "base/workers.h"
#include "convert/counts/reduce.h"

#define BATCH_SIZE (512 * KIB)
/* Past this, a batch does not wait for the end of a round. */
#define MAX_BATCH_SIZE (256 * MIB)
#define STREAM_NAME "the recorder's samples"

static struct cursor held_bytes(const struct tally *tally, const struct held_record *record)
{
	return cursor_over(tally->held_bytes.items + record->offset, record->size, 0);
}

static struct error *put_batch(const struct tally *tally, size_t count, struct writer *out)
{
	SCOPED(vec_deinit) number_vec pids = {0};
	TRY_ALLOC(vec_push(&pids, PERF_KERNEL_PID));
	for (size_t i = 0; i < count; i++) {
		const struct held_record *record = &tally->held.items[i];
		if (record->type == PERF_RECORD_SAMPLE && record->pid != vec_last(&pids))
			TRY_ALLOC(vec_push(&pids, record->pid));
		if (record->type == PERF_RECORD_FORK)
			TRY_ALLOC(vec_push(&pids, record->parent));
	}
	TRY_ALLOC(numbers_sort_unique(&pids));
	put_bytes(out, tally->header.buffer.items, tally->header.buffer.count);
	vec_each(pid, &pids)
		live_mappings_put(&tally->live, (uint32_t)*pid, out);
	for (size_t i = 0; i < count; i++)
		put_bytes(out, held_bytes(tally, &tally->held.items[i]).at,
			  tally->held.items[i].size);
	TRY_ALLOC(!out->failure && !tally->header.failure);
	return NULL;
}

static struct error *count_batch(struct tally *tally, size_t count)
{
	SCOPED(writer_deinit) struct writer batch = {0};
	TRY(put_batch(tally, count, &batch));
	SCOPED(workers_restore) const size_t former = workers_limit(1);
	SCOPED(recording_info_deinit) struct recording_info info = {0};
	SCOPED(warnings_deinit) struct warnings warnings = {0};
	const struct recording_options how = {.targets = &(struct target_set){.seek = NULL},
					      .store = &tally->store,
					      .follows_every_file = true,
					      .use = USE_EITHER,
					      .wants_chains = true,
					      .callers_of_points = MAX_CHAIN_DEPTH};
	SCOPED(reading_deinit)
	struct reading reading = {.options = &how,
				  .warnings = &warnings,
				  .info = &info,
				  .files.recorded = timespec_of(clock_read(CLOCK_REALTIME))};
	TRY(recording_read_memory(&reading, STREAM_NAME, &batch.buffer));
	return store_reading(&reading);
}

static struct error *update_mappings(struct tally *tally, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct held_record *record = &tally->held.items[i];
		if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
			TRY(live_mappings_add(&tally->live, record->pid,
					      held_bytes(tally, record)));
		else if (record->type == PERF_RECORD_FORK)
			TRY(live_mappings_fork(&tally->live, record->pid, record->parent));
		else if (record->type == PERF_RECORD_COMM)
			live_mappings_exec(&tally->live, record->pid);
	}
	return live_mappings_sweep(&tally->live);
}

static struct error *drop_batch(struct tally *tally, size_t count)
{
	vec_remove(&tally->held, 0, count);
	TRY_ALLOC(vec_sort_by(&tally->held, offset));
	tally->held_bytes.count = 0;
	vec_each(record, &tally->held) {
		memmove(tally->held_bytes.items + tally->held_bytes.count,
			held_bytes(tally, record).at, record->size);
		record->offset = tally->held_bytes.count;
		tally->held_bytes.count += record->size;
	}
	return NULL;
}

struct error *tally_count(struct tally *tally, uint64_t time)
{
	TRY_ALLOC(vec_sort_by(&tally->held, time));
	size_t count = vec_upper_bound(&tally->held, time, time);
	if (count == 0)
		return NULL;
	/* A batch that cannot be counted is lost alone. */
	struct file_guard *guard = file_guard_current();
	file_guard_begin(NULL); /* or it would list every binary that was ever looked at */
	struct error *error = count_batch(tally, count);
	file_guard_begin(guard);
	error = first_error(error, update_mappings(tally, count));
	return first_error(error, drop_batch(tally, count));
}

void tally_end_round(struct tally *tally)
{
	tally->complete_until = tally->time_at_last_round;
	tally->time_at_last_round = tally->latest_time;
}

static struct error *hold(struct tally *tally, struct held_record record, struct cursor whole)
{
	record.offset = tally->held_bytes.count;
	record.size = cursor_left(&whole);
	TRY_ALLOC(vec_append(&tally->held_bytes, whole.at, record.size) &&
		  vec_push(&tally->held, record));
	tally->latest_time = MAX(tally->latest_time, record.time);
	return NULL;
}

static struct error *add_sample(struct tally *tally, struct cursor body, struct cursor whole)
{
	struct perf_sample sample = {0};
	TRY(perf_parse_sample(&tally->events, &body, &sample));
	tally->samples++;
	return hold(tally,
		    (struct held_record){sample.time ? sample.time : tally->latest_time,
					 .type = PERF_RECORD_SAMPLE, .pid = sample.pid},
		    whole);
}

static struct error *add_sideband(struct tally *tally, struct perf_event_header header,
				  struct cursor body, struct cursor whole)
{
	struct held_record record = {.type = header.type};
	if (!perf_record_time(&tally->events, body, &record.time) || record.time == UINT64_MAX)
		record.time = tally->latest_time;
	record.pid = cursor_u32(&body);
	record.parent = cursor_u32(&body);
	bool changes_nothing =
		(header.type == PERF_RECORD_COMM && !(header.misc & PERF_RECORD_MISC_COMM_EXEC)) ||
		(header.type == PERF_RECORD_FORK &&
		 (record.pid == record.parent || (header.misc & PERF_RECORD_MISC_FORK_EXEC)));
	return changes_nothing ? NULL : hold(tally, record, whole);
}

static struct error *add_record(struct tally *tally, struct perf_event_header header,
				struct cursor whole)
{
	struct cursor body = whole;
	cursor_skip(&body, sizeof(header));
	switch (header.type) {
	case PERF_RECORD_SAMPLE:
		return add_sample(tally, body, whole);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_LOST:
	case PERF_RECORD_DEFERRED_CHAIN:
		return add_sideband(tally, header, body, whole);
	case PERF_RECORD_HEADER_ATTR:
		put_bytes(&tally->header, whole.at, header.size);
		return perf_events_add_record(&tally->events, body);
	case PERF_RECORD_HEADER_FEATURE:
	case PERF_RECORD_HEADER_BUILD_ID:
		put_bytes(&tally->header, whole.at, header.size);
		return NULL;
	case PERF_RECORD_FINISHED_ROUND:
		tally_end_round(tally);
		return tally->held_bytes.count >= BATCH_SIZE
			       ? tally_count(tally, tally->complete_until)
			       : NULL;
	default: /* among them LOST_SAMPLES, which at the end tells again of what LOST has told */
		return NULL;
	}
}

static struct error *add_records(struct tally *tally, struct cursor *in)
{
	struct error *error = NULL;
	for (struct perf_event_header header; cursor_left(in) >= sizeof(header);) {
		memcpy(&header, in->at, sizeof(header));
		if (header.size < sizeof(header))
			return first_error(error_damaged(0, "a record has size %d", header.size),
					   error);
		if (header.size > cursor_left(in))
			break;
		error = first_error(error, add_record(tally, header, cursor_take(in, header.size)));
	}
	return error;
}

struct error *tally_add(struct tally *tally, const void *bytes, size_t size)
{
	TRY_ALLOC(vec_append(&tally->unread, bytes, size));
	struct cursor in = cursor_over(tally->unread.items, tally->unread.count, 0);
	struct error *error = NULL;
	if (writer_offset(&tally->header) == 0) {
		if (cursor_left(&in) < PERF_PIPE_HEADER_SIZE)
			return NULL;
		put_bytes(&tally->header, in.at, PERF_PIPE_HEADER_SIZE);
		if (memcmp(cursor_skip(&in, PERF_MAGIC_SIZE), PERF_MAGIC, PERF_MAGIC_SIZE) != 0 ||
		    cursor_u64(&in) != PERF_PIPE_HEADER_SIZE)
			error = error_damaged(0, "this is not what `perf record -o -` writes");
	}
	if (!error)
		error = add_records(tally, &in);
	vec_remove(&tally->unread, 0, tally->unread.count - cursor_left(&in));
	if (tally->held_bytes.count > MAX_BATCH_SIZE)
		error = first_error(error, tally_count(tally, UINT64_MAX));
	return error_fix_damage(error_at(error, STREAM_NAME), "use --software");
}

void tally_deinit(struct tally *tally)
{
	store_deinit(&tally->store);
	vec_deinit(&tally->unread);
	writer_deinit(&tally->header);
	perf_events_deinit(&tally->events);
	live_mappings_deinit(&tally->live);
	vec_deinit(&tally->held_bytes);
	vec_deinit(&tally->held);
}
