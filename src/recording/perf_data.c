/*
 * Counting the samples of perf.data, in one pass if possible. Where holding samples back is not
 * enough to have their mappings in time (no rounds, huge rounds, a file for each thread), the
 * mappings are gathered in a pass of their own.
 */
#include "recording/pass.h"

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
	TRY(pass_run(&pass));
	data->cut_short = pass.cut_short;
	return NULL;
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
