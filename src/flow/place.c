#include "flow/place.h"

#include "base/workers.h"
#include "base/writer.h"
#include "binary/arch/arch.h"
#include "binary/kernel.h"
#include "flow/translate.h"
#include "flow/walk.h"

/* Generated code can run a long way without a branch. */
#define MAX_RANGE_SIZE MIB

static uint64_t address_of(const struct elf *elf, uint32_t offset)
{
	const Elf64_Phdr *segment =
		offset > MAX_CODE_OFFSET ? NULL : elf_code_segment_at_offset(elf, offset);
	return segment ? segment->p_vaddr + (offset - segment->p_offset) : 0;
}

static struct error *explain_misplaced_samples(const struct elf *elf, const struct counts *counts)
{
	uint32_t lowest = OUTSIDE, highest = 0;
	for (size_t i = 0; i < COUNTS_SHARDS; i++) {
		vec_each(trace, &counts->shards[i].traces) {
			uint32_t offset = MIN(trace->key.from, trace->key.to);
			lowest = MIN(lowest, offset);
			highest = MAX(highest, offset);
		}
		vec_each(point, &counts->shards[i].points) {
			lowest = MIN(lowest, point->key.place);
			highest = MAX(highest, point->key.place);
		}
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

struct placing {
	struct placed_counts *placed;
	const struct elf *elf;
	struct counts *counts;
	_Atomic(size_t) taken; /* of the room in the traces or points */
	_Atomic(uint64_t) branches, fitting;
};

static struct error *place_points(void *self, UNUSED size_t worker, size_t index)
{
	struct placing *placing = self;
	struct counts_shard *shard = &placing->counts->shards[index];
	SCOPED(vec_deinit) VEC(struct point) own = {0};
	vec_each(counted, &shard->points) {
		struct point point = {address_of(placing->elf, counted->key.place), counted->count,
				      counted->periods, counted->key.context};
		if (point.address || point.context != NO_CALLERS)
			TRY_ALLOC(vec_push(&own, point));
	}
	if (own.count == 0)
		return NULL; /* the shard stays, to tell where its samples are */
	map_deinit(&shard->points);
	memcpy(placing->placed->points.items + atomic_fetch_add(&placing->taken, own.count),
	       own.items, own.count * sizeof(*own.items));
	return NULL;
}

static struct error *place_traces(void *self, UNUSED size_t worker, size_t index)
{
	struct placing *placing = self;
	const struct elf *elf = placing->elf;
	struct counts_shard *shard = &placing->counts->shards[index];
	size_t count = 0;
	vec_each(counted, &shard->traces)
		count += address_of(elf, counted->key.from) || address_of(elf, counted->key.to);
	struct trace *next =
		placing->placed->traces.items + atomic_fetch_add(&placing->taken, count);
	vec_each(counted, &shard->traces) {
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
			*next++ = trace;
	}
	if (count > 0)
		map_deinit(&shard->traces);
	return NULL;
}

static struct error *place_contexts(struct placed_counts *placed, const struct elf *elf,
				    const struct counts *counts)
{
	SCOPED(vec_deinit) context_key_vec contexts = {0};
	TRY(counts_list_contexts(counts, &contexts));
	TRY_ALLOC(vec_reserve(&placed->contexts, contexts.count));
	vec_each(context, &contexts)
		TRY_ALLOC(vec_push(
			&placed->contexts,
			(struct call_context){address_of(elf, context->call), context->parent}));
	return NULL;
}

static struct error *find_addresses(struct placing *placing)
{
	struct placed_counts *placed = placing->placed;
	struct counts_size size = counts_size(placing->counts);
	TRY(place_contexts(placed, placing->elf, placing->counts));
	if (size.traces > 0) {
		TRY_ALLOC(vec_reserve(&placed->traces, size.traces));
		TRY(counts_each_shard(placing->counts, place_traces, placing));
		placed->traces.count = placing->taken;
	} else if (size.points > 0) {
		TRY_ALLOC(vec_reserve(&placed->points, size.points));
		TRY(counts_each_shard(placing->counts, place_points, placing));
		placed->points.count = placing->taken;
	} else {
		return error_fix(error_new(FINDING_EMPTY_PROFILE,
					   "every sample of %s is in a prologue or an epilogue, "
					   "where call chains cannot be trusted",
					   placing->elf->path),
				 "record for longer, or add --ignore-call-chains");
	}
	return placing->taken ? NULL : explain_misplaced_samples(placing->elf, placing->counts);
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

/* The traces are in order of `from`. */
static struct error *classify_branches(void *self, size_t first, size_t end)
{
	struct placing *placing = self;
	const struct elf *elf = placing->elf;
	struct share fitting = {0};
	SCOPED(code_deinit) struct code code = {.elf = elf};
	struct instruction instruction = {0};
	for (size_t i = first; i < end; i++) {
		struct trace *trace = &placing->placed->traces.items[i];
		if (!trace->from)
			continue;
		if (trace->from != instruction.address)
			TRY(code_peek(&code, trace->from, &instruction));
		/* simpleperf decodes a module unrelocated, where its calls lead to themselves. */
		if (elf->is_module && trace->to == trace->from &&
		    is_direct_branch(instruction.kind))
			trace->to = instruction.target == MODULE_IMPORT_ADDRESS
					    ? 0
					    : instruction.target;
		trace->kind = kind_of_branch(elf, &instruction, trace->to);
		bool runs_on = trace->to == instruction.address + instruction.size;
		if (trace->is_single && runs_on &&
		    instruction.kind == INSTRUCTION_CONDITIONAL_JUMP) {
			trace->kind = instruction.kind;
			trace->is_only_range = true;
		}
		/* Arm's hardware records an exception as a branch, from any instruction. */
		if (elf->architecture->records_exceptions && !trace->is_single &&
		    !is_branch(trace->kind) && (runs_on || !trace->to))
			continue;
		fitting.whole += trace->count;
		fitting.part += trace->kind == INSTRUCTION_INVALID ? 0 : trace->count;
	}
	placing->branches += fitting.whole;
	placing->fitting += fitting.part;
	return NULL;
}

/* The last instruction that must run once the one at `start` has, or 0. */
static struct error *find_end(struct code *code, uint64_t start, uint64_t *end)
{
	*end = 0;
	for (uint64_t at = start; at - start < MAX_RANGE_SIZE;) {
		struct instruction instruction;
		TRY(code_peek(code, at, &instruction));
		if (instruction.kind == INSTRUCTION_INVALID ||
		    range_at(&code->elf->data_in_code, at))
			break;
		*end = at;
		if (is_branch(instruction.kind) || !falls_through(instruction.kind))
			break;
		at += instruction.size;
	}
	return NULL;
}

/*
 * Arm SPE samples single branches, taken or not, each execution with the same chance. Every run of
 * code from one branch instruction up to the next follows exactly one of them, so crediting that
 * run to each sample is unbiased.
 */
static struct error *infer_ranges(void *self, size_t first, size_t after_last)
{
	const struct placing *placing = self;
	SCOPED(code_deinit) struct code code = {.elf = placing->elf};
	uint64_t start = 0, end = 0;
	for (size_t i = first; i < after_last; i++) {
		struct trace *trace = &placing->placed->traces.items[i];
		bool is_believed = !trace->from || is_branch(trace->kind);
		if (!trace->is_single || !trace->to || !is_believed)
			continue;
		if (trace->to < start || trace->to > end) {
			start = trace->to;
			TRY(find_end(&code, start, &end));
		}
		trace->end = end;
	}
	return NULL;
}

static struct error *check_points(void *self, struct flow_function *function)
{
	struct placed_counts *placed = self;
	if (function->code.has_invalid)
		return NULL;
	vec_each_within(each, &placed->points, address, function->entry,
			function->parts.items->end) {
		struct point point = *each;
		TRY(patch_align(&function->code, &point.address, false));
		placed->fitting.whole += point.count;
		if (code_find(&function->code, point.address) != NO_INSTRUCTION)
			placed->fitting.part += point.count;
	}
	return NULL;
}

struct error *place_counts(struct placed_counts *placed, struct image *image,
			   struct counts **counts)
{
	struct placing placing = {placed, &image->elf, .counts = *counts};
	for (size_t outcome = 0; *counts && outcome < CHAIN_OUTCOMES; outcome++)
		placed->chains[outcome] = (*counts)->chains[outcome];
	TRY(find_addresses(&placing));
	counts_destroy(counts);
	if (placed->points.count > 0) {
		TRY_ALLOC(vec_sort_by(&placed->points, address));
		return walk_sampled_symbols(image, placed,
					    (struct visitor){placed, .gather = check_points});
	}

	TRY(align_with_patches(&placed->traces, &image->elf));
	TRY_ALLOC(vec_sort_by(&placed->traces, from));
	TRY(workers_for_stretches(placed->traces.count, classify_branches, &placing));
	placed->fitting = (struct share){placing.fitting, placing.branches};
	TRY_ALLOC(vec_sort_by(&placed->traces, to));
	return workers_for_stretches(placed->traces.count, infer_ranges, &placing);
}

void placed_counts_deinit(struct placed_counts *placed)
{
	vec_deinit(&placed->traces);
	vec_deinit(&placed->points);
	vec_deinit(&placed->contexts);
}

struct error *list_sampled_addresses(const struct placed_counts *placed, number_vec *addresses)
{
	vec_each(trace, &placed->traces) {
		if (addresses->count == 0 || trace->to != vec_last(addresses))
			TRY_ALLOC(vec_push(addresses, trace->to));
	}
	vec_each(trace, &placed->traces)
		TRY_ALLOC(vec_push(addresses, trace->from));
	vec_each(point, &placed->points)
		TRY_ALLOC(vec_push(addresses, point->address));
	vec_each(context, &placed->contexts)
		TRY_ALLOC(vec_push(addresses, context->call));
	TRY_ALLOC(numbers_sort_unique(addresses));
	return NULL;
}

uint64_t mean_period(const struct placed_counts *placed)
{
	uint64_t samples = 0, periods = 0;
	vec_each(point, &placed->points) {
		add_to(&samples, point->count);
		add_to(&periods, point->periods);
	}
	return samples && placed->period_unit != MEASURE_NONE ? periods / samples : 0;
}
