#include "profile/density.h"

#include <math.h>

static double density_of(const struct function_density *function)
{
	return function->sites ? (double)function->count / (double)function->sites : 0;
}

static int compare_density(const void *left, const void *right)
{
	return COMPARE(density_of(right), density_of(left));
}

double profile_density(density_vec *functions)
{
	vec_sort(functions, compare_density);
	double total = 0, taken = 0, density = 0;
	vec_each(function, functions)
		total += (double)function->count;
	vec_each(function, functions) {
		if (taken >= total * (double)HOT_CUTOFF / (double)CUTOFF_SCALE)
			break;
		taken += (double)function->count;
		density = density_of(function);
	}
	return density;
}

double shown_density(double density)
{
	return floor(density * 10) / 10;
}

double round_up_estimate(double factor)
{
	double step = factor > 100 ? pow(10, floor(log10(factor)) - 1) : 1;
	return ceil(factor / step) * step;
}
