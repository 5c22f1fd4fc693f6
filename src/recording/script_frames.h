/*
 * Some releases of `perf script` print a call chain's frames as addresses, and others, such as 6.1,
 * as offsets in their files. In a large program that is not position-independent, a number may be
 * either, so the first frame that can be only one of them decides for the whole text.
 */
#pragma once

#include "recording/script_spaces.h"

enum frame_style { FRAMES_UNDECIDED, FRAMES_AS_ADDRESSES, FRAMES_AS_OFFSETS };

/* A zeroed one is ready. */
struct script_frames {
	enum frame_style style;
	uint64_t undecided; /* samples that came too early, and lost their chains */

	/* Where a file was last found, by a hash of its name and the process. */
	uint64_t hints[1024];

	/* Of the chain in hand. */
	number_vec if_offsets; /* the addresses that its frames then stand for */
	bool leaf_is_ambiguous, leaf_lacks_file;
};

/* `rest` of the frame's line may name its file. */
MUST_CHECK struct error *script_frames_add(struct script_frames *frames,
					   const struct script_spaces *spaces, uint64_t process,
					   struct address_space space, uint64_t frame,
					   const char *rest);
/*
 * Turns the frames that were added, which `chain` has as they were printed, into addresses.
 * `is_plain` says that no branches will show whether they are right.
 */
MUST_CHECK struct error *script_frames_settle(struct script_frames *frames, uint64_t *chain,
					      bool is_plain);
void script_frames_forget_chain(struct script_frames *frames);
MUST_CHECK struct error *script_frames_report(const struct script_frames *frames,
					      struct reading *reading);
void script_frames_deinit(struct script_frames *frames);
