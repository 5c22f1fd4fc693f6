/* The value profile of a function: its order, and adding to it. */
#include "profile/fold.h"
#include "profile/llvm_instr/profile.h"

/* Values are put off if the sum has many times as many: adding them goes through all of it. */
enum { FEW_VALUES = 256, MANY_TIMES = 8 };

static int compare_values(const struct instr_value *a, const struct instr_value *b)
{
	return COMPARE(a->site, b->site) ?: COMPARE(a->value, b->value);
}

static int compare_unranked(const void *left, const void *right)
{
	const struct instr_value *a = left, *b = right;
	return compare_values(a, b) ?: COMPARE(b->count, a->count);
}

static int compare_ranked(const void *left, const void *right)
{
	const struct instr_value *a = left, *b = right;
	return compare_values(a, b) ?: COMPARE(a->rank, b->rank);
}

void instr_order_values(instr_values *values)
{
	vec_sort(values, compare_unranked);
	vec_each(value, values) {
		bool repeats = value != values->items && compare_values(value - 1, value) == 0;
		value->rank = repeats ? value[-1].rank + 1 : 0;
	}
}

static void add_value(void *merging, void *into, const void *from)
{
	struct instr_value *sum = into;
	sum->count = add_counts_up_to(merging, sum->count,
				      ((const struct instr_value *)from)->count, INSTR_MAX_COUNT);
}

void instr_settle_values(struct instr_function *function, struct merging *merging)
{
	if (function->values_put_off > 0)
		vec_fold(&function->values, compare_ranked, add_value, merging);
	function->values_put_off = 0;
}

void instr_settle_all_values(struct instr_profile *profile, struct merging *merging)
{
	vec_each(function, &profile->functions)
		instr_settle_values(function, merging);
}

static struct error *merge_values(instr_values *sums, const instr_values *values,
				  struct merging *merging)
{
	size_t added = 0, at = 0;
	vec_each(value, values) {
		while (at < sums->count && compare_ranked(&sums->items[at], value) < 0)
			at++;
		if (at < sums->count && compare_ranked(&sums->items[at], value) == 0)
			sums->items[at].count = add_counts_up_to(merging, sums->items[at].count,
								 value->count, INSTR_MAX_COUNT);
		else
			added++;
	}
	if (added == 0)
		return NULL;

	/* The new ones are merged in from the back, in place. */
	TRY_ALLOC(vec_reserve(sums, added));
	size_t old = sums->count, next = values->count;
	sums->count += added;
	for (size_t end = sums->count; end > old;) {
		const struct instr_value *value = &values->items[next - 1];
		int order = old > 0 ? compare_ranked(&sums->items[old - 1], value) : -1;
		sums->items[--end] = order >= 0 ? sums->items[--old] : *value;
		next -= order <= 0;
	}
	return NULL;
}

struct error *instr_add_values(struct instr_function *function, const instr_values *values,
			       struct merging *merging)
{
	instr_values *sums = &function->values;
	if (function->values_put_off == 0 && sums->count <= FEW_VALUES + MANY_TIMES * values->count)
		return merge_values(sums, values, merging);
	TRY_ALLOC(vec_append(sums, values->items, values->count));
	function->values_put_off += values->count;
	if (function->values_put_off > sums->count / 2)
		instr_settle_values(function, merging);
	return NULL;
}

static int compare_hottest_first(const void *left, const void *right)
{
	const struct instr_value *a = left, *b = right;
	return COMPARE(a->site, b->site) ?: COMPARE(b->count, a->count) ?: compare_values(a, b);
}

struct error *instr_list_values(const struct instr_function *function, instr_values *values)
{
	values->count = 0;
	if (function->values.count > 0)
		TRY_ALLOC(vec_append(values, function->values.items, function->values.count));
	vec_sort(values, compare_hottest_first);
	return NULL;
}

size_t instr_values_at(const instr_values *values, size_t start, uint32_t site)
{
	size_t end = start;
	while (end < values->count && values->items[end].site == site)
		end++;
	return end - start;
}
