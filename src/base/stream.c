#include "base/stream.h"

#include "base/file_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_SIZE (64 * KIB)

struct error *stream_read_at(const struct stream *stream, uint64_t offset, void *out, size_t size,
			     size_t *got)
{
	*got = 0;
	if (stream->memory && offset < stream->stored_size) {
		*got = MIN(size, stream->stored_size - offset);
		memcpy(out, stream->memory + offset, *got);
	}
	while (*got < size && !(stream->seekable && offset + *got >= stream->stored_size)) {
		uint8_t *rest = (uint8_t *)out + *got;
		ssize_t count = stream->seekable ? pread(stream->fd, rest, size - *got,
							 (off_t)(offset + *got))
						 : read(stream->fd, rest, size - *got);
		if (count < 0 && errno == EINTR)
			continue;
		if (count < 0)
			return error_from_errno("read", stream->name);
		if (count == 0)
			break;
		*got += (size_t)count;
	}
	return NULL;
}

static struct error *read_stored(struct stream *stream, uint8_t *out, size_t size, size_t *got)
{
	TRY(stream_read_at(stream, stream->stored_offset, out, size, got));
	stream->stored_offset += *got;
	return NULL;
}

static struct error *refill(struct stream *stream)
{
	uint64_t offset = stream->stored_offset;
	size_t got;
	TRY(read_stored(stream, stream->buffer, BUFFER_SIZE, &got));
	stream->buffered = cursor_over(stream->buffer, got, offset);
	return NULL;
}

static struct error *read_plain(struct stream *stream, uint8_t *out, size_t size, size_t *got)
{
	size_t buffered = MIN(size, cursor_left(&stream->buffered));
	memcpy(out, stream->buffered.at, buffered);
	stream->buffered.at += buffered;
	TRY(read_stored(stream, out + buffered, size - buffered, got));
	*got += buffered;
	return NULL;
}

static struct error *read_compressed(struct stream *stream, uint8_t *out, size_t size, size_t *got)
{
	for (*got = 0;;) {
		size_t written;
		TRY(decompress(stream->decompressor, &stream->buffered, out + *got, size - *got,
			       &written));
		*got += written;
		if (*got == size)
			return NULL;
		TRY(refill(stream));
		if (cursor_left(&stream->buffered) == 0) {
			stream->cut_short = !decompressor_is_finished(stream->decompressor);
			return NULL;
		}
	}
}

static struct error *read_content(struct stream *stream, uint8_t *out, size_t size, size_t *got)
{
	return (stream->compression ? read_compressed : read_plain)(stream, out, size, got);
}

static enum compression recognise(struct cursor in)
{
	uint32_t magic = cursor_u32(&in);
	if ((magic & 0xffffff) == 0x088b1f)
		return COMPRESSION_GZIP;
	return magic == 0xfd2fb528 ? COMPRESSION_ZSTD : COMPRESSION_NONE;
}

static struct error *start(struct stream *stream)
{
	stream->offset = stream->stored_offset = 0;
	TRY(refill(stream));
	stream->compression = recognise(stream->buffered);
	if (stream->compression) {
		decompressor_destroy(stream->decompressor);
		stream->decompressor = decompressor_create(stream->compression);
		TRY_ALLOC(stream->decompressor);
	}
	return read_content(stream, stream->head, STREAM_PEEK_SIZE, &stream->head_size);
}

struct error *stream_open(struct stream *stream, const char *path)
{
	bool is_stdin = strcmp(path, "-") == 0;
	*stream = (struct stream){.path = path, .name = input_name(path)};
	stream->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			      : open(path, O_RDONLY | O_CLOEXEC);
	stream->is_open = stream->fd >= 0;

	struct stat status;
	if (!stream->is_open || fstat(stream->fd, &status) != 0)
		return error_from_errno("open", stream->name);
	TRY(file_guard_add_input(&status));
	stream->seekable = S_ISREG(status.st_mode) && status.st_size > 0;
	stream->stored_size = stream->seekable ? (uint64_t)status.st_size : 0;
	/* With the usual 64 KiB, both ends spend their time waking each other. */
	if (S_ISFIFO(status.st_mode))
		(void)fcntl(stream->fd, F_SETPIPE_SZ, (int)MIB);
	stream->buffer = malloc(BUFFER_SIZE);
	TRY_ALLOC(stream->buffer);
	return start(stream);
}

struct error *stream_open_memory(struct stream *stream, const char *name, const byte_vec *bytes)
{
	*stream = (struct stream){name,
				  name,
				  .seekable = true,
				  .stored_size = bytes->count,
				  .memory = bytes->items,
				  .fd = -1};
	TRY_ALLOC(stream->buffer = malloc(BUFFER_SIZE));
	return start(stream);
}

static struct error *write_spool(int fd, const char *folder, const uint8_t *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = write(fd, bytes + done, size - done);
		if (count < 0 && errno != EINTR)
			return error_from_errno("write a temporary file in", folder);
		done += (size_t)MAX(count, 0);
	}
	return NULL;
}

static struct error *fill_spool(struct stream *stream, int fd, const char *folder,
				const byte_vec *start)
{
	TRY(write_spool(fd, folder, start->items, start->count));
	for (size_t got = 1; got > 0;) {
		uint8_t piece[BUFFER_SIZE];
		TRY(stream_read(stream, piece, sizeof(piece), &got));
		TRY(write_spool(fd, folder, piece, got));
	}
	return NULL;
}

struct error *stream_spool(struct stream *stream, const byte_vec *start)
{
	const char *folder = getenv("TMPDIR");
	folder = folder && *folder ? folder : "/tmp";
	int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (fd < 0)
		return error_fix(error_from_errno("make a temporary file in", folder),
				 "make that folder, or set TMPDIR to another");
	struct error *error = fill_spool(stream, fd, folder, start);
	close(stream->fd);
	stream->fd = fd;
	stream->seekable = true;
	stream->compression = COMPRESSION_NONE;
	stream->stored_size = stream->offset;
	return error ? error : stream_seek(stream, start->count);
}

void stream_close(struct stream *stream)
{
	if (stream->is_open)
		close(stream->fd);
	decompressor_destroy(stream->decompressor);
	free(stream->buffer);
	*stream = (struct stream){0};
}

struct error *stream_read(struct stream *stream, void *out, size_t size, size_t *got)
{
	size_t from_head = 0;
	if (stream->offset < stream->head_size) {
		from_head = MIN(size, stream->head_size - stream->offset);
		memcpy(out, stream->head + stream->offset, from_head);
	}
	TRY(read_content(stream, (uint8_t *)out + from_head, size - from_head, got));
	*got += from_head;
	stream->offset += *got;
	return NULL;
}

struct error *stream_append(struct stream *stream, uint64_t size, byte_vec *bytes)
{
	size_t step, got;
	do {
		step = MIN(size, BUFFER_SIZE);
		TRY_ALLOC(vec_reserve(bytes, step));
		TRY(stream_read(stream, bytes->items + bytes->count, step, &got));
		bytes->count += got;
		size -= got;
	} while (size > 0 && got == step);
	return NULL;
}

struct error *stream_seek(struct stream *stream, uint64_t offset)
{
	if (stream->seekable && !stream->compression) {
		stream->offset = offset;
		stream->stored_offset = MAX(offset, stream->head_size);
		stream->buffered.at = stream->buffered.end;
		return NULL;
	}
	if (offset < stream->offset) {
		if (!stream->seekable)
			return error_fix(error_new(FINDING_IO,
						   "cannot go back in %s, which is a pipe",
						   stream->name),
					 "save the input to a file first");
		TRY(start(stream));
	}
	for (size_t got = 1; got > 0 && stream->offset < offset;) {
		uint8_t discarded[16 * KIB];
		TRY(stream_read(stream, discarded, MIN(sizeof(discarded), offset - stream->offset),
				&got));
	}
	return NULL;
}

struct error *stream_check(struct stream *stream)
{
	return stream->compression ? stream_seek(stream, UINT64_MAX) : NULL;
}
