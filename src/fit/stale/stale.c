#include "fit/kinds.h"
#include "profile/llvm_names.h"
#include "profile/pprof/profile.h"
#include "profile/sample_kinds.h"

#include <stdio.h>

/* Percentages of the weight. */
static const double worth_a_note = 1, worth_a_warning = 5, worth_an_error = 50;

struct error *stale_add(struct stale_check *check, const char *name, enum fit_result fit,
			uint64_t weight)
{
	struct staleness *staleness = check->staleness;
	add_to(&staleness->total, weight);
	add_to(&staleness->weights[fit], weight);
	if (fit >= STALE_RESULTS || weight == 0)
		return NULL;
	struct stale_function_key key = {intern(&staleness->names, name), fit};
	struct stale_function *function = key.name ? map_insert(&staleness->functions, &key) : NULL;
	TRY_ALLOC(function);
	add_to(&function->weight, weight);
	return NULL;
}

enum fit_result stale_unknown(struct stale_check *check, const char *reason)
{
	char *reasons = check->staleness->why_unknown;
	size_t length = strlen(reasons);
	if (!strstr(reasons, reason))
		snprintf(reasons + length, sizeof(check->staleness->why_unknown) - length, "%s%s",
			 length ? "; " : "", reason);
	return FIT_UNKNOWN;
}

struct function_walk {
	struct stale_check *check;
	function_judge *judge;
	void *self;
	const char *label;
	enum fit_result fit;
};

static struct error *start_function(void *self, const struct function_view *view,
				    bool *wants_details)
{
	struct function_walk *walk = self;
	*wants_details = false;
	TRY(walk->judge(walk->check, walk->self, view, &walk->fit));
	if (walk->fit < STALE_RESULTS)
		TRY_ALLOC(walk->label =
				  intern(&walk->check->staleness->names, function_label(view)));
	return NULL;
}

static struct error *add_site(void *self, const struct site *site)
{
	struct function_walk *walk = self;
	return site->kind == SITE_COUNT
		       ? stale_add(walk->check, walk->label, walk->fit, site->count)
		       : NULL;
}

struct error *stale_add_functions(struct stale_check *check, function_judge *judge, void *self)
{
	struct function_walk walk = {.check = check, .judge = judge, .self = self};
	return check->profile->kind->visit(check->profile->model,
					   &(struct site_visitor){&walk, start_function, add_site});
}

struct error *judge_presence(struct stale_check *check, uint64_t hash, const char *symbol,
			     enum fit_result *fit)
{
	struct function_index *index = &check->functions;
	const struct known_function *known;
	TRY(function_index_find(index, hash, symbol, &known));
	if (known)
		*fit = FIT_GOOD;
	else if (index->why_incomplete)
		*fit = stale_unknown(check, index->why_incomplete);
	else if (symbol && function_index_may_have(index, symbol))
		*fit = stale_unknown(check, "the binary's debug information gives some inlined "
					    "functions no linkage name");
	else
		*fit = FIT_GONE;
	if (index->why_incomplete)
		check->staleness->unchecked[FIT_GONE] = index->why_incomplete;
	return NULL;
}

struct error *judge_by_name(struct stale_check *check, UNUSED void *self,
			    const struct function_view *function, enum fit_result *fit)
{
	const char *symbol = llvm_canonical_name(
		&check->functions.texts, function->symbol ? function->symbol : function->name);
	TRY_ALLOC(symbol);
	return judge_presence(check, llvm_name_hash(symbol), symbol, fit);
}

static struct error *judge_gcda(struct stale_check *check, void *self,
				const struct function_view *function, enum fit_result *fit)
{
	if (function->symbol)
		return judge_by_name(check, self, function, fit);
	*fit = stale_unknown(check, "a function has no name without the .gcno file of its build");
	return NULL;
}

struct error *check_gcda(struct stale_check *check)
{
	check->staleness->unchecked[FIT_CHECKSUM_CHANGED] =
		"GCC's checksums are not read from a binary";
	check->staleness->unchecked[FIT_OFFSETS_CHANGED] = "counters have no offsets";
	return stale_add_functions(check, judge_gcda, NULL);
}

/* Every Go function has its package and a dot in front. The rest may be a C library's. */
static struct error *judge_go(struct stale_check *check, void *self,
			      const struct function_view *function, enum fit_result *fit)
{
	const char *name = function->name;
	TRY(judge_by_name(check, self, function, fit));
	if (*fit == FIT_GONE && (!strchr(name, '.') || strstr(name, ".so") ||
				 strstr(name, "[...]") || starts_with(name, "runtime._")))
		*fit = stale_unknown(check, "some frames do not name one Go function");
	return NULL;
}

static struct error *judge_nothing(struct stale_check *check, void *reason,
				   UNUSED const struct function_view *function,
				   enum fit_result *fit)
{
	*fit = stale_unknown(check, reason);
	return NULL;
}

struct error *check_pprof(struct stale_check *check)
{
	if (!elf_find_section(&check->image.elf, ".go.buildinfo"))
		return stale_add_functions(check, judge_nothing, "the binary is no Go program");
	check->staleness->unchecked[FIT_CHECKSUM_CHANGED] = "pprof profiles have none";
	check->staleness->unchecked[FIT_OFFSETS_CHANGED] =
		"the lines of Go's calls are not compared";
	vec_each(entry, &((const struct pprof *)check->profile->model)->functions) {
		const char *name = ((const struct pprof_function *)entry->key)->name;
		TRY(function_index_want(&check->functions, llvm_name_hash(name), name));
	}
	return stale_add_functions(check, judge_go, NULL);
}

static void stale_check_deinit(struct stale_check *check)
{
	function_index_deinit(&check->functions);
	image_close(&check->image);
}

static int compare_weight(const void *left, const void *right)
{
	const struct stale_function *a = left, *b = right;
	int order = COMPARE(b->weight, a->weight) ?: strcmp(a->key.name, b->key.name);
	return order ?: COMPARE(a->key.fit, b->key.fit);
}

struct error *measure_staleness(struct staleness *staleness, const struct profile *profile,
				const char *binary, const struct debug_paths *debug,
				struct warnings *warnings)
{
	SCOPED(stale_check_deinit)
	struct stale_check check = {profile, staleness,
				    .image = {.paths = *debug, .warnings = warnings}};
	check.functions =
		(struct function_index){&check.image, .is_for_gcc = profile->kind == &gcc_afdo_kind,
					cuts_names_at_dots(profile)};
	stale_checker *checker = fit_kind_of(profile->kind).check_staleness;
	struct error *error =
		image_open(&check.image, binary, WITH_SYMBOLS) ?: refuse_rewritten(&check.image);
	if (error && error->id == FINDING_UNSUPPORTED_ARCHITECTURE) {
		error_destroy(error);
		return stale_add_functions(&check, judge_nothing,
					   "the binary is not for x86-64 or AArch64");
	}
	TRY(error);
	TRY(image_load_symbols(&check.image));
	TRY(checker ? checker(&check)
		    : stale_add_functions(&check, judge_nothing,
					  "this kind of profile is not compared with a binary"));
	vec_sort(&staleness->functions, compare_weight); /* nothing is looked up after this */
	return NULL;
}

double stale_share(const struct staleness *staleness)
{
	uint64_t stale = 0;
	for (enum fit_result fit = 0; fit < STALE_RESULTS; fit++)
		add_to(&stale, staleness->weights[fit]);
	return percent(stale, staleness->total);
}

const char *fit_title(enum fit_result fit)
{
	static const char *const titles[STALE_RESULTS] = {"function gone", "checksum changed",
							  "offsets changed"};
	return titles[fit];
}

static enum severity severity_of(double share)
{
	return share >= worth_an_error	  ? SEVERITY_ERROR
	       : share >= worth_a_warning ? SEVERITY_WARNING
					  : SEVERITY_NOTE;
}

/* Clang cannot apply such a profile to code that it builds without probes. */
static struct error *warn_of_missing_probes(const struct staleness *staleness, const char *binary,
					    struct warnings *findings)
{
	double share = percent(staleness->without_probes, staleness->total);
	if (share < worth_a_note)
		return NULL;
	struct error *finding = error_new(
		FINDING_NO_PROBES,
		"the profile is by pseudo probes, and %s has none for %.1f%% of its weight", binary,
		share);
	return warn(
		findings,
		with_severity(severity_of(share),
			      error_fix(finding,
					"compile every file with -fpseudo-probe-for-profiling, "
					"also where the profile is used; if they were, give the "
					"binary as it was before stripping")));
}

struct error *warn_of_staleness(const struct staleness *staleness, const char *binary,
				struct stale_policy policy, struct warnings *findings)
{
	TRY(warn_of_missing_probes(staleness, binary, findings));
	double unknown = percent(staleness->weights[FIT_UNKNOWN], staleness->total);
	if (unknown >= worth_a_warning)
		TRY(warn(findings, note_new(FINDING_STALENESS_UNKNOWN,
					    "%.1f%% of the weight could not be checked against "
					    "%s: %s",
					    unknown, binary, staleness->why_unknown)));
	double share = stale_share(staleness);
	/* A gate must not pass because nothing could be checked. */
	if (policy.max_share && !staleness_is_known(staleness))
		return error_fix(error_new(FINDING_BINARY_MISMATCH,
					   "--max-stale cannot be checked against %s: %s", binary,
					   staleness->why_unknown),
				 "give a binary with symbols and debug information, or leave the "
				 "option out");
	bool is_too_stale = policy.max_share ? share > *policy.max_share : share >= worth_an_error;
	if (share < worth_a_note && !is_too_stale)
		return NULL;
	struct error *finding =
		error_new(FINDING_STALE_PROFILE, "%.1f%% of the profile's weight does not fit %s",
			  share, binary);
	return warn(
		findings,
		with_severity(
			is_too_stale ? SEVERITY_ERROR : MIN(severity_of(share), SEVERITY_WARNING),
			error_fix(finding, "profile this build of the program%s",
				  policy.can_rebase
					  ? ", or move the profile onto it with `pgokit rebase`"
					  : "")));
}

void staleness_deinit(struct staleness *staleness)
{
	map_deinit(&staleness->functions);
	string_pool_deinit(&staleness->names);
}
