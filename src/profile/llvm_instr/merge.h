/* Adding profiles up. Those that take a model are those of struct profile_kind. */
#pragma once

#include "profile/llvm_instr/profile.h"

/* Gives the profile a heap profile, or adds that to its own. Clears `*heap` if it takes it over. */
MUST_CHECK struct error *instr_add_heap(struct instr_profile *profile, void **heap,
					struct merging *merging);
/* Keeps the first `length` functions of each temporal trace. */
void instr_shorten_traces(struct instr_profile *profile, size_t length);

/* Refuses two sets of flags whose counters mean different things. */
MUST_CHECK struct error *instr_check_alike(uint64_t into_flags, uint64_t from_flags);
/* Whether it is of a clang before 12, whose hashes only an equally old version can stand for. */
bool instr_is_of_old_front_end(const struct instr_profile *profile);

void instr_scale_function(struct instr_function *function, struct merging *merging,
			  struct weight weight);
/* Adds the names, from the index `first` on, that will not come with a record. */
MUST_CHECK struct error *instr_merge_names(struct instr_profile *into,
					   const struct instr_profile *from, size_t first);
/* instr_merge, for profiles that are known to mix. */
MUST_CHECK struct error *instr_add_profile(struct instr_profile *into, struct instr_profile *from,
					   struct merging *merging);

MUST_CHECK struct error *instr_scale(void *model, struct merging *merging, struct weight weight);
MUST_CHECK struct error *instr_merge(void *into_model, void *from_model, struct merging *merging);
MUST_CHECK struct error *instr_finish(void *model, struct merging *merging);
MUST_CHECK struct error *instr_make_sparse(void *model);
