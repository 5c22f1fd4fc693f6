#pragma once

#include <stdint.h>
#include <time.h>

#define NANOSECONDS_PER_SECOND UINT64_C(1000000000)
/* In nanoseconds. */
#define MILLISECOND UINT64_C(1000000)
#define MICROSECOND UINT64_C(1000)

static inline uint64_t clock_read(clockid_t clock)
{
	struct timespec now = {0};
	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)now.tv_nsec;
}

/* Since some moment in the past. */
static inline uint64_t clock_nanoseconds(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

static inline double clock_seconds(void)
{
	return (double)clock_nanoseconds() / NANOSECONDS_PER_SECOND;
}

static inline struct timespec timespec_of(uint64_t nanoseconds)
{
	return (struct timespec){(time_t)(nanoseconds / NANOSECONDS_PER_SECOND),
				 (long)(nanoseconds % NANOSECONDS_PER_SECOND)};
}
