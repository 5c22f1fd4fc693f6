#include "record/output.h"

#include "base/folder.h"
#include "record/proc.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* With links followed, so that a link stays one. */
struct output_paths {
	int descriptor; /* or -1 for a file */
	char current[PATH_MAX + 1], old[PATH_MAX + sizeof(".old")];
};

static struct output_paths resolve(const char *path)
{
	struct output_paths paths = {0};
	paths.descriptor = follow_output(path, paths.current);
	(void)snprintf(paths.old, sizeof(paths.old), "%s.old", paths.current);
	return paths;
}

bool output_is_stdout(const char *path)
{
	return resolve(path).descriptor == STDOUT_FILENO;
}

static bool is_program(const char *path)
{
	char start[SELFMAG] = "";
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	bool has_start = read(fd, start, sizeof(start)) == sizeof(start);
	close(fd);
	return has_start && (memcmp(start, ELFMAG, SELFMAG) == 0 || memcmp(start, "#!", 2) == 0);
}

static bool names(const char *word, const struct stat *file)
{
	struct stat named;
	return stat(word, &named) == 0 && is_same_file(&named, file);
}

/* A name may also be part of a word, as in `if=FILE`, `@FILE` or a script for `sh -c`. */
static bool mentions(const char *word, const struct stat *file)
{
	static const char separators[] = " \t\n=,:@<>|&;()'\"";
	for (const char *at = word; *at; at += *at != '\0') {
		char part[PATH_MAX];
		size_t length = strcspn(at, separators);
		(void)snprintf(part, sizeof(part), "%.*s", (int)MIN(length, sizeof(part)), at);
		if (names(part, file) || names(at, file))
			return true;
		at += length;
	}
	return word[0] == '-' && word[1] && names(word + 2, file);
}

static bool has_open(pid_t pid, const struct stat *file)
{
	struct proc_path path = proc_path(pid, "fd");
	DIR *folder = opendir(path.text);
	int fd = folder ? dirfd(folder) : -1;
	bool found = false;
	for (const struct dirent *entry; fd >= 0 && !found && (entry = readdir(folder));) {
		struct stat opened;
		found = fstatat(fd, entry->d_name, &opened, 0) == 0 && is_same_file(&opened, file);
	}
	if (folder)
		closedir(folder);
	return found;
}

static struct error *check_file(const char *path, const struct record_options *options)
{
	struct stat file;
	if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || file.st_size == 0)
		return NULL;
	/* A command inherits pgokit's own files. */
	bool is_input = has_open(options->command ? getpid() : options->pid, &file);
	for (char **word = options->command; word && *word && !is_input; word++)
		is_input = (word != options->command || access(*word, X_OK) == 0) &&
			   mentions(*word, &file);
	if (!is_input && !is_program(path))
		return NULL;
	return error_fix(error_new(FINDING_USAGE, "the recording would replace %s, which is %s",
				   path, is_program(path) ? "a program" : "also an input"),
			 "choose another name for the output");
}

struct error *output_check(const char *path, const struct record_options *options)
{
	struct output_paths paths = resolve(path);
	if (paths.descriptor >= 0)
		return NULL;
	TRY(check_file(path, options));
	return access(path, F_OK) == 0 ? check_file(paths.old, options) : NULL;
}

static int create_private(const char *path)
{
	return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

struct error *output_prepare(struct writer *out, const char *path)
{
	struct stat file;
	struct output_paths paths = resolve(path);
	if (paths.descriptor >= 0 || (stat(path, &file) == 0 && !S_ISREG(file.st_mode)))
		return writer_open(out, path);
	SCOPED(forget_temporary) char *trial = NULL;
	int fd = create_temporary(paths.current, create_private, &trial);
	if (fd < 0)
		return error_from_errno("create", path);
	close(fd);
	unlink(trial);
	return NULL;
}

static bool replace(const struct output_paths *paths, const char *temporary)
{
	struct stat earlier;
	bool is_worth_keeping = lstat(paths->current, &earlier) == 0 && S_ISREG(earlier.st_mode) &&
				earlier.st_size > 0;
	return (!is_worth_keeping || rename(paths->current, paths->old) == 0) &&
	       rename(temporary, paths->current) == 0;
}

struct error *output_create(struct writer *out, const char *path, const byte_vec *start)
{
	struct output_paths paths = resolve(path);
	SCOPED(forget_temporary) char *temporary = NULL;
	int fd = create_temporary(paths.current, create_private, &temporary);
	if (fd < 0)
		return error_from_errno("create", path);
	struct error *error = writer_adopt(out, path, fd);
	if (!error) {
		put_bytes(out, start->items, start->count);
		error = writer_flush(out);
	}
	if (!error && !replace(&paths, temporary))
		error = error_from_errno("replace", path);
	if (error)
		unlink(temporary);
	return error;
}
