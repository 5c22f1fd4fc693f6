/* Moving a profile onto a new build. docs/rebase.md has the rules. */
#pragma once

#include "base/string_pool.h"
#include "profile/kind.h"

struct rebase_options {
	const char *profile, *old_binary, *new_binary, *output;
	const char *old_source, *new_source, *debug_folder; /* each may be NULL */
	uint64_t workers;
};

/* What became of a count. Of two that apply, it has the later. */
enum fate { KEPT, MOVED, RENAMED, DROPPED, FATES };
enum loss_cause { NOT_IN_OLD_BINARY, FUNCTION_GONE, CODE_CHANGED, CALL_GONE };

struct rebase_loss {
	struct rebase_loss_key {
		const char *function;
		uint64_t cause;
	} key;
	uint64_t weight;
};

/* A zeroed one is ready for use. */
struct rebase_report {
	uint64_t total, weights[FATES];
	MAP(struct rebase_loss) losses; /* in the end, from the heaviest */
	/* Functions whose code has changed, by what their lines were aligned on. */
	size_t by_source, by_code;
	struct string_pool names;
	struct warnings warnings;
};

bool can_rebase(const struct profile_kind *kind);
MUST_CHECK struct error *rebase(const struct rebase_options *options, struct rebase_report *report);
void rebase_report_deinit(struct rebase_report *report);
const char *loss_title(enum loss_cause cause);
