#include "optimize/files.h"

#include "base/folder.h"
#include "base/stream.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

const char *text_of(struct texts *texts, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	char *text;
	int length = texts->failed ? -1 : vasprintf(&text, format, values);
	va_end(values);
	const char *kept = length < 0 ? NULL : arena_copy(&texts->arena, text, (size_t)length + 1);
	if (length >= 0)
		free(text);
	texts->failed = !kept;
	return kept ? kept : "";
}

const char *keep_text(struct texts *texts, struct writer *in_memory)
{
	const char *text = writer_text(in_memory);
	texts->failed |= in_memory->failure != 0;
	return text_of(texts, "%s", text);
}

const char *quoted(struct texts *texts, const char *word)
{
	SCOPED(writer_deinit) struct writer out = {0};
	put_script_word(&out, word);
	return keep_text(texts, &out);
}

bool file_exists(const char *path)
{
	return access(path, F_OK) == 0;
}

static bool is_program(const char *path)
{
	return access(path, X_OK) == 0 && !is_folder(path);
}

const char *find_on_path(struct texts *texts, const char *name)
{
	if (strchr(name, '/'))
		return is_program(name) ? name : NULL;
	for (const char *at = getenv("PATH"); at && *at; at += *at == ':') {
		int length = (int)strcspn(at, ":");
		const char *path = text_of(texts, "%.*s/%s", length, at, name);
		if (length && is_program(path))
			return path;
		at += length;
	}
	return NULL;
}

struct error *load_file(const char *path, byte_vec *content)
{
	if (file_exists(path)) {
		SCOPED(stream_close) struct stream in = {0};
		TRY(stream_open(&in, path));
		TRY(stream_append(&in, GIB, content));
	}
	TRY_ALLOC(vec_push(content, 0));
	content->count--;
	return NULL;
}

struct error *save_file(const char *path, const void *content, size_t size)
{
	/* It may have been read before, and no output replaces an input. */
	unlink(path);
	SCOPED(writer_deinit) struct writer out = {0};
	TRY(writer_open(&out, path));
	put_bytes(&out, content, size);
	return writer_commit(&out);
}

struct error *load_list(struct texts *texts, const char *path, text_vec *list)
{
	SCOPED(vec_deinit) byte_vec content = {0};
	TRY(load_file(path, &content));
	for (size_t at = 0; at < content.count; at += strlen((char *)content.items + at) + 1)
		TRY_ALLOC(vec_push(list, text_of(texts, "%s", (char *)content.items + at)));
	return NULL;
}

struct error *save_list(const char *path, const text_vec *list)
{
	SCOPED(vec_deinit) byte_vec content = {0};
	vec_each(text, list)
		TRY_ALLOC(vec_append(&content, *text, strlen(*text) + 1));
	return save_file(path, content.items, content.count);
}

static void close_file(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

struct error *copy_file(const char *from, const char *to)
{
	SCOPED(close_file) int in = open(from, O_RDONLY | O_CLOEXEC);
	struct stat file;
	if (in < 0 || fstat(in, &file) != 0)
		return error_from_errno("read", from);
	unlink(to);
	SCOPED(close_file)
	int out = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		       (file.st_mode & ACCESSPERMS) | S_IRUSR | S_IWUSR);
	ssize_t copied = out;
	while (out >= 0 && (copied = sendfile(out, in, NULL, GIB)) > 0)
		continue;
	if (copied < 0 || futimens(out, (struct timespec[]){file.st_atim, file.st_mtim}) != 0)
		return error_from_errno("write", to);
	return NULL;
}

struct error *renew_folder(const char *path)
{
	remove_tree(path);
	TRY(make_parent_folders(path));
	return mkdir(path, ACCESSPERMS) == 0 ? NULL : error_from_errno("create", path);
}
