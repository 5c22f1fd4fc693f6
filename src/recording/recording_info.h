/* What a recording says about itself: how it was made, and where its samples fell. */
#pragma once

#include "base/build_id.h"
#include "base/string_pool.h"
#include "counts/measure.h"
#include "recording/events.h"

/* Numbered as in an AUXTRACE_INFO record. */
enum trace_kind { TRACE_NONE, TRACE_INTEL_PT, TRACE_INTEL_BTS, TRACE_ETM, TRACE_SPE, TRACE_OTHER };

/* Numbers of samples, but for the last group. */
struct sample_stats {
	uint64_t all, with_branches;
	uint64_t in_kernel, idle; /* the idle are in the kernel too */
	uint64_t of_other_processes, of_guessed_processes;
	uint64_t without_deferred_chain;
	uint64_t without_period; /* counted for text only */
	/* Only where every file was followed. */
	uint64_t unmapped, unmapped_with_branches;
	uint64_t in_kernel_itself; /* not idle, nor in a module, nor left out by --pid */
	/* The two ways in which perf tells of losses. It may tell of the same ones in both. */
	uint64_t lost_records, lost_samples;
	uint64_t missed; /* in counts: those of `pgokit record`, which are not among the lost */

	uint64_t throttles, full_trace_buffers;
	uint64_t branch_depth;
	uint64_t first_time, last_time;
};

#define KERNEL_NAME "[kernel]"

struct sampled_file {
	const char *path;
	struct build_id build_id;
	uint64_t samples;
	bool is_target;
};

/* A zeroed one is empty. A text is NULL if the recording does not have it. */
struct recording_info {
	const char *name;
	bool is_text, is_aggregated;
	bool text_has_chains; /* for perf.data, the events tell */
	bool is_stored;	      /* a counts file: it has names of events, and no events */
	text_vec command;
	const char *cpu, *architecture, *perf_version;
	struct perf_events events;
	text_vec event_names;	    /* see recording_event_name */
	bool needs_branches;	    /* the conversion does, so that advice should ask for them */
	bool is_of_incidents;	    /* the samples that are used are of MEASURE_INCIDENTS */
	const char *incident_event; /* the name of such an event, if any is used */
	enum measure period_unit;   /* of those that are used as points */
	enum trace_kind trace;
	struct sample_stats samples;

	/* The sampled ones from the busiest down if `follows_every_file`, or else all by name. */
	VEC(struct sampled_file) files;
	bool follows_every_file;
	struct string_pool texts;
};

const char *recording_event_name(const struct recording_info *info, const struct perf_event *event);
const char *trace_name(enum trace_kind trace);
/* The event of this mode that has most samples, or NULL if none has any. */
const struct perf_event *recording_busiest_event(const struct recording_info *info,
						 enum branch_mode mode);
/* For text, whose events have nothing but a name. Adds the event if it is new. */
MUST_CHECK struct error *recording_find_event(struct recording_info *info, const char *name,
					      uint32_t *index);
static inline bool recording_has_content(const struct recording_info *info)
{
	return info->samples.all > 0 || info->events.list.count > 0;
}

void recording_info_deinit(struct recording_info *info);
