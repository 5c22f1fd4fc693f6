#include "always_on/period_folder.h"

#include "base/clock.h"
#include "base/folder.h"
#include "base/writer.h"
#include "counts/period_name.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Hidden from `merge`. With one name, crashes cannot pile such files up. */
#define UNFINISHED_NAME ".unfinished-period"
/* A recorder that was told to end may still be writing its last period. */
#define TIME_TO_HAND_OVER NANOSECONDS_PER_SECOND

struct path {
	char text[PATH_MAX + NAME_MAX + 2];
};

static struct path path_in(const struct period_folder *folder, const char *name)
{
	struct path path;
	(void)snprintf(path.text, sizeof(path.text), "%s/%s", folder->path, name);
	return path;
}

static struct error *write_unfinished(const struct period_folder *folder, const byte_vec *content)
{
	/* Someone may have cleared up. */
	(void)mkdir(folder->path, S_IRWXU);
	struct path path = path_in(folder, UNFINISHED_NAME);
	unlink(path.text);
	int fd = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (fd < 0)
		return error_from_errno("write to", folder->path);
	SCOPED(writer_deinit) struct writer out = {0};
	TRY(writer_adopt(&out, folder->path, fd));
	put_bytes(&out, content->items, content->count);
	TRY(writer_flush(&out));
	/* Else a power cut could leave an empty file, which would fail every merge. */
	if (content->count > 0 && fdatasync(fd) != 0)
		return error_from_errno("write to", folder->path);
	return writer_commit(&out);
}

static struct error *take_lock(struct period_folder *folder)
{
	folder->lock = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder->lock < 0 && errno == ENOTDIR)
		return error_fix(error_new(FINDING_USAGE, "%s is not a folder", folder->path),
				 "with --every, give -o a folder or a new name");
	if (folder->lock < 0)
		return error_from_errno("open", folder->path);
	const struct timespec pause = timespec_of(20 * MILLISECOND);
	uint64_t deadline = clock_nanoseconds() + TIME_TO_HAND_OVER;
	while (flock(folder->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
		if (clock_nanoseconds() > deadline)
			return error_fix(error_new(FINDING_USAGE, "another recorder writes to %s",
						   folder->path),
					 "give each a folder of its own; `merge` also reads the "
					 "folders within a folder");
		nanosleep(&pause, NULL);
	}
	return NULL;
}

struct error *period_folder_open(struct period_folder *folder, const char *path, uint64_t keep)
{
	*folder = (struct period_folder){path, keep, .lock = -1};
	SCOPED(free_pointer) char *bare = strdup(path);
	TRY_ALLOC(bare);
	for (size_t end = strlen(bare); end > 1 && bare[end - 1] == '/'; end--)
		bare[end - 1] = '\0';
	TRY(make_parent_folders(bare));
	/* A full disk may have room later, and must not keep the program from starting. */
	if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
		return errno == ENOSPC || errno == EDQUOT ? NULL : error_from_errno("create", path);
	TRY(take_lock(folder));
	unlink(path_in(folder, UNFINISHED_NAME).text);
	return faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS) == 0
		       ? NULL
		       : error_from_errno("write to", path);
}

static int may_be_removed(const struct dirent *entry)
{
	return is_period(entry->d_name) && strcmp(strrchr(entry->d_name, '.'), ".counts") == 0;
}

static struct error *remove_oldest(const struct period_folder *folder, uint64_t keep,
				   uint64_t spared)
{
	struct dirent **entries;
	int count = scandir(folder->path, &entries, may_be_removed, alphasort);
	if (count < 0)
		return error_from_errno("list", folder->path);
	struct error *error = NULL;
	uint64_t left = (uint64_t)count, time;
	for (int i = 0; i < count; i++) {
		if (left > keep && period_time(entries[i]->d_name, &time) && time != spared) {
			struct path path = path_in(folder, entries[i]->d_name);
			if (unlink(path.text) != 0 && errno != ENOENT && !error)
				error = error_from_errno("remove", path.text);
			left--;
		}
		free(entries[i]);
	}
	free((void *)entries);
	return error;
}

struct error *period_folder_trim(const struct period_folder *folder, uint64_t spared)
{
	return folder->keep ? remove_oldest(folder, folder->keep, spared) : NULL;
}

struct error *period_folder_add(const struct period_folder *folder, uint64_t time,
				const byte_vec *content)
{
	struct error *error = write_unfinished(folder, content);
	/* The oldest was to go next, and its room may be all that is lacking. */
	if (error && folder->keep > 1) {
		error_destroy(error);
		error_destroy(remove_oldest(folder, folder->keep - 1, 0));
		error = write_unfinished(folder, content);
	}
	struct utsname system = {0};
	uname(&system);
	struct path unfinished = path_in(folder, UNFINISHED_NAME),
		    path = path_in(folder, period_name(time, system.nodename).text);
	if (!error && rename(unfinished.text, path.text) != 0)
		error = error_from_errno("create", path.text);
	if (error)
		unlink(unfinished.text);
	return error;
}

void period_folder_close(struct period_folder *folder)
{
	if (folder->lock >= 0)
		close(folder->lock);
	folder->lock = -1;
}
