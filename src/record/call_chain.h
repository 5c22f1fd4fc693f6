/* A thread's callers, from .eh_frame, or from frame pointers where code has none. */
#pragma once

#include "record/modules.h"
#include "record/path.h"
#include "record/regions.h"
#include "record/sample.h"

struct chain_source {
	struct modules *modules;
	struct regions *regions; /* of the thread */
};

/* Fills in the callers of where `path` is. The chain ends at the first that cannot be known. */
void call_chain_read(const struct chain_source *source, struct path *path,
		     struct recorded_sample *sample);
