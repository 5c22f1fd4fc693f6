#include "perf/census.h"

void census_count_sample(struct sample_census *census, bool has_time,
			 const struct perf_sample *sample)
{
	census->all++;
	census->in_kernel += sample->in_kernel;
	census->idle += sample->is_idle;
	census->branch_depth = MAX(census->branch_depth, sample->branch_count);
	if (!has_time)
		return;
	census->first_time =
		census->last_time ? MIN(census->first_time, sample->time) : sample->time;
	census->last_time = MAX(census->last_time, sample->time);
}

void census_count_text(struct survey *survey, uint32_t event, uint64_t count, bool has_branches,
		       uint64_t period)
{
	uint64_t with_branches = has_branches ? count : 0;
	survey->samples.all = saturating_add(survey->samples.all, count);
	survey->samples.with_branches =
		saturating_add(survey->samples.with_branches, with_branches);
	if (event >= survey->events.list.count)
		return;
	struct perf_event *own = &survey->events.list.items[event];
	own->samples = saturating_add(own->samples, count);
	own->with_branches = saturating_add(own->with_branches, with_branches);
	own->lacks_periods |= period == 0;
}

void census_count_gap(struct sample_census *census, const struct record *record)
{
	struct cursor in = record->body;
	if (record->type == PERF_RECORD_THROTTLE) {
		census->throttles++;
	} else if (record->type == PERF_RECORD_AUX) {
		cursor_skip(&in, 2 * sizeof(uint64_t));
		census->full_trace_buffers += (cursor_u64(&in) & PERF_AUX_FLAG_TRUNCATED) != 0;
	} else if (record->type == PERF_RECORD_LOST) {
		cursor_u64(&in);
		census->lost_records = saturating_add(census->lost_records, cursor_u64(&in));
	} else if (!(record->misc & PERF_MISC_FILTERED_OUT)) {
		census->lost_samples = saturating_add(census->lost_samples, cursor_u64(&in));
	}
}

void census_credit_other_build(struct reading *reading, const struct perf_sample *sample,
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
		reading->survey->samples.in_kernel_itself++;
}

void census_credit_file(struct reading *reading, const struct perf_sample *sample)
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
	reading->survey->samples.unmapped++;
	reading->survey->samples.unmapped_with_branches += sample->branch_count > 0;
}
