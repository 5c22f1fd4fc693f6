/* Converting recordings into profiles for a compiler or for BOLT. */
#pragma once

#include "advice/sufficiency.h"
#include "base/phases.h"
#include "binary/debug_file.h"
#include "counts/file.h"
#include "recording/options.h"

/* Of the callers in a context, inlined ones too. */
enum { MAX_CONTEXT_DEPTH = 1024 };

/* For an LLVM profile from recordings with call chains. */
struct context_options {
	bool ignore_chains;
	bool no_tail_calls, no_preinliner;
	bool lto; /* the next build has it, whatever the binary had */
	/* With neither, cold contexts merge if there is no pre-inliner. */
	bool merge_cold, no_merge_cold;
	bool full; /* each context stands alone, in place of nesting */
	uint64_t chain_depth, max_depth;
	uint64_t max_cycle;   /* the longest recursion that is compressed, in calls */
	uint64_t cold_frames; /* that a cold context keeps, its own included */
};

#define DEFAULT_CONTEXT_OPTIONS          \
	{.chain_depth = MAX_CHAIN_DEPTH, \
	 .max_depth = MAX_CONTEXT_DEPTH, \
	 .max_cycle = MAX_CONTEXT_DEPTH, \
	 .cold_frames = 1}

struct convert_options {
	const char *format;
	const char *output; /* a folder if there are several binaries, or `all` */
	const char *const *binaries, *const *recordings;
	size_t binary_count, recording_count;
	uint64_t half_life;   /* in seconds, to weigh periods by age; or 0 */
	const char *original; /* of a binary that BOLT rewrote */
	bool all;	      /* also every sampled binary that can be found */
	const char *symfs;    /* where, if not on this machine's own paths */
	bool ip_samples;
	const uint64_t *text_base; /* see recording_options */
	struct debug_paths debug;
	uint64_t workers;  /* 0 for one on each processor */
	number_vec pids;   /* none for every process */
	const char *event; /* see recording_options */
	bool ignore_build_id;
	bool md5, symbol_list; /* for the format "llvm" */
	uint64_t gcc_version;  /* for the format "gcc": a release, or 0 for the binary's */
	const char *linker;    /* for the format "symbol-order": "lld", "gold" or "bfd" */
	/* BOLT's YAML; or Propeller's file for the linker, and the output is then no prefix. */
	const char *second_output;
	bool module_names; /* for the format "propeller" */
	bool ignore_probes, trim_cold;
	struct context_options contexts;
	void (*progress)(void *observer, const char *label, uint64_t done, uint64_t total);
	void *observer;
};

static inline bool makes_counts(const struct convert_options *options)
{
	return options->format && strcmp(options->format, COUNTS_FORMAT) == 0;
}

static inline bool converts_many(const struct convert_options *options)
{
	return (options->all || options->binary_count > 1) && !makes_counts(options);
}

struct recording_totals {
	uint64_t samples;
	uint64_t branch_entries;       /* null entries included */
	uint64_t nanoseconds_in_order; /* see struct reading */
};

/* Starts zeroed. A conversion only writes it; after a failure it holds what was known by then. */
struct convert_report {
	struct recording_totals totals;
	struct recording_info info; /* of the last recording */
	/* With many binaries, each has a report, and this one is about the recordings. */
	VEC(struct binary_report *) binaries;
	char *outputs[2]; /* for a format of two files */
	uint64_t samples_in_binary;
	struct sufficiency sufficiency;
	bool is_plain; /* the samples are used by their own addresses */
	struct share real_branches;
	struct share placed_ranges; /* ranges with a source line or a probe */
	size_t functions; /* in the profile; 0 for a format that does not know of functions */
	struct share decoded_functions, decoded_probes; /* for a profile by probes */
	size_t distinct_contexts, distinct_traces;	/* memory grows with these */
	uint64_t chains[CHAIN_OUTCOMES];
	struct warnings warnings;
	struct phases phases;
};

struct binary_report {
	char *binary, *output;
	struct error *error; /* why it has no profile, or NULL */
	struct convert_report report;
};

MUST_CHECK struct error *convert(const struct convert_options *options,
				 struct convert_report *report);
void convert_report_deinit(struct convert_report *report);
