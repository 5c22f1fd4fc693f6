/*
 * Plain samples, for formats that want to know how often code ran. A block's instructions all run
 * equally often, and each has its chance to be sampled, so their mean is a better measure than the
 * one that happened to be slow.
 */
#include "convert/bolt/blocks.h"

/* Keeps the mean of a long block with one sample apart from that of a short one. */
enum { SCALE = 32, USUAL_BLOCK_LENGTH = 4 };

/* The points of one function, or one point that is in none. */
struct group {
	const struct symbol *function;
	const struct point *points;
	size_t count;
};

static bool next_group(const struct conversion *conversion, const struct symbols *symbols,
		       struct group *group)
{
	const struct point *end = conversion->points.items + conversion->points.count;
	const struct point *first =
		group->points ? group->points + group->count : conversion->points.items;
	if (first == end)
		return false;
	*group = (struct group){symbols_function_at(symbols, first->address), first, 1};
	while (group->function && first + group->count < end &&
	       first[group->count].address - group->function->address < group->function->size)
		group->count++;
	return true;
}

struct error *check_points(struct conversion *conversion, double *mismatch)
{
	SCOPED(symbols_deinit) struct symbols symbols;
	SCOPED(code_deinit) struct code code = {.elf = &conversion->binary.elf};
	struct share amiss = {0};
	TRY(load_functions(conversion, &symbols));
	for (struct group group = {0}; next_group(conversion, &symbols, &group);) {
		if (!group.function)
			continue;
		code_clear(&code);
		TRY(code_decode(&code, group.function->address,
				group.function->address + group.function->size));
		for (size_t i = 0; i < group.count && !code.has_invalid; i++) {
			uint64_t address = group.points[i].address;
			TRY(patch_align(&code, &address, false));
			amiss.whole += group.points[i].count;
			amiss.part += code_find(&code, address) == NO_INSTRUCTION
					      ? group.points[i].count
					      : 0;
		}
	}
	*mismatch = percent(amiss.part, amiss.whole);
	return NULL;
}

uint64_t mean_period(const struct conversion *conversion)
{
	uint64_t samples = 0, periods = 0;
	vec_each(point, &conversion->points) {
		samples = saturating_add(samples, point->count);
		periods = saturating_add(periods, point->periods);
	}
	return samples && conversion->period_unit != MEASURE_NONE ? periods / samples : 0;
}

/* The point's samples by their periods, times SCALE. */
static uint64_t weight_of(const struct point *point, uint64_t mean)
{
	return mean ? (uint64_t)(((__uint128_t)point->periods * SCALE + mean - 1) / mean)
		    : point->count * SCALE;
}

static struct error *add_range(struct conversion *conversion, uint64_t start, uint64_t end,
			       uint64_t count, bool is_entry)
{
	TRY_ALLOC(vec_push(&conversion->traces, (struct trace){.to = start,
							       .end = end,
							       .count = count,
							       .is_only_range = !is_entry}));
	return NULL;
}

/* A range stops at a call, though the block goes on. How often the first block ran says how often
 * the function was entered. */
static struct error *add_block(struct conversion *conversion, const struct code *code, size_t first,
			       size_t last, uint64_t weight)
{
	const struct instruction *all = code->instructions.items;
	size_t length = last - first + 1;
	uint64_t count = (weight + length - 1) / length;
	for (size_t start = first, i = first; i <= last; i++) {
		if (i < last && falls_through(all[i].kind))
			continue;
		TRY(add_range(conversion, all[start].address, all[i].address, count, start == 0));
		start = i + 1;
	}
	return NULL;
}

static struct error *add_blocks(struct conversion *conversion, const struct blocks *blocks,
				struct group group, uint64_t mean)
{
	const struct instruction *all = blocks->code.instructions.items;
	size_t total = blocks->code.instructions.count, next_point = 0;
	for (size_t first = 0, i = 0; i < total; i++) {
		if (i + 1 < total && !blocks->starts.items[i + 1] && !is_direct_jump(all[i].kind))
			continue;
		uint64_t weight = 0;
		while (next_point < group.count &&
		       group.points[next_point].address < all[i].address + all[i].size)
			weight += weight_of(&group.points[next_point++], mean);
		if (weight > 0)
			TRY(add_block(conversion, &blocks->code, first, i, weight));
		first = i + 1;
	}
	return NULL;
}

struct error *points_to_traces(struct conversion *conversion)
{
	SCOPED(symbols_deinit) struct symbols symbols;
	TRY(load_functions(conversion, &symbols));
	SCOPED(blocks_deinit) struct blocks blocks;
	blocks_init(&blocks, &conversion->binary.elf, &symbols);
	uint64_t mean = mean_period(conversion);
	for (struct group group = {0}; next_group(conversion, &symbols, &group);) {
		const struct point *point = group.points;
		if (group.function)
			TRY(blocks_find(&blocks, group.function, NULL, 0));
		TRY(group.function ? add_blocks(conversion, &blocks, group, mean)
				   : add_range(conversion, point->address, point->address,
					       weight_of(point, mean) / USUAL_BLOCK_LENGTH, false));
	}
	vec_deinit(&conversion->points);
	return NULL;
}
