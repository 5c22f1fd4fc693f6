/*
 * The estimate is Hodges and Lehmann's, of the logarithms of the ratios, and the interval is that
 * of Wilcoxon's signed-rank test. For equal commands the random order makes each logarithm as
 * likely to have one sign as the other, which is all that the test needs: it holds whatever the
 * machine does meanwhile.
 */
#include "timing/speedup.h"

#include <math.h>

/* That of 97%, since looking again and again for a narrow interval costs some coverage. */
static const double NORMAL_QUANTILE = 2.17;

static int compare_doubles(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

double median(double_vec *values)
{
	vec_sort(values, compare_doubles);
	return (values->items[(values->count - 1) / 2] + values->items[values->count / 2]) / 2;
}

/* Walsh averages are the means of all pairs of values, each with itself included. */
static size_t count_walsh_averages_up_to(const double_vec *sorted, double limit)
{
	size_t count = 0, end = sorted->count;
	for (size_t i = 0; i < end; i++) {
		while (end > i && sorted->items[i] + sorted->items[end - 1] > 2 * limit)
			end--;
		count += end - i;
	}
	return count;
}

/* The one that has `rank` others below it, by bisection: there are too many to list. */
static double walsh_average(const double_vec *sorted, size_t rank)
{
	enum { HALVINGS = 50 };
	double low = sorted->items[0], high = vec_last(sorted);
	for (int i = 0; i < HALVINGS; i++) {
		double middle = (low + high) / 2;
		*(count_walsh_averages_up_to(sorted, middle) > rank ? &high : &low) = middle;
	}
	return high;
}

struct error *estimate_speedup(const double_vec *baseline, const double_vec *other,
			       struct speedup *speedup)
{
	const double shortest = 1e-6;
	SCOPED(vec_deinit) double_vec logs = {0};
	TRY_ALLOC(vec_reset(&logs, other->count));
	for (size_t i = 0; i < logs.count; i++)
		logs.items[i] =
			log(fmax(baseline->items[i], shortest) / fmax(other->items[i], shortest));
	vec_sort(&logs, compare_doubles);

	size_t last = logs.count * (logs.count + 1) / 2 - 1;
	double pairs = (double)logs.count;
	double deviation = sqrt(pairs * (pairs + 1) * (2 * pairs + 1) / 24);
	size_t outside = (size_t)fmax((double)last / 2 - NORMAL_QUANTILE * deviation, 0);
	double middle = (walsh_average(&logs, last / 2) + walsh_average(&logs, (last + 1) / 2)) / 2;
	*speedup = (struct speedup){100 * expm1(middle), 100 * expm1(walsh_average(&logs, outside)),
				    100 * expm1(walsh_average(&logs, last - outside))};
	return NULL;
}

/* It never asks whether the interval excludes 0: stopping on that would find false differences. */
bool is_narrow(struct speedup speedup, size_t pairs, double precision)
{
	/* A few runs may agree by chance. And a large difference need not be known as closely. */
	enum { ENOUGH_PAIRS = 12 };
	const double parts_of_difference = 8;
	double half_width = (log1p(speedup.high / 100) - log1p(speedup.low / 100)) / 2;
	double difference = fabs(log1p(speedup.estimate / 100));
	return pairs >= ENOUGH_PAIRS &&
	       half_width <= fmax(precision / 100, difference / parts_of_difference);
}
