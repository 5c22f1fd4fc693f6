/*
 * Counting the samples of perf.data, in one pass if possible. Where holding samples back is not
 * enough to have their mappings in time (no rounds, huge rounds, a file for each thread), the
 * mappings are gathered in a pass of their own.
 */
#include "base/workers.h"
#include "recording/pass.h"

struct perf_data {
	struct reading *reading;
	struct data_folder folder;
	struct perf_layout layout;
	bool cut_short, has_deferred_chains;
};

/* Forgets what an earlier pass found, but for the files and, if they are to be kept, mappings. */
static void start_afresh(struct perf_data *data)
{
	struct reading *reading = data->reading;
	counter_deinit(&reading->counter);
	reading->branch_entries = 0;
	reading->info->samples = (struct sample_stats){0};
	vec_each(entry, &reading->files.entries)
		entry->file->samples = 0;
	if (data->layout.is_pipe_mode)
		perf_events_deinit(&reading->info->events);
	vec_each(event, &reading->info->events.list)
		event->samples = event->with_branches = 0;
}

/* Those that run at once over a folder's data files. */
struct passes {
	struct perf_data *data;
	const struct pass *first; /* over the file `data` */
	size_t count;
};

static void note_outcome(struct perf_data *data, const struct pass *pass, bool is_alone)
{
	SCOPED(release_lock) pthread_mutex_t *held = take_lock(&data->folder.lock);
	data->cut_short |= pass->cut_short;
	data->has_deferred_chains |= pass->has_deferred_chains;
	/* Side by side, with threads enough, only the largest file's part is waited for. */
	data->reading->nanoseconds_in_order +=
		pass->nanoseconds_in_order / (is_alone ? 1 : data->folder.busy_files);
}

static struct error *read_data_files(void *shared, size_t number)
{
	const struct passes *passes = shared;
	const struct pass *first = passes->first;
	SCOPED(pass_deinit)
	struct pass pass = {.reading = first->reading,
			    .layout = first->layout,
			    .gathers_mappings = first->gathers_mappings,
			    .counts_samples = first->counts_samples,
			    .file.folder = first->file.folder,
			    .reads_data_files = true,
			    .shows_progress = number == 0,
			    .latest_time = first->latest_time};
	data_file_report(&pass.file, pass_run(&pass));
	note_outcome(passes->data, &pass, passes->count == 1);
	return NULL;
}

/* All threads share a plain file. Records without times, and deferred chains, need one order. */
static size_t passes_at_once(const struct perf_data *data, bool count_samples)
{
	const struct reading *reading = data->reading;
	bool is_worth_it = data->layout.features >> PERF_FEATURE_COMPRESSED & 1;
	bool needs_order = !data->folder.has_times || (count_samples && data->has_deferred_chains &&
						       reading->options->wants_chains);
	/* Threads to spare are shared out, and count while another expands. */
	return is_worth_it && !needs_order ? MIN(workers_available(), data->folder.busy_files) : 1;
}

static struct error *read_folder(struct perf_data *data, const struct pass *first)
{
	/* `perf inject` puts a folder's samples in its first file, and keeps the index. */
	if (data->reading->info->samples.all > 0)
		data->folder.buffers = 0;
	data->folder.start_time = first->latest_time;
	data->folder.has_times = true;
	vec_each(event, &data->reading->info->events.list)
		data->folder.has_times &=
			(event->attr.sample_type & PERF_SAMPLE_TIME) && event->attr.sample_id_all;
	TRY(data_folder_rewind(&data->folder));
	struct passes passes = {data, first, passes_at_once(data, first->counts_samples)};
	TRY(workers_run(passes.count, read_data_files, &passes));
	return take_error(&data->folder.error);
}

static struct error *read_records(struct perf_data *data, bool gather_mappings, bool count_samples)
{
	SCOPED(pass_deinit)
	struct pass pass = {.reading = data->reading,
			    .layout = &data->layout,
			    .gathers_mappings = gather_mappings,
			    .counts_samples = count_samples,
			    .file.folder = &data->folder,
			    .shows_progress = true};
	start_afresh(data);
	data->cut_short = false;
	TRY(pass_run(&pass));
	note_outcome(data, &pass, true);
	if (data->layout.has_data_files)
		TRY(read_folder(data, &pass));
	return address_spaces_settle(&data->reading->spaces, UINT64_MAX);
}

static void forget_mappings(struct reading *reading, bool follows_every_file)
{
	address_spaces_deinit(&reading->spaces);
	reading->spaces.follows_every_file = follows_every_file;
	reading->files.judged_too_early = false;
}

static struct error *try_one_pass(struct perf_data *data)
{
	return data->layout.has_data_files ? NULL : read_records(data, true, true);
}

static struct error *mend_in_two_passes(struct perf_data *data)
{
	if (!data->layout.has_data_files && !mappings_came_late(data->reading))
		return NULL;
	forget_mappings(data->reading, data->reading->spaces.follows_every_file);
	TRY(read_records(data, true, false));
	return read_records(data, false, true);
}

static struct error *read_file(struct perf_data *data)
{
	struct reading *reading = data->reading;
	/* They come last, and to get there in a compressed file is to read all of it. */
	bool features_wait = reading->stream.compression;
	if (!features_wait)
		TRY(perf_read_features(reading, &data->layout));
	TRY(try_one_pass(data));
	if (features_wait)
		TRY(perf_read_features(reading, &data->layout));
	TRY(mend_in_two_passes(data));
	if (reading->spaces.follows_every_file || !counter_lacks_a_target(&reading->counter) ||
	    usable_samples(reading) == 0)
		return NULL;

	/* Only to tell the user where the samples fell instead. */
	forget_mappings(reading, true);
	TRY(try_one_pass(data));
	return mend_in_two_passes(data);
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
	struct perf_data data = {.reading = reading, .folder.path = folder};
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
