/*
 * A period's file is named after its end, in UTC, and its host: 20270131T235959.250Z-web7.counts.
 * Unlike a file's time, a name survives copying.
 */
#pragma once

#include "base/common.h"

#include <limits.h>

struct period_name {
	char text[NAME_MAX + 1];
};

/* Times are in milliseconds since 1970. */
struct period_name period_name(uint64_t time, const char *host);
/* False if the last part of `path` does not start with such a time, and have ".counts" later. */
bool period_time(const char *path, uint64_t *time);

static inline bool is_period(const char *path)
{
	return period_time(path, &(uint64_t){0});
}

/* For a path from a folder's listing: whether it was a period, which `--keep` has since removed. */
bool period_has_expired(const char *path);
