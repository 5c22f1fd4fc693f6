/* Why a place in a heap profile did not match. The compiler does not say, so these are inferred. */
#pragma once

#include "analysis/memprof/audit.h"

/* What the logs say of a frame. */
enum frame_match {
	IS_MATCHED = 1,	       /* in some stack */
	IS_MATCHED_LEAF = 2,   /* as the leaf of an allocation, so it calls operator new */
	IS_MATCHED_AT_END = 4, /* as the last of a line, so clang was compiling its function */
};

/* Sets each miss's cause, and the frame that it blames. `frame_matches` is by frame. */
MUST_CHECK struct error *find_causes(struct audit *audit, const struct match_logs *logs,
				     const struct profiled_binary *binary,
				     const uint8_t *frame_matches);

struct cause_text {
	const char *id, *title, *fix;
};

extern const struct cause_text cause_texts[CAUSES];
