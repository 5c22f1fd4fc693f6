#include "recording/reading.h"

enum { MAX_EVENTS_OF_TEXT = 4096 };

const char *recording_event_name(const struct recording_info *info, const struct perf_event *event)
{
	static const char *const hardware[] = {"cycles",       "instructions", "cache-references",
					       "cache-misses", "branches",     "branch-misses"};
	static const char *const software[] = {"cpu-clock", "task-clock", "page-faults"};
	size_t index = (size_t)(event - info->events.list.items);
	uint64_t config = event->attr.config;
	if (index < info->event_names.count && *info->event_names.items[index])
		return info->event_names.items[index];
	/* On a hybrid processor, the upper half names the kind of core. */
	if (event->attr.type == PERF_TYPE_HARDWARE && (uint32_t)config < ARRAY_SIZE(hardware))
		return hardware[(uint32_t)config];
	if (event->attr.type == PERF_TYPE_SOFTWARE && config < ARRAY_SIZE(software))
		return software[config];
	bool is_raw = event->attr.type == PERF_TYPE_RAW || event->attr.type >= PERF_TYPE_MAX;
	return is_raw ? event->code : "an unnamed event";
}

const char *trace_name(enum trace_kind trace)
{
	static const char *const names[] = {
		[TRACE_NONE] = NULL,
		[TRACE_INTEL_PT] = "Intel PT",
		[TRACE_INTEL_BTS] = "Intel BTS",
		[TRACE_ETM] = "Arm ETM",
		[TRACE_SPE] = "Arm SPE",
		[TRACE_OTHER] = "hardware",
	};
	return names[trace];
}

const struct perf_event *recording_busiest_event(const struct recording_info *info,
						 enum branch_mode mode)
{
	const struct perf_event *busiest = NULL;
	vec_each(event, &info->events.list)
		if (event->branch_mode == mode && event->samples > (busiest ? busiest->samples : 0))
			busiest = event;
	return busiest;
}

struct error *recording_find_event(struct recording_info *info, const char *name, uint32_t *index)
{
	for (*index = 0; *index < info->event_names.count; ++*index)
		if (strcmp(info->event_names.items[*index], name) == 0)
			return NULL;
	if (*index == MAX_EVENTS_OF_TEXT)
		return error_fix(error_new(FINDING_LIMIT, "the text names more than %d events",
					   MAX_EVENTS_OF_TEXT),
				 "give perf.data itself");
	name = intern(&info->texts, name);
	TRY_ALLOC(name && vec_push(&info->event_names, name) &&
		  vec_push(&info->events.list, (struct perf_event){.attr.type = PERF_TYPE_MAX}));
	return NULL;
}

static int compare_by_samples(const void *left, const void *right)
{
	const struct sampled_file *a = left, *b = right;
	return COMPARE(b->samples, a->samples) ?: strcmp(a->path, b->path);
}

static struct error *list_file(struct recording_info *info, struct sampled_file file)
{
	if (info->follows_every_file && file.samples == 0)
		return NULL;
	file.path = intern(&info->texts, file.path);
	TRY_ALLOC(file.path && vec_push(&info->files, file));
	return NULL;
}

struct error *recording_list_files(struct reading *reading)
{
	struct recording_info *info = reading->info;
	info->follows_every_file = reading->spaces.follows_every_file;
	struct sampled_file kernel = {KERNEL_NAME, .samples = info->samples.in_kernel_itself};
	vec_each(entry, &reading->files.entries) {
		const struct mapped_file *file = entry->file;
		bool is_kernel = strcmp(file->path, PERF_KERNEL_NAME) == 0;
		if (is_kernel && file->build_id.size)
			kernel.build_id = file->build_id;
		kernel.is_target |= is_kernel && file->target;
		if (file->is_mapped)
			TRY(list_file(info, (struct sampled_file){file->path, file->build_id,
								  file->samples,
								  file->match != MATCH_NONE}));
	}
	if (info->follows_every_file) {
		TRY(list_file(info, kernel));
		TRY(list_file(info,
			      (struct sampled_file){"[idle]", .samples = info->samples.idle}));
		TRY(list_file(info, (struct sampled_file){"[unmapped]",
							  .samples = info->samples.unmapped}));
	}
	vec_sort(&info->files, compare_by_samples);
	return NULL;
}

void recording_info_deinit(struct recording_info *info)
{
	vec_deinit(&info->command);
	perf_events_deinit(&info->events);
	vec_deinit(&info->event_names);
	vec_deinit(&info->files);
	string_pool_deinit(&info->texts);
	*info = (struct recording_info){0};
}
