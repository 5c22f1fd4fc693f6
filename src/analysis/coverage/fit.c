#include "analysis/coverage/fit.h"

/* Percentages. Two unrelated programs still have `main` in common. */
static const double loss_worth_a_warning = 1, loss_of_another_program = 90;
/* Start-up code and the like never have debug information. */
static const double lineless_worth_a_warning = 10;

struct error *program_check_fit(const struct program *program, struct fit fit,
				struct warnings *warnings)
{
	const char *path = program->binary.elf.path;
	double lineless = percent(fit.without_lines, fit.total);
	if (lineless >= lineless_worth_a_warning) {
		struct error *error = error_fix(
			error_new(FINDING_NO_DEBUG_INFO,
				  "%s has no debug information for %.1f%% of the profile's counts",
				  path, lineless),
			"build all of it with -g");
		TRY(fit.found == 0 ? error : warn(warnings, error));
	}

	uint64_t known = MIN(saturating_add(fit.found, fit.without_lines), fit.total);
	double loss = percent(fit.total - known, fit.total);
	if (loss < loss_worth_a_warning)
		return NULL;
	struct error *error =
		error_fix(error_new(FINDING_BINARY_MISMATCH,
				    "%s does not fit the profile: %.1f%% of the counts were not "
				    "found in it%s%s",
				    path, loss, fit.example ? ", such as in " : "",
				    fit.example ? fit.example : ""),
			  "give the very binary that was profiled, with all of it built with -g");
	return loss >= loss_of_another_program ? error : warn(warnings, error);
}
