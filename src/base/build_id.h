/* GNU build ids. */
#pragma once

#include "base/common.h"

enum { MAX_BUILD_ID_SIZE = 64, PERF_BUILD_ID_SIZE = 20 };

struct build_id {
	uint8_t bytes[MAX_BUILD_ID_SIZE]; /* zero past `size` */
	size_t size;			  /* 0 for none */
};

struct build_id_text {
	char text[2 * MAX_BUILD_ID_SIZE + 1];
};

struct build_id build_id_from(const void *bytes, size_t size);
/* From the pairs of hexadecimal digits at the start of `text`. */
struct build_id build_id_from_text(const char *text);
/* Whether both exist and are the same, allowing for perf, which pads or cuts ids to 20 bytes. */
bool build_id_matches(const struct build_id *a, const struct build_id *b);
struct build_id_text build_id_text(const struct build_id *id);

/*
 * A binary without a build id is told by a fingerprint of its code. `pgokit record` stores that
 * where perf has the 32-bit generation of the file's inode, and this bit tells the two apart.
 */
#define FINGERPRINT_MARK ((uint64_t)1 << 63)
