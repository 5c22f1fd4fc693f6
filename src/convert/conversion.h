/* What every converter starts from. */
#pragma once

#include "base/writer.h"
#include "binary/binary.h"
#include "binary/instruction.h"
#include "binary/symbols.h"
#include "convert/convert.h"

/* A struct trace_count, with the binary's addresses for its offsets, and 0 for OUTSIDE. */
struct trace {
	uint64_t from, to, end;
	uint64_t count, mispredicted;
	/* Of the instruction at `from`; INSTRUCTION_INVALID if it cannot have made this branch. */
	enum instruction_kind kind : 8;
	bool is_only_range; /* the branch that led to it is not known */
	bool is_single;	    /* sampled alone, as by Arm SPE, and perhaps not taken */
	bool runs_on;	    /* past `end`, into the next symbol: see run_ons.h */
	uint32_t context;
};

typedef VEC(struct trace) trace_vec;

/* A struct point_count, with an address for its offset, and 0 for OUTSIDE. */
struct point {
	uint64_t address, count, periods;
	uint32_t context;
};

/* A struct context, with an address for its offset. */
struct call_context {
	uint64_t call;
	uint32_t parent;
};

struct conversion {
	const struct convert_options *options;
	struct convert_report *report;
	const struct recording_info *info; /* of the last recording */
	const text_vec *event_names;	   /* those with samples in any recording, in order */
	const char *path, *output;
	bool is_trial;
	bool build_id_matched;	  /* a build id says that this code lay at these offsets */
	bool has_aggregated;	  /* some counts are from aggregated text */
	enum measure period_unit; /* of the points; MEASURE_NONE if their periods say nothing */
	size_t workers;
	struct binary binary;
	/* The binary or its debug file, whichever has these; NULL if lacking or not needed. */
	const struct elf *symbol_file, *dwarf_file, *probe_file;
	trace_vec traces;		   /* in order of `to`, then of `from` */
	VEC(struct point) points;	   /* in order of address; only if there are no traces */
	VEC(struct call_context) contexts; /* by number */
};

static inline void end_phase(const struct conversion *conversion, const char *name)
{
	phases_end(&conversion->report->phases, name);
}

/* Without a symbol table, the dynamic symbols are all there is. */
static inline void open_symbols(const struct conversion *conversion, struct symbols *symbols)
{
	symbols_init(symbols,
		     conversion->symbol_file ? conversion->symbol_file : &conversion->binary.elf);
}

MUST_CHECK static inline struct error *load_functions(const struct conversion *conversion,
						      struct symbols *symbols)
{
	open_symbols(conversion, symbols);
	return symbols_load_functions(symbols);
}

/* For remedies: with several binaries, --debug-file is refused. */
static inline const char *debug_option(const struct conversion *conversion)
{
	return converts_many(conversion->options) ? "--debug-dir" : "--debug-file";
}

static inline bool trace_has_branch(const struct trace *trace)
{
	return !trace->is_only_range && (trace->from == 0 || is_branch(trace->kind));
}

/* Whether its range was entered by a return, or from outside, which may have been one. */
static inline bool trace_follows_return(const struct trace *trace)
{
	return trace->kind == INSTRUCTION_RETURN || (trace->from == 0 && !trace->is_only_range);
}

/* Whether its range was entered by running on past the conditional jump at `from`. */
static inline bool trace_follows_untaken(const struct trace *trace)
{
	return trace->is_only_range && trace->kind == INSTRUCTION_CONDITIONAL_JUMP;
}

static inline bool trace_has_range(const struct trace *trace)
{
	return trace->to != 0 && trace->end != 0;
}

/* Empties `counts` into the traces or the points, and checks them against the code. */
MUST_CHECK struct error *conversion_load_counts(struct conversion *conversion,
						struct counts *counts);
/* Gives the percentage of the points that lie within an instruction, not at its start. */
MUST_CHECK struct error *check_points(struct conversion *conversion, double *mismatch);
/* Of the points; 0 if they have no periods, or periods of unlike events. */
uint64_t mean_period(const struct conversion *conversion);
/* Replaces the points with traces: one for each basic block that has any. */
MUST_CHECK struct error *points_to_traces(struct conversion *conversion);

MUST_CHECK struct error *warn_of_unusable_chains(struct conversion *conversion);

MUST_CHECK struct error *convert_to_bolt(struct conversion *conversion, struct writer *out);
MUST_CHECK struct error *convert_to_bolt_preaggregated(struct conversion *conversion,
						       struct writer *out);
MUST_CHECK struct error *convert_to_gcc(struct conversion *conversion, struct writer *out);
MUST_CHECK struct error *convert_to_pprof(struct conversion *conversion, struct writer *out);
MUST_CHECK struct error *convert_to_llvm(struct conversion *conversion, struct writer *out);
MUST_CHECK struct error *convert_to_llvm_text(struct conversion *conversion, struct writer *out);
MUST_CHECK struct error *convert_to_llvm_unsymbolized(struct conversion *conversion,
						      struct writer *out);
