/*
 * The files data.0, data.1 and so on of `perf record --threads`: one for each ring buffer. Each is
 * a zstd stream of its own under -z, so several passes may read them side by side. What depends on
 * their order is done by one pass at a time, in its file's turn.
 */
#pragma once

#include "base/stream.h"

#include <limits.h>
#include <pthread.h>

/* Set `path`, and zero the rest. */
struct data_folder {
	const char *path;
	uint64_t buffers;    /* as far as the recording has told */
	bool has_times;	     /* by its events */
	uint64_t start_time; /* the latest in the file `data` */
	size_t files;
	size_t busy_files; /* so many like the largest would hold as much */

	pthread_mutex_t lock; /* over all below */
	pthread_cond_t turn_has_moved;
	size_t handed_out, in_turn;
	struct error *error; /* that of the first file that has one */
	size_t failed_file;
};

/* Set `folder`, and zero the rest. */
struct data_file {
	struct data_folder *folder;
	size_t number;
	char path[PATH_MAX];
	struct stream stream;
};

/* Takes the body of an ID_INDEX record, which alone shows that a last file is missing. */
void data_folder_read_index(struct data_folder *folder, struct cursor body);
/* Finds out how many files there are, and starts at the first. */
MUST_CHECK struct error *data_folder_rewind(struct data_folder *folder);

/* Opens the first file that no pass has had. After the last, `*found` is false. */
MUST_CHECK struct error *data_file_open_next(struct data_file *file, bool *found);
/* Waits until the earlier files have ended their turns. False if one of them has failed. */
bool data_file_await_turn(const struct data_file *file);
void data_file_end_turn(const struct data_file *file);
/* Hands the error, if any, to the folder. */
void data_file_report(const struct data_file *file, struct error *error);
void data_file_deinit(struct data_file *file);
