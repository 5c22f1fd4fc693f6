/*
 * Balanced partitioning, as in LLVM. The first 1, 2, 4, ... functions of each trace are a group
 * that should share pages. The functions are halved again and again, each time with swaps between
 * the halves that leave fewer groups torn.
 */
#include "analysis/temporal_order.h"

#include <math.h>

enum { MAX_ROUNDS = 40, SKIP_ONE_IN = 10 };

struct function {
	uint64_t key;	   /* its name's MD5 */
	uint64_t earliest; /* place in any trace */
	VEC(uint32_t) groups;
	double gain; /* of moving it to the other half */
};

struct group {
	uint32_t members[2]; /* in each half of the range that is being split */
	double gain[2];	     /* of moving one out of that half */
};

struct ordering {
	MAP(struct function) functions;
	VEC(struct group) groups;
	VEC(uint32_t) in_range; /* the groups that have a member there */
	uint64_t random;
};

static void ordering_deinit(struct ordering *self)
{
	vec_each(function, &self->functions)
		vec_deinit(&function->groups);
	map_deinit(&self->functions);
	vec_deinit(&self->groups);
	vec_deinit(&self->in_range);
}

static struct error *add_trace(struct ordering *self, const struct instr_trace *trace)
{
	for (size_t size = 1; size / 2 < trace->length; size *= 2) {
		uint32_t group = (uint32_t)self->groups.count;
		TRY_ALLOC(vec_add(&self->groups));
		for (size_t i = 0; i < MIN(size, trace->length); i++) {
			struct function *function =
				map_insert(&self->functions, &trace->name_md5s[i]);
			TRY_ALLOC(function);
			function->earliest =
				function->groups.count ? MIN(function->earliest, i) : i;
			TRY_ALLOC(vec_push(&function->groups, group));
		}
	}
	return NULL;
}

static int compare_earliest(const void *left, const void *right)
{
	const struct function *a = left, *b = right;
	return COMPARE(a->earliest, b->earliest) ?: COMPARE(a->key, b->key);
}

static int compare_gains(const void *left, const void *right)
{
	const struct function *a = left, *b = right;
	return COMPARE(b->gain, a->gain) ?: compare_earliest(a, b);
}

/* It is highest when all members are in one half. */
static double cohesion(uint32_t here, uint32_t there)
{
	return here * log2(here + 1.0) + there * log2(there + 1.0);
}

static struct error *weigh_moves(struct ordering *self, struct function *range, size_t count,
				 size_t middle)
{
	vec_each(group, &self->in_range)
		self->groups.items[*group] = (struct group){0};
	self->in_range.count = 0;
	for (size_t i = 0; i < count; i++) {
		vec_each(group, &range[i].groups) {
			uint32_t *members = self->groups.items[*group].members;
			if (members[0] + members[1] == 0)
				TRY_ALLOC(vec_push(&self->in_range, *group));
			members[i >= middle]++;
		}
	}
	vec_each(index, &self->in_range) {
		struct group *group = &self->groups.items[*index];
		size_t size = group->members[0] + group->members[1];
		/* No split can tear a group of one, or keep one of more than half together. */
		for (size_t half = 0;
		     half < 2 && size > 1 && size < count && 2 * size <= self->functions.count;
		     half++) {
			uint32_t here = group->members[half], there = group->members[!half];
			if (here > 0)
				group->gain[half] =
					cohesion(here - 1, there + 1) - cohesion(here, there);
		}
	}
	for (size_t i = 0; i < count; i++) {
		range[i].gain = 0;
		vec_each(group, &range[i].groups)
			range[i].gain += self->groups.items[*group].gain[i >= middle];
	}
	return NULL;
}

/* Some swaps are skipped, or the two halves could trade the same functions for ever. */
static bool swap_best(struct ordering *self, struct function *range, size_t count, size_t middle)
{
	qsort(range, middle, sizeof(*range), compare_gains);
	qsort(range + middle, count - middle, sizeof(*range), compare_gains);
	size_t i = 0;
	for (; middle + i < count && range[i].gain + range[middle + i].gain > 0; i++) {
		if (random_below(&self->random, SKIP_ONE_IN) == 0)
			continue;
		struct function moved = range[i];
		range[i] = range[middle + i];
		range[middle + i] = moved;
	}
	return i > 0;
}

static struct error *arrange(struct ordering *self, struct function *range, size_t count)
{
	if (count > 1)
		qsort(range, count, sizeof(*range), compare_earliest);
	if (count <= 2)
		return NULL;
	size_t middle = (count + 1) / 2;
	for (size_t round = 0; round < MAX_ROUNDS; round++) {
		TRY(weigh_moves(self, range, count, middle));
		if (!swap_best(self, range, count, middle))
			break;
	}
	TRY(arrange(self, range, middle));
	return arrange(self, range + middle, count - middle);
}

struct error *save_temporal_order(struct instr_profile *profile, const char *path, size_t *count)
{
	SCOPED(ordering_deinit) struct ordering self = {0};
	instr_sort_traces(profile);
	vec_each(trace, &profile->traces)
		TRY(add_trace(&self, trace));
	/* Nothing is looked up after this. */
	TRY(arrange(&self, self.functions.items, self.functions.count));

	*count = self.functions.count;
	SCOPED(writer_deinit) struct writer out = {0};
	TRY(writer_open(&out, path));
	put_format(&out, "# Ordered %zu functions\n", *count);
	vec_each(function, &self.functions) {
		const char *name = instr_name_of(profile, function->key);
		if (!name)
			continue;
		const char *symbol = instr_symbol(name);
		if (symbol != name)
			put_format(&out, "# %.*s\n", (int)(symbol - name - 1), name);
		put_format(&out, "%s\n", symbol);
	}
	return writer_commit(&out);
}
