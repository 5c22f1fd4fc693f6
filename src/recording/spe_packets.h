/*
 * The packets of Arm's Statistical Profiling Extension. The processor picks one operation in so
 * many, and describes it in a record: a run of packets up to an End or a Timestamp packet.
 */
#pragma once

#include "base/cursor.h"

/* The most that the architecture allows. */
enum { SPE_MAX_RECORD_SIZE = 2048 };

struct spe_record {
	uint64_t pc, target; /* 0 if absent, as is the next */
	uint64_t timestamp;
	uint32_t context; /* Linux keeps the thread's id there; or 0 */
	bool is_branch, is_not_taken, is_mispredicted;
	bool is_cancelled; /* it ran only speculatively */
};

enum spe_outcome {
	SPE_RECORD,
	SPE_DAMAGE,   /* bytes that are no record were passed over */
	SPE_NEED_MORE /* only padding was passed over; what is left may start a record */
};

enum spe_outcome spe_read_record(struct cursor *in, struct spe_record *record);
