#include "advice/events.h"

#include "base/writer.h"

enum { MAX_EVENTS_LISTED = 5 };

/* Gives how many events it found. */
static size_t list_events(struct writer *out, const struct recording_info *info, bool used)
{
	size_t count = 0;
	vec_each(event, &info->events.list)
		if (event->samples > 0 && event_is_used(event) == used &&
		    count++ < MAX_EVENTS_LISTED)
			put_format(out, "%s%" PRIu64 " of %s", count > 1 ? ", " : "",
				   event->samples, recording_event_name(info, event));
	if (count > MAX_EVENTS_LISTED)
		put_format(out, " and those of %zu more", count - MAX_EVENTS_LISTED);
	return count;
}

struct error *warn_of_events(const struct recording_info *info, const char *wanted,
			     struct warnings *warnings)
{
	if (info->incident_event && !wanted)
		TRY(warn(warnings, error_fix(error_new(FINDING_BIASED_EVENT,
						       "%s: the samples of %s show where that "
						       "event happens, not how often code runs",
						       info->name, info->incident_event),
					     "record as `pgokit doctor` says; if this is what you "
					     "want, name it with --event")));

	SCOPED(writer_deinit) struct writer used = {0};
	SCOPED(writer_deinit) struct writer unused = {0};
	if (!list_events(&used, info, true) || !list_events(&unused, info, false))
		return NULL;
	return warn(warnings,
		    error_fix(note_new(FINDING_UNLIKE_EVENTS,
				       "%s has unlike events, whose samples do not "
				       "add up. Used: %s. Left out: %s",
				       info->name, writer_text(&used), writer_text(&unused)),
			      "to use another, name it with --event"));
}

struct error *explain_lack_of_event(const struct recording_info *info, const char *wanted)
{
	vec_each(event, &info->events.list)
		if (event_is_used(event))
			return NULL;
	if (!wanted || info->is_stored)
		return NULL;
	SCOPED(writer_deinit) struct writer others = {0};
	if (!list_events(&others, info, false))
		return error_fix(
			error_new(FINDING_EVENT_NOT_SAMPLED,
				  "%s does not name the events of its samples", info->name),
			"leave out --event, or give `perf script` the column: -F event,ip,brstack");
	return error_fix(error_new(FINDING_EVENT_NOT_SAMPLED,
				   "%s has no samples of %s%s; it has %s", info->name, wanted,
				   info->needs_branches ? " with branch stacks" : "",
				   writer_text(&others)),
			 "give --event one of those names, or leave it out");
}
