/* The files data.0, data.1 and so on of `perf record --threads`: one for each ring buffer. */
#pragma once

#include "base/stream.h"

#include <limits.h>

/* Set `folder`, and zero the rest. */
struct data_files {
	const char *folder;
	size_t opened;
	uint64_t buffers; /* as far as the recording has told */
	char path[PATH_MAX];
	struct stream stream;
};

/* Takes the body of an ID_INDEX record, which alone shows that a last file is missing. */
void data_files_read_index(struct data_files *files, struct cursor body);
/* Puts the next file in `stream`. After the last, `*found` is false and nothing changes. */
MUST_CHECK struct error *data_files_open_next(struct data_files *files, bool *found);
void data_files_deinit(struct data_files *files);
