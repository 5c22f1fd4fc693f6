#include "advice/chains.h"

/* Percentages. Functions of libraries and leaf functions often lack a frame without harm. */
static const double missing_callers_worth_a_warning = 30, inconsistent_worth_a_warning = 10;

static struct error *lacks_frame_pointers(const char *path, double share)
{
	return error_fix(error_new(FINDING_NO_FRAME_POINTERS,
				   "%.1f%% of the call chains lack the caller that their branches "
				   "show, as when %s is built without frame pointers; its calling "
				   "contexts are wrong or missing",
				   share, path),
			 "build with -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer and "
			 "record again, record with `pgokit record --software -g`, or add "
			 "--ignore-call-chains");
}

static struct error *starts_elsewhere(double share)
{
	return error_fix(
		error_new(FINDING_INCONSISTENT_CALL_CHAINS,
			  "%.1f%% of the call chains start elsewhere than their branches "
			  "end, and are left out",
			  share),
		"record with `pgokit record -g`, which asks for a precise event where there is "
		"one (AMD has none with branch stacks: add --software there); give perf.data, or "
		"text with the column dso, since some releases of `perf script` print call chains "
		"as file offsets");
}

struct error *warn_of_unusable_chains(const uint64_t chains[CHAIN_OUTCOMES], const char *binary,
				      struct warnings *warnings)
{
	double missing = percent(chains[CHAINS_WITHOUT_FRAME], chains[CHAINS_CHECKED]);
	if (missing >= missing_callers_worth_a_warning)
		TRY(warn(warnings, lacks_frame_pointers(binary, missing)));
	double inconsistent = percent(chains[CHAINS_INCONSISTENT], chains[CHAINS_SEEN]);
	if (inconsistent >= inconsistent_worth_a_warning)
		TRY(warn(warnings, starts_elsewhere(inconsistent)));
	return NULL;
}
