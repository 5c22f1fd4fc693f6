#include "profile/llvm_instr/summary.h"

struct error *instr_summarise(const struct instr_profile *profile, bool context_sensitive,
			      struct instr_summary *summary)
{
	SCOPED(map_deinit) histogram counts = {0};
	*summary = (struct instr_summary){0};
	vec_each(function, &profile->functions) {
		if (function->key.is_marked ||
		    instr_is_context_sensitive(profile, function) != context_sensitive)
			continue;
		summary->functions++;
		for (size_t i = 0; i < function->key.counter_count; i++) {
			uint64_t *max = i == 0 ? &summary->max_first : &summary->max_internal;
			*max = MAX(*max, function->counters[i]);
			TRY(histogram_add(&counts, function->counters[i]));
		}
	}
	return summarise(&counts, &summary->counters);
}
