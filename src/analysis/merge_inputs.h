/* The inputs of a merge, as a user names them: files, folders and lists, each with a weight. */
#pragma once

#include "base/stream.h"
#include "profile/merging.h"

#define WEIGHT_ONE ((struct weight){1, 1})

struct merge_input {
	const char *path;
	struct weight weight;
	bool is_from_folder;
};

/* A zeroed one is empty. */
struct merge_inputs {
	/* If set, a folder with this file is refused: a rerun would add the last sum. */
	const char *output;
	VEC(struct merge_input) list;
	struct string_pool paths;
};

/* `word` is a file, a folder, or "@" and a file that lists them. */
MUST_CHECK struct error *merge_inputs_add(struct merge_inputs *inputs, const char *word,
					  struct weight weight);
/* `word` is "WEIGHT,FILE", with a weight such as 3, 0.25 or 1/3. */
MUST_CHECK struct error *merge_inputs_add_weighted(struct merge_inputs *inputs, const char *word);
void merge_inputs_deinit(struct merge_inputs *inputs);

/* Calls `add` for each FILE or WEIGHT,FILE of a list, which has one on each line. */
MUST_CHECK struct error *read_input_list(struct stream *in,
					 struct error *(*add)(void *, const char *, struct weight),
					 void *self);

/* Exact where the reduced fraction fits, and else as near as 64 bits allow. */
struct weight weight_product(struct weight a, struct weight b);
