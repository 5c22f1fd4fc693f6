#include "recording/aggregated.h"

#include "recording/sample_stats.h"

const char *first_telling_line(const struct stream *stream, bool (*is_neutral)(const char *line))
{
	const char *at = (const char *)stream->head;
	scan_text(&at, BYTE_ORDER_MARK);
	for (at += strspn(at, " \t\r\n"); *at && is_neutral(at); at += strspn(at, " \t\r\n"))
		at += strcspn(at, "\n");
	return at;
}

struct error *unnamed_target(const struct reading *reading, struct recording_target **target)
{
	*target = lone_target(reading->options);
	if (*target && (*target)->path)
		return NULL;
	return error_fix(error_new(FINDING_AGGREGATED_COUNTS,
				   "these are aggregated counts that do not name their binary"),
			 "name that one binary with -b");
}

static struct error *admit(struct reading *reading, const struct recording_target *target,
			   uint64_t count, bool is_point, struct counts **counts)
{
	struct target_counts *counter =
		counts_of_event(&reading->counter, reading->event, is_point, target);
	TRY_ALLOC(counter);
	add_to(&counter->samples, count);
	*counts = counter->counts;
	return check_total_count(counter->samples);
}

struct error *aggregated_add_trace(struct reading *reading, const struct recording_target *target,
				   struct trace_count trace)
{
	if (reading->options->use == USE_POINTS || trace.count == 0)
		return NULL;
	stats_count_text(reading->info, reading->event, trace.count, true, 0);
	if (!target || (trace.key.from > MAX_CODE_OFFSET && trace.key.to == OUTSIDE))
		return NULL;
	struct counts *counts;
	TRY(admit(reading, target, trace.count, false, &counts));
	return counts_merge_trace(counts, trace);
}

struct error *aggregated_add_point(struct reading *reading, const struct recording_target *target,
				   uint32_t place, uint64_t count)
{
	stats_count_text(reading->info, reading->event, count, false, 0);
	if (!target || reading->options->use == USE_BRANCHES || place == OUTSIDE || count == 0)
		return NULL;
	struct counts *counts;
	TRY(admit(reading, target, count, true, &counts));
	return counts_merge_point(counts,
				  (struct point_count){{place, NO_CALLERS}, .count = count});
}

struct error *check_text_is_whole(struct reading *reading, const struct lines *lines)
{
	if (lines->stream->cut_short)
		return error_new(FINDING_DAMAGED, "line %zu: the file is cut short", lines->number);
	if (!lines->is_unterminated)
		return NULL;
	return warn(reading->warnings,
		    error_fix(error_new(FINDING_TRUNCATED,
					"%s ends within line %zu, so it may be cut short, and its "
					"last number too",
					reading->name, lines->number),
			      "copy the file again; if it is whole, end it with a newline"));
}
