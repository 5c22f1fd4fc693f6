#include "profile/llvm_sample/read.h"

struct error *samples_too_deep(void)
{
	return error_new(FINDING_DAMAGED, "calls are nested deeper than the limit of %d",
			 MAX_SAMPLE_DEPTH);
}

struct error *inlinee_in_context(void)
{
	return error_fix(
		error_new(FINDING_UNSUPPORTED, "a full context has an inlined function within it"),
		"give the inlined function a context of its own");
}
