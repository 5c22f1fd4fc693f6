/*
 * How many bytes of code a function took in the profiled binary, alone and where it was inlined.
 * The sizes are a trie that leads from a function outwards, through the calls that inlined it.
 */
#pragma once

#include "convert/llvm/contexts/contexts.h"

MUST_CHECK struct error *measure_sizes(struct contexts *contexts, struct trie_node *sizes);
/* The size of the copy that shares the most callers with `context`, or of any copy. */
uint32_t size_in_context(const struct trie *trie, struct trie_node *sizes,
			 const struct trie_node *context);
