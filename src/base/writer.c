#include "base/writer.h"

#include "base/file_guard.h"
#include "base/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_SIZE (128 * KIB)

static void write_all(struct writer *out, const uint8_t *bytes, size_t size)
{
	out->flushed += size;
	while (size > 0 && !out->failure && !out->discards) {
		ssize_t count = write(out->fd, bytes, size);
		if (count >= 0) {
			bytes += count;
			size -= (size_t)count;
		} else if (errno != EINTR) {
			out->failure = errno;
		}
	}
}

static void flush(struct writer *out)
{
	write_all(out, out->buffer.items, out->buffer.count);
	out->buffer.count = 0;
}

void put_bytes_slowly(struct writer *out, const void *bytes, size_t size)
{
	if (out->name && size > 0)
		flush(out);
	if (out->name && size > BUFFER_SIZE)
		write_all(out, bytes, size);
	else if (!vec_append(&out->buffer, bytes, size))
		out->failure = ENOMEM;
}

bool writer_make_room(struct writer *out, size_t size)
{
	if (out->name)
		flush(out);
	if (vec_reserve(&out->buffer, size))
		return true;
	out->failure = ENOMEM;
	return false;
}

static int create_file(const char *name)
{
	return open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

/* The number in a path such as /dev/fd/3, or -1. */
static int descriptor_in(const char *path)
{
	SCOPED(free_pointer) char *folder = strndup(path, (size_t)(file_name(path) - path));
	struct stat parent, own;
	char *end;
	long number = strtol(file_name(path), &end, 10);
	return folder && !*end && end != file_name(path) && stat(folder, &parent) == 0 &&
			       stat("/proc/self/fd", &own) == 0 && is_same_file(&parent, &own)
		       ? (int)number
		       : -1;
}

int follow_output(const char *path, char *target)
{
	enum { MAX_LINKS = 40 };
	if (strcmp(path, "-") == 0)
		return STDOUT_FILENO;
	/* One that is too long is left for open to refuse. */
	(void)snprintf(target, PATH_MAX + 1, "%s", path);
	for (int i = 0; i < MAX_LINKS && descriptor_in(target) < 0; i++) {
		char link[PATH_MAX];
		ssize_t size = readlink(target, link, sizeof(link));
		if (size <= 0)
			break;
		size_t kept = *link == '/' ? 0 : (size_t)(file_name(target) - target);
		(void)snprintf(target + kept, PATH_MAX + 1 - kept, "%.*s", (int)size, link);
	}
	return descriptor_in(target);
}

static struct error *is_an_input(const char *output)
{
	return error_fix(error_new(FINDING_USAGE, "the output %s is also an input", output),
			 "choose another name for the output");
}

struct error *writer_adopt(struct writer *out, const char *name, int fd)
{
	*out = (struct writer){.name = name, .fd = fd};
	TRY_ALLOC(vec_reserve(&out->buffer, BUFFER_SIZE));
	return NULL;
}

struct error *writer_open(struct writer *out, const char *path)
{
	TRY(writer_adopt(out, strcmp(path, "-") == 0 ? "standard output" : path, -1));
	out->discards = strcmp(path, "/dev/null") == 0;
	if (out->discards)
		return NULL;
	char target[PATH_MAX + 1];
	int descriptor = follow_output(path, target);
	struct stat old;
	bool exists = (descriptor >= 0 ? fstat(descriptor, &old) : stat(path, &old)) == 0;
	if (exists && file_guard_protects(&old))
		return is_an_input(out->name);

	if (descriptor >= 0) {
		out->fd = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
	} else if (exists && !S_ISREG(old.st_mode)) {
		out->fd = open(path, O_WRONLY | O_CLOEXEC);
	} else {
		TRY_ALLOC(out->path = strdup(target));
		out->fd = create_temporary(out->path, create_file, &out->temporary_path);
	}
	if (out->fd < 0)
		return error_from_errno("create", out->name);
	if (exists && out->temporary_path)
		(void)fchmod(out->fd, old.st_mode & ACCESSPERMS);
	return NULL;
}

static bool lies_in(const char *path, const struct stat *folder)
{
	char resolved[PATH_MAX];
	struct stat parent;
	return realpath(path, resolved) && stat(dirname(resolved), &parent) == 0 &&
	       is_same_file(&parent, folder);
}

struct error *writer_check_is_not_input(const char *output, const char *input)
{
	struct stat out, in;
	if (!input || strcmp(output, "-") == 0 || stat(output, &out) != 0 ||
	    !stat_input(input, &in) || !S_ISREG(out.st_mode))
		return NULL;
	if (S_ISDIR(in.st_mode) ? !lies_in(output, &in) : !is_same_file(&out, &in))
		return NULL;
	return is_an_input(output);
}

struct error *writer_error(const struct writer *out)
{
	errno = out->failure;
	return out->failure ? error_from_errno("write", out->name) : NULL;
}

struct error *writer_flush(struct writer *out)
{
	flush(out);
	return writer_error(out);
}

struct error *writer_commit(struct writer *out)
{
	flush(out);
	if (!out->discards && close(out->fd) != 0 && !out->failure)
		out->failure = errno;
	out->fd = -1;
	TRY(writer_error(out));
	struct stat old;
	if (out->temporary_path && stat(out->path, &old) == 0 && file_guard_protects(&old))
		return is_an_input(out->name);
	if (out->temporary_path && rename(out->temporary_path, out->path) != 0)
		return error_from_errno("replace", out->name);
	forget_temporary(&out->temporary_path);
	return NULL;
}

void writer_deinit(struct writer *out)
{
	if (out->name && out->fd >= 0)
		close(out->fd);
	if (out->temporary_path)
		unlink(out->temporary_path);
	forget_temporary(&out->temporary_path);
	free(out->path);
	vec_deinit(&out->buffer);
	*out = (struct writer){0};
}

static ALWAYS_INLINE void put_digits(struct writer *out, uint64_t number, unsigned base)
{
	char digits[20];
	size_t first = sizeof(digits);
	do {
		digits[--first] = "0123456789abcdef"[number % base];
		number /= base;
	} while (number);
	put_bytes(out, digits + first, sizeof(digits) - first);
}

void put_decimal(struct writer *out, uint64_t number)
{
	put_digits(out, number, 10);
}

void put_hex(struct writer *out, uint64_t number)
{
	put_digits(out, number, 16);
}

void put_format(struct writer *out, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	char *text;
	int length = vasprintf(&text, format, values);
	va_end(values);
	if (length < 0) {
		out->failure = ENOMEM;
		return;
	}
	put_bytes(out, text, (size_t)length);
	free(text);
}

void writer_patch(struct writer *out, uint64_t offset, const void *bytes, size_t size)
{
	if (out->failure)
		return;
	if (offset >= out->flushed) {
		memcpy(out->buffer.items + (offset - out->flushed), bytes, size);
		return;
	}
	flush(out);
	ssize_t count = pwrite(out->fd, bytes, size, (off_t)offset);
	if (count != (ssize_t)size && !out->failure)
		out->failure = count < 0 ? errno : ENOSPC;
}

const char *writer_text(struct writer *out)
{
	put_char(out, '\0');
	if (out->failure)
		return "";
	out->buffer.count--;
	return (const char *)out->buffer.items;
}
