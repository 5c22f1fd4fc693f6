/* The records that change address spaces: MMAP, MMAP2, COMM and FORK. */
#pragma once

#include "recording/records.h"
#include "recording/spaces.h"

/* Queues the change that `record` stands for, if any, as of `time`. */
MUST_CHECK struct error *queue_sideband(struct address_spaces *spaces, struct mapped_files *files,
					const struct record *record, uint64_t time);
