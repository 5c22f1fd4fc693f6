#include "timing/speedup.h"
#include "unit.h"

#include <math.h>

static double uniform(uint64_t *random)
{
	return ((double)(next_random(random) >> 34) + 0.5) / (1 << 30);
}

/* A machine with jitter of a few percent, a speed that drifts, and spells at two thirds of it. */
struct machine {
	uint64_t random;
	double speed;
	bool is_in_spell;
};

static double run(struct machine *machine, double work)
{
	machine->speed *= 1 + (uniform(&machine->random) - 0.5) / 50;
	machine->is_in_spell ^= uniform(&machine->random) < 0.1;
	double jitter = 1 - 0.03 * log(uniform(&machine->random));
	return work / machine->speed * jitter * (machine->is_in_spell ? 1.5 : 1);
}

/* As `compare` goes about it. */
static struct speedup compare(uint64_t seed, double work, size_t rounds)
{
	struct machine machine = {.random = seed << 32, .speed = 1};
	SCOPED(vec_deinit) double_vec first = {0}, second = {0};
	struct speedup speedup = {0};
	for (size_t look = MIN_PAIRS; first.count < rounds;) {
		if (uniform(&machine.random) < 0.5)
			require(vec_push(&first, run(&machine, 1)) &&
				vec_push(&second, run(&machine, work)));
		else
			require(vec_push(&second, run(&machine, work)) &&
				vec_push(&first, run(&machine, 1)));
		if (first.count != look && first.count != rounds)
			continue;
		look += look / 4;
		assert_ok(estimate_speedup(&first, &second, &speedup));
		if (is_narrow(speedup, first.count, 0.5))
			break;
	}
	return speedup;
}

TEST(the_interval_holds_the_truth_in_95_of_100)
{
	static const struct {
		double work;
		size_t rounds;
	} cases[] = {{1, MIN_PAIRS}, {1, 20}, {1, 200}, {1.03, 60}, {0.5, 200}};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		double truth = 100 * (1 / cases[i].work - 1);
		size_t misses = 0;
		for (uint64_t seed = 0; seed < 1000; seed++) {
			struct speedup found = compare(seed, cases[i].work, cases[i].rounds);
			misses += truth < found.low || truth > found.high;
		}
		assert_in_range(misses, 5, 50);
	}
}

TEST(three_percent_is_found)
{
	size_t found = 0;
	for (uint64_t seed = 0; seed < 200; seed++)
		found += compare(seed, 1.03, 200).high < 0;
	assert_in_range(found, 195, 200);
}

/* Of the 36 Walsh averages of 0 to 7, the third from each end is 1 and 6. */
TEST(the_figures_are_walsh_averages)
{
	SCOPED(vec_deinit) double_vec baseline = {0}, other = {0};
	for (int i = 0; i < 8; i++)
		require(vec_push(&baseline, exp(i / 10.0)) && vec_push(&other, 1));
	struct speedup found;
	assert_ok(estimate_speedup(&baseline, &other, &found));
	assert_true(fabs(found.estimate - 100 * expm1(0.35)) < 1e-6);
	assert_true(fabs(found.low - 100 * expm1(0.1)) < 1e-6);
	assert_true(fabs(found.high - 100 * expm1(0.6)) < 1e-6);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_interval_holds_the_truth_in_95_of_100),
		cmocka_unit_test(three_percent_is_found),
		cmocka_unit_test(the_figures_are_walsh_averages),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
