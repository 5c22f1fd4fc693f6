/* The folder that one recorder writes its periods to. Each appears whole or not at all. */
#pragma once

#include "base/error.h"

struct period_folder {
	const char *path;
	uint64_t keep; /* the most periods that it may hold, or 0 */
	int lock;      /* a descriptor, or -1 */
};

/* Makes the folder if need be, and keeps other recorders out. Always call period_folder_close. */
MUST_CHECK struct error *period_folder_open(struct period_folder *folder, const char *path,
					    uint64_t keep);
/* `time` is in milliseconds since 1970. */
MUST_CHECK struct error *period_folder_add(const struct period_folder *folder, uint64_t time,
					   const byte_vec *content);
/* Removes the oldest periods past `keep`, but not that of time `spared`, and no other file. */
MUST_CHECK struct error *period_folder_trim(const struct period_folder *folder, uint64_t spared);
void period_folder_close(struct period_folder *folder);
