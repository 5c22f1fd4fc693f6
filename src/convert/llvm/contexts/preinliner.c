/*
 * The pre-inliner decides for the whole program what the compiler could decide only file by file:
 * which contexts to inline. The rest are merged into their function's base profile, which a ThinLTO
 * build could not do across files. The limits are llvm-profgen's, since clang is tuned to them.
 */
#include "convert/llvm/contexts/call_order.h"
#include "convert/llvm/contexts/sizes.h"

enum {
	/* Bytes that the hottest calls may inline; others in proportion. */
	HOTTEST_CALL_SIZE = 150000,
	HOTTEST_CUTOFF = 100000,
	WAS_INLINED_FACTOR = 100, /* the compiler that inlined it before knew more than we do */
	GROWTH_FACTOR = 12,
	MIN_SIZE_LIMIT = 100,
	MAX_SIZE_LIMIT = 50000,
};

struct candidate {
	struct trie_node *node;
	uint64_t count;
	uint32_t size;
};

struct preinliner {
	const struct generator *generator;
	struct trie *trie;
	struct trie_node *root, *sizes;
	uint64_t cold, hottest;
	VEC(trie_node_vec) contexts; /* for each function: its nodes that have samples, or NULL */
	VEC(struct candidate) heap;
};

static void preinliner_deinit(struct preinliner *self)
{
	vec_each(nodes, &self->contexts)
		vec_deinit(nodes);
	vec_deinit(&self->contexts);
	vec_deinit(&self->heap);
}

/* What costs nothing comes first, then the hottest, then the smallest. */
static bool ranks_below(const struct candidate *a, const struct candidate *b)
{
	if ((a->size == 0) != (b->size == 0))
		return b->size == 0;
	if (a->count != b->count)
		return a->count < b->count;
	return a->size != b->size ? a->size > b->size
				  : a->node->function->hash < b->node->function->hash;
}

static void sift_up(struct candidate *heap, size_t hole, struct candidate candidate)
{
	for (; hole > 0 && ranks_below(&heap[(hole - 1) / 2], &candidate); hole = (hole - 1) / 2)
		heap[hole] = heap[(hole - 1) / 2];
	heap[hole] = candidate;
}

static struct candidate take_best(struct preinliner *self)
{
	struct candidate *heap = self->heap.items, best = heap[0];
	size_t count = --self->heap.count, hole = 0;
	for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
		child += child + 1 < count && !ranks_below(&heap[child + 1], &heap[child]);
		heap[hole] = heap[child];
	}
	sift_up(heap, hole, heap[count]);
	return best;
}

static struct error *add_candidates(struct preinliner *self, struct trie_node *caller)
{
	const trie_child_vec *children = trie_children(caller);
	vec_each(child, children) {
		struct trie_node *node = child->node;
		if (!node->samples)
			continue;
		TRY_ALLOC(vec_add(&self->heap));
		sift_up(self->heap.items, self->heap.count - 1,
			(struct candidate){node, trie_call_count(node),
					   size_in_context(self->trie, self->sizes, node)});
	}
	return NULL;
}

static bool is_worth_inlining(const struct preinliner *self, const struct candidate *candidate)
{
	if (candidate->count <= self->cold)
		return candidate->size == 0;
	double hotness = candidate->count >= self->hottest
				 ? 1
				 : (double)(candidate->count - self->cold) /
					   (double)(self->hottest - self->cold);
	uint64_t limit = (uint64_t)((double)HOTTEST_CALL_SIZE * hotness) + 1;
	if (candidate->node->samples->attributes & CONTEXT_WAS_INLINED)
		limit *= WAS_INLINED_FACTOR;
	return candidate->size <= limit;
}

/* Moves `from`, which is detached, and all below it to `location` in `parent`. */
static struct error *graft(struct preinliner *self, struct trie_node *from,
			   struct trie_node *parent, uint64_t location)
{
	struct trie_node *to = trie_find_child(self->trie, parent, location, from->function);
	if (!to) {
		TRY_ALLOC(trie_attach(self->trie, parent, location, from));
		return NULL;
	}

	if (from->samples) {
		struct trie_node **slot =
			&self->contexts.items[from->function->number].items[from->slot];
		*slot = to->samples ? NULL : to;
		if (to->samples) {
			TRY(samples_merge(to->samples, from->samples, LINES_ADD));
			samples_destroy(from->samples);
		} else {
			to->samples = from->samples;
			to->slot = from->slot;
		}
		from->samples = NULL;
	}
	const trie_child_vec *children = trie_children(from);
	vec_each(child, children)
		TRY(graft(self, child->node, to, child->node->location));
	vec_deinit(&from->children);
	return NULL;
}

/* Its callers have had their turn, so a context that is not inlined by now never will be. */
static struct error *merge_into_base(struct preinliner *self, const trie_node_vec *contexts)
{
	vec_each(slot, contexts) {
		struct trie_node *node = *slot;
		if (!node || node->is_inlined || is_base_context(node))
			continue;
		trie_detach(self->trie, node);
		TRY(graft(self, node, self->root, 0));
	}
	return NULL;
}

/*
 * Without LTO, clang cannot inline from another file. Nor does that file's compilation see the
 * counts that are nested in the caller, so the callee would be left with no profile at all.
 */
static bool is_within_reach(const struct preinliner *self, const struct trie_node *base,
			    const struct trie_node *callee)
{
	const struct home *from = map_find(&self->generator->homes, &base->function->name),
			  *to = map_find(&self->generator->homes, &callee->function->name);
	return !self->generator->lacks_lto || callee->samples->attributes & CONTEXT_WAS_INLINED ||
	       (to && (to->is_shared || (from && to->unit == from->unit)));
}

static struct error *inline_into(struct preinliner *self, struct trie_node *base)
{
	uint64_t size = size_in_context(self->trie, self->sizes, base);
	uint64_t limit = MAX(MIN(size * GROWTH_FACTOR, MAX_SIZE_LIMIT), MIN_SIZE_LIMIT);
	self->heap.count = 0;
	TRY(add_candidates(self, base));
	while (self->heap.count > 0 && size < limit) {
		struct candidate candidate = take_best(self);
		if (!is_worth_inlining(self, &candidate) ||
		    !is_within_reach(self, base, candidate.node))
			continue;
		candidate.node->is_inlined = true;
		candidate.node->samples->attributes |= CONTEXT_SHOULD_BE_INLINED;
		size += candidate.size;
		TRY(add_candidates(self, candidate.node));
	}
	return NULL;
}

static struct error *list_contexts(struct preinliner *self, const struct trie *trie,
				   const trie_node_vec *nodes)
{
	TRY_ALLOC(vec_reset(&self->contexts, trie->functions.count));
	vec_each(node, nodes) {
		trie_node_vec *contexts = &self->contexts.items[(*node)->function->number];
		(*node)->slot = contexts->count;
		if ((*node)->samples)
			TRY_ALLOC(vec_push(contexts, *node));
	}
	return NULL;
}

struct error *preinline(struct contexts *contexts)
{
	struct trie *trie = &contexts->trie;
	SCOPED(preinliner_deinit)
	struct preinliner self = {
		.generator = contexts->generator,
		.trie = trie,
		.root = contexts->root,
		.sizes = trie_new_root(trie),
		.cold = summary_min_count(&contexts->summary.lines, COLD_CUTOFF),
		.hottest = summary_min_count(&contexts->summary.lines, HOTTEST_CUTOFF),
	};
	TRY_ALLOC(self.sizes);
	TRY(measure_sizes(contexts, self.sizes));

	SCOPED(vec_deinit) trie_node_vec nodes = {0};
	SCOPED(vec_deinit) number_vec order = {0};
	TRY(trie_list(contexts->root, &nodes));
	TRY(list_contexts(&self, trie, &nodes));
	TRY(find_top_down_order(trie, &nodes, self.cold, &order));

	vec_each(number, &order) {
		TRY(merge_into_base(&self, &self.contexts.items[*number]));
		struct trie_node *base = trie_find_child(trie, self.root, 0,
							 trie->functions.items[*number].function);
		if (base && base->samples)
			TRY(inline_into(&self, base));
	}
	return NULL;
}
