/* Which methods of two profiles have other bytecode, and which of their offsets belong together. */
#pragma once

#include "profile/iprof/iprof.h"

/* Every array of two has the first profile's part, and then the second's. */
struct paired_method {
	uint64_t key; /* site_key_name of its name */
	bool ran[2];
	bool has_counters;
	bool has_changed; /* its conditionals and virtual calls cannot be of one bytecode */
	bool has_moved_calls;
	/* The largest count of an arm or type that the other profile never saw at that place. */
	uint64_t largest_new[2];

	/* Evidence, while it is gathered. */
	bool has_own_point[2], has_shared_call;
	uint32_t moved_callees;
};

/* A conditional, a virtual call or an `instanceof`, in any context. */
struct paired_point {
	struct point_key {
		uint64_t method;
		int32_t bci;
		uint32_t section;
	} key;
	bool is_seen[2], is_paired[2];
	int32_t partner[2]; /* the offset in the other profile */
	size_t arms[2];
	uint64_t jumps[2]; /* a hash of how far its arms lead */
	bool has_unsure_jumps;
};

/* A zeroed one is ready for use. */
struct iprof_pairing {
	const struct iprof *profiles[2];
	number_vec method_keys[2], type_keys[2]; /* by row */
	MAP(struct paired_method) methods;
	MAP(struct paired_point) points;
};

/* Neither profile has blank tables. */
MUST_CHECK struct error *iprof_pair(struct iprof_pairing *pairing, const struct iprof *a,
				    const struct iprof *b);
void iprof_pairing_deinit(struct iprof_pairing *pairing);

/* For a frame of any entry of that side. */
struct paired_method *paired_method_of(const struct iprof_pairing *pairing, size_t side,
				       const struct iprof_frame *frame);
/* NULL for an entry that is no point, or whose offset is a placeholder. */
struct paired_point *paired_point_of(const struct iprof_pairing *pairing, size_t side,
				     enum iprof_section section, const struct iprof_entry *entry);
/* A record's arm or type, which does not depend on offsets. */
uint64_t paired_outcome(const struct iprof_pairing *pairing, size_t side,
			enum iprof_section section, const struct iprof_record *record);
