/* `llvm-profdata overlap`, with LLVM's own measure. `pgokit overlap` has another. */
#include "cli/drop_in/profdata.h"

struct settings {
	const char *output;
	bool context_sensitive;
};

static const struct option options[] = {
	{0, "output", "FILE", "", OPTION_TEXT, .offset = offsetof(struct settings, output)},
	{0, "cs", NULL, "", OPTION_FLAG, .offset = offsetof(struct settings, context_sensitive)},
	{0},
};

/* The kinds of value, and then the counters. */
enum { EDGES = VALUE_KINDS, MEASURES };

/* Sums of counts, or shares of them. */
struct tally {
	size_t functions;
	double of[MEASURES];
};

struct overlap {
	struct tally base, test, shared, mismatched, only_in_test;
};

static struct tally tally_function(const struct instr_function *function)
{
	uint64_t sums[MEASURES] = {0};
	for (size_t i = 0; i < function->key.counter_count; i++)
		sums[EDGES] += function->counters[i];
	vec_each(value, &function->values)
		sums[instr_kind_of_site(&function->key, value->site)] += value->count;
	struct tally tally = {1, {0}};
	for (size_t i = 0; i < MEASURES; i++)
		tally.of[i] = (double)sums[i];
	return tally;
}

/* With a `whole`, adds the shares that `part` has of it. */
static void add_tally(struct tally *sum, struct tally part, const struct tally *whole)
{
	sum->functions++;
	for (size_t i = 0; i < MEASURES; i++)
		sum->of[i] += part.of[i] / (whole ? MAX(whole->of[i], 1) : 1);
}

static struct tally tally_profile(const struct instr_profile *profile, bool context_sensitive)
{
	struct tally sum = {0};
	vec_each(function, &profile->functions)
		if (!(profile->flags & INSTR_IR) ||
		    instr_is_context_sensitive(profile, function) == context_sensitive)
			add_tally(&sum, tally_function(function), NULL);
	return sum;
}

static double shared_part(const struct overlap *overlap, size_t measure, uint64_t in_base,
			  uint64_t in_test)
{
	double base = overlap->base.of[measure], test = overlap->test.of[measure];
	return base < 1 || test < 1 ? 0 : MIN((double)in_base / base, (double)in_test / test);
}

static int compare_targets(const struct instr_value *a, const struct instr_value *b)
{
	return COMPARE(a->site, b->site) ?: COMPARE(a->value, b->value);
}

static int compare_values(const void *left, const void *right)
{
	const struct instr_value *a = left, *b = right;
	return compare_targets(a, b) ?: COMPARE(a->rank, b->rank);
}

static void add_shared(struct overlap *overlap, const struct instr_function *base,
		       struct instr_function *test)
{
	struct tally shared = {0};
	for (size_t i = 0; i < base->key.counter_count; i++)
		shared.of[EDGES] +=
			shared_part(overlap, EDGES, base->counters[i], test->counters[i]);

	/* Targets outside the profile all have one value, and pair up in their order. */
	vec_each(value, &test->values)
		value->rank = (uint32_t)(value - test->values.items);
	vec_sort(&test->values, compare_values);
	size_t at = 0;
	vec_each(value, &test->values) {
		while (at < base->values.count &&
		       compare_targets(&base->values.items[at], value) < 0)
			at++;
		if (at == base->values.count ||
		    compare_targets(&base->values.items[at], value) != 0)
			continue;
		size_t kind = instr_kind_of_site(&base->key, value->site);
		shared.of[kind] +=
			shared_part(overlap, kind, base->values.items[at++].count, value->count);
	}
	add_tally(&overlap->shared, shared, NULL);
}

static void add_function(struct overlap *overlap, const struct instr_profile *base,
			 struct instr_function *function)
{
	const struct instr_name *name = map_find(&base->names, &function->key.name_md5);
	const struct instr_function *partner = map_find(&base->functions, &function->key);
	struct tally tally = tally_function(function);
	if (!name || !name->has_record)
		add_tally(&overlap->only_in_test, tally, &overlap->test);
	else if (tally.of[EDGES] < 1)
		overlap->shared.functions++;
	else if (!partner)
		add_tally(&overlap->mismatched, tally, &overlap->test);
	else
		add_shared(overlap, partner, function);
}

static void put_measure(struct writer *out, const struct overlap *overlap, size_t measure)
{
	static const char *const names[MEASURES] = {[CALL_TARGET] = "IndirectCall",
						    [MEMOP_SIZE] = "MemOP",
						    [VTABLE_TARGET] = "VTable",
						    [EDGES] = "Edge"};
	const char *name = names[measure];
	if (overlap->base.of[measure] < 1 && overlap->test.of[measure] < 1)
		return;
	put_format(out, "  %s profile overlap: %.3f%%\n", name, overlap->shared.of[measure] * 100);
	if (overlap->mismatched.functions > 0)
		put_format(out, "  Mismatched count percentage (%s): %.3f%%\n", name,
			   overlap->mismatched.of[measure] * 100);
	if (overlap->only_in_test.functions > 0)
		put_format(out, "  Percentage of %s profile only in test_profile: %.3f%%\n", name,
			   overlap->only_in_test.of[measure] * 100);
	put_format(out, "  %s profile base count sum: %.0f\n  %s profile test count sum: %.0f\n",
		   name, overlap->base.of[measure], name, overlap->test.of[measure]);
}

static struct error *put_report(const struct call *call, struct writer *out,
				struct warnings *warnings)
{
	const struct settings *settings = call->settings;
	char *const *paths = call->operands.items;
	SCOPED(instr_profile_deinit) struct instr_profile base = {0};
	SCOPED(instr_profile_deinit) struct instr_profile test = {0};
	TRY(open_counters(paths[0], false, &base, warnings));
	TRY(open_counters(paths[1], true, &test, warnings));
	struct overlap overlap = {.base = tally_profile(&base, settings->context_sensitive),
				  .test = tally_profile(&test, settings->context_sensitive)};
	if (overlap.base.of[EDGES] < 1 || overlap.test.of[EDGES] < 1) {
		put_format(out, "Sum of edge counts for profile %s is 0.\n",
			   paths[overlap.base.of[EDGES] >= 1]);
		return NULL;
	}
	vec_each(function, &test.functions)
		add_function(&overlap, &base, function);

	put_format(out,
		   "Profile overlap information for base_profile: %s and test_profile: %s\n"
		   "Program level:\n  # of functions overlap: %zu\n",
		   paths[0], paths[1], overlap.shared.functions);
	if (overlap.mismatched.functions > 0)
		put_format(out, "  # of functions mismatch: %zu\n", overlap.mismatched.functions);
	if (overlap.only_in_test.functions > 0)
		put_format(out, "  # of functions only in test_profile: %zu\n",
			   overlap.only_in_test.functions);
	put_measure(out, &overlap, EDGES);
	for (size_t kind = 0; kind < VALUE_KINDS; kind++)
		put_measure(out, &overlap, kind);
	return NULL;
}

static struct error *check(const struct call *call)
{
	return call->operands.count == 2 ? NULL : usage_error(call, "two profiles are needed");
}

static int run(const struct call *call)
{
	return run_profdata_report(call, ((struct settings *)call->settings)->output, put_report);
}

const struct command profdata_overlap_command = {
	.name = "llvm-profdata overlap",
	.usage = "[OPTION...] BASE TEST",
	.options = options,
	.settings = &(struct settings){.output = NULL},
	.check = check,
	.run = run,
};
