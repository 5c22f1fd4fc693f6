#include "binary/section.h"

#include "binary/relocations.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#define BLOCK_SIZE (256 * KIB)
#define INPUT_SIZE (64 * KIB)
#define READ_AHEAD (8 * KIB)
#define MAX_STRING_SIZE (64 * MIB)

enum {
	RECENT_BLOCKS = 16,
	/* After decompressing a section this many times over, give up saving memory. */
	MAX_PASSES = 4,
	/* Deflate cannot pass 1,032 to 1, and real debug information stays below 20. */
	MAX_RATIO = 4096,
};

/* A compressed section keeps only its latest blocks, and starts again to reach an earlier one. */
struct packed_section {
	pthread_mutex_t lock;
	enum compression method;
	struct section stored;
	struct decompressor *decompressor;
	struct cursor input;
	uint8_t input_bytes[INPUT_SIZE];
	VEC(uint8_t *) blocks; /* from the section's start; NULL once dropped */
	uint64_t work_done;
	bool is_checked; /* the stream has been followed to its end, where its checksum is */
};

static struct error *past_end(const struct section *section, uint64_t offset, uint64_t size)
{
	return error_damaged(offset, "%" PRIu64 " bytes are wanted, but the end is at 0x%" PRIx64,
			     size, section->size);
}

static struct error *read_stored(const struct section *section, uint64_t offset, uint8_t *out,
				 size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = pread(section->fd, out + done, size - done,
				      (off_t)(section->file_offset + offset + done));
		if (count < 0 && errno != EINTR)
			return error_from_errno("read", section->path);
		if (count == 0)
			return error_new(FINDING_IO, "%s shrank while it was read", section->path);
		done += (size_t)MAX(count, 0);
	}
	return NULL;
}

static void rewind_packed(struct packed_section *packed)
{
	vec_each(block, &packed->blocks)
		free(*block);
	vec_deinit(&packed->blocks);
	decompressor_destroy(packed->decompressor);
	packed->decompressor = NULL;
	packed->input = cursor_over(packed->input_bytes, 0, 0);
}

/* Gives fewer than `size` bytes only at the end of the stored data. */
static struct error *expand(struct packed_section *packed, uint8_t *out, size_t size, size_t *done)
{
	if (!packed->decompressor)
		packed->decompressor = decompressor_create(packed->method);
	TRY_ALLOC(packed->decompressor);

	for (*done = 0;;) {
		size_t written;
		TRY(decompress(packed->decompressor, &packed->input, out + *done, size - *done,
			       &written));
		*done += written;
		uint64_t offset = packed->input.end_offset;
		size_t more = MIN(INPUT_SIZE, packed->stored.size - offset);
		if (*done == size || more == 0)
			return NULL;
		TRY(read_stored(&packed->stored, offset, packed->input_bytes, more));
		packed->input = cursor_over(packed->input_bytes, more, offset);
	}
}

static struct error *cut_short(const struct packed_section *packed)
{
	return error_damaged(packed->input.end_offset, "compressed data is cut short");
}

static struct error *check_end(struct packed_section *packed)
{
	uint8_t extra;
	size_t done;
	TRY(expand(packed, &extra, sizeof(extra), &done));
	if (done > 0)
		return error_damaged(cursor_offset(&packed->input),
				     "compressed data is longer than its header says");
	packed->is_checked = decompressor_is_finished(packed->decompressor);
	return packed->is_checked ? NULL : cut_short(packed);
}

/* Expands the block at `offset`, which is the next. */
static struct error *fill_block(const struct section *section, uint64_t offset, uint8_t *block)
{
	size_t size = MIN(BLOCK_SIZE, section->size - offset), done;
	TRY(expand(section->packed, block, size, &done));
	if (done < size)
		return cut_short(section->packed);
	return offset + size == section->size ? check_end(section->packed) : NULL;
}

static struct error *add_block(const struct section *section)
{
	struct packed_section *packed = section->packed;
	size_t index = packed->blocks.count;
	size_t size = MIN(BLOCK_SIZE, section->size - index * BLOCK_SIZE);
	uint8_t **block = vec_add(&packed->blocks);
	TRY_ALLOC(block);

	if (index >= RECENT_BLOCKS && packed->work_done / MAX_PASSES < section->size) {
		*block = block[-RECENT_BLOCKS];
		block[-RECENT_BLOCKS] = NULL;
	} else {
		*block = malloc(size);
	}
	TRY_ALLOC(*block);
	packed->work_done += size;
	return fill_block(section, index * BLOCK_SIZE, *block);
}

static struct error *read_packed(const struct section *section, uint64_t offset, uint8_t *out,
				 size_t size)
{
	struct packed_section *packed = section->packed;
	for (size_t done = 0; done < size;) {
		size_t index = (offset + done) / BLOCK_SIZE, within = (offset + done) % BLOCK_SIZE;
		if (index < packed->blocks.count && !packed->blocks.items[index])
			rewind_packed(packed);
		while (packed->blocks.count <= index)
			TRY(add_block(section));

		size_t part = MIN(size - done, BLOCK_SIZE - within);
		memcpy(out + done, packed->blocks.items[index] + within, part);
		done += part;
	}
	return NULL;
}

struct error *section_set_compressed(struct section *section, enum compression method,
				     uint64_t size)
{
	if (size / MAX_RATIO > section->size)
		return error_damaged(section->file_offset, "%s claims to expand more than %d times",
				     section->name, MAX_RATIO);
	struct packed_section *packed = calloc(1, sizeof(*packed));
	TRY_ALLOC(packed);
	packed->method = method;
	packed->stored = *section;
	rewind_packed(packed);
	section->packed = packed;
	section->size = size;
	return NULL;
}

void section_deinit(struct section *section)
{
	if (section->packed)
		rewind_packed(section->packed);
	free(section->packed);
	*section = (struct section){0};
}

/* Nothing after a fault in a compressed stream can be read, so it cannot be skipped. */
static struct error *blame_section(const struct section *section, struct error *error)
{
	if (!error || !error_is_damage(error))
		return error;
	error->id = FINDING_DAMAGED_SECTION;
	return error_fix(section_error(section, error), "restore or rebuild the file");
}

static struct error *skip_to_end(const struct section *section)
{
	SCOPED(free_pointer) uint8_t *block = malloc(BLOCK_SIZE);
	TRY_ALLOC(block);
	for (uint64_t offset = section->packed->blocks.count * BLOCK_SIZE; offset < section->size;
	     offset += BLOCK_SIZE)
		TRY(fill_block(section, offset, block));
	return NULL;
}

struct error *section_check(const struct section *section)
{
	struct packed_section *packed = section->packed;
	if (!packed || packed->is_checked || packed->work_done == 0)
		return NULL;
	struct error *error = skip_to_end(section);
	rewind_packed(packed);
	return blame_section(section, error);
}

static struct error *read_unrelocated(const struct section *section, uint64_t offset, void *out,
				      size_t size)
{
	if (!fits(offset, size, section->size))
		return section_error(section, past_end(section, offset, size));
	if (!section->packed)
		return read_stored(section, offset, out, size);

	pthread_mutex_lock(&section->packed->lock);
	struct error *error = read_packed(section, offset, out, size);
	if (error) /* the newest block is only partly filled */
		rewind_packed(section->packed);
	pthread_mutex_unlock(&section->packed->lock);
	return blame_section(section, error);
}

struct error *section_read(const struct section *section, uint64_t offset, void *out, size_t size)
{
	TRY(read_unrelocated(section, offset, out, size));
	return section->relocations ? relocations_apply(section->relocations, offset, out, size)
				    : NULL;
}

struct error *error_in_section(const struct section *section, struct error *error)
{
	if (section->name)
		error = error_in_file(error, section->name);
	return section->path ? error_in_file(error, section->path) : error;
}

void window_aim(struct window *window, const struct section *section)
{
	window->section = section;
	window->bytes.count = 0;
}

void window_deinit(struct window *window)
{
	vec_deinit(&window->bytes);
}

struct error *window_load(struct window *window, uint64_t offset, size_t size)
{
	const struct section *section = window->section;
	if (offset > section->size)
		return section_error(section, past_end(section, offset, size));

	size_t held = 0, left = section->size - offset;
	if (offset >= window->offset && offset - window->offset < window->bytes.count)
		held = window->bytes.count - (offset - window->offset);
	if (held > 0 && held >= MIN(size, left))
		return NULL;

	size = MIN(saturating_add(size, READ_AHEAD), left);
	vec_remove(&window->bytes, 0, window->bytes.count - held);
	window->offset = offset;
	TRY_ALLOC(vec_reserve(&window->bytes, size - held));
	TRY(section_read(section, offset + held, window->bytes.items + held, size - held));
	window->bytes.count = size;
	return NULL;
}

struct error *window_read(struct window *window, uint64_t offset, uint64_t size, struct cursor *out)
{
	if (!fits(offset, size, window->section->size))
		return section_error(window->section, past_end(window->section, offset, size));
	struct cursor all;
	TRY(window_peek(window, offset, size, &all));
	*out = cursor_take(&all, size);
	return NULL;
}

struct error *window_string(struct window *window, uint64_t offset, const char **out)
{
	for (size_t size = 1; size <= MAX_STRING_SIZE;) {
		struct cursor in;
		TRY(window_peek(window, offset, size, &in));
		bool reached_end = in.end_offset == window->section->size;
		size = 2 * cursor_left(&in);
		*out = cursor_string(&in);
		if (!in.failed)
			return NULL;
		if (reached_end)
			break;
	}
	return section_error(window->section, error_damaged(offset, "a string has no end"));
}

struct error *section_contains(const struct section *section, const void *bytes, size_t size,
			       bool *found)
{
	const size_t step = 64 * KIB;
	SCOPED(window_deinit) struct window window = {.section = section};
	*found = false;
	for (uint64_t offset = 0; offset < section->size && !*found; offset += step) {
		struct cursor in;
		TRY(window_peek(&window, offset, step + size, &in));
		*found = memmem(in.at, cursor_left(&in), bytes, size) != NULL;
	}
	return NULL;
}
