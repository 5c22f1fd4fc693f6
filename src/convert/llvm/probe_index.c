#include "convert/llvm/probe_index.h"

#include "base/workers.h"
#include "convert/llvm/probe_records.h"
#include "profile/llvm_names.h"

struct record_by_symbol {
	uint64_t symbol;
	const struct probe_record *record;
};

struct best_record {
	uint64_t key; /* the GUID of its root */
	const struct probe_record *record;
};

struct placer {
	struct code code;
	MAP(struct best_record) best; /* scratch */
	struct range_usage usage;
	size_t misfits;
};

struct build {
	struct probe_index *index;
	struct conversion *conversion;
	code_alias_vec aliases;
	VEC(struct record_by_symbol) records;
	VEC(struct placer) placers;
};

static void build_deinit(struct build *build)
{
	vec_deinit(&build->aliases);
	vec_deinit(&build->records);
	vec_each(placer, &build->placers) {
		code_deinit(&placer->code);
		map_deinit(&placer->best);
	}
	vec_deinit(&build->placers);
}

struct probed_code *probed_code_at(const struct probe_index *index, uint64_t address)
{
	size_t at = vec_lower_bound(&index->code, end, saturating_add(address, 1));
	return at < index->code.count && index->code.items[at].start <= address
		       ? &index->code.items[at]
		       : NULL;
}

static struct error *list_code(struct probe_index *index, const struct symbols *symbols,
			       const number_vec *addresses)
{
	vec_each(address, addresses) {
		if (index->code.count > 0 && *address < vec_last(&index->code).end)
			continue;
		const struct symbol *symbol = symbols_function_at(symbols, *address);
		if (symbol)
			TRY_ALLOC(vec_push(
				&index->code,
				(struct probed_code){
					.start = symbol->address,
					.end = saturating_add(symbol->address, symbol->size)}));
	}
	return NULL;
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
static struct error *place_alias(const struct build *build, struct placer *placer,
				 struct probed_code *place, uint64_t symbol)
{
	const struct probes *probes = &build->index->probes;
	size_t first = vec_lower_bound(&build->records, symbol, symbol), at = first;
	map_clear(&placer->best);
	for (; at < build->records.count && build->records.items[at].symbol == symbol; at++) {
		const struct probe_record *record = build->records.items[at].record;
		if (!probe_record_fits(probes, record, &placer->code, place->start,
				       place->end - place->start))
			continue;
		struct best_record *best =
			map_insert(&placer->best, &probes->nodes.items[record->first_node].guid);
		TRY_ALLOC(best);
		if (!best->record || record->probe_count > best->record->probe_count)
			best->record = record;
	}
	vec_each(best, &placer->best)
		TRY(place_record(probes, best->record, place));
	placer->misfits += at > first && placer->best.count == 0;
	return NULL;
}

/* Takes back the probes of absolute records, unless each lies on an instruction. */
static void check_absolute_probes(struct placer *placer, struct probed_code *place)
{
	bool fit = true;
	vec_each(placed, &place->probes)
		fit &= code_find(&placer->code, placed->address) != NO_INSTRUCTION;
	if (fit || placer->code.has_invalid)
		return;
	placer->misfits++;
	place->probes.count = 0;
	place->record = NULL;
}

static void check_ranges(trace_vec *traces, struct placer *placer, struct probed_code *place)
{
	size_t at = vec_lower_bound(traces, to, place->start);
	for (; at < traces->count && traces->items[at].to < place->end; at++) {
		struct trace *trace = &traces->items[at];
		size_t first, last;
		if (!trace_has_range(trace))
			continue;
		if (!code_find_range(&placer->code, trace->to, trace->end, &first, &last)) {
			placer->usage.impossible += trace->count;
			trace->end = 0;
		} else if (place->record) {
			placer->usage.used += trace->count;
			place->ran = true;
		}
	}
}

static struct error *place_probes(void *shared, size_t worker, size_t number)
{
	const struct build *build = shared;
	struct placer *placer = &build->placers.items[worker];
	struct probed_code *place = &build->index->code.items[number];
	code_clear(&placer->code);
	TRY(code_decode(&placer->code, place->start, place->end));
	placer->usage.undecodable_functions += placer->code.has_invalid;
	check_absolute_probes(placer, place);

	size_t at = vec_lower_bound(&build->aliases, address, place->start);
	for (; at < build->aliases.count && build->aliases.items[at].address == place->start; at++)
		TRY(place_alias(build, placer, place, build->aliases.items[at].hash));
	TRY_ALLOC(vec_sort_by(&place->probes, address));
	check_ranges(&build->conversion->traces, placer, place);
	return NULL;
}

static struct error *place_all(struct build *build, struct range_usage *usage)
{
	struct probe_index *index = build->index;
	vec_each(record, &index->probes.records) {
		if (record->is_absolute)
			TRY(place_absolute_record(index, record));
		else
			TRY_ALLOC(vec_push(&build->records,
					   (struct record_by_symbol){record->symbol, record}));
	}
	TRY_ALLOC(vec_sort_by(&build->records, symbol));

	TRY_ALLOC(vec_reset(&build->placers, build->conversion->workers));
	vec_each(placer, &build->placers)
		placer->code.elf = &build->conversion->binary.elf;
	TRY(workers_for(build->placers.count, index->code.count, place_probes, build));
	vec_each(placer, &build->placers) {
		range_usage_add(usage, &placer->usage);
		index->misfits += placer->misfits;
	}
	return NULL;
}

static struct error *list_entries(const struct probe_index *index, function_entries *entries)
{
	vec_each(code, &index->code) {
		if (!code->is_entry)
			continue;
		struct function_entry *entry = map_insert(entries, &code->start);
		TRY_ALLOC(entry);
		/* The parts of a coroutine have the probes, and so the name, of the whole. */
		uint64_t guid = llvm_name_hash(code->function);
		const struct probe_descriptor *own = map_find(&index->probes.descriptors, &guid);
		entry->name = own && own->name ? own->name
			      : code->record   ? root_name(index, code->record)
					       : code->function;
	}
	return NULL;
}

struct error *probe_index_build(struct probe_index *index, struct conversion *conversion,
				const struct symbols *symbols, const number_vec *addresses,
				struct string_pool *names, function_entries *entries,
				struct range_usage *usage)
{
	SCOPED(build_deinit)
	struct build build = {.index = index, .conversion = conversion};
	TRY(list_code(index, symbols, addresses));
	TRY(find_probe_records(index, conversion->probe_file, symbols, names, &build.aliases));
	TRY(place_all(&build, usage));

	struct convert_report *report = conversion->report;
	report->decoded_functions = (struct share){index->code.count, symbols->functions.count};
	report->decoded_probes =
		(struct share){index->probes.list.count, index->probes.probes_in_section};
	return list_entries(index, entries);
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
