/* cmocka, with the headers that it needs first, and assertions on errors. */
#pragma once

#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* cmocka jumps out of a failed test, which it does not tell the static analyser. */
#define require(condition)                          \
	do {                                        \
		if (!(condition)) {                 \
			fail_msg("%s", #condition); \
			abort();                    \
		}                                   \
	} while (0)

static inline void assert_ok(struct error *error)
{
	if (error) {
		fail_msg("%s", error->message);
		abort();
	}
}

/* Takes over `error`. */
static inline void assert_error(struct error *error, enum finding_id id, const char *message)
{
	require(error);
	assert_string_equal(finding_name(error->id), finding_name(id));
	if (!strstr(error->message, message))
		fail_msg("'%s' is not in '%s'", message, error->message);
	error_destroy(error);
}

/* SplitMix64: the same numbers on every run. */
static inline uint64_t next_random(uint64_t *seed)
{
	uint64_t bits = *seed += 0x9e3779b97f4a7c15U;
	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
	return bits ^ bits >> 31;
}
