/* A source file of C, C++, Rust or Go, as far as a diff needs it: without blanks or comments. */
#pragma once

#include "base/stream.h"

/* Generated files have a few tens of MiB. */
#define MAX_SOURCE_SIZE (256 * MIB)

/* A line that has code. */
struct text_line {
	uint64_t number;
	uint64_t hash, traits; /* as in struct element */
	int32_t depth;	       /* of braces, at its end */
	bool opens;	       /* it has an opening brace */
};

typedef VEC(struct text_line) text_line_vec;

MUST_CHECK struct error *read_source_text(struct stream *in, text_line_vec *lines);
