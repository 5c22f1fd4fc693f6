/*
 * Interned strings: within a pool, equal strings have equal addresses, which stay valid until the
 * pool is freed. A zeroed pool is ready for use, by several threads at once. Only a new string
 * takes its lock.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"

#include <pthread.h>
#include <stdatomic.h>

struct pooled_string {
	const char *text; /* aligned to 8 bytes */
};

struct string_pool {
	pthread_mutex_t lock;
	struct arena arena;
	_Atomic(struct pool_table *) table;
	VEC(struct pooled_string) strings; /* in order of arrival */
};

/* What lies before each string of a pool. */
struct string_header {
	uint32_t length, number; /* the number is its index in `strings` */
	_Atomic(void *) value;	 /* for the pool's owner; NULL at first */
};

static inline struct string_header *string_header(const char *pooled)
{
	return (struct string_header *)pooled - 1;
}

/* The pool's terminated copy of `length` bytes. NULL without memory. */
MUST_CHECK const char *intern_bytes(struct string_pool *pool, const char *text, size_t length);
MUST_CHECK const char *intern(struct string_pool *pool, const char *text);
/* The pool's copy, or NULL if it has none. */
const char *string_pool_find(struct string_pool *pool, const char *text, size_t length);
void string_pool_deinit(struct string_pool *pool);
