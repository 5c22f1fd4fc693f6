/*
 * Counting the samples of perf.data.
 *
 * perf writes one CPU's buffer after another, so a sample can come before the mapping that explains
 * it. It does promise that nothing older than a round follows the end of the next round. Blocks of
 * records are therefore held back for two rounds, and then counted on any thread. Where that is not
 * enough (no rounds, huge rounds, a file for each thread), the mappings are gathered in a pass of
 * their own.
 */
#include "base/workers.h"
#include "recording/data_files.h"
#include "recording/deferred.h"
#include "recording/features.h"
#include "recording/header.h"
#include "recording/sample_stats.h"
#include "recording/sideband.h"
#include "recording/spe.h"

/* A file can be read again if too little was held back. A pipe cannot. */
#define MAX_HELD_OF_FILE (4 * MIB)
#define MAX_HELD_OF_PIPE (256 * MIB)

struct pass {
	struct reading *reading;
	const struct perf_layout *layout;
	bool gathers_mappings, counts_samples;

	pthread_mutex_t lock; /* over `reading` and all below, but each worker's own counter */
	struct records records;
	struct data_files data_files;
	bool at_end, abandoned, cut_short;
	uint64_t latest_time;
	struct spe spe;
	struct deferred_chains deferred;
	struct sample_counter counters[MAX_COUNTING_WORKERS];
};

static void pass_deinit(struct pass *pass)
{
	records_deinit(&pass->records);
	spe_deinit(&pass->spe);
	deferred_deinit(&pass->deferred);
	data_files_deinit(&pass->data_files);
	for (size_t i = 0; i < ARRAY_SIZE(pass->counters); i++)
		counter_deinit(&pass->counters[i]);
}

static struct error *hold_sample(struct pass *pass, const struct perf_sample *sample,
				 struct record_block *block)
{
	if (pass->reading->options->wants_chains && is_deferred(sample))
		return deferred_add_sample(&pass->deferred, sample, block);
	TRY_ALLOC(vec_push(&block->samples, *sample));
	return NULL;
}

static struct error *read_sample(struct pass *pass, const struct record *record)
{
	struct reading *reading = pass->reading;
	struct sample_stats *stats = &reading->info->samples;
	struct perf_sample sample = {0};
	struct perf_event *event;
	TRY(perf_parse_sample(&reading->info->events, record->body, &event, &sample));
	/* Records without a time are in order already. */
	bool has_time = sample.time != 0;
	if (!has_time)
		sample.time = pass->latest_time + 1;
	pass->latest_time = MAX(pass->latest_time, sample.time);
	if (spe_made_event(event) &&
	    !spe_adopt_sample(&pass->spe, &reading->info->events, event, &sample))
		return NULL;

	uint32_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	bool is_guest =
		mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
	/* The mode is that of the interrupt, which may come a little after a precise event. */
	sample.in_kernel = is_kernel_address(sample.ip) ||
			   (mode == PERF_RECORD_MISC_KERNEL && sample.ip <= UINT32_MAX);
	sample.is_idle =
		sample.in_kernel && (event->attr.sample_type & PERF_SAMPLE_TID) && sample.pid == 0;
	event->samples++;
	event->lacks_periods |= sample.period == 0;
	reading->branch_entries += sample.branch_count;
	stats_count_sample(stats, has_time, &sample);
	if (event->branch_mode != BRANCHES_ALL)
		sample.branch_count = 0;
	stats->with_branches += sample.branch_count > 0;
	event->with_branches += sample.branch_count > 0;

	if (!wants_process(reading->options, sample.pid))
		stats->of_other_processes++;
	else if (pass->counts_samples && !is_guest &&
		 (sample.branch_count || reading->spaces.follows_every_file ||
		  reading->options->use != USE_BRANCHES))
		TRY(hold_sample(pass, &sample, record->block));
	return NULL;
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
	return pass->gathers_mappings && !is_switch
		       ? queue_sideband(&reading->spaces, &reading->files, record, time)
		       : NULL;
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
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return read_sample(pass, record);
	case PERF_RECORD_DEFERRED_CHAIN:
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
		return pass->layout->is_pipe_mode
			       ? perf_events_add_record(&reading->info->events, record->body)
			       : NULL;
	case PERF_RECORD_HEADER_BUILD_ID:
		return perf_read_build_id(&reading->files, record->misc, record->body);
	case PERF_RECORD_ID_INDEX:
		data_files_read_index(&pass->data_files, record->body);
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
		stats_count_gap(&reading->info->samples, record);
		return NULL;
	default:
		return NULL;
	}
}

/* Goes on to the folder's next file, if there is one. */
static struct error *end_file(struct pass *pass)
{
	pass->cut_short |= pass->records.cut_short;
	records_stop(&pass->records);
	/* `perf inject` puts a folder's samples in its first file, and keeps the index. */
	if (pass->data_files.opened == 0 && pass->reading->info->samples.all > 0)
		pass->data_files.buffers = 0;
	bool goes_on = false;
	if (pass->layout->has_data_files)
		TRY(data_files_open_next(&pass->data_files, &goes_on));
	if (goes_on)
		records_start(&pass->records, &pass->data_files.stream, RECORDS_UNTIL_END_OF_FILE);
	pass->at_end = !goes_on;
	if (pass->at_end && pass->records.spent_count > 0)
		TRY(deferred_finish(&pass->deferred, pass->records.newest_spent));
	pass->reading->info->samples.without_deferred_chain = pass->deferred.incomplete;
	return NULL;
}

static struct error *advance(struct pass *pass)
{
	struct record record;
	struct error *error = records_next(&pass->records, &record);
	if (!error && !record.block)
		return end_file(pass);
	if (!error)
		error = read_record(pass, &record);
	if (!error_is_damage(error) || !pass->layout->is_unfinished)
		return error;

	/* When perf or its machine dies, the file may end in zeros or in anything else. */
	error_destroy(error);
	return end_file(pass);
}

static bool oldest_block_is_ready(const struct pass *pass)
{
	const struct records *records = &pass->records;
	const struct record_block *oldest = records->oldest_spent;
	size_t limit = pass->reading->stream.seekable ? MAX_HELD_OF_FILE : MAX_HELD_OF_PIPE;
	bool awaits_records = pass->gathers_mappings || records->gives_traces;
	return oldest && (!awaits_records || oldest->samples.count == 0 ||
			  records->rounds >= oldest->round + 2 ||
			  records->spent_count * RECORD_BLOCK_SIZE > limit);
}

static bool mappings_came_late(const struct reading *reading)
{
	return reading->spaces.late_changes > 0 || reading->files.judged_too_early;
}

/* Until now, the record that tells whose an SPE sample is may not have come. */
static void find_processes(struct pass *pass, struct record_block *block)
{
	struct sample_stats *stats = &pass->reading->info->samples;
	size_t kept = 0;
	vec_each(sample, &block->samples) {
		if (sample->spe.needs_process) {
			spe_threads_place(&pass->spe.threads, sample);
			sample->is_idle = sample->in_kernel && sample->pid == 0;
			stats->idle += sample->is_idle;
		}
		if (!wants_process(pass->reading->options, sample->pid))
			stats->of_other_processes++;
		else
			block->samples.items[kept++] = *sample;
	}
	block->samples.count = kept;
	stats->of_guessed_processes = pass->spe.threads.guesses;
}

static struct error *place_samples(struct pass *pass, struct record_block *block)
{
	struct reading *reading = pass->reading;
	if (pass->records.gives_traces)
		find_processes(pass, block);
	uint64_t latest = 0;
	vec_each(sample, &block->samples)
		latest = MAX(latest, sample->time);
	if (block->samples.count > 0)
		TRY(address_spaces_settle(&reading->spaces, latest));

	vec_each(sample, &block->samples) {
		sample->space = address_spaces_at(&reading->spaces, sample->pid, sample->time);
		sample->kernel_space =
			address_spaces_at(&reading->spaces, PERF_KERNEL_PID, sample->time);
		if (reading->spaces.follows_every_file)
			stats_credit_file(reading, sample);
		else if (reading->files.has_other_builds)
			stats_credit_other_build(reading, sample, 1);
	}
	if (pass->gathers_mappings && reading->stream.seekable && mappings_came_late(reading))
		pass->abandoned = true;
	return NULL;
}

/* Swaps `*block`, which has been counted, for the next one, or for NULL at the end. */
static struct error *next_block(struct pass *pass, struct record_block **block)
{
	if (*block)
		records_recycle(&pass->records, *block);
	*block = NULL;
	if (pass->abandoned)
		return NULL;
	while (!pass->at_end && !oldest_block_is_ready(pass))
		TRY(advance(pass));

	const struct recording_options *options = pass->reading->options;
	const struct stream *stream = pass->records.stream;
	if (options->progress)
		options->progress(options->observer, "reading", stream->stored_offset,
				  stream->stored_size);
	*block = records_take_spent(&pass->records);
	return *block ? place_samples(pass, *block) : NULL;
}

static struct error *count_block(struct sample_counter *counter, const struct record_block *block)
{
	vec_each(sample, &block->samples)
		TRY(counter_sample(counter, sample, 1));
	return NULL;
}

static struct error *count_blocks(void *shared, size_t worker)
{
	struct pass *pass = shared;
	/* On the stack, it shares no cache line. */
	struct sample_counter counter = {.options = pass->reading->options, .worker = worker};
	struct record_block *block = NULL;
	struct error *error = NULL;
	for (;;) {
		pthread_mutex_lock(&pass->lock);
		if (!error)
			error = next_block(pass, &block);
		if (error && block)
			records_recycle(&pass->records, block);
		pass->abandoned |= error != NULL;
		pthread_mutex_unlock(&pass->lock);
		if (error || !block)
			break;
		error = count_block(&counter, block);
	}
	pass->counters[worker] = counter;
	return error;
}

/* Forgets what an earlier pass found, but for the files and, if they are to be kept, mappings. */
static void start_afresh(struct pass *pass)
{
	struct reading *reading = pass->reading;
	counter_deinit(&reading->counter);
	reading->branch_entries = 0;
	reading->info->samples = (struct sample_stats){0};
	vec_each(entry, &reading->files.entries)
		entry->file->samples = 0;
	if (pass->layout->is_pipe_mode)
		perf_events_deinit(&reading->info->events);
	vec_each(event, &reading->info->events.list)
		event->samples = event->with_branches = 0;
}

static struct error *run_pass(struct pass *pass)
{
	struct reading *reading = pass->reading;
	start_afresh(pass);
	TRY(stream_seek(&reading->stream, pass->layout->data_start));
	records_start(&pass->records, &reading->stream, pass->layout->data_end);

	size_t workers = pass->counts_samples ? MIN(workers_available(), MAX_COUNTING_WORKERS) : 1;
	struct error *error = workers_run(workers, count_blocks, pass);
	if (error_is_damage(error) && pass->data_files.opened)
		return error_at(error, "%s", file_name(pass->data_files.path));
	TRY(error);
	for (size_t i = 0; i < workers; i++)
		TRY(counter_absorb(&reading->counter, &pass->counters[i]));
	return address_spaces_settle(&reading->spaces, UINT64_MAX);
}

struct perf_data {
	struct reading *reading;
	const char *folder;
	struct perf_layout layout;
	bool cut_short;
};

static struct error *read_records(struct perf_data *data, bool gather_mappings, bool count_samples)
{
	SCOPED(pass_deinit)
	struct pass pass = {.reading = data->reading,
			    .layout = &data->layout,
			    .data_files.folder = data->folder,
			    .gathers_mappings = gather_mappings,
			    .counts_samples = count_samples};
	TRY(run_pass(&pass));
	data->cut_short = pass.cut_short;
	return NULL;
}

static struct error *read_in_two_passes(struct perf_data *data, bool stats)
{
	address_spaces_deinit(&data->reading->spaces);
	data->reading->spaces.follows_every_file = stats;
	TRY(read_records(data, true, false));
	return read_records(data, false, true);
}

static struct error *read_file(struct perf_data *data)
{
	struct reading *reading = data->reading;
	TRY(perf_read_features(reading, &data->layout));
	if (!data->layout.has_data_files)
		TRY(read_records(data, true, true));
	if (data->layout.has_data_files || mappings_came_late(reading))
		TRY(read_in_two_passes(data, reading->spaces.follows_every_file));

	/* Only to tell the user where the samples fell instead. */
	if (!reading->spaces.follows_every_file && counter_lacks_a_target(&reading->counter) &&
	    usable_samples(reading) > 0)
		TRY(read_in_two_passes(data, true));
	return NULL;
}

static struct error *read_pipe(struct perf_data *data)
{
	struct reading *reading = data->reading;
	TRY(read_records(data, true, true));
	TRY(perf_read_features(reading, &data->layout));

	static const char fix[] = "save the recording to a file, and convert that";
	if (reading->files.judged_too_early)
		return error_fix(error_new(FINDING_LATE_BUILD_ID,
					   "only after its samples does it show that the binary "
					   "was renamed, or that some are of another build"),
				 fix);
	if (reading->spaces.late_changes == 0)
		return NULL;
	return warn(
		reading->warnings,
		error_fix(error_new(FINDING_LATE_MAPPINGS,
				    "%s: %" PRIu64 " mappings came too long after their samples, "
				    "which may be lost or misplaced",
				    reading->name, reading->spaces.late_changes),
			  fix));
}

struct error *read_perf_data(struct reading *reading, const char *folder)
{
	struct perf_data data = {.reading = reading, .folder = folder};
	reading->spaces.follows_every_file = reading->options->follows_every_file;
	TRY(perf_read_header(reading, &data.layout));
	if (data.layout.has_data_files && (!folder || !reading->stream.seekable))
		return error_fix(error_new(FINDING_INCOMPLETE_RECORDING,
					   "this is one file of a `perf record --threads` folder"),
				 "name the folder");
	TRY(reading->stream.seekable ? read_file(&data) : read_pipe(&data));

	if (!data.cut_short && !data.layout.is_unfinished)
		return NULL;
	return warn(reading->warnings,
		    error_fix(error_new(FINDING_TRUNCATED, "%s %s; %" PRIu64 " samples are intact",
					reading->name,
					data.layout.is_unfinished
						? "is unfinished, as when perf is killed"
						: "is cut short",
					reading->info->samples.all),
			      data.layout.is_pipe_mode
				      ? "let perf finish, and keep its messages (standard error) "
					"out of the pipe"
				      : "for a whole recording, let perf finish (stop it with "
					"Ctrl-C), and check "
					"that the disk has room and that any copy is complete"));
}
