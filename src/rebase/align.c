/*
 * A patience diff: elements that are unique on both sides are anchors, and split the rest into
 * gaps. A gap without any is aligned by likeness, as in Needleman and Wunsch's method.
 */
#include "rebase/align.h"

enum { MAX_TABLE_CELLS = 1 << 20, MAX_SPLITS = 32 };
/* Likeness is in percent of shared traits. */
enum { LEAST_LIKENESS = 50, EQUAL = 120, TRAITS_TO_FOLLOW_A_MOVE = 4 };

struct gap {
	uint32_t old, old_end, new, new_end;
};

struct pair {
	uint32_t old, new, previous;
};

typedef VEC(struct pair) pair_vec;
typedef VEC(uint32_t) index_vec;

struct aligner {
	struct element *old;
	const struct element *new;
	index_vec partners; /* for each old element, the index of a new one */
	VEC(bool) is_taken; /* for each new element */
	MAP(struct tally {
		uint64_t key;
		uint32_t old_count;
		uint32_t new_count;
		uint32_t new;
	}) tallies;
};

static void aligner_deinit(struct aligner *aligner)
{
	vec_deinit(&aligner->partners);
	vec_deinit(&aligner->is_taken);
	map_deinit(&aligner->tallies);
}

static void pair_up(struct aligner *aligner, uint32_t old, uint32_t new)
{
	aligner->partners.items[old] = new;
	aligner->is_taken.items[new] = true;
}

static uint32_t likeness(const struct element *a, const struct element *b)
{
	if (a->hash == b->hash)
		return EQUAL;
	int all = __builtin_popcountll(a->traits | b->traits);
	int shared = all ? 100 * __builtin_popcountll(a->traits & b->traits) / all : 0;
	return shared >= LEAST_LIKENESS ? (uint32_t)shared : 0;
}

static struct error *align_by_likeness(struct aligner *aligner, struct gap gap)
{
	size_t rows = gap.old_end - gap.old, columns = gap.new_end - gap.new, width = columns + 1;
	if (rows * columns > MAX_TABLE_CELLS)
		return NULL;
	/* The best score for what follows each pair of places. */
	SCOPED(vec_deinit) index_vec table = {0};
	TRY_ALLOC(vec_reset(&table, (rows + 1) * width));
	const struct element *old = aligner->old + gap.old, *new = aligner->new + gap.new;
	for (size_t row = rows; row-- > 0;)
		for (size_t column = columns; column-- > 0;) {
			uint32_t *cell = &table.items[row * width + column];
			*cell = MAX(MAX(cell[1], cell[width]),
				    cell[width + 1] + likeness(&old[row], &new[column]));
		}
	for (uint32_t row = 0, column = 0; row < rows && column < columns;) {
		const uint32_t *cell = &table.items[row * width + column];
		uint32_t score = likeness(&old[row], &new[column]);
		if (score && *cell == cell[width + 1] + score)
			pair_up(aligner, gap.old + row++, gap.new + column++);
		else if (*cell == cell[width])
			row++;
		else
			column++;
	}
	return NULL;
}

/* In the old order. */
static struct error *list_unique_pairs(struct aligner *aligner, struct gap gap, pair_vec *pairs)
{
	map_deinit(&aligner->tallies);
	for (uint32_t i = gap.old; i < gap.old_end; i++) {
		struct tally *tally = map_insert(&aligner->tallies, &aligner->old[i].hash);
		TRY_ALLOC(tally);
		tally->old_count++;
	}
	for (uint32_t i = gap.new; i < gap.new_end; i++) {
		struct tally *tally = map_find(&aligner->tallies, &aligner->new[i].hash);
		if (tally)
			*tally = (struct tally){tally->key, tally->old_count, tally->new_count + 1,
						i};
	}
	for (uint32_t i = gap.old; i < gap.old_end; i++) {
		const struct tally *tally = map_find(&aligner->tallies, &aligner->old[i].hash);
		if (tally->old_count == 1 && tally->new_count == 1)
			TRY_ALLOC(vec_push(pairs, (struct pair){i, tally->new, NOWHERE}));
	}
	return NULL;
}

/* Links the longest chain that is in order on both sides, and gives its last pair. */
static struct error *chain_pairs(pair_vec *pairs, uint32_t *last)
{
	SCOPED(vec_deinit)
	VEC(struct pile {
		uint64_t new;
		uint64_t top;
	}) piles = {0};
	for (uint32_t i = 0; i < pairs->count; i++) {
		size_t at = vec_lower_bound(&piles, new, pairs->items[i].new);
		TRY_ALLOC(at < piles.count || vec_add(&piles));
		piles.items[at] = (struct pile){pairs->items[i].new, i};
		pairs->items[i].previous = at ? (uint32_t)piles.items[at - 1].top : NOWHERE;
	}
	*last = piles.count ? (uint32_t)vec_last(&piles).top : NOWHERE;
	return NULL;
}

static struct error *align_gap(struct aligner *aligner, struct gap gap, unsigned splits)
{
	const struct element *old = aligner->old, *new = aligner->new;
	while (gap.old < gap.old_end && gap.new < gap.new_end &&
	       old[gap.old].hash == new[gap.new].hash)
		pair_up(aligner, gap.old++, gap.new++);
	while (gap.old < gap.old_end && gap.new < gap.new_end &&
	       old[gap.old_end - 1].hash == new[gap.new_end - 1].hash)
		pair_up(aligner, --gap.old_end, --gap.new_end);
	if (gap.old == gap.old_end || gap.new == gap.new_end)
		return NULL;

	SCOPED(vec_deinit) pair_vec pairs = {0};
	uint32_t at = NOWHERE;
	if (splits < MAX_SPLITS) {
		TRY(list_unique_pairs(aligner, gap, &pairs));
		TRY(chain_pairs(&pairs, &at));
	}
	if (at == NOWHERE)
		return align_by_likeness(aligner, gap);
	for (; at != NOWHERE; at = pairs.items[at].previous) {
		struct pair anchor = pairs.items[at];
		pair_up(aligner, anchor.old, anchor.new);
		TRY(align_gap(
			aligner,
			(struct gap){anchor.old + 1, gap.old_end, anchor.new + 1, gap.new_end},
			splits + 1));
		gap.old_end = anchor.old;
		gap.new_end = anchor.new;
	}
	return align_gap(aligner, gap, splits + 1);
}

/* Unsigned indexes wrap, which the test of their range catches. */
static void extend_move(struct aligner *aligner, uint32_t old, uint32_t new, uint32_t step)
{
	for (; old < aligner->partners.count && new < aligner->is_taken.count &&
	       aligner->partners.items[old] == NOWHERE && !aligner->is_taken.items[new] &&
	       aligner->old[old].hash == aligner->new[new].hash;
	     old += step, new += step)
		pair_up(aligner, old, new);
}

static struct error *follow_moves(struct aligner *aligner, struct gap whole)
{
	SCOPED(vec_deinit) pair_vec pairs = {0};
	TRY(list_unique_pairs(aligner, whole, &pairs));
	vec_each(pair, &pairs) {
		if (__builtin_popcountll(aligner->old[pair->old].traits) <
			    TRAITS_TO_FOLLOW_A_MOVE ||
		    aligner->partners.items[pair->old] != NOWHERE)
			continue;
		extend_move(aligner, pair->old, pair->new, 1);
		extend_move(aligner, pair->old - 1, pair->new - 1, UINT32_MAX);
	}
	return NULL;
}

/* The start counts as a pair that has not shifted, and the two last elements as another. */
static void fill_gaps(const struct aligner *aligner, element_vec *old, const element_vec *new)
{
	uint32_t shift = 0;
	for (size_t first = 0, end = 0; end <= old->count; end++) {
		if (end < old->count && old->items[end].new_position == NOWHERE)
			continue;
		uint32_t next = end < old->count
					? old->items[end].new_position - old->items[end].position
					: vec_last(new).position - vec_last(old).position;
		for (size_t i = first; i < end && next == shift; i++) {
			const struct element *there =
				element_at(new, old->items[i].position + shift);
			if (!there || !aligner->is_taken.items[there - new->items])
				old->items[i].new_position = old->items[i].position + shift;
		}
		shift = next;
		first = end + 1;
	}
}

struct error *align(element_vec *old, const element_vec *new, bool fills_gaps)
{
	SCOPED(aligner_deinit) struct aligner aligner = {old->items, .new = new->items};
	TRY_ALLOC(old->count < NOWHERE && new->count < NOWHERE &&
		  vec_reset(&aligner.partners, old->count) &&
		  vec_reset(&aligner.is_taken, new->count));
	vec_each(partner, &aligner.partners)
		*partner = NOWHERE;
	struct gap whole = {0, (uint32_t)old->count, 0, (uint32_t)new->count};
	TRY(align_gap(&aligner, whole, 0));
	TRY(follow_moves(&aligner, whole));
	vec_each(element, old) {
		uint32_t partner = aligner.partners.items[element - old->items];
		element->new_position = partner == NOWHERE ? NOWHERE : new->items[partner].position;
		element->is_unchanged =
			partner != NOWHERE && new->items[partner].hash == element->hash;
	}
	if (fills_gaps && old->count > 0 && new->count > 0)
		fill_gaps(&aligner, old, new);
	return NULL;
}

const struct element *element_at(const element_vec *items, uint32_t position)
{
	size_t low = 0, high = items->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (items->items[middle].position < position)
			low = middle + 1;
		else
			high = middle;
	}
	return low < items->count && items->items[low].position == position ? &items->items[low]
									    : NULL;
}
