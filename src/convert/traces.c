/* From counts to traces or points, and whether those fit the binary. */
#include "binary/code.h"
#include "convert/single_branches.h"

/* Percentages. Hardware misreports a few branches in a thousand. */
static const double mismatch_worth_a_warning = 1, mismatch_of_wrong_binary = 10;

static uint64_t address_of(const struct elf *elf, uint32_t offset)
{
	const Elf64_Phdr *segment =
		offset > MAX_CODE_OFFSET ? NULL : elf_code_segment_at_offset(elf, offset);
	return segment ? segment->p_vaddr + (offset - segment->p_offset) : 0;
}

static struct error *explain_misplaced_samples(const struct elf *elf, const struct counts *counts)
{
	uint32_t lowest = OUTSIDE, highest = 0;
	vec_each(trace, &counts->traces) {
		uint32_t offset = MIN(trace->key.from, trace->key.to);
		lowest = MIN(lowest, offset);
		highest = MAX(highest, offset);
	}
	vec_each(point, &counts->points) {
		lowest = MIN(lowest, point->key.place);
		highest = MAX(highest, point->key.place);
	}
	SCOPED(writer_deinit) struct writer segments = {0};
	vec_each(segment, &elf->segments)
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
			put_format(&segments, " 0x%" PRIx64 "-0x%" PRIx64, segment->p_offset,
				   segment->p_offset + segment->p_filesz);
	return error_fix(error_new(FINDING_CODE_MISMATCH,
				   "the samples are at file offsets 0x%" PRIx32 "-0x%" PRIx32
				   ", outside the executable segments of %s:%s",
				   lowest, highest, elf->path, writer_text(&segments)),
			 "give the binary that was recorded");
}

static struct error *find_points(struct conversion *conversion, const struct counts *counts)
{
	const struct elf *elf = &conversion->binary.elf;
	vec_each(counted, &counts->points) {
		struct point point = {address_of(elf, counted->key.place), counted->count,
				      counted->periods, counted->key.context};
		if (point.address || point.context != NO_CALLERS)
			TRY_ALLOC(vec_push(&conversion->points, point));
	}
	TRY_ALLOC(vec_sort_by(&conversion->points, address));
	return conversion->points.count ? NULL : explain_misplaced_samples(elf, counts);
}

static struct error *find_addresses(struct conversion *conversion, const struct counts *counts)
{
	const struct elf *elf = &conversion->binary.elf;
	TRY_ALLOC(vec_add(&conversion->contexts));
	vec_each(context, &counts->contexts)
		TRY_ALLOC(vec_push(&conversion->contexts,
				   (struct call_context){address_of(elf, context->key.call),
							 context->key.parent}));
	if (counts->traces.count == 0 && counts->points.count > 0)
		return find_points(conversion, counts);

	TRY_ALLOC(vec_reserve(&conversion->traces, counts->traces.count));
	vec_each(counted, &counts->traces) {
		struct trace trace = {
			.from = address_of(elf, counted->key.from),
			.to = address_of(elf, counted->key.to),
			.end = address_of(elf, counted->key.end),
			.count = counted->count,
			.mispredicted = counted->mispredicted,
			.kind = counted->key.from == NO_BRANCH_BUT_RETURN ? INSTRUCTION_RETURN
									  : INSTRUCTION_INVALID,
			.context = counted->key.context,
			.is_single = counted->key.end == UNTIL_NEXT_BRANCH,
			.is_only_range = counted->key.from == NO_BRANCH ||
					 counted->key.from == NO_BRANCH_BUT_RETURN,
		};
		if (trace.from || trace.to)
			TRY_ALLOC(vec_push(&conversion->traces, trace));
	}
	if (counts->traces.count == 0)
		return error_fix(error_new(FINDING_EMPTY_PROFILE,
					   "every sample of %s is in a prologue or an epilogue, "
					   "where call chains cannot be trusted",
					   elf->path),
				 "record for longer, or add --ignore-call-chains");
	return conversion->traces.count ? NULL : explain_misplaced_samples(elf, counts);
}

static bool can_branch_to(const struct instruction *instruction, uint64_t to)
{
	return is_branch(instruction->kind) &&
	       (!is_direct_branch(instruction->kind) || !to || instruction->target == to);
}

/* INSTRUCTION_INVALID if the instruction cannot have made the branch, even once patched. */
static enum instruction_kind kind_of_branch(const struct elf *elf,
					    const struct instruction *instruction, uint64_t to)
{
	enum patch_kind patch =
		instruction->target == to ? PATCH_NONE : patch_at(elf, instruction->address);
	if (patch == PATCH_RETURN)
		return INSTRUCTION_RETURN;
	if (can_branch_to(instruction, to))
		return instruction->kind;
	if (patch == PATCH_NONE)
		return INSTRUCTION_INVALID;
	return is_call(instruction->kind) ? INSTRUCTION_INDIRECT_CALL : INSTRUCTION_INDIRECT_JUMP;
}

static struct error *align_with_patched_code(struct conversion *conversion)
{
	SCOPED(code_deinit) struct code code = {.elf = &conversion->binary.elf};
	TRY_ALLOC(vec_sort_by(&conversion->traces, to));
	vec_each(trace, &conversion->traces) {
		bool is_forwards = trace->to <= trace->end;
		TRY(patch_align(&code, &trace->from, false));
		TRY(patch_align(&code, &trace->to, true));
		TRY(patch_align(&code, &trace->end, false));
		if (is_forwards && trace->to > trace->end)
			trace->end = 0;
	}
	return NULL;
}

/* The traces are in order of `from`. */
static struct error *classify_branches(struct conversion *conversion, double *mismatch)
{
	SCOPED(code_deinit) struct code code = {.elf = &conversion->binary.elf};
	struct instruction instruction = {0};
	uint64_t checked = 0, mismatched = 0;
	vec_each(trace, &conversion->traces) {
		if (!trace->from)
			continue;
		if (trace->from != instruction.address)
			TRY(code_peek(&code, trace->from, &instruction));
		/* simpleperf decodes a trace with the module's file, where such a branch leads to
		 * itself. */
		if (code.elf->is_module && trace->to == trace->from &&
		    is_direct_branch(instruction.kind))
			trace->to = instruction.target == MODULE_IMPORT_ADDRESS
					    ? 0
					    : instruction.target;
		trace->kind = kind_of_branch(code.elf, &instruction, trace->to);
		bool runs_on = trace->to == instruction.address + instruction.size;
		if (trace->is_single && runs_on &&
		    instruction.kind == INSTRUCTION_CONDITIONAL_JUMP) {
			trace->kind = instruction.kind;
			trace->is_only_range = true;
		}
		/* Arm's hardware records an exception as a branch, from any instruction. */
		if (elf_is_aarch64(code.elf) && !trace->is_single && !is_branch(trace->kind) &&
		    (runs_on || !trace->to))
			continue;
		checked += trace->count;
		mismatched += trace->kind == INSTRUCTION_INVALID ? trace->count : 0;
	}
	conversion->report->real_branches = (struct share){checked - mismatched, checked};
	*mismatch = percent(mismatched, checked);
	return NULL;
}

static struct error *judge_mismatch(struct conversion *conversion, double mismatch)
{
	if (mismatch < mismatch_worth_a_warning)
		return NULL;
	struct error *error =
		error_new(FINDING_CODE_MISMATCH, "%.1f%% of the %s in %s", mismatch,
			  conversion->points.count ? "samples are not at instructions"
						   : "recorded branches are not branches",
			  conversion->binary.elf.path);
	if (!conversion->build_id_matched && mismatch >= mismatch_of_wrong_binary)
		return error_fix(
			error,
			conversion->has_aggregated
				? "give the binary that was recorded; if the text counts from "
				  "another address than usual, name that with --text-base"
			: conversion->binary.elf.is_module
				? "give the module that was recorded; if this is it, its code did "
				  "not start at the address in /proc/modules, and cannot be "
				  "converted"
				: "it is another build: give the binary that was recorded");
	return warn(&conversion->report->warnings,
		    error_fix(error, "they are left out; check that the file was not changed after "
				     "linking, and that the program does not patch its code"));
}

struct error *conversion_load_counts(struct conversion *conversion, struct counts *counts)
{
	conversion->report->distinct_contexts = counts->contexts.count;
	conversion->report->distinct_traces = counts->traces.count + counts->points.count;
	memcpy(conversion->report->chains, counts->chains, sizeof(counts->chains));
	TRY(find_addresses(conversion, counts));
	counts_deinit(counts);

	double mismatch;
	if (conversion->points.count > 0) {
		TRY(check_points(conversion, &mismatch));
		return judge_mismatch(conversion, mismatch);
	}
	if (conversion->binary.elf.patch_sites.count > 0)
		TRY(align_with_patched_code(conversion));
	TRY_ALLOC(vec_sort_by(&conversion->traces, from));
	TRY(classify_branches(conversion, &mismatch));
	TRY_ALLOC(vec_sort_by(&conversion->traces, to));
	TRY(infer_ranges(conversion));
	return judge_mismatch(conversion, mismatch);
}
