/* From what was counted for a recording's stand-ins into a store of counts. */
#include "advice/explain.h"
#include "advice/mistakes.h"
#include "base/clock.h"
#include "convert/counts/reduce.h"

#include <sys/stat.h>

static struct error *keep_shard(struct item_table *table, const struct counts_shard *shard,
				const context_key_vec *contexts)
{
	SCOPED(writer_deinit) struct writer key = {0};
	vec_each(trace, &shard->traces) {
		item_encode_trace(&key, trace->key);
		TRY(item_table_add_encoded(
			table, &key,
			(struct item_figures){trace->count, trace->in_first_half,
					      .mispredicted = trace->mispredicted}));
	}
	SCOPED(vec_deinit) VEC(uint32_t) chain = {0};
	vec_each(point, &shard->points) {
		chain.count = 0;
		TRY_ALLOC(vec_push(&chain, point->key.place));
		for (uint32_t at = point->key.context; at; at = contexts->items[at].parent)
			TRY_ALLOC(vec_push(&chain, contexts->items[at].call));
		bool has_branches = vec_last(&chain) == WITH_BRANCHES_MARK;
		item_encode_sample(&key, has_branches ? ITEM_POINT_WITH_BRANCHES : ITEM_POINT,
				   &(struct sample){.chain = chain.items,
						    .chain_length = chain.count - has_branches});
		TRY(item_table_add_encoded(table, &key,
					   (struct item_figures){point->count, point->in_first_half,
								 .periods = point->periods}));
	}
	return NULL;
}

static struct error *keep_counts(struct target_counts *counter)
{
	SCOPED(vec_deinit) context_key_vec contexts = {0};
	TRY(counts_list_contexts(counter->counts, &contexts));
	for (size_t i = 0; counter->counts && i < COUNTS_SHARDS; i++) {
		struct counts_shard *shard = &counter->counts->shards[i];
		TRY(keep_shard(&counter->kept, shard, &contexts));
		map_deinit(&shard->traces);
		map_deinit(&shard->points);
	}
	counts_destroy(&counter->counts);
	return NULL;
}

/* The file at the recorded path says which build it was, if it is still the one that was mapped. */
static struct error *read_build(const struct mapped_files *files, const struct mapped_file *file,
				struct binary_heading *heading)
{
	SCOPED(elf_close) struct elf elf = {0};
	SCOPED(target_deinit) struct recording_target now = {0};
	TRY(elf_open(&elf, file->path));
	TRY(target_describe(&now, &elf));
	if (mapped_file_is_unchanged(files, file, &now)) {
		heading->build_id = now.build_id;
		heading->fingerprint = now.fingerprint;
	}
	return NULL;
}

/* For a file that has no build id in the recording. */
static struct error *identify_build(const struct mapped_files *files,
				    const struct mapped_file *file, struct binary_heading *heading)
{
	heading->fingerprint = fingerprint_of(file->stamp);
	struct stat status;
	if (!heading->fingerprint && stat(file->path, &status) == 0 && S_ISREG(status.st_mode) &&
	    status.st_ino == file->stamp.inode) {
		struct error *error = read_build(files, file, heading);
		if (error == error_no_memory())
			return error;
		error_destroy(error); /* counts need no binary */
	}
	if (!heading->fingerprint && !heading->build_id.size)
		heading->recorded = (uint64_t)files->recorded.tv_sec * NANOSECONDS_PER_SECOND +
				    (uint64_t)files->recorded.tv_nsec;
	return NULL;
}

static struct error *store_file(struct reading *reading, const struct mapped_file *file)
{
	struct target_counts *counter = counts_of_target(&reading->counter, file->target);
	TRY_ALLOC(counter);
	TRY(keep_counts(counter));
	if (counter->kept.items.count == 0)
		return NULL;
	TRY(warn_of_doubtful_matches(reading, file->target));
	struct binary_heading heading = {
		file->path,	      file->build_id,	file->base,
		counter->own_samples, counter->samples, .period_unit = reading->info->period_unit};
	if (!file->is_in_kernel && !file->has_ambiguous_window)
		heading.window = file->window;
	if (!file->is_in_kernel && !file->build_id.size)
		TRY(identify_build(&reading->files, file, &heading));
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
		    error_fix(note_new(FINDING_BINARY_NOT_FOUND,
				       "%s: %" PRIu64 " samples are in %s, which has no build id "
				       "and is not kept as a binary",
				       reading->name, file->samples, file->path),
			      "if that is a program, link it with --build-id and record with "
			      "--buildid-mmap"));
}

struct error *store_reading(struct reading *reading)
{
	struct counts_store *store = reading->options->store;
	const struct recording_info *info = reading->info;
	const struct sample_stats *samples = &info->samples;
	if (info->is_stored)
		return error_in_file(store_absorb(store, &reading->stored), reading->name);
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
