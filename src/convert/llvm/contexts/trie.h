/* Calling contexts by name, as a trie that is reshaped until it becomes the profile. */
#pragma once

#include "profile/llvm_sample/profile.h"

struct trie_function {
	const char *name;
	uint64_t hash, checksum;
	size_t number; /* in order of first use */
};

/* A function, and the place in it where it calls the next. */
struct context_frame {
	const struct trie_function *function;
	uint64_t location;
};

typedef VEC(struct context_frame) frame_vec;

struct trie_child {
	uint64_t order, arrival;
	struct trie_node *node;
};

typedef VEC(struct trie_child) trie_child_vec;

struct trie_edge {
	struct trie_edge_key {
		const struct trie_node *parent;
		const struct trie_function *function;
		uint64_t location;
	} key;
	struct trie_node *child; /* NULL once it is detached */
};

struct trie_node {
	const struct trie_function *function; /* NULL for a root */
	uint64_t location;		      /* of its call in the parent */
	struct trie_node *parent;
	trie_child_vec children; /* see trie_children */
	size_t place;		 /* among its parent's */
	bool is_in_order;
	struct function_samples *samples; /* this context's own, or NULL */

	const struct probe_node *zeros_of; /* the last whose probes all got a line here */
	uint32_t size;			   /* in the trie of sizes */
	bool has_size;
	bool is_inlined;
	size_t slot; /* for the pre-inliner */
};

typedef VEC(struct trie_node *) trie_node_vec;

struct trie_function_entry {
	const char *key;
	struct trie_function *function;
};

/* A zeroed trie is empty. It owns the nodes of any number of roots, and their samples. */
struct trie {
	struct arena arena;
	MAP(struct trie_function_entry) functions;
	trie_node_vec nodes;
	MAP(struct trie_edge) edges;
	uint64_t arrivals;
};

/* These find what they name, adding it if need be. NULL without memory. */
MUST_CHECK struct trie_function *trie_function(struct trie *trie, const char *name);
MUST_CHECK struct trie_node *trie_new_root(struct trie *trie);
MUST_CHECK struct trie_node *trie_child(struct trie *trie, struct trie_node *parent,
					uint64_t location, const struct trie_function *function);
/* The context of `function` when called through `callers`, outermost first. */
MUST_CHECK struct trie_node *trie_path(struct trie *trie, struct trie_node *root,
				       const frame_vec *callers,
				       const struct trie_function *function);
MUST_CHECK struct function_samples *trie_samples(struct trie_node *node);

struct trie_node *trie_find_child(const struct trie *trie, const struct trie_node *parent,
				  uint64_t location, const struct trie_function *function);
/* `parent` has no such child yet. */
MUST_CHECK bool trie_attach(struct trie *trie, struct trie_node *parent, uint64_t location,
			    struct trie_node *node);
void trie_detach(struct trie *trie, struct trie_node *node);
/* In LLVM's order, by a hash of name and location, which settles its ties. */
const trie_child_vec *trie_children(struct trie_node *node);

/* Lists the nodes below `root`, breadth first. */
MUST_CHECK struct error *trie_list(struct trie_node *root, trie_node_vec *nodes);
/* Counts calls of the context on its caller's line. It is no base context. */
MUST_CHECK struct error *trie_add_calls(const struct trie_node *node, uint64_t count);
/* How often the context was entered, by its own count or by its caller's. */
uint64_t trie_call_count(const struct trie_node *node);
void trie_deinit(struct trie *trie);

static inline bool is_base_context(const struct trie_node *node)
{
	return !node->parent->function;
}
