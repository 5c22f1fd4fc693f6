#include "profile/iprof/zip.h"

#include <zlib.h>

enum {
	LOCAL_MAGIC = 0x04034b50,
	MEMBER_MAGIC = 0x02014b50,
	END_MAGIC = 0x06054b50,
	END64_MAGIC = 0x06064b50,
	LOCATOR64_MAGIC = 0x07064b50,
};
enum { LOCAL_SIZE = 30, END_SIZE = 22, END64_SIZE = 56, LOCATOR64_SIZE = 20 };
enum { MAX_TAIL_SIZE = END64_SIZE + LOCATOR64_SIZE + END_SIZE + UINT16_MAX };
enum { LOCAL_LENGTHS_AT = 26, END_DIRECTORY_AT = 12, END64_DIRECTORY_AT = 40 };
enum { METHOD_STORED = 0, METHOD_DEFLATED = 8, FLAG_ENCRYPTED = 1, EXTRA_ZIP64 = 1 };

/* Puts `in` over `size` bytes at `offset`. Those of a file are read into `bytes`. */
static struct error *load(const struct zip *zip, uint64_t offset, uint64_t size, const char *what,
			  byte_vec *bytes, struct cursor *in)
{
	size_t got = 0;
	if (!fits(offset, size, zip->size))
		return error_damaged(offset, "%s runs past the end of the file", what);
	if (!zip->in) {
		*in = cursor_over(zip->bytes + offset, size, offset);
		return NULL;
	}
	TRY_ALLOC(vec_reset(bytes, size));
	TRY(stream_seek(zip->in, offset));
	TRY(stream_read(zip->in, bytes->items, size, &got));
	*in = cursor_over(bytes->items, got, offset);
	return got == size ? NULL : error_damaged(offset + got, "%s is cut short", what);
}

static struct error *not_a_zip(void)
{
	return error_fix(error_new(FINDING_NOT_A_JAR, "this is not a jar, or it is cut short"),
			 "give jars, and folders of class files");
}

/* Offsets count from the start of the archive, which only the directory's own place gives away. */
static struct error *load_directory(struct zip *zip, struct cursor tail, size_t end_at)
{
	const uint8_t *end = tail.at + end_at;
	uint64_t size = load_number(end + END_DIRECTORY_AT, 4);
	uint64_t offset = load_number(end + END_DIRECTORY_AT + 4, 4);
	if (end_at >= END64_SIZE + LOCATOR64_SIZE &&
	    load_number(end - LOCATOR64_SIZE, 4) == LOCATOR64_MAGIC &&
	    load_number(end - LOCATOR64_SIZE - END64_SIZE, 4) == END64_MAGIC) {
		end -= LOCATOR64_SIZE + END64_SIZE;
		size = load_number(end + END64_DIRECTORY_AT, 8);
		offset = load_number(end + END64_DIRECTORY_AT + 8, 8);
	}
	uint64_t directory_end = cursor_offset(&tail) + (uint64_t)(end - tail.at);
	if (!fits(offset, size, directory_end))
		return error_damaged(directory_end, "the zip directory lies outside the file");
	zip->prefix_size = directory_end - size - offset;
	return load(zip, directory_end - size, size, "the zip directory", &zip->directory,
		    &zip->unread);
}

static struct error *find_directory(struct zip *zip)
{
	if (zip->size < END_SIZE)
		return not_a_zip();
	SCOPED(vec_deinit) byte_vec bytes = {0};
	struct cursor tail;
	size_t size = MIN(zip->size, (size_t)MAX_TAIL_SIZE);
	TRY(load(zip, zip->size - size, size, "the zip trailer", &bytes, &tail));
	for (size_t at = size - END_SIZE + 1; at-- > 0;) {
		size_t comment_size = load_number(tail.at + at + END_SIZE - 2, 2);
		if (load_number(tail.at + at, 4) == END_MAGIC &&
		    fits(at + END_SIZE, comment_size, size))
			return load_directory(zip, tail, at);
	}
	return not_a_zip();
}

struct error *zip_open(struct zip *zip, struct stream *in)
{
	*zip = (struct zip){.in = in, .size = in->stored_size};
	return in->compression ? not_a_zip() : find_directory(zip);
}

struct error *zip_open_bytes(struct zip *zip, const byte_vec *bytes)
{
	*zip = (struct zip){.bytes = bytes->items, .size = bytes->count};
	return find_directory(zip);
}

void zip_close(struct zip *zip)
{
	vec_deinit(&zip->directory);
}

/* The zip64 field holds, in this order, the numbers that did not fit in 32 bits. */
static struct error *widen(struct zip_member *member, struct cursor extra)
{
	uint64_t *numbers[] = {&member->size, &member->stored_size, &member->header_offset};
	while (cursor_left(&extra) >= 4) {
		uint16_t tag = cursor_u16(&extra);
		struct cursor field = cursor_take(&extra, cursor_u16(&extra));
		if (tag != EXTRA_ZIP64)
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
			if (*numbers[i] == UINT32_MAX)
				*numbers[i] = cursor_u64(&field);
		return cursor_error(&field, "a zip64 field");
	}
	return NULL;
}

struct error *zip_next(struct zip *zip, struct zip_member *member)
{
	struct cursor *in = &zip->unread;
	*member = (struct zip_member){0};
	if (cursor_left(in) == 0)
		return NULL;
	uint64_t offset = cursor_offset(in);
	if (cursor_u32(in) != MEMBER_MAGIC)
		return error_damaged(offset, "expected an entry of the zip directory");
	cursor_skip(in, 4); /* versions */
	member->flags = cursor_u16(in);
	member->method = cursor_u16(in);
	cursor_skip(in, 4); /* time and date */
	member->crc = cursor_u32(in);
	member->stored_size = cursor_u32(in);
	member->size = cursor_u32(in);
	member->name_length = cursor_u16(in);
	uint16_t extra_size = cursor_u16(in);
	uint16_t comment_size = cursor_u16(in);
	cursor_skip(in, 8); /* disk and attributes */
	member->header_offset = cursor_u32(in);
	member->name = (const char *)cursor_skip(in, member->name_length);
	struct cursor extra = cursor_take(in, extra_size);
	cursor_skip(in, comment_size);
	TRY(cursor_error(in, "an entry of the zip directory"));
	return widen(member, extra);
}

static struct error *check_supported(const struct zip_member *member, size_t limit)
{
	if (MAX(member->size, member->stored_size) > limit)
		return error_fix(error_new(FINDING_LIMIT,
					   "the member is larger than the limit of %zu MiB",
					   limit / MIB),
				 "unpack the jar, and give its folder");
	const char *fault = NULL;
	if (member->flags & FLAG_ENCRYPTED)
		fault = "is encrypted";
	else if (member->method != METHOD_STORED && member->method != METHOD_DEFLATED)
		fault = "is neither stored nor deflated";
	return fault ? error_fix(error_new(FINDING_UNSUPPORTED, "the member %s", fault),
				 "give the jar as the `jar` tool writes it")
		     : NULL;
}

struct error *zip_extract(struct zip *zip, const struct zip_member *member, size_t limit,
			  struct writer *content)
{
	TRY(check_supported(member, limit));
	SCOPED(vec_deinit) byte_vec bytes = {0};
	struct cursor in;
	uint64_t offset = saturating_add(zip->prefix_size, member->header_offset);
	TRY(load(zip, offset, LOCAL_SIZE, "the member's header", &bytes, &in));
	if (load_number(in.at, 4) != LOCAL_MAGIC)
		return error_damaged(offset, "expected the member's header");
	offset += LOCAL_SIZE + load_number(in.at + LOCAL_LENGTHS_AT, 2) +
		  load_number(in.at + LOCAL_LENGTHS_AT + 2, 2);
	TRY(load(zip, offset, member->stored_size, "the member", &bytes, &in));

	content->buffer.count = 0;
	TRY_ALLOC(vec_reserve(&content->buffer, member->size + 1));
	if (member->method == METHOD_DEFLATED) {
		TRY(inflate_exactly(COMPRESSION_DEFLATE, in, content->buffer.items, member->size));
		content->buffer.count = member->size;
	} else {
		TRY_ALLOC(vec_append(&content->buffer, in.at, cursor_left(&in)));
	}
	if (content->buffer.count != member->size ||
	    crc32_z(0, content->buffer.items, content->buffer.count) != member->crc)
		return error_damaged(offset, "the member does not match its size and checksum");
	return NULL;
}
