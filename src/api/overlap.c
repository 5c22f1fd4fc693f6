#include "analysis/overlap.h"

#include "api/call.h"

static struct error *run(const char *a, const char *b, double *share,
			 const struct pgokit_overlap_options *given, struct warnings *warnings)
{
	if (!share)
		return missing_argument("percent");
	*share = 0;
	struct pgokit_overlap_options options = {0};
	TRY(read_options(&options, sizeof(options), given));
	TRY(check_flags(options.flags, PGOKIT_OVERLAP_BY_FUNCTION));
	TRY(require_text(a, "a"));
	TRY(require_text(b, "b"));

	SCOPED(comparison_deinit)
	struct comparison comparison = {.by_function = options.flags & PGOKIT_OVERLAP_BY_FUNCTION,
					.binary.path = options.binary};
	TRY(compare_profiles(&comparison, (const char *[]){a, b}, 2, warnings));
	TRY(check_binary_was_used(&comparison));
	*share = overlap_of(&comparison, 0, 1);
	return NULL;
}

struct pgokit_error *pgokit_overlap(const char *a, const char *b, double *percent,
				    const struct pgokit_overlap_options *options,
				    struct pgokit_findings *findings)
{
	SCOPED(warnings_deinit) struct warnings warnings = {0};
	return finish_call(run(a, b, percent, options, &warnings), &warnings, findings);
}
