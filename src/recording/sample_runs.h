/*
 * Parsing a block's samples before its turn. Where the block's first record starts is known only
 * once all before it have been read, so this guesses. But that samples follow each other from one
 * place to another is true of the bytes in any case: when reading does arrive at a run's start, it
 * can jump to its end, and a wrong guess only costs time.
 */
#pragma once

#include "recording/records.h"

/* Fills in the runs of a block that was read ahead. Samples that depend on order are in none. */
MUST_CHECK struct error *find_sample_runs(struct record_block *block,
					  const struct perf_events *events);
