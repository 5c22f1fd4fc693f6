/*
 * Reading parts of an ELF file. Nothing is mapped: mapped pages count as memory, and a file that
 * shrinks under a mapping kills the process.
 */
#pragma once

#include "base/decompress.h"

/* A run of bytes in a file. A zeroed section is empty. Several threads may read one at once. */
struct section {
	const char *name, *path;
	int fd;
	uint64_t file_offset;
	uint64_t size;				    /* once decompressed */
	struct packed_section *packed;		    /* NULL unless compressed */
	const struct relocation_index *relocations; /* to apply to what is read, or NULL */
};

/* Declares that the section's bytes are compressed, and give `size` bytes. */
MUST_CHECK struct error *section_set_compressed(struct section *section, enum compression method,
						uint64_t size);
void section_deinit(struct section *section);

/* A compressed section is cheap to read from start to end, and dear in any other order. */
MUST_CHECK struct error *section_read(const struct section *section, uint64_t offset, void *out,
				      size_t size);

/*
 * A compressed section has its checksum at its end, so what was read of it can be trusted only
 * after this. It costs nothing if none was read, or all. No other thread may be reading it.
 */
MUST_CHECK struct error *section_check(const struct section *section);

MUST_CHECK struct error *section_contains(const struct section *section, const void *bytes,
					  size_t size, bool *found);

RETURNS_ERROR struct error *error_in_section(const struct section *section, struct error *error);

/* Puts the file and the section before an error about its content. Passes NULL through. */
MUST_CHECK static inline struct error *section_error(const struct section *section,
						     struct error *error)
{
	return error ? error_in_section(section, error) : NULL;
}

/* One thread's buffer on a section. What it gives is valid until its next use. */
struct window {
	const struct section *section;
	byte_vec bytes;
	uint64_t offset;
};

/* Aims the window at another section, keeping its memory. */
void window_aim(struct window *window, const struct section *section);
void window_deinit(struct window *window);

MUST_CHECK struct error *window_load(struct window *window, uint64_t offset, size_t size);

/* Gives a cursor at `offset` with at least `size` bytes, or all that the section has left. */
MUST_CHECK static inline struct error *window_peek(struct window *window, uint64_t offset,
						   size_t size, struct cursor *out)
{
	if (!LIKELY(offset >= window->offset && size > 0 &&
		    fits(offset - window->offset, size, window->bytes.count)))
		TRY(window_load(window, offset, size));
	size_t skipped = offset - window->offset;
	*out = cursor_over(window->bytes.items + skipped, window->bytes.count - skipped, offset);
	return NULL;
}

/* Gives a cursor over exactly `size` bytes. */
MUST_CHECK struct error *window_read(struct window *window, uint64_t offset, uint64_t size,
				     struct cursor *out);
MUST_CHECK struct error *window_string(struct window *window, uint64_t offset, const char **out);
