#include "recording/data_files.h"

#include "base/lines.h"
#include "base/workers.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>

/* Each entry is an event's id, the number of its buffer, a CPU and a thread. */
void data_folder_read_index(struct data_folder *folder, struct cursor body)
{
	for (uint64_t left = cursor_u64(&body); left > 0; left--) {
		cursor_u64(&body);
		uint64_t buffer = cursor_u64(&body);
		if (!cursor_skip(&body, 2 * sizeof(uint64_t)))
			return;
		/* An event without a buffer has -1, which wraps to 0. */
		folder->buffers = MAX(folder->buffers, buffer + 1);
	}
}

static struct error *check_none_is_missing(const struct data_folder *folder)
{
	DIR *listing = opendir(folder->path);
	if (!listing)
		return error_from_errno("list", folder->path);
	bool is_missing = folder->files < folder->buffers;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		const char *at = entry->d_name;
		uint64_t number;
		is_missing |= scan_text(&at, "data.") && scan_decimal(&at, &number) && !*at &&
			      number > folder->files;
	}
	closedir(listing);
	if (!is_missing)
		return NULL;
	return error_fix(
		error_new(FINDING_INCOMPLETE_RECORDING, "data.%zu is missing", folder->files),
		"copy the whole folder, empty files included");
}

static const char *path_of(const struct data_folder *folder, size_t number, char path[PATH_MAX])
{
	(void)snprintf(path, PATH_MAX, "%s/data.%zu", folder->path, number);
	return path;
}

struct error *data_folder_rewind(struct data_folder *folder)
{
	char path[PATH_MAX];
	folder->files = folder->handed_out = folder->in_turn = 0;
	uint64_t total = 0, largest = 1;
	for (struct stat status; stat(path_of(folder, folder->files, path), &status) == 0;
	     folder->files++) {
		total += (uint64_t)status.st_size;
		largest = MAX(largest, (uint64_t)status.st_size);
	}
	folder->busy_files = MAX((total + largest / 2) / largest, 1);
	return check_none_is_missing(folder);
}

struct error *data_file_open_next(struct data_file *file, bool *found)
{
	struct data_folder *folder = file->folder;
	pthread_mutex_lock(&folder->lock);
	*found = !folder->error && folder->handed_out < folder->files;
	if (*found)
		file->number = folder->handed_out++;
	pthread_mutex_unlock(&folder->lock);
	if (!*found)
		return NULL;
	stream_close(&file->stream);
	return stream_open(&file->stream, path_of(folder, file->number, file->path));
}

bool data_file_await_turn(const struct data_file *file)
{
	struct data_folder *folder = file->folder;
	SCOPED(release_lock) pthread_mutex_t *held = take_lock(&folder->lock);
	while (folder->in_turn < file->number &&
	       !(folder->error && folder->failed_file < file->number))
		pthread_cond_wait(&folder->turn_has_moved, &folder->lock);
	return folder->in_turn == file->number;
}

void data_file_end_turn(const struct data_file *file)
{
	SCOPED(release_lock) pthread_mutex_t *held = take_lock(&file->folder->lock);
	file->folder->in_turn++;
	pthread_cond_broadcast(&file->folder->turn_has_moved);
}

void data_file_report(const struct data_file *file, struct error *error)
{
	struct data_folder *folder = file->folder;
	SCOPED(release_lock) pthread_mutex_t *held = take_lock(&folder->lock);
	if (!error || (folder->error && folder->failed_file <= file->number)) {
		error_destroy(error);
		return;
	}
	error_destroy(folder->error);
	folder->error =
		error_is_damage(error) ? error_at(error, "%s", file_name(file->path)) : error;
	folder->failed_file = file->number;
	pthread_cond_broadcast(&folder->turn_has_moved);
}

void data_file_deinit(struct data_file *file)
{
	stream_close(&file->stream);
}
