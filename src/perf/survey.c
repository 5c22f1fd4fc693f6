#include "perf/reading.h"

enum { MAX_EVENTS_OF_TEXT = 4096 };

const char *survey_event_name(const struct survey *survey, const struct perf_event *event)
{
	static const char *const hardware[] = {"cycles",       "instructions", "cache-references",
					       "cache-misses", "branches",     "branch-misses"};
	static const char *const software[] = {"cpu-clock", "task-clock", "page-faults"};
	size_t index = (size_t)(event - survey->events.list.items);
	uint64_t config = event->attr.config;
	if (index < survey->event_names.count && *survey->event_names.items[index])
		return survey->event_names.items[index];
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

const struct perf_event *survey_busiest_event(const struct survey *survey, enum branch_mode mode)
{
	const struct perf_event *busiest = NULL;
	vec_each(event, &survey->events.list)
		if (event->branch_mode == mode && event->samples > (busiest ? busiest->samples : 0))
			busiest = event;
	return busiest;
}

struct error *survey_find_event(struct survey *survey, const char *name, uint32_t *index)
{
	for (*index = 0; *index < survey->event_names.count; ++*index)
		if (strcmp(survey->event_names.items[*index], name) == 0)
			return NULL;
	if (*index == MAX_EVENTS_OF_TEXT)
		return error_fix(error_new("limit", "the text names more than %d events",
					   MAX_EVENTS_OF_TEXT),
				 "give perf.data itself");
	name = intern(&survey->texts, name);
	TRY_ALLOC(name && vec_push(&survey->event_names, name) &&
		  vec_push(&survey->events.list, (struct perf_event){.attr.type = PERF_TYPE_MAX}));
	return NULL;
}

static int compare_by_samples(const void *left, const void *right)
{
	const struct sampled_file *a = left, *b = right;
	return a->samples != b->samples ? COMPARE(b->samples, a->samples)
					: strcmp(a->path, b->path);
}

static struct error *list_file(struct survey *survey, struct sampled_file file)
{
	if (survey->follows_every_file && file.samples == 0)
		return NULL;
	file.path = intern(&survey->texts, file.path);
	TRY_ALLOC(file.path && vec_push(&survey->files, file));
	return NULL;
}

struct error *survey_list_files(struct reading *reading)
{
	struct survey *survey = reading->survey;
	survey->follows_every_file = reading->spaces.census;
	struct sampled_file kernel = {KERNEL_NAME, .samples = survey->samples.in_kernel_itself};
	vec_each(entry, &reading->files.entries) {
		const struct mapped_file *file = entry->file;
		bool is_kernel = strcmp(file->path, PERF_KERNEL_NAME) == 0;
		if (is_kernel && file->build_id.size)
			kernel.build_id = file->build_id;
		kernel.is_target |= is_kernel && file->target;
		if (file->is_mapped)
			TRY(list_file(survey, (struct sampled_file){file->path, file->build_id,
								    file->samples,
								    file->match != MATCH_NONE}));
	}
	if (survey->follows_every_file) {
		TRY(list_file(survey, kernel));
		TRY(list_file(survey,
			      (struct sampled_file){"[idle]", .samples = survey->samples.idle}));
		TRY(list_file(survey, (struct sampled_file){"[unmapped]",
							    .samples = survey->samples.unmapped}));
	}
	vec_sort(&survey->files, compare_by_samples);
	return NULL;
}

void survey_deinit(struct survey *survey)
{
	vec_deinit(&survey->command);
	perf_events_deinit(&survey->events);
	vec_deinit(&survey->event_names);
	vec_deinit(&survey->files);
	string_pool_deinit(&survey->texts);
	*survey = (struct survey){0};
}
