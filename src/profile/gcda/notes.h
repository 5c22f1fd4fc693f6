/* A .gcno file: the names, flow graphs and source lines of an object file's functions. */
#pragma once

#include "base/map.h"
#include "profile/gcda/format.h"

enum { GCNO_ENTRY_BLOCK, GCNO_EXIT_BLOCK };

enum gcno_arc_flag {
	GCNO_DERIVED = 1, /* it has no counter */
	GCNO_FAKE = 2,	  /* for a call that may not return, or return twice */
};

struct gcno_arc {
	uint32_t from, to, flags;
};

/* Some lines of one file that a block has code from. */
struct gcno_span {
	uint32_t block, line_count;
	const char *file;
	const uint8_t *lines; /* 32 bits each, not aligned */
};

struct gcno_function {
	uint32_t key; /* its ident */
	struct gcov_identity identity;
	const char *name, *file;
	bool is_artificial, is_by_clang;
	uint32_t first_line, last_line;
	uint32_t block_count, counter_count;
	uint64_t offset;
	VEC(struct gcno_arc) arcs;   /* in order of `from` */
	VEC(struct gcno_span) spans; /* in order of block */
};

/* A zeroed one is empty. Its strings point into `bytes`. */
struct gcno_notes {
	byte_vec bytes;
	struct gcov_header header;
	const char *folder; /* where the compiler ran; "" or "." if it does not say */
	MAP(struct gcno_function) functions;
};

/* Parses `notes->bytes`. */
MUST_CHECK struct error *gcno_parse(struct gcno_notes *notes);
MUST_CHECK struct error *gcno_load(struct gcno_notes *notes, const char *path);
/* Names are not essential: `notes` stays empty if `path` is NULL or of no use. */
MUST_CHECK struct error *gcno_load_for_names(struct gcno_notes *notes, const char *path);
void gcno_deinit(struct gcno_notes *notes);

/* The function's linker symbol, or NULL. */
const char *gcno_symbol(const struct gcno_notes *notes, const struct gcov_identity *identity);
