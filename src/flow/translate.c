#include "flow/translate.h"

#include "binary/arch/arch.h"

/* One veneer can lead to another, as to a landing pad for branch target identification. */
enum { MAX_VENEERS_IN_A_ROW = 4 };

struct error *align_with_patches(trace_vec *traces, const struct elf *elf)
{
	if (elf->patch_sites.count == 0)
		return NULL;
	SCOPED(code_deinit) struct code code = {.elf = elf};
	TRY_ALLOC(vec_sort_by(traces, to));
	vec_each(trace, traces) {
		bool is_forwards = trace->to <= trace->end;
		TRY(patch_align(&code, &trace->from, false));
		TRY(patch_align(&code, &trace->to, true));
		TRY(patch_align(&code, &trace->end, false));
		if (is_forwards && trace->to > trace->end)
			trace->end = 0;
	}
	return NULL;
}

static struct error *follow(struct code *code, uint64_t *address)
{
	for (size_t i = 0; i < MAX_VENEERS_IN_A_ROW; i++) {
		const struct range *veneer = range_at(&code->elf->veneers, *address);
		if (!veneer)
			break;
		struct cursor bytes;
		TRY(code_read(code, veneer->start, veneer->end - veneer->start, &bytes));
		uint64_t destination = code->elf->architecture->follow_veneer(bytes, veneer->start);
		*address = destination ? destination : *address;
	}
	return NULL;
}

struct error *bypass_veneers(trace_vec *traces, const struct elf *elf)
{
	if (elf->veneers.count == 0)
		return NULL;
	SCOPED(code_deinit) struct code code = {.elf = elf};
	vec_each(trace, traces) {
		if (range_at(&elf->veneers, trace->from))
			trace->kind = INSTRUCTION_INVALID;
		if (range_at(&elf->veneers, trace->end))
			trace->end = 0;
		TRY(follow(&code, &trace->to));
	}
	TRY_ALLOC(sort_traces(traces));
	return NULL;
}

/*
 * Appends a trace for each symbol on the range, without a branch. Appends none if the range is
 * impossible, or if there is more than padding between the symbols.
 */
static struct error *list_pieces(struct code *code, const struct symbols *symbols,
				 const struct trace *trace, trace_vec *pieces)
{
	size_t before = pieces->count;
	const struct symbol *previous = NULL;
	struct instruction instruction;
	for (uint64_t at = trace->to; at <= trace->end && at - trace->to < MAX_FUNCTION_SIZE;
	     at += instruction.size) {
		const struct symbol *symbol = symbols_function_at(symbols, at);
		TRY(code_peek(code, at, &instruction));
		if (!symbol && instruction.kind != INSTRUCTION_NOP)
			break;
		if (symbol && symbol != previous)
			TRY_ALLOC(vec_push(pieces, (struct trace){.to = at,
								  .count = trace->count,
								  .is_only_range = true,
								  .context = trace->context}));
		if (symbol) {
			vec_last(pieces).end = at;
			vec_last(pieces).runs_on = at != trace->end;
			previous = symbol;
		}
		if (at == trace->end)
			return NULL;
		if (!falls_through(instruction.kind))
			break;
	}
	pieces->count = before;
	return NULL;
}

static struct error *split(struct code *code, const struct symbols *symbols, struct trace *trace,
			   trace_vec *pieces)
{
	size_t first = pieces->count;
	TRY(list_pieces(code, symbols, trace, pieces));
	if (pieces->count == first)
		return NULL;
	/* The branch keeps the first piece, unless it leads into padding, as a return can. */
	trace->end = 0;
	if (pieces->items[first].to == trace->to) {
		trace->end = pieces->items[first].end;
		trace->runs_on = pieces->items[first].runs_on;
		vec_remove(pieces, first, 1);
	}
	return NULL;
}

struct error *split_run_ons(trace_vec *traces, struct image *image)
{
	TRY(image_load_symbols(image));
	const struct symbols *symbols = &image->symbols;
	SCOPED(code_deinit) struct code code = {.elf = &image->elf};
	SCOPED(vec_deinit) trace_vec pieces = {0};
	const struct symbol *symbol = NULL;
	vec_each(trace, traces) {
		if (!trace_has_range(trace))
			continue;
		if (!symbol || trace->to - symbol->address >= symbol->size)
			symbol = symbols_function_at(symbols, trace->to);
		bool stays = symbol && trace->end - symbol->address < symbol->size;
		if (!stays && symbols_function_at(symbols, trace->end))
			TRY(split(&code, symbols, trace, &pieces));
	}
	if (pieces.count == 0)
		return NULL;
	TRY_ALLOC(vec_append(traces, pieces.items, pieces.count) && sort_traces(traces));
	return NULL;
}
