#include "flow/probe_index.h"

#include "flow/probe_records.h"
#include "flow/walk.h"

#include <stdatomic.h>

struct record_by_symbol {
	uint64_t symbol;
	const struct probe_record *record;
};

struct best_record {
	uint64_t key; /* the GUID of its root */
	const struct probe_record *record;
};

struct probe_placer {
	struct probe_index *index;
	trace_vec *traces;
	code_alias_vec aliases;
	VEC(struct record_by_symbol) records;
	atomic_size_t misfits;
};

static void probe_placer_deinit(struct probe_placer *placer)
{
	vec_deinit(&placer->aliases);
	vec_deinit(&placer->records);
}

struct probed_code *probed_code_at(const struct probe_index *index, uint64_t address)
{
	size_t at = vec_lower_bound(&index->code, end, saturating_add(address, 1));
	return at < index->code.count && index->code.items[at].start <= address
		       ? &index->code.items[at]
		       : NULL;
}

/* Its probes may lie in any code, but count as the probes only of their own function's. */
static struct error *place_absolute_record(struct probe_index *index,
					   const struct probe_record *record)
{
	const char *name = root_name(index, record);
	const struct probe *probe = index->probes.list.items + record->first_probe;
	for (uint32_t left = record->probe_count; left > 0; left--, probe++) {
		struct probed_code *place = probed_code_at(index, probe->address);
		if (!place)
			continue;
		if (!place->record || is_made_from(place->function, name))
			place->record = record;
		TRY_ALLOC(vec_push(&place->probes, (struct placed_probe){probe->address, probe}));
	}
	return NULL;
}

static struct error *place_record(const struct probes *probes, const struct probe_record *record,
				  struct probed_code *place)
{
	if (!place->record || record->probe_count > place->record->probe_count)
		place->record = record;
	const struct probe *probe = probes->list.items + record->first_probe;
	for (uint32_t left = record->probe_count; left > 0; left--, probe++)
		TRY_ALLOC(vec_push(&place->probes,
				   (struct placed_probe){place->start + probe->address, probe}));
	return NULL;
}

/* One record for each function. A few probes can fit by chance, so the largest that fits wins. */
static struct error *place_alias(struct probe_placer *placer, const struct code *code,
				 struct probed_code *place, uint64_t symbol)
{
	const struct probes *probes = &placer->index->probes;
	size_t first = vec_lower_bound(&placer->records, symbol, symbol), at = first;
	SCOPED(map_deinit) MAP(struct best_record) fitting = {0};
	for (; at < placer->records.count && placer->records.items[at].symbol == symbol; at++) {
		const struct probe_record *record = placer->records.items[at].record;
		if (!probe_record_fits(probes, record, code, place->start,
				       place->end - place->start))
			continue;
		struct best_record *best =
			map_insert(&fitting, &probes->nodes.items[record->first_node].guid);
		TRY_ALLOC(best);
		if (!best->record || record->probe_count > best->record->probe_count)
			best->record = record;
	}
	vec_each(best, &fitting)
		TRY(place_record(probes, best->record, place));
	placer->misfits += at > first && fitting.count == 0;
	return NULL;
}

/* Takes back the probes of absolute records, unless each lies on an instruction. */
static void check_absolute_probes(struct probe_placer *placer, const struct code *code,
				  struct probed_code *place)
{
	bool fit = true;
	vec_each(placed, &place->probes)
		fit &= code_find(code, placed->address) != NO_INSTRUCTION;
	if (fit || code->has_invalid)
		return;
	placer->misfits++;
	place->probes.count = 0;
	place->record = NULL;
}

static void check_ranges(trace_vec *traces, struct flow_function *function,
			 struct probed_code *place)
{
	vec_each_within(trace, traces, to, place->start, place->end) {
		size_t first, last;
		if (!trace_has_range(trace))
			continue;
		if (!code_find_range(&function->code, trace->to, trace->end, &first, &last)) {
			function->usage.impossible += trace->count;
			trace->end = 0;
		} else if (place->record) {
			function->usage.used += trace->count;
			place->ran = true;
		}
	}
}

static struct error *place_probes(void *self, struct flow_function *function)
{
	struct probe_placer *placer = self;
	struct probed_code *place = &placer->index->code.items[function->index];
	check_absolute_probes(placer, &function->code, place);
	vec_each_with(alias, &placer->aliases, address, place->start)
		TRY(place_alias(placer, &function->code, place, alias->hash));
	TRY_ALLOC(vec_sort_by(&place->probes, address));
	check_ranges(placer->traces, function, place);
	return NULL;
}

struct error *probe_index_build(struct probe_index *index, const struct image *image,
				const number_vec *addresses, struct string_pool *names,
				trace_vec *traces, struct range_usage *usage)
{
	SCOPED(vec_deinit) symbol_vec functions = {0};
	vec_each(address, addresses)
		TRY(list_function_at(image, *address, &functions));
	vec_each(symbol, &functions)
		TRY_ALLOC(vec_push(&index->code,
				   (struct probed_code){
					   .start = symbol->address,
					   .end = saturating_add(symbol->address, symbol->size)}));

	SCOPED(probe_placer_deinit) struct probe_placer placer = {.index = index, .traces = traces};
	TRY(find_probe_records(index, image->probe_file, &image->symbols, names, &placer.aliases));
	vec_each(record, &index->probes.records) {
		if (record->is_absolute)
			TRY(place_absolute_record(index, record));
		else
			TRY_ALLOC(vec_push(&placer.records,
					   (struct record_by_symbol){record->symbol, record}));
	}
	TRY_ALLOC(vec_sort_by(&placer.records, symbol));
	TRY(walk_symbols(image, &functions,
			 (struct visitor){&placer, place_probes, .usage = usage}));
	index->misfits = placer.misfits;
	return NULL;
}

void probe_index_deinit(struct probe_index *index)
{
	probes_deinit(&index->probes);
	vec_each(code, &index->code)
		vec_deinit(&code->probes);
	vec_deinit(&index->code);
}

static struct probe_span probes_between(const struct probe_index *index, uint64_t start,
					uint64_t end)
{
	const struct probed_code *code = probed_code_at(index, start);
	if (!code || code->probes.count == 0)
		return (struct probe_span){0};
	const struct placed_probe *first =
		code->probes.items + vec_lower_bound(&code->probes, address, start);
	struct probe_span span = {first, first};
	while (span.end <= &vec_last(&code->probes) && span.end->address <= end)
		span.end++;
	return span;
}

struct probe_span probes_in_range(const struct probe_index *index, const struct trace *trace)
{
	if (!trace_has_range(trace))
		return (struct probe_span){0};
	/* A probe on a jump that the linker deleted lies just past the last instruction. */
	return probes_between(index, trace->to, trace->runs_on ? UINT64_MAX : trace->end);
}

const struct probe *call_probe_at(const struct probe_index *index, uint64_t address)
{
	for (struct probe_span span = probes_between(index, address, address);
	     span.first != span.end; span.first++)
		if (span.first->probe->is_call)
			return span.first->probe;
	return NULL;
}
