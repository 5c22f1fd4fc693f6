#include "convert/counts/reduce.h"

#include "advice/mistakes.h"

static struct error *take_recording(void *self, struct reading *reading, size_t index)
{
	struct recordings *run = self;
	TRY(recording_credit(reading, &run->report->totals));
	TRY(store_reading(reading));
	struct error *lack = run->info.is_stored
				     ? NULL
				     : explain_useless_recording(&run->info, reading->options);
	bool is_last_hope = reading->options->store->binaries.count == 0 &&
			    index + 1 == run->inputs.paths.count;
	return lack && !is_last_hope ? warn(&run->report->warnings, lack) : lack;
}

static struct error *read_recordings(struct recordings *run, struct counts_store *store)
{
	const struct convert_options *options = run->options;
	struct convert_report *report = run->report;
	struct recording_options how = {
		.targets = &run->binaries.targets,
		.store = store,
		.pids = options->pids,
		.event = options->event,
		.follows_every_file = true,
		.use = USE_EITHER,
		.prefers_branches = !options->ip_samples,
		.wants_chains = !options->contexts.ignore_chains,
		.callers_of_points = options->contexts.ignore_chains ? 0 : MAX_CHAIN_DEPTH,
		.progress = options->progress,
		.observer = options->observer,
	};
	TRY(recording_inputs_find(&run->inputs, options));
	TRY(read_each_recording(
		&run->inputs, &how,
		(struct recording_visitor){run, take_recording, &report->warnings, &run->info}));
	report->totals.samples = store->totals.samples;
	report->totals.branch_entries = store->totals.branch_entries;
	if (store->binaries.count > 0)
		return NULL;
	return error_fix(error_new(FINDING_EMPTY_PROFILE, "no sample fell in a known file"),
			 "`pgokit doctor` on the recording says where they fell");
}

static struct error *mark_wanted(const struct convert_options *options, const char *path,
				 const struct counts_store *store, bool *is_wanted)
{
	SCOPED(elf_close) struct elf elf = {0};
	SCOPED(target_deinit) struct recording_target target = {0};
	TRY(elf_open(&elf, path));
	TRY(target_describe(&target, &elf));
	bool has_samples = false;
	for (size_t i = 0; i < store->binaries.count; i++) {
		const struct binary_heading *heading = &store->binaries.items[i].heading;
		if (target_match(&target, heading->path, &heading->build_id,
				 options->ignore_build_id) != MATCH_NONE)
			has_samples = is_wanted[i] = true;
	}
	if (has_samples)
		return NULL;
	return error_fix(
		error_new(FINDING_BINARY_NOT_SAMPLED, "no recording has samples of %s", path),
		"give the binary that was recorded, or leave out -b to count every file");
}

static struct error *keep_named_binaries(const struct convert_options *options,
					 struct counts_store *store)
{
	SCOPED(vec_deinit) VEC(bool) is_wanted = {0};
	TRY_ALLOC(vec_reset(&is_wanted, store->binaries.count));
	for (size_t i = 0; i < options->binary_count; i++)
		TRY(mark_wanted(options, options->binaries[i], store, is_wanted.items));
	for (size_t i = 0; i < store->binaries.count; i++)
		if (!is_wanted.items[i])
			item_table_deinit(&store->binaries.items[i].table);
	return NULL;
}

struct error *reduce_recordings(struct recordings *run, const char *output)
{
	const struct convert_options *options = run->options;
	struct convert_report *report = run->report;
	SCOPED(store_deinit) struct counts_store store = {0};
	TRY(read_recordings(run, &store));
	if (options->binary_count > 0 && !options->all)
		TRY(keep_named_binaries(options, &store));
	vec_each(binary, &store.binaries) {
		report->distinct_traces += binary->table.items.count;
		if (binary->table.items.count > 0)
			add_to(&report->samples_in_binary, binary->heading.own_samples);
	}
	phases_end(&report->phases, "read recordings");

	SCOPED(writer_deinit) struct writer out = {0};
	TRY(writer_open(&out, output));
	TRY(counts_file_write(&store, &out));
	TRY(writer_commit(&out));
	phases_end(&report->phases, "write");
	return NULL;
}

/* It needs no binary, so `convert` calls reduce_recordings in place of a converter. */
const struct format counts_formats[] = {{.name = COUNTS_FORMAT, .options = "ignore-call-chains"},
					{0}};
