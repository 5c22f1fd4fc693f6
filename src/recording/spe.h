/*
 * From the Arm SPE data in perf.data to samples, each with one branch at most. Every CPU or thread
 * has a buffer of its own, and perf copies those out in turns.
 */
#pragma once

#include "recording/recording_info.h"
#include "recording/spe_threads.h"

/* How the processor's counter relates to perf's time. */
struct spe_clock {
	uint64_t shift, multiplier, zero;
	uint64_t base, mask; /* for a counter that wraps */
};

struct spe_buffer {
	uint32_t key;
	uint32_t cpu, owner;
	/* Offsets in all that the buffer ever held. */
	uint64_t end, end_of_last_record;
	byte_vec unfinished; /* the start of a record, up to `end` */
};

/* A zeroed one is ready. */
struct spe {
	uint32_t pmu_type;
	struct spe_clock clock;
	bool lacks_times; /* perf's own records do, so that the packets' are of no use */
	enum { SPE_NOTHING_YET, SPE_FROM_PACKETS, SPE_FROM_INJECTED } source;
	MAP(struct spe_buffer) buffers;
	struct spe_buffer *current;
	byte_vec bytes; /* scratch */
	struct spe_threads threads;
};

/* These take the bodies of AUXTRACE_INFO, TIME_CONV and AUXTRACE records. */
void spe_read_info(struct spe *spe, struct cursor body);
MUST_CHECK struct error *spe_read_clock(struct spe *spe, struct cursor body);
MUST_CHECK struct error *spe_start_data(struct spe *spe, struct cursor body,
					struct recording_info *info);
/*
 * Appends the samples in the next piece of data to its block. They have no process yet. One without
 * a time gets the next after `*latest_time`.
 */
MUST_CHECK struct error *spe_read_data(struct spe *spe, const struct record *piece,
				       struct recording_info *info, uint64_t *latest_time);

/* Whether `perf inject` made the samples of this event from SPE data. */
bool spe_made_event(const struct perf_event *event);
/* Makes such a sample like our own. False if it would count an operation a second time. */
bool spe_adopt_sample(struct spe *spe, const struct perf_events *events,
		      const struct perf_event *event, struct perf_sample *sample);
void spe_deinit(struct spe *spe);
