/*
 * What compilers add to a function's name as they transform it. A compiler reads its profile before
 * it does any of that, and so looks up a name without some of these.
 */
#pragma once

#include "base/string_pool.h"

enum name_suffix {
	/* A stretch of the function's own code, in its frame: .cold, .eh, .warm, .__part.N */
	SUFFIX_SECTION = 1 << 0,
	/* .part.N: what is left to call once the first few tests have been inlined */
	SUFFIX_TAIL = 1 << 1,
	/* .cold.N: cold blocks that LLVM made a function of, or GCC 8's name for .cold */
	SUFFIX_OUTLINED = 1 << 2,
	/* A copy: .constprop.N, .isra.N, .specialized.N, .memprof.N and others */
	SUFFIX_CLONE = 1 << 3,
	/* What LLVM splits off a coroutine: .resume, .destroy, .cleanup */
	SUFFIX_COROUTINE = 1 << 4,
	/* Link-time optimisation's new name for the function itself: .llvm.N, .cfi */
	SUFFIX_LTO = 1 << 5,
	/* .__uniq.N: a local function, with a hash of its file's name */
	SUFFIX_UNIQUE = 1 << 6,
	/* There before a profile is read: ._omp_fn.N, Go's .abi0, target_clones' .avx2 */
	SUFFIX_EARLY = 1 << 7,

	SUFFIXES_OF_GCC = SUFFIX_SECTION | SUFFIX_TAIL | SUFFIX_OUTLINED | SUFFIX_CLONE,
	ANY_SUFFIX = (1 << 8) - 1,
};

/* What the blocks that never ran are called, once they are split off. */
#define COLD_SUFFIX ".cold"

/* The length of the suffix of one of `kinds` that starts at `at`, or 0. More may follow it. */
size_t suffix_length(const char *at, unsigned kinds);
/* The length of `name` without the run of suffixes of `kinds` that ends it. */
size_t length_without(const char *name, unsigned kinds);
/* Whether it has one of `kinds` anywhere. */
bool has_suffix(const char *name, unsigned kinds);

/* Before release 16, GCC's profiles cut a name there, suffix or not: _GLOBAL__sub_I_main.cpp. */
static inline size_t length_before_dot(const char *name)
{
	return (size_t)(strchrnul(name + (*name == '.'), '.') - name);
}

/* For C++ or Rust. */
static inline bool is_mangled(const char *name)
{
	return starts_with(name, "_Z") || starts_with(name, "_R");
}

/*
 * A C++ constructor or destructor has several symbols, which mostly are aliases of the one for base
 * objects (C2, D2). Changes `symbol` to that one if it is one of `variants`, such as "14".
 */
void use_base_variant(char *symbol, const char *variants);

/*
 * The function in the source that an interned symbol or DWARF name stands for, as GCC's profiles
 * spell it: without suffixes, and C2 or D2 for C4 or D4. NULL without memory.
 */
MUST_CHECK const char *original_name(struct string_pool *names, const char *name);
