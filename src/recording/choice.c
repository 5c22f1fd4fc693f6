#include "recording/choice.h"

#include "recording/spe.h"

#include <strings.h>

/* "cpu_core/cycles,period=9/u" is "cycles" on the PMU "cpu_core". */
struct event_name {
	const char *pmu, *base;
	size_t pmu_length, base_length;
};

static struct event_name split_name(const char *name)
{
	const char *slash = strchr(name, '/'), *colon = strrchr(name, ':');
	if (!slash) {
		bool has_modifiers = colon && !colon[1 + strspn(colon + 1, "ukhpPGHSDIWebR")];
		return (struct event_name){name, name, 0,
					   has_modifiers ? (size_t)(colon - name) : strlen(name)};
	}
	const char *inner = slash + 1;
	size_t outer_length = (size_t)(slash - name), first_length = strcspn(inner, ",=/");
	if (first_length > 0 && inner[first_length] != '=')
		return (struct event_name){name, inner, outer_length, first_length};
	if (starts_with(inner, "event=") || starts_with(inner, "config="))
		return (struct event_name){name, inner, outer_length, strcspn(inner, "/")};
	return (struct event_name){name, name, 0, outer_length};
}

static bool is_same_text(const char *a, size_t a_length, const char *b, size_t b_length)
{
	return a_length == b_length && strncasecmp(a, b, a_length) == 0;
}

static bool has_name(const char *name, const char *wanted)
{
	struct event_name parts = split_name(name);
	return strcasecmp(name, wanted) == 0 ||
	       is_same_text(parts.base, parts.base_length, wanted, strlen(wanted));
}

/* The numbers that Intel and AMD share or do not both use, and those of Arm's architecture. */
static enum measure measure_of_code(const struct recording_info *info, uint64_t config)
{
	static const struct {
		bool is_arm;
		uint8_t code;
		enum measure measure;
	} codes[] = {
		{false, 0xc4, MEASURE_BRANCHES},  {false, 0xc0, MEASURE_INSTRUCTIONS},
		{false, 0x3c, MEASURE_CYCLES},	  {false, 0x76, MEASURE_CYCLES},
		{false, 0xc3, MEASURE_INCIDENTS}, {false, 0xc5, MEASURE_INCIDENTS},
		{true, 0x21, MEASURE_BRANCHES},	  {true, 0x08, MEASURE_INSTRUCTIONS},
		{true, 0x11, MEASURE_CYCLES},	  {true, 0x10, MEASURE_INCIDENTS},
		{true, 0x22, MEASURE_INCIDENTS},
	};
	bool is_arm = info->architecture && *info->architecture == 'a';
	for (size_t i = 0; i < ARRAY_SIZE(codes); i++)
		if (codes[i].is_arm == is_arm &&
		    codes[i].code == (config & (is_arm ? UINT16_MAX : UINT8_MAX)))
			return codes[i].measure;
	return MEASURE_UNKNOWN;
}

static enum measure measure_of(const struct recording_info *info, const struct perf_event *event)
{
	uint32_t type = event->attr.type;
	if (spe_made_event(event))
		return MEASURE_INSTRUCTIONS;
	if (type == PERF_TYPE_TRACEPOINT || type == PERF_TYPE_BREAKPOINT)
		return MEASURE_INCIDENTS;
	enum measure measure = measure_of_name(recording_event_name(info, event));
	if (measure != MEASURE_UNKNOWN || type == PERF_TYPE_HARDWARE)
		return measure;
	if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_HW_CACHE)
		return is_clock_event(event) ? MEASURE_TIME : MEASURE_INCIDENTS;
	return measure_of_code(info, event->attr.config);
}

/* Each kind of core has an event of its own, and so may the kernel and the user's code. */
static bool are_alike(const struct recording_info *info, const struct perf_event *a,
		      const struct perf_event *b)
{
	if (spe_made_event(a) && spe_made_event(b))
		return true;
	struct event_name x = split_name(recording_event_name(info, a)),
			  y = split_name(recording_event_name(info, b));
	bool on_other_cores = x.pmu_length && y.pmu_length &&
			      !is_same_text(x.pmu, x.pmu_length, y.pmu, y.pmu_length);
	return measure_of(info, a) == measure_of(info, b) &&
	       (on_other_cores || is_same_text(x.base, x.base_length, y.base, y.base_length));
}

/*
 * The lowest is best. A stack holds a fixed number of taken branches, so it is fairest to take one
 * every so many of those. As plain samples, branches would show nothing but their own places.
 */
static unsigned rank_of(const struct recording_info *info, const struct perf_event *event,
			bool for_branches)
{
	enum measure measure = measure_of(info, event);
	if (measure != MEASURE_BRANCHES)
		return 2 * measure;
	if (!for_branches)
		return 2 * MEASURE_TIME + 1;
	return strcasestr(recording_event_name(info, event), "taken") ? 0 : 1;
}

static bool is_candidate(const struct reading *reading, const struct perf_event *event,
			 bool for_branches)
{
	const char *wanted = reading->options->event;
	return (for_branches ? event->with_branches : event->samples) > 0 &&
	       (!wanted || has_name(recording_event_name(reading->info, event), wanted));
}

/* Marks the best event and its like. Gives the best, or NULL. */
static const struct perf_event *choose(struct reading *reading, bool for_branches)
{
	struct recording_info *info = reading->info;
	const struct perf_event *best = NULL;
	unsigned best_rank = 0;
	vec_each(event, &info->events.list) {
		if (!is_candidate(reading, event, for_branches))
			continue;
		unsigned rank = rank_of(info, event, for_branches);
		if (!best || rank < best_rank ||
		    (rank == best_rank && event->samples > best->samples)) {
			best = event;
			best_rank = rank;
		}
	}
	vec_each(event, &info->events.list) {
		/* The events that `perf inject` makes of SPE are views of the same operations. */
		bool may_join = is_candidate(reading, event, for_branches) ||
				(spe_made_event(event) && !reading->options->event);
		*(for_branches ? &event->gives_branches : &event->gives_points) =
			best && may_join && are_alike(info, best, event);
	}
	return best;
}

/* A counts file has the names of its events, and their samples added up. */
static struct error *check_stored_events(struct reading *reading)
{
	struct recording_info *info = reading->info;
	const char *wanted = reading->options->event;
	info->is_of_incidents = info->event_names.count > 0;
	vec_each(name, &info->event_names) {
		if (wanted && !has_name(*name, wanted))
			return error_fix(
				error_new(
					FINDING_USAGE,
					"%s has counts of %s, and counts do not tell events apart",
					reading->name, *name),
				"give --event to `pgokit convert -f counts`, with the recording");
		if (measure_of_name(*name) == MEASURE_INCIDENTS)
			info->incident_event = *name;
		else
			info->is_of_incidents = false;
	}
	return NULL;
}

static enum measure find_period_unit(const struct recording_info *info,
				     const struct perf_event *best)
{
	vec_each(event, &info->events.list)
		if (event->gives_points && event->lacks_periods)
			return MEASURE_NONE;
	if (best)
		return measure_of(info, best);
	return info->is_text && !info->is_aggregated && !info->samples.without_period
		       ? MEASURE_UNKNOWN
		       : MEASURE_NONE;
}

struct error *choose_events(struct reading *reading)
{
	struct recording_info *info = reading->info;
	enum sample_use use = reading->options->use;
	if (info->is_stored)
		return check_stored_events(reading);
	const struct perf_event *for_branches = use != USE_POINTS ? choose(reading, true) : NULL,
				*for_points = use != USE_BRANCHES ? choose(reading, false) : NULL,
				*best = for_branches ? for_branches : for_points;
	info->period_unit = find_period_unit(info, for_points);
	info->is_of_incidents = best && measure_of(info, best) == MEASURE_INCIDENTS;
	info->incident_event = info->is_of_incidents ? recording_event_name(info, best) : NULL;
	return best || !reading->options->event
		       ? counter_keep_chosen(&reading->counter, &info->events)
		       : NULL;
}
