/*
 * Ext-TSP, of Newell and Pupyrev's "Improved basic block reordering": an edge scores most if it
 * falls through, and a little if it is short. Chains of blocks are merged for as long as that
 * gains. The weights and the ways to merge are those of Google's NodeChainBuilder, so layouts are
 * the same.
 */
#include "convert/layout/order.h"

#define FALL_THROUGH_WEIGHT 10
/* In bytes: a longer jump scores nothing. */
#define FORWARD_REACH 1024
#define BACKWARD_REACH 680
#define NO_NODE UINT32_MAX
/* Edges visited, some seconds' worth. Past it, chains stay as they are. */
#define MAX_WORK ((uint64_t)1 << 29)

/* Chain S may be cut into S1 and S2; U stays whole. */
enum merge_form { S_U, S2_S1_U, S1_U_S2, U_S2_S1 };
enum piece { S1, S2, U };
static const enum piece pieces_of[][3] = {{S1, S2, U}, {S2, S1, U}, {S1, U, S2}, {U, S2, S1}};

struct merge {
	double gain;
	uint32_t s, u;
	enum merge_form form;
	uint32_t cut; /* the length of S1 */
};

struct block {
	uint32_t chain, position;
	uint64_t offset; /* in its chain */
	uint32_t bound;	 /* the block that must follow it, or NO_NODE */
	uint32_t first_link, end_link;
};

/* It goes by the index of the block that it began with. */
struct chain {
	VEC(uint32_t) blocks;
	struct layout_node total;
	uint64_t last_met; /* when it was last found to be a neighbour */
};

struct orderer {
	const struct layout_graph *graph;
	VEC(struct block) blocks;
	VEC(struct chain) chains;
	VEC(struct link {
		uint64_t block;
		const struct edge *edge;
	}) links;		  /* each edge under both of its ends */
	VEC(struct merge) merges; /* the best for each pair that gains */
	uint64_t work, meetings;
};

static void orderer_deinit(struct orderer *orderer)
{
	vec_each(chain, &orderer->chains)
		vec_deinit(&chain->blocks);
	vec_deinit(&orderer->chains);
	vec_deinit(&orderer->blocks);
	vec_deinit(&orderer->links);
	vec_deinit(&orderer->merges);
}

static const struct link *first_link(struct orderer *orderer, uint32_t block,
				     const struct link **end)
{
	const struct block *own = &orderer->blocks.items[block];
	orderer->work += own->end_link - own->first_link + 1;
	*end = orderer->links.items + own->end_link;
	return orderer->links.items + own->first_link;
}

static const struct block *other_end(const struct orderer *orderer, const struct link *link)
{
	return &orderer->blocks.items[link->edge->from ^ link->edge->to ^ link->block];
}

static double score(const struct orderer *orderer, const struct edge *edge, uint64_t from,
		    uint64_t to)
{
	double distance =
		(double)(int64_t)(to - from - orderer->graph->nodes.items[edge->from].size);
	double nearness =
		distance > 0 ? 1 - distance / FORWARD_REACH : 1 + distance / BACKWARD_REACH;
	return (double)edge->count * (distance == 0 ? FALL_THROUGH_WEIGHT : MAX(nearness, 0));
}

/* How far each piece of a merge moves. */
struct shifts {
	uint64_t of[3];
};

static struct shifts shifts_of(const struct orderer *orderer, const struct merge *merge)
{
	const struct chain *s = &orderer->chains.items[merge->s];
	uint64_t cut = merge->form == S_U
			       ? s->total.size
			       : orderer->blocks.items[s->blocks.items[merge->cut]].offset;
	uint64_t sizes[] = {cut, s->total.size - cut, orderer->chains.items[merge->u].total.size};
	struct shifts shifts = {0};
	for (uint64_t i = 0, at = 0; i < 3; at += sizes[pieces_of[merge->form][i++]])
		shifts.of[pieces_of[merge->form][i]] = at;
	shifts.of[S2] -= cut;
	return shifts;
}

static double change_in_score(const struct orderer *orderer, const struct merge *merge,
			      const struct shifts *shifts, const struct edge *edge)
{
	const struct block *ends[] = {&orderer->blocks.items[edge->from],
				      &orderer->blocks.items[edge->to]};
	uint64_t moved[2];
	for (size_t i = 0; i < 2; i++)
		moved[i] = ends[i]->offset + shifts->of[ends[i]->chain == merge->u	 ? U
							: ends[i]->position < merge->cut ? S1
											 : S2];
	double before = ends[0]->chain == ends[1]->chain
				? score(orderer, edge, ends[0]->offset, ends[1]->offset)
				: 0;
	return score(orderer, edge, moved[0], moved[1]) - before;
}

/* Of the edges between the two chains, and then of those over the cut that have or get a score. */
static double gain_of(struct orderer *orderer, const struct merge *merge)
{
	const struct chain *s = &orderer->chains.items[merge->s],
			   *u = &orderer->chains.items[merge->u];
	struct shifts shifts = shifts_of(orderer, merge);
	bool is_s_shorter = s->blocks.count < u->blocks.count;
	const struct link *end;
	double gain = 0;
	vec_each(block, is_s_shorter ? &s->blocks : &u->blocks)
		for (const struct link *link = first_link(orderer, *block, &end); link < end;
		     link++)
			if (other_end(orderer, link)->chain == (is_s_shorter ? merge->u : merge->s))
				gain += change_in_score(orderer, merge, &shifts, link->edge);
	if (gain == 0 || merge->form == S_U)
		return gain;

	uint64_t cut = orderer->blocks.items[s->blocks.items[merge->cut]].offset;
	for (uint32_t i = 0; i < merge->cut; i++) {
		uint32_t block = s->blocks.items[i];
		uint64_t start = orderer->blocks.items[block].offset;
		orderer->work++;
		if (start > FORWARD_REACH &&
		    cut - start - orderer->graph->nodes.items[block].size > FORWARD_REACH)
			continue;
		for (const struct link *link = first_link(orderer, block, &end); link < end;
		     link++) {
			const struct block *other = other_end(orderer, link);
			if (other->chain == merge->s && other->position >= merge->cut)
				gain += change_in_score(orderer, merge, &shifts, link->edge);
		}
	}
	return gain;
}

/* Ties go to the chains that were first in the binary. */
static bool is_better(const struct merge *a, const struct merge *b)
{
	int order = COMPARE(a->gain, b->gain) ?: COMPARE(b->s, a->s) ?: COMPARE(b->u, a->u);
	return (order ?: COMPARE(a->form, b->form) ?: COMPARE(a->cut, b->cut)) > 0;
}

static void try_merge(struct orderer *orderer, struct merge *best, enum merge_form form,
		      uint32_t cut)
{
	struct merge merge = {0, best->s, best->u, form, cut};
	const struct chain *s = &orderer->chains.items[merge.s];
	enum piece first = pieces_of[form][0];
	bool moves_entry = (s->blocks.items[0] == 0 && first != S1) ||
			   (orderer->chains.items[merge.u].blocks.items[0] == 0 && first != U);
	if (moves_entry ||
	    (form != S_U && (cut == 0 || cut == s->blocks.count ||
			     orderer->blocks.items[s->blocks.items[cut - 1]].bound != NO_NODE)))
		return;
	merge.gain = gain_of(orderer, &merge);
	if (merge.gain > 0 && is_better(&merge, best))
		*best = merge;
}

/* S is cut only where that makes an edge to or from U fall through. */
static struct error *consider(struct orderer *orderer, uint32_t s, uint32_t u)
{
	struct merge best = {.s = s, .u = u};
	try_merge(orderer, &best, S_U, (uint32_t)orderer->chains.items[s].blocks.count);
	const struct link *end;
	uint32_t head = orderer->chains.items[u].blocks.items[0],
		 tail = vec_last(&orderer->chains.items[u].blocks);
	for (const struct link *link = first_link(orderer, tail, &end); link < end; link++)
		if (link->edge->from == tail && other_end(orderer, link)->chain == s) {
			try_merge(orderer, &best, S1_U_S2, other_end(orderer, link)->position);
			try_merge(orderer, &best, U_S2_S1, other_end(orderer, link)->position);
		}
	for (const struct link *link = first_link(orderer, head, &end); link < end; link++)
		if (link->edge->to == head && other_end(orderer, link)->chain == s) {
			try_merge(orderer, &best, S1_U_S2, other_end(orderer, link)->position + 1);
			try_merge(orderer, &best, S2_S1_U, other_end(orderer, link)->position + 1);
		}
	TRY_ALLOC(best.gain == 0 || vec_push(&orderer->merges, best));
	return NULL;
}

/* Each pair is considered in both orders, so at the start only those from `lowest` up are needed.
 */
static struct error *consider_neighbours(struct orderer *orderer, uint32_t chain, uint32_t lowest)
{
	orderer->meetings++;
	const struct link *end;
	vec_each(block, &orderer->chains.items[chain].blocks)
		for (const struct link *link = first_link(orderer, *block, &end); link < end;
		     link++) {
			uint32_t other = other_end(orderer, link)->chain;
			if (other == chain || other < lowest || orderer->work > MAX_WORK ||
			    orderer->chains.items[other].last_met == orderer->meetings)
				continue;
			orderer->chains.items[other].last_met = orderer->meetings;
			TRY(consider(orderer, chain, other));
			TRY(consider(orderer, other, chain));
		}
	return NULL;
}

static struct error *append(struct orderer *orderer, uint32_t index, uint32_t block)
{
	struct chain *chain = &orderer->chains.items[index];
	struct block *own = &orderer->blocks.items[block];
	own->chain = index;
	own->position = (uint32_t)chain->blocks.count;
	own->offset = chain->total.size;
	chain->total.size += orderer->graph->nodes.items[block].size;
	chain->total.count += orderer->graph->nodes.items[block].count;
	TRY_ALLOC(vec_push(&chain->blocks, block));
	return NULL;
}

static struct error *apply(struct orderer *orderer, struct merge merge)
{
	struct chain *s = &orderer->chains.items[merge.s], *u = &orderer->chains.items[merge.u];
	SCOPED(vec_deinit) VEC(uint32_t) old = {.raw = s->blocks.raw};
	*s = (struct chain){0};
	const uint32_t *starts[] = {old.items, old.items + merge.cut, u->blocks.items};
	size_t counts[] = {merge.cut, old.count - merge.cut, u->blocks.count};
	for (size_t i = 0; i < 3; i++)
		for (size_t at = 0; at < counts[pieces_of[merge.form][i]]; at++)
			TRY(append(orderer, merge.s, starts[pieces_of[merge.form][i]][at]));
	vec_deinit(&u->blocks);

	size_t kept = 0;
	vec_each(each, &orderer->merges)
		if (each->s != merge.s && each->s != merge.u && each->u != merge.s &&
		    each->u != merge.u)
			orderer->merges.items[kept++] = *each;
	orderer->work += 2 * orderer->merges.count;
	orderer->merges.count = kept;
	return consider_neighbours(orderer, merge.s, 0);
}

static struct error *link_blocks(struct orderer *orderer)
{
	vec_each(edge, &orderer->graph->edges)
		TRY_ALLOC(vec_push(&orderer->links, (struct link){edge->from, edge}) &&
			  (edge->from == edge->to ||
			   vec_push(&orderer->links, (struct link){edge->to, edge})));
	TRY_ALLOC(vec_sort_by(&orderer->links, block));
	for (uint32_t i = 0; i < orderer->blocks.count; i++)
		orderer->blocks.items[i] = (struct block){
			NO_NODE, .bound = NO_NODE,
			.first_link = (uint32_t)vec_lower_bound(&orderer->links, block, i),
			.end_link = (uint32_t)vec_upper_bound(&orderer->links, block, i)};
	return NULL;
}

/* Binds each edge that is the only way out of its source, and the only way into its target. */
static struct error *make_chains(struct orderer *orderer)
{
	size_t count = orderer->blocks.count;
	SCOPED(vec_deinit)
	VEC(struct degree {
		uint32_t in;
		uint32_t out;
		bool is_bound;
	}) degrees = {0};
	TRY_ALLOC(vec_reset(&degrees, count));
	vec_each(edge, &orderer->graph->edges) {
		degrees.items[edge->from].out++;
		degrees.items[edge->to].in++;
	}
	vec_each(edge, &orderer->graph->edges)
		if (degrees.items[edge->from].out == 1 && degrees.items[edge->to].in == 1 &&
		    edge->to != 0) {
			orderer->blocks.items[edge->from].bound = (uint32_t)edge->to;
			degrees.items[edge->to].is_bound = true;
		}
	/* The second round cuts each cycle before its first block. */
	for (int round = 0; round < 2; round++)
		for (uint32_t head = 0; head < count; head++) {
			if (orderer->blocks.items[head].chain != NO_NODE ||
			    (round == 0 && degrees.items[head].is_bound))
				continue;
			for (uint32_t at = head; at != NO_NODE;) {
				TRY(append(orderer, head, at));
				uint32_t *next = &orderer->blocks.items[at].bound;
				at = *next = *next == head ? NO_NODE : *next;
			}
		}
	return NULL;
}

static int compare_densities(const void *left, const void *right)
{
	const struct chain *a = left, *b = right;
	if (!a->blocks.count || !b->blocks.count)
		return COMPARE(b->blocks.count, a->blocks.count);
	int order = COMPARE(b->blocks.items[0] == 0, a->blocks.items[0] == 0);
	order = order ?: COMPARE(layout_density(b->total), layout_density(a->total));
	return order ?: COMPARE(a->blocks.items[0], b->blocks.items[0]);
}

struct error *order_blocks(struct layout_graph *graph)
{
	SCOPED(orderer_deinit) struct orderer orderer = {.graph = graph};
	TRY_ALLOC(vec_reset(&orderer.blocks, graph->nodes.count) &&
		  vec_reset(&orderer.chains, graph->nodes.count));
	TRY(link_blocks(&orderer));
	TRY(make_chains(&orderer));
	for (uint32_t chain = 0; chain < orderer.chains.count; chain++)
		TRY(consider_neighbours(&orderer, chain, chain));
	while (orderer.merges.count > 0 && orderer.work <= MAX_WORK) {
		const struct merge *best = orderer.merges.items;
		vec_each(each, &orderer.merges)
			best = is_better(each, best) ? each : best;
		TRY(apply(&orderer, *best));
	}
	vec_sort(&orderer.chains, compare_densities);
	vec_each(chain, &orderer.chains)
		TRY_ALLOC(vec_append(&graph->order, chain->blocks.items, chain->blocks.count));
	return NULL;
}
