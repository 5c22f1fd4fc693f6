#include "base/folder.h"
#include "counts/file.h"
#include "perf/aggregated.h"
#include "perf/choice.h"
#include "perf/mistakes.h"
#include "perf/reading.h"

#include <elf.h>
#include <limits.h>
#include <stdio.h>

static void reading_deinit(struct reading *reading)
{
	stream_close(&reading->stream);
	mapped_files_deinit(&reading->files);
	address_spaces_deinit(&reading->spaces);
	counter_deinit(&reading->counter);
}

static bool has_magic(const struct stream *stream, const char *magic)
{
	return memcmp(stream->head, magic, strlen(magic)) == 0;
}

static struct error *read_by_content(struct reading *reading, const char *folder)
{
	const struct stream *stream = &reading->stream;
	if (has_magic(stream, PERF_MAGIC))
		return read_perf_data(reading, folder);
	if (is_counts_file(stream->head, stream->head_size))
		return read_counts_file(reading);
	if (has_magic(stream, PERF_MAGIC_BIG_ENDIAN) || has_magic(stream, PERF_MAGIC_OLD))
		return error_fix(
			error_new(FINDING_UNSUPPORTED_RECORDING,
				  "this perf.data is big-endian or from before Linux 3.4"),
			"convert the output of `perf script --show-mmap-events -F ip,brstack`");
	if (has_magic(stream, ELFMAG))
		return error_fix(
			error_new(FINDING_NOT_A_RECORDING, "this is an ELF file, not a recording"),
			"name the binary with -b, and the recording without an option");
	if (stream->head_size == 0)
		return error_fix(error_new(FINDING_NOT_A_RECORDING, "the file is empty"),
				 "record again");
	if (memchr(stream->head, 0, MIN(stream->head_size, PERF_PIPE_HEADER_SIZE)))
		return error_fix(
			error_new(FINDING_NOT_A_RECORDING,
				  "this is neither perf.data nor the text of `perf script`"),
			"give a file that `perf record` or `pgokit record` wrote");
	if (reading->options->store && (is_bolt_preaggregated(stream) || is_counted_ranges(stream)))
		return error_fix(
			error_new(FINDING_AGGREGATED_COUNTS,
				  "these are another tool's counts, which "
				  "only their binary can place"),
			"give them to `pgokit convert -b BINARY`, beside any counts files");
	if (is_bolt_preaggregated(stream))
		return read_bolt_preaggregated(reading);
	return is_counted_ranges(stream) ? read_counted_ranges(reading) : read_perf_script(reading);
}

static struct error *read_path(struct reading *reading, const char *path,
			       char header_path[PATH_MAX])
{
	const char *folder = is_folder(path) ? path : NULL;
	if (folder)
		(void)snprintf(header_path, PATH_MAX, "%s/data", path);

	struct error *error = stream_open(&reading->stream, folder ? header_path : path);
	reading->name = folder ? path : reading->stream.name;
	if (!error) {
		struct stat status;
		if (reading->stream.seekable && fstat(reading->stream.fd, &status) == 0)
			reading->files.recorded = status.st_mtim;
		TRY_ALLOC(reading->info->name = intern(&reading->info->texts, reading->name));
		error = read_by_content(reading, folder);
	}
	if (!error)
		error = stream_check(&reading->stream);
	error = error_fix_damage(error, "copy the file again, or record again");
	return error_in_file(error, reading->name);
}

/* Of several recordings, those of incidents count only if the target has no others. */
static struct error *drop_incidents(struct reading *reading, struct recording_target *target,
				    struct target_counts *counter)
{
	if (target->samples == 0 || target->is_of_incidents == reading->info->is_of_incidents)
		return NULL;
	uint64_t *samples = target->is_of_incidents ? &target->samples : &counter->samples,
		 count = *samples;
	counts_deinit(target->is_of_incidents ? &target->counts : &counter->counts);
	*samples = 0;
	return warn(
		reading->warnings,
		error_fix(
			error_new(
				FINDING_UNLIKE_EVENTS,
				"%" PRIu64
				" samples of %s are left out: they are of an event such as a miss "
				"or a fault, and other recordings tell how often its code ran",
				count, target->path),
			"convert each event's recordings on their own"));
}

static struct error *credit_target(struct reading *reading, struct recording_target *target)
{
	struct target_counts *counter = counts_of_target(&reading->counter, target);
	TRY_ALLOC(counter);
	if (counter->samples == 0 && !target->was_sought)
		return warn(&target->why_empty, explain_empty_recording(reading, target));
	TRY(warn_of_other_builds(reading, target, counter->samples));
	if (counter->samples > 0)
		TRY(drop_incidents(reading, target, counter));
	if (counter->samples == 0)
		return NULL;
	enum measure unit =
		reading->info->is_stored ? counter->stored_period_unit : reading->info->period_unit;
	target->period_unit = target->samples ? common_measure(target->period_unit, unit) : unit;
	target->is_of_incidents = reading->info->is_of_incidents;
	target->samples = saturating_add(target->samples, counter->samples);
	target->has_aggregated |= reading->info->is_aggregated;
	TRY(warn_of_doubtful_matches(reading, target));
	return counts_absorb(&target->counts, &counter->counts);
}

struct error *recording_count(const char *path, const struct recording_options *options,
			      struct recording_totals *totals, struct recording_info *info,
			      struct warnings *warnings)
{
	char header_path[PATH_MAX];
	SCOPED(reading_deinit)
	struct reading reading = {.options = options,
				  .warnings = warnings,
				  .files.options = options,
				  .counter.options = options,
				  .info = info};
	recording_info_deinit(info);
	info->needs_branches = options->use == USE_BRANCHES || options->prefers_branches;
	TRY(read_path(&reading, path, header_path));
	TRY(choose_events(&reading));
	TRY(recording_list_files(&reading));
	TRY(warn_of_mistakes(info, warnings));

	totals->samples = saturating_add(totals->samples, info->samples.all);
	totals->branch_entries += reading.branch_entries;
	if (options->store && !info->is_stored)
		return store_reading(&reading);
	vec_each(target, options->targets)
		TRY(credit_target(&reading, *target));
	return NULL;
}
