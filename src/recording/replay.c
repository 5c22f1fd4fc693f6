/* A counts file in place of recordings: its items are counted as their samples would have been. */
#include "counts/file.h"
#include "recording/reading.h"

struct replay {
	struct reading *reading;
	const struct recording_target *target;
	struct target_counts *counter;
	enum place_base base;
	uint64_t shift; /* from the recorded file to the target's */
	uint64_t total; /* of the counts that the items stand for */
};

static struct error *read_totals(void *self, const struct counts_totals *totals)
{
	struct reading *reading = ((struct replay *)self)->reading;
	struct recording_info *info = reading->info;
	info->samples.all = totals->samples;
	info->samples.with_branches = totals->with_branches;
	info->samples.in_kernel = totals->in_kernel;
	info->samples.lost_samples = totals->lost;
	info->samples.missed = totals->missed;
	reading->branch_entries = totals->branch_entries;
	return NULL;
}

static struct error *read_event(void *self, const char *name)
{
	struct recording_info *info = ((struct replay *)self)->reading->info;
	name = intern(&info->texts, name);
	TRY_ALLOC(name && vec_push(&info->event_names, name));
	return NULL;
}

static struct error *read_binary(void *self, const struct binary_heading *heading,
				 bool *wants_items)
{
	struct replay *replay = self;
	struct reading *reading = replay->reading;
	struct mapped_file *file;
	TRY(mapped_files_get_stored(&reading->files, heading, &file));
	file->is_mapped = true;
	file->is_in_kernel = heading->base != FROM_FILE_START;
	if (strcmp(file->path, PERF_KERNEL_NAME) == 0)
		add_to(&reading->info->samples.in_kernel_itself, heading->own_samples);
	else
		file->samples = saturating_add(file->samples, heading->own_samples);

	*wants_items = file->target && file->is_in_kernel == (file->target->kind != IMAGE_PROGRAM);
	if (!*wants_items)
		return NULL;
	replay->target = file->target;
	replay->base = heading->base;
	replay->shift =
		target_offset_of_window(file->target, heading->window) - heading->window.offset;
	TRY_ALLOC(replay->counter = counts_of_target(&reading->counter, file->target));
	TRY(counts_create(&replay->counter->counts));
	replay->counter->counting.cache.counts = replay->counter->counts;
	enum measure *unit = &replay->counter->stored_period_unit;
	*unit = replay->counter->samples ? common_measure(*unit, heading->period_unit)
					 : heading->period_unit;
	if (reading->options->use != USE_POINTS)
		add_to(&replay->counter->samples, heading->traced_samples);
	return NULL;
}

static void locate(const struct replay *replay, uint32_t *place)
{
	if (*place > MAX_CODE_OFFSET)
		return;
	if (replay->base == FROM_FILE_START) {
		uint64_t offset = *place + replay->shift;
		*place = offset <= MAX_CODE_OFFSET ? (uint32_t)offset : OUTSIDE;
		return;
	}
	const struct recording_target *target = replay->target;
	uint64_t address = *place + (replay->base == FROM_KERNEL_STEXT ? target->anchors.stext
								       : target->anchors.text);
	bool is_freed = target->kind == IMAGE_MODULE && address >= MODULE_INIT_ADDRESS;
	*place = is_freed ? OUTSIDE : target_offset_of(target, address);
}

static struct error *replay_trace(struct replay *replay, struct trace_key key,
				  struct item_figures figures)
{
	locate(replay, &key.from);
	locate(replay, &key.to);
	locate(replay, &key.end);
	if ((key.from & key.to) == OUTSIDE)
		return NULL;
	return counts_merge_trace(replay->counter->counts,
				  (struct trace_count){key, figures.count, figures.mispredicted,
						       figures.in_first_half});
}

static struct error *replay_branches(struct replay *replay, struct item *item,
				     const struct sample *sample)
{
	if (replay->shift) {
		vec_each(place, &item->chain)
			locate(replay, place);
		vec_each(branch, &item->branches) {
			locate(replay, &branch->from);
			locate(replay, &branch->to);
		}
	}
	struct target_counts *counter = replay->counter;
	struct chain_sink unwinder = replay->target->unwinder;
	add_to(&counter->samples, sample->weight);
	return unwinder.count ? unwinder.count(unwinder.self, &counter->counting, sample)
			      : cache_add_sample(&counter->counting.cache, sample);
}

static struct error *replay_point(struct replay *replay, struct item *item, struct sample sample)
{
	uint32_t *chain = item->chain.items;
	size_t limit = replay->reading->options->callers_of_points, length = 0;
	for (size_t i = 0; i < item->chain.count && length <= limit; i++) {
		locate(replay, &chain[i]);
		if (length == 0 || (chain[i] & chain[length - 1]) != OUTSIDE)
			chain[length++] = chain[i];
	}
	if (length == 1 && chain[0] == OUTSIDE)
		return NULL;
	sample.chain_length = length;
	add_to(&replay->counter->samples, sample.weight);
	return cache_add_point(&replay->counter->counting.cache, &sample);
}

static struct error *read_item(void *self, struct cursor key, struct item *item,
			       struct item_figures figures)
{
	struct replay *replay = self;
	replay->total = saturating_add(
		replay->total, saturating_multiply(figures.count, MAX(item->branches.count, 1)));
	if (replay->total > MAX_TOTAL_COUNT)
		return error_fix(error_new(FINDING_LIMIT, "the counts add up to more than 2^48"),
				 "scale them down, as with `pgokit merge -w 1/1000,FILE`");
	if (item->kind == ITEM_CHAINED_SAMPLE && replay->base != FROM_FILE_START)
		return error_damaged(cursor_offset(&key),
				     "the kernel's branches have a call chain");

	enum sample_use use = replay->reading->options->use;
	struct sample sample = {item->branches.items, item->branches.count, item->chain.items,
				item->chain.count,    figures.count,	    figures.in_first_half,
				figures.periods};
	switch (item->kind) {
	case ITEM_TRACE:
		return use != USE_POINTS ? replay_trace(replay, item->trace, figures) : NULL;
	case ITEM_CHAINED_SAMPLE:
		return use != USE_POINTS ? replay_branches(replay, item, &sample) : NULL;
	case ITEM_POINT:
		return use != USE_BRANCHES ? replay_point(replay, item, sample) : NULL;
	default:
		return use == USE_POINTS ? replay_point(replay, item, sample) : NULL;
	}
}

static struct error *read_as_it_is(struct reading *reading)
{
	TRY(counts_file_read(&reading->stream, &reading->stored));
	vec_each(event, &reading->stored.events)
		TRY(read_event(&(struct replay){.reading = reading}, event->key));
	return NULL;
}

struct error *read_counts_file(struct reading *reading)
{
	const struct recording_options *options = reading->options;
	const struct recording_target *lone = lone_target(options);
	if (options->pids.count > 0)
		return error_fix(error_new(FINDING_USAGE, "counts do not tell processes apart"),
				 "give --pid to `pgokit convert -f counts`, with the recording");
	if (lone && !lone->path)
		return error_fix(
			error_new(FINDING_USAGE, "these are counts, which are examined by binary"),
			"name one with -b; `pgokit show` lists them");
	reading->info->is_stored = reading->spaces.follows_every_file = true;
	if (options->store)
		return read_as_it_is(reading);
	struct replay replay = {.reading = reading};
	TRY(counts_file_visit(&reading->stream,
			      &(struct counts_visitor){&replay, read_totals, read_event,
						       read_binary, read_item}));
	vec_each(target, &reading->counter.targets)
		if (*target)
			TRY(cache_finish(&(*target)->counting.cache));
	return NULL;
}
