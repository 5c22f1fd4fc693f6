#include "recording/sample_stats.h"

static void add_times(struct sample_stats *stats, uint64_t first, uint64_t last)
{
	stats->first_time = stats->last_time ? MIN(stats->first_time, first) : first;
	stats->last_time = MAX(stats->last_time, last);
}

void stats_count_sample(struct sample_stats *stats, const struct perf_sample *sample)
{
	stats->all++;
	stats->in_kernel += sample->in_kernel;
	stats->idle += sample->is_idle;
	stats->branch_depth = MAX(stats->branch_depth, sample->branch_count);
	if (sample->has_time)
		add_times(stats, sample->time, sample->time);
}

void stats_count_text(struct recording_info *info, uint32_t event, uint64_t count,
		      bool has_branches, uint64_t period)
{
	uint64_t with_branches = has_branches ? count : 0;
	add_to(&info->samples.all, count);
	add_to(&info->samples.with_branches, with_branches);
	if (event >= info->events.list.count)
		return;
	struct perf_event *own = &info->events.list.items[event];
	add_to(&own->samples, count);
	add_to(&own->with_branches, with_branches);
	own->lacks_periods |= period == 0;
}

void stats_count_gap(struct sample_stats *stats, const struct record *record)
{
	struct cursor in = record->body;
	if (record->type == PERF_RECORD_THROTTLE) {
		stats->throttles++;
	} else if (record->type == PERF_RECORD_AUX) {
		cursor_skip(&in, 2 * sizeof(uint64_t));
		stats->full_trace_buffers += (cursor_u64(&in) & PERF_AUX_FLAG_TRUNCATED) != 0;
	} else if (record->type == PERF_RECORD_LOST) {
		cursor_u64(&in);
		add_to(&stats->lost_records, cursor_u64(&in));
	} else if (!(record->misc & PERF_MISC_FILTERED_OUT)) {
		add_to(&stats->lost_samples, cursor_u64(&in));
	}
}

void stats_credit_other_build(const struct perf_sample *sample, uint64_t weight)
{
	const struct space_node *node = address_space_node(
		is_kernel_address(sample->ip) ? sample->kernel_space : sample->space, sample->ip);
	if (node && !node->mapping.target)
		node->file->samples += weight;
}

struct error *tally_sample(struct reading_tally *tally, const struct recording_options *options,
			   struct perf_sample *sample)
{
	while (tally->events.count <= sample->event)
		TRY_ALLOC(vec_add(&tally->events));
	struct event_tally *event = &tally->events.items[sample->event];
	event->samples++;
	event->lacks_periods |= sample->period == 0;
	tally->branch_entries += sample->branch_count;
	stats_count_sample(&tally->stats, sample);
	if (!sample->has_all_branches)
		sample->branch_count = 0;
	event->with_branches += sample->branch_count > 0;
	tally->stats.of_other_processes += !wants_process(options, sample->pid);
	return NULL;
}

static void credit(struct reading_tally *tally, struct mapped_file *file)
{
	struct file_tally *own =
		&tally->files[hash_mix(0, (uintptr_t)file) % ARRAY_SIZE(tally->files)];
	if (own->file != file) {
		if (own->file)
			own->file->samples += own->samples;
		*own = (struct file_tally){file, 0};
	}
	own->samples++;
}

void tally_file(struct reading_tally *tally, const struct perf_sample *sample)
{
	if (sample->in_kernel && sample->is_idle)
		return;
	const struct space_node *node = address_space_node(
		sample->in_kernel ? sample->kernel_space : sample->space, sample->ip);
	if (node && (!sample->in_kernel || strcmp(node->file->path, PERF_KERNEL_NAME) != 0)) {
		credit(tally, node->file);
	} else if (sample->in_kernel) {
		tally->stats.in_kernel_itself++;
	} else {
		tally->stats.unmapped++;
		tally->stats.unmapped_with_branches += sample->branch_count > 0;
	}
}

void tally_hand_in(const struct reading_tally *tally, struct reading *reading)
{
	struct sample_stats *sum = &reading->info->samples;
	const struct sample_stats *own = &tally->stats;
	sum->all += own->all;
	sum->in_kernel += own->in_kernel;
	sum->idle += own->idle;
	sum->of_other_processes += own->of_other_processes;
	sum->unmapped += own->unmapped;
	sum->unmapped_with_branches += own->unmapped_with_branches;
	sum->in_kernel_itself += own->in_kernel_itself;
	sum->without_deferred_chain += own->without_deferred_chain;
	add_to(&sum->lost_records, own->lost_records);
	add_to(&sum->lost_samples, own->lost_samples);
	sum->throttles += own->throttles;
	sum->full_trace_buffers += own->full_trace_buffers;
	sum->branch_depth = MAX(sum->branch_depth, own->branch_depth);
	if (own->last_time)
		add_times(sum, own->first_time, own->last_time);
	reading->branch_entries += tally->branch_entries;
	for (size_t i = 0; i < tally->events.count; i++) {
		struct perf_event *event = &reading->info->events.list.items[i];
		event->samples += tally->events.items[i].samples;
		event->with_branches += tally->events.items[i].with_branches;
		event->lacks_periods |= tally->events.items[i].lacks_periods;
		sum->with_branches += tally->events.items[i].with_branches;
	}
	for (size_t i = 0; i < ARRAY_SIZE(tally->files); i++)
		if (tally->files[i].file)
			tally->files[i].file->samples += tally->files[i].samples;
}

void reading_tally_deinit(struct reading_tally *tally)
{
	vec_deinit(&tally->events);
}
