/* Where each pseudo probe of a function is now, if its control flow has changed. */
#pragma once

#include "flow/probe_index.h"
#include "rebase/match.h"

struct known_probe {
	uint64_t index;
	uint64_t callee; /* a key; or 0 */
	uint32_t line;	 /* from the function's first; or NOWHERE */
	bool is_call;
};

struct probed_routine {
	const struct routine *key;
	VEC(struct known_probe) probes; /* of all its copies */
	element_vec items;
	bool is_judged, is_aligned;
};

/* A zeroed one is ready for use. */
struct probe_moves {
	MAP(struct probed_routine) routines; /* of both revisions */
};

/* Before the match is paired. Gives each routine its checksum as its shape. */
MUST_CHECK struct error *probe_moves_read(struct probe_moves *moves, struct match *match);
/* Gives NOWHERE if that is in doubt. `old` has a partner. */
MUST_CHECK struct error *move_probe(struct probe_moves *moves, struct routine *old, uint32_t index,
				    uint32_t *moved);
void probe_moves_deinit(struct probe_moves *moves);
