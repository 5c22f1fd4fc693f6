#include "recording/data_files.h"

#include "base/lines.h"

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

/* Each entry is an event's id, the number of its buffer, a CPU and a thread. */
void data_files_read_index(struct data_files *files, struct cursor body)
{
	for (uint64_t left = cursor_u64(&body); left > 0; left--) {
		cursor_u64(&body);
		uint64_t buffer = cursor_u64(&body);
		if (!cursor_skip(&body, 2 * sizeof(uint64_t)))
			return;
		/* An event without a buffer has -1, which wraps to 0. */
		files->buffers = MAX(files->buffers, buffer + 1);
	}
}

static struct error *check_none_is_missing(const struct data_files *files)
{
	DIR *listing = opendir(files->folder);
	if (!listing)
		return error_from_errno("list", files->folder);
	bool is_missing = files->opened < files->buffers;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		const char *at = entry->d_name;
		uint64_t number;
		is_missing |= scan_text(&at, "data.") && scan_decimal(&at, &number) && !*at &&
			      number > files->opened;
	}
	closedir(listing);
	if (!is_missing)
		return NULL;
	return error_fix(
		error_new(FINDING_INCOMPLETE_RECORDING, "data.%zu is missing", files->opened),
		"copy the whole folder, empty files included");
}

struct error *data_files_open_next(struct data_files *files, bool *found)
{
	char path[PATH_MAX];
	(void)snprintf(path, sizeof(path), "%s/data.%zu", files->folder, files->opened);
	*found = access(path, F_OK) == 0;
	if (!*found)
		return check_none_is_missing(files);
	stream_close(&files->stream);
	files->opened++;
	return stream_open(&files->stream, memcpy(files->path, path, sizeof(path)));
}

void data_files_deinit(struct data_files *files)
{
	stream_close(&files->stream);
}
