/* From what was counted for a recording's stand-ins into a store of counts. */
#include "perf/mistakes.h"
#include "perf/reading.h"

static struct error *keep_traces(struct target_counts *counter)
{
	SCOPED(writer_deinit) struct writer key = {0};
	vec_each(trace, &counter->counts.traces) {
		item_encode_trace(&key, trace->key);
		TRY(item_table_add_encoded(
			&counter->kept, &key,
			(struct item_figures){trace->count, trace->in_first_half,
					      .mispredicted = trace->mispredicted}));
	}
	counts_deinit(&counter->counts);
	return NULL;
}

static struct error *store_file(struct reading *reading, const struct mapped_file *file)
{
	struct target_counts *counter = counts_of_target(&reading->counter, file->target);
	TRY_ALLOC(counter);
	TRY(keep_traces(counter));
	if (counter->kept.items.count == 0)
		return NULL;
	TRY(warn_of_doubtful_matches(reading, file->target));
	struct binary_heading heading = {
		file->path,	      file->build_id,	file->base,
		counter->own_samples, counter->samples, .period_unit = reading->info->period_unit};
	if (!file->is_in_kernel && !file->has_ambiguous_window)
		heading.window = file->window;
	if (!file->is_in_kernel && !file->build_id.size)
		TRY(mapped_file_identify_build(&reading->files, file, &heading));
	struct item_table *table;
	TRY(store_add_binary(reading->options->store, &heading, &table));
	return item_table_absorb(table, &counter->kept);
}

/* It may be a program, or the output of a JIT compiler. */
static struct error *note_memfd(struct reading *reading, const struct mapped_file *file)
{
	if (!memfd_name(file->path) || file->samples == 0)
		return NULL;
	return warn(reading->warnings,
		    error_fix(with_severity(SEVERITY_NOTE,
					    error_new(FINDING_BINARY_NOT_FOUND,
						      "%s: %" PRIu64
						      " samples are in %s, which has no build id "
						      "and is not kept as a binary",
						      reading->name, file->samples, file->path)),
			      "if that is a program, link it with --build-id and record with "
			      "--buildid-mmap"));
}

struct error *store_reading(struct reading *reading)
{
	struct counts_store *store = reading->options->store;
	const struct recording_info *info = reading->info;
	const struct sample_stats *samples = &info->samples;
	if (samples->all > 0)
		TRY(error_in_file(store_check_is_alike(store, info->is_of_incidents),
				  reading->name));
	struct counts_totals totals = {.recordings = 1,
				       .samples = samples->all,
				       .with_branches = samples->with_branches,
				       .in_kernel = samples->in_kernel,
				       .branch_entries = reading->branch_entries};
	*(is_from_software_recorder(info) ? &totals.missed : &totals.lost) = lost_samples(info);
	store_add_totals(store, &totals);
	vec_each(event, &info->events.list)
		if (event_is_used(event))
			TRY(store_add_event(store, recording_event_name(info, event)));
	vec_each(entry, &reading->files.entries)
		TRY(entry->file->target ? store_file(reading, entry->file)
					: note_memfd(reading, entry->file));
	return NULL;
}
