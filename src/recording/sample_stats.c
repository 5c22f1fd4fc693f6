#include "recording/sample_stats.h"

void stats_count_sample(struct sample_stats *stats, bool has_time, const struct perf_sample *sample)
{
	stats->all++;
	stats->in_kernel += sample->in_kernel;
	stats->idle += sample->is_idle;
	stats->branch_depth = MAX(stats->branch_depth, sample->branch_count);
	if (!has_time)
		return;
	stats->first_time = stats->last_time ? MIN(stats->first_time, sample->time) : sample->time;
	stats->last_time = MAX(stats->last_time, sample->time);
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

void stats_credit_other_build(struct reading *reading, const struct perf_sample *sample,
			      uint64_t weight)
{
	const struct address_space *space =
		is_kernel_address(sample->ip) ? sample->kernel_space : sample->space;
	struct mapped_file *file = address_spaces_file(&reading->spaces, space, sample->ip);
	if (file && file->other_build)
		file->samples += weight;
}

static void credit_kernel(struct reading *reading, const struct perf_sample *sample)
{
	struct mapped_file *file =
		address_spaces_file(&reading->spaces, sample->kernel_space, sample->ip);
	if (sample->is_idle)
		return;
	if (file && strcmp(file->path, PERF_KERNEL_NAME) != 0)
		file->samples++;
	else
		reading->info->samples.in_kernel_itself++;
}

void stats_credit_file(struct reading *reading, const struct perf_sample *sample)
{
	if (sample->in_kernel) {
		credit_kernel(reading, sample);
		return;
	}
	struct mapped_file *file = address_spaces_file(&reading->spaces, sample->space, sample->ip);
	if (file) {
		file->samples++;
		return;
	}
	reading->info->samples.unmapped++;
	reading->info->samples.unmapped_with_branches += sample->branch_count > 0;
}
