/*
 * Reading a conversion's recordings. All threads share a large plain file. One that is compressed,
 * or text, or small, keeps few of them busy, so several such are read at once.
 */
#pragma once

#include "convert/periods.h"
#include "recording/reading.h"

struct recording_visitor {
	void *self;
	/* Takes the recordings one at a time, in order, once each has been read. */
	struct error *(*take)(void *self, struct reading *reading, size_t index);
	struct warnings *warnings;
	struct recording_info *info; /* replaced by that of each in turn */
};

MUST_CHECK struct error *read_each_recording(const struct recording_inputs *inputs,
					     const struct recording_options *options,
					     struct recording_visitor visitor);
