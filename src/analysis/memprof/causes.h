/* Why a place in a heap profile did not match. The compiler does not say, so these are inferred. */
#pragma once

#include "analysis/memprof/audit.h"

/* Sets each miss's cause, and the frame that it blames. `frame_is_matched` is by frame. */
MUST_CHECK struct error *find_causes(struct audit *audit, const struct match_logs *logs,
				     const bool *frame_is_matched);

struct cause_text {
	const char *id, *title, *fix;
};

extern const struct cause_text cause_texts[CAUSES];
