/* The events of a recording. An event's attributes give the layout of its records. */
#pragma once

#include "base/cursor.h"
#include "base/map.h"
#include "recording/format.h"
#include "recording/space_tree.h"

enum branch_mode {
	BRANCHES_NONE,
	BRANCHES_ALL,
	BRANCHES_FILTERED,   /* only calls, say: what lies between two entries is no range */
	BRANCHES_CALL_STACK, /* --call-graph lbr: open calls, not a history */
};

struct perf_event {
	struct perf_event_attr attr;
	enum branch_mode branch_mode;
	char code[sizeof("r") + 16]; /* as perf spells a raw event, for one that has no name */
	uint64_t samples, with_branches;
	bool lacks_periods;
	bool gives_branches, gives_points; /* see choice.h */
};

static inline bool event_is_used(const struct perf_event *event)
{
	return event->gives_branches || event->gives_points;
}

static inline bool is_clock_event(const struct perf_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config <= PERF_COUNT_SW_TASK_CLOCK;
}

struct perf_event_id {
	uint64_t key;
	size_t event;
};

struct perf_events {
	VEC(struct perf_event) list;
	MAP(struct perf_event_id) ids;
};

/* What Arm SPE tells of the operation at a sample's address. */
struct spe_origin {
	uint64_t next;		      /* after a branch, taken or not; otherwise 0 */
	uint32_t context, owner, cpu; /* the thread that it names, and those of its buffer */
	bool is_mispredicted, needs_process;
};

/* The parts of a sample that we use. The pointers lead into its record, and may be unaligned. */
struct perf_sample {
	const uint8_t *branches; /* struct perf_branch, newest first */
	const uint8_t *chain;	 /* uint64_t, leaf first */
	uint32_t branch_count, chain_length;
	uint64_t ip, time;
	uint64_t period;     /* 0 if not known */
	uint32_t pid, event; /* the latter by its index */
	bool has_time, in_kernel, is_idle, is_of_guest;
	bool has_all_branches; /* its event is of BRANCHES_ALL */
	bool is_from_stop;     /* of `pgokit record`, with the others of the same time */
	bool is_from_spe;      /* then `spe` stands in for `branches` */
	struct spe_origin spe;
	struct address_space space, kernel_space; /* filled in once they are known */
};

typedef VEC(struct perf_sample) perf_sample_vec;

/* `attr` may have any size. `ids` holds the ids that records use for this event. */
MUST_CHECK struct error *perf_events_add(struct perf_events *events, struct cursor attr,
					 struct cursor ids);
/* The same, from the body of a pipe's HEADER_ATTR record. */
MUST_CHECK struct error *perf_events_add_record(struct perf_events *events, struct cursor body);
void perf_events_deinit(struct perf_events *events);

/* The events from one sample to the next, or 0 if the kernel varies that. */
uint64_t event_period(const struct perf_event *event);
/* Sets all before `spe`. Leaves the time 0 if the sample has none. */
MUST_CHECK struct error *perf_parse_sample(const struct perf_events *events,
					   const struct cursor *body, struct perf_sample *sample);
/* Finds the time at the end of a kernel record other than a sample, if it has one. */
bool perf_record_time(const struct perf_events *events, struct cursor body, uint64_t *time);

/* UINT32_MAX for what is not known. */
struct record_origin {
	uint32_t pid, tid, cpu;
};

/* Finds, in the same place, on whose behalf it was written. */
struct record_origin perf_record_origin(const struct perf_events *events, struct cursor body);
