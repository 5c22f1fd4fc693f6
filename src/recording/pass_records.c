/* What a pass does in order, one thread at a time: all but the runs of plain samples. */
#include "recording/features.h"
#include "recording/pass.h"
#include "recording/sideband.h"

/* So many changes do not wait for a sample. perf's list of a large server's mappings is in order.
 */
enum { MAX_WAITING_CHANGES = 1 << 18 };
/* With so many in hand, a data file is read no further until its turn. */
enum { MAX_HELD_CHANGES = 1 << 12 };

static struct error *read_sample(struct pass *pass, const struct record *record)
{
	struct reading *reading = pass->reading;
	const struct perf_events *events = &reading->info->events;
	struct perf_sample sample = {0};
	TRY(parse_sample_record(events, record, &sample));
	/* Records without a time are in order already. */
	if (!sample.has_time)
		sample.time = pass->latest_time + 1;
	pass->latest_time = MAX(pass->latest_time, sample.time);
	const struct perf_event *event = &events->list.items[sample.event];
	if (spe_made_event(event) && !spe_adopt_sample(&pass->spe, events, event, &sample))
		return NULL;

	TRY(tally_sample(&pass->tally, reading->options, &sample));
	if (!pass_wants_sample(pass, &sample))
		return NULL;
	if (reading->options->wants_chains && is_deferred(&sample))
		return deferred_add_sample(&pass->deferred, &sample, record->block);
	TRY_ALLOC(vec_push(&record->block->samples, sample));
	return NULL;
}

static void read_run(struct pass *pass, struct sample_run *run, struct record_block *block)
{
	if (!run->has_times)
		run->latest_time = pass->latest_time + run->count;
	pass->latest_time = MAX(pass->latest_time, run->latest_time);
	block->latest_time = MAX(block->latest_time, run->latest_time);
}

/* When perf or its machine dies, the file may end in zeros or in anything else. */
static bool is_unfinished_end(const struct pass *pass, const struct error *error)
{
	return error_is_damage(error) && pass->layout->is_unfinished;
}

static struct error *queue_held_changes(struct pass *pass)
{
	pass->abandoned |= !data_file_await_turn(&pass->file);
	size_t count = pass->abandoned ? 0 : pass->held_changes.count;
	pass->held_changes.count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct held_change *change = &pass->held_changes.items[i];
		struct error *error = queue_sideband(&pass->reading->spaces, &pass->reading->files,
						     &change->record, change->time);
		if (is_unfinished_end(pass, error))
			error_destroy(take_error(&error));
		TRY(error);
	}
	arena_deinit(&pass->held_bytes);
	return NULL;
}

static struct error *hold_change(struct pass *pass, struct record record, uint64_t time)
{
	size_t size = cursor_left(&record.body);
	const uint8_t *copy = arena_copy(&pass->held_bytes, record.body.at, size);
	TRY_ALLOC(copy);
	record.body = cursor_over(copy, size, cursor_offset(&record.body));
	TRY_ALLOC(vec_push(&pass->held_changes, (struct held_change){record, time}));
	return pass->held_changes.count < MAX_HELD_CHANGES ? NULL : queue_held_changes(pass);
}

static struct error *queue_change(struct pass *pass, const struct record *record, uint64_t time)
{
	struct address_spaces *spaces = &pass->reading->spaces;
	if (pass->reads_data_files)
		return hold_change(pass, *record, time);
	TRY(queue_sideband(spaces, &pass->reading->files, record, time));
	if (!pass->counts_samples || spaces->queue.count <= MAX_WAITING_CHANGES)
		return NULL;
	pthread_rwlock_wrlock(&pass->spaces_lock);
	struct error *error = address_spaces_shorten_queue(spaces, MAX_WAITING_CHANGES);
	pthread_rwlock_unlock(&pass->spaces_lock);
	return error;
}

static struct error *read_event(struct pass *pass, struct cursor body)
{
	pthread_rwlock_wrlock(&pass->events_lock);
	struct error *error = perf_events_add_record(&pass->reading->info->events, body);
	pthread_rwlock_unlock(&pass->events_lock);
	return error;
}

static struct error *read_sideband(struct pass *pass, const struct record *record)
{
	struct reading *reading = pass->reading;
	uint64_t time;
	bool has_time = perf_record_time(&reading->info->events, record->body, &time);
	if (!has_time)
		time = ++pass->latest_time;
	pass->latest_time = MAX(pass->latest_time, time);
	if (pass->records.gives_traces) {
		pass->spe.lacks_times |= !has_time;
		TRY(spe_threads_note(&pass->spe.threads, &reading->info->events, record, time));
	}
	bool is_switch = record->type == PERF_RECORD_ITRACE_START ||
			 record->type == PERF_RECORD_SWITCH ||
			 record->type == PERF_RECORD_SWITCH_CPU_WIDE;
	return pass->gathers_mappings && !is_switch ? queue_change(pass, record, time) : NULL;
}

static enum trace_kind read_trace_kind(struct cursor body)
{
	uint32_t type = cursor_u32(&body);
	return type > TRACE_NONE && type < TRACE_OTHER ? (enum trace_kind)type : TRACE_OTHER;
}

static struct error *read_feature(struct recording_info *info, struct cursor body)
{
	uint64_t feature = cursor_u64(&body);
	return perf_read_description(info, feature, body);
}

static struct error *read_trace_data(struct pass *pass, const struct record *record)
{
	struct reading *reading = pass->reading;
	size_t before = record->block->samples.count;
	uint64_t branches = reading->info->samples.with_branches;
	TRY(spe_read_data(&pass->spe, record, reading->info, &pass->latest_time));
	reading->branch_entries += reading->info->samples.with_branches - branches;
	if (!pass->counts_samples)
		record->block->samples.count = before;
	return NULL;
}

static struct error *read_record(struct pass *pass, const struct record *record)
{
	struct reading *reading = pass->reading;
	/* A ring buffer has none of perf's own records, which would change what passes share. */
	if (pass->reads_data_files && record->type >= PERF_RECORD_HEADER_ATTR)
		return NULL;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return read_sample(pass, record);
	case PERF_RECORD_DEFERRED_CHAIN:
		pass->has_deferred_chains = true;
		return pass->counts_samples && reading->options->wants_chains
			       ? deferred_add_frames(&pass->deferred, record->body, record->block)
			       : NULL;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_ITRACE_START:
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return read_sideband(pass, record);
	case PERF_RECORD_HEADER_ATTR:
		return pass->layout->is_pipe_mode ? read_event(pass, record->body) : NULL;
	case PERF_RECORD_HEADER_BUILD_ID:
		return perf_read_build_id(&reading->files, record->misc, record->body);
	case PERF_RECORD_ID_INDEX:
		data_folder_read_index(pass->file.folder, record->body);
		return NULL;
	case PERF_RECORD_AUXTRACE_INFO:
		reading->info->trace = read_trace_kind(record->body);
		pass->records.gives_traces = reading->info->trace == TRACE_SPE;
		spe_read_info(&pass->spe, record->body);
		return NULL;
	case PERF_RECORD_TIME_CONV:
		return spe_read_clock(&pass->spe, record->body);
	case PERF_RECORD_AUXTRACE:
		return pass->records.gives_traces
			       ? spe_start_data(&pass->spe, record->body, reading->info)
			       : NULL;
	case RECORD_TRACE_DATA:
		return read_trace_data(pass, record);
	case PERF_RECORD_HEADER_FEATURE:
		return read_feature(reading->info, record->body);
	case PERF_RECORD_AUX:
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
	case PERF_RECORD_THROTTLE:
		stats_count_gap(&pass->tally.stats, record);
		return NULL;
	default:
		return NULL;
	}
}

struct error *pass_open_data_file(struct pass *pass)
{
	bool found;
	TRY(data_file_open_next(&pass->file, &found));
	if (found)
		records_start(&pass->records, &pass->file.stream, RECORDS_UNTIL_END_OF_FILE);
	/* The time of a record that lacks one must not depend on which files this pass has had. */
	if (pass->file.folder->has_times)
		pass->latest_time = pass->file.folder->start_time;
	pass->at_end = !found;
	return NULL;
}

/* Goes on to the folder's next file, if there is one. */
static struct error *end_file(struct pass *pass)
{
	pass->cut_short |= pass->records.cut_short;
	pass->file_has_ended = false;
	if (pass->reads_data_files && pass->gathers_mappings) {
		TRY(queue_held_changes(pass));
		if (pass->abandoned)
			return NULL;
		data_file_end_turn(&pass->file);
	}
	pass->at_end = !pass->reads_data_files;
	if (pass->reads_data_files)
		TRY(pass_open_data_file(pass));
	if (pass->at_end) {
		struct record_block *last;
		TRY(records_add_spent(&pass->records, &last));
		TRY(deferred_finish(&pass->deferred, last));
	}
	pass->tally.stats.without_deferred_chain = pass->deferred.incomplete;
	return NULL;
}

bool pass_can_advance(const struct pass *pass)
{
	/* A file is closed only when no thread reads it any more. */
	return pass->file_has_ended ? pass->records.being_read == 0
				    : !records_await_block(&pass->records);
}

struct error *pass_advance(struct pass *pass)
{
	if (pass->file_has_ended)
		return end_file(pass);
	struct record record;
	pass->records.known_events = pass->reading->info->events.list.count;
	struct error *error = records_next(&pass->records, &record);
	if (!error && record.run)
		read_run(pass, record.run, record.block);
	else if (!error && record.block)
		error = read_record(pass, &record);

	if (is_unfinished_end(pass, error)) {
		error_destroy(take_error(&error));
		records_stop(&pass->records);
	}
	pass->file_has_ended = pass->records.is_stopped;
	/* The first damage may be in one of those that are held. */
	struct error *earlier = error && pass->held_changes.count ? queue_held_changes(pass) : NULL;
	if (earlier)
		error_destroy(error);
	return earlier ?: error;
}
