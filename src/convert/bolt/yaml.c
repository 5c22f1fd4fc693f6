/* Traces or points to BOLT's YAML: the edges of fdata, by the numbers of their blocks. */
#include "binary/arch/arch.h"
#include "convert/bolt/bolt.h"
#include "convert/bolt/edges.h"
#include "flow/bolt_hashes.h"
#include "flow/original.h"
#include "profile/bolt/yaml/profile.h"

/* Where a block starts, as an end of an edge. */
struct placed_block {
	uint64_t start;
	struct bolt_block block;
	bool is_listed;
};

/* One function's blocks, in order. */
struct block_list {
	VEC(struct placed_block) blocks;
	uint64_t end;
	const struct flow_function *graph; /* NULL if BOLT's table gave the blocks */
	struct bolt_function *out;
};

struct yaml_maker {
	struct bolt_edges edges;
	edge_vec by_target;
	edge_vec fall_throughs;		     /* of rewritten functions, until the walk is over */
	VEC(struct bolt_function) functions; /* as `edges.names.wanted`; an id is an index + 1 */
	number_vec unknown; /* likewise: where it has an instruction without a name, or 0 */
};

static void yaml_maker_deinit(struct yaml_maker *maker)
{
	bolt_edges_deinit(&maker->edges);
	vec_deinit(&maker->by_target);
	vec_deinit(&maker->fall_throughs);
	vec_each(function, &maker->functions)
		bolt_function_deinit(function);
	vec_deinit(&maker->functions);
	vec_deinit(&maker->unknown);
}

static void block_list_deinit(struct block_list *list)
{
	vec_deinit(&list->blocks);
}

/* 0 for what has no name. */
static uint32_t id_at(const struct yaml_maker *maker, uint64_t end, uint64_t *offset)
{
	const struct named_code *code = bolt_edges_locate(&maker->edges, end, offset);
	return code && code->name ? (uint32_t)(code - maker->edges.names.wanted.items) + 1 : 0;
}

static struct bolt_function *function_at(const struct yaml_maker *maker, uint64_t end)
{
	uint64_t offset, id = id_at(maker, end, &offset);
	return id ? &maker->functions.items[id - 1] : NULL;
}

static struct placed_block *block_at(const struct block_list *list, uint64_t end)
{
	size_t after = vec_upper_bound(&list->blocks, start, end);
	return after && end < list->end ? &list->blocks.items[after - 1] : NULL;
}

/* llvm-bolt drops a function's whole profile for one edge that its graph lacks. */
static bool has_edge(const struct flow_function *graph, uint32_t from, uint32_t to)
{
	const struct flow_block *block = &graph->blocks.items[from];
	for (size_t i = block->first_edge; i < block->end_edge; i++)
		if (graph->edges.items[i].to == to)
			return true;
	return false;
}

static struct error *add_successor(const struct block_list *list, struct placed_block *from,
				   struct placed_block *to, const struct edge *edge)
{
	if (to->start != edge->to ||
	    (list->graph && !has_edge(list->graph, from->block.id, to->block.id)))
		return NULL;
	from->is_listed = to->is_listed = true;
	TRY_ALLOC(vec_push(&list->out->successors,
			   (struct bolt_successor){from->block.id, to->block.id, edge->count,
						   edge->mispredicted}));
	return NULL;
}

static struct error *add_call(const struct yaml_maker *maker, const struct block_list *list,
			      struct placed_block *from, const struct edge *edge)
{
	uint64_t offset;
	uint32_t id = id_at(maker, edge->to, &offset);
	from->is_listed = true;
	TRY_ALLOC(vec_push(&list->out->calls,
			   (struct bolt_call){from->block.id, (uint32_t)(edge->from - from->start),
					      .callee_id = id, .count = edge->count,
					      .mispredicted = edge->mispredicted}));
	return NULL;
}

static bool is_call_to_self(const struct yaml_maker *maker, const struct block_list *list,
			    const struct edge *edge)
{
	const struct code *code = list->graph ? &list->graph->code : NULL;
	size_t at = code ? code_find(code, edge->from) : NO_INSTRUCTION;
	return code ? at != NO_INSTRUCTION && is_call(code->instructions.items[at].kind)
		    : numbers_include(&maker->edges.rewritten_calls, edge->from);
}

static struct error *add_edges(const struct yaml_maker *maker, struct block_list *list,
			       const edge_vec *fall_throughs)
{
	uint64_t start = list->blocks.items->start;
	vec_each_within(edge, fall_throughs, from, start, list->end)
		if (block_at(list, edge->to))
			TRY(add_successor(list, block_at(list, edge->from),
					  block_at(list, edge->to), edge));
	vec_each_within(edge, &maker->edges.list, from, start, list->end) {
		struct placed_block *from = block_at(list, edge->from),
				    *to = block_at(list, edge->to);
		TRY(to && !is_call_to_self(maker, list, edge) ? add_successor(list, from, to, edge)
							      : add_call(maker, list, from, edge));
	}
	/* llvm-bolt keeps these for entries and landing pads, and works out the other blocks'. */
	vec_each_within(edge, &maker->by_target, to, start, list->end) {
		struct placed_block *to = block_at(list, edge->to);
		if (to->start == edge->to &&
		    (!block_at(list, edge->from) || is_call_to_self(maker, list, edge))) {
			add_to(&to->block.entries, edge->count);
			to->is_listed = true;
		}
	}
	return NULL;
}

static struct error *count_blocks(const struct yaml_maker *maker, struct block_list *list,
				  const edge_vec *fall_throughs)
{
	if (list->blocks.count == 0)
		return NULL;
	if (has_plain_samples(&maker->edges)) {
		vec_each_within(sample, &maker->edges.list, from, list->blocks.items->start,
				list->end)
			add_to(&block_at(list, sample->from)->block.events, sample->count);
		list->out->entries = list->blocks.items->block.events;
	} else {
		list->blocks.items->is_listed = true;
		TRY(add_edges(maker, list, fall_throughs));
	}
	vec_each(placed, &list->blocks)
		if (placed->is_listed || placed->block.events)
			TRY_ALLOC(vec_push(&list->out->blocks, placed->block));
	return NULL;
}

static struct error *add_hashes(const struct yaml_maker *maker, struct flow_function *function,
				struct bolt_function *out)
{
	vec_each(block, &out->blocks)
		function->blocks.items[block->id].count |= 1;
	SCOPED(bolt_hashes_deinit) struct bolt_hashes hashes = {0};
	TRY(bolt_hashes_compute(&hashes, function));
	out->key.hash = hashes.function;
	out->key.block_count = function->blocks.count;
	maker->unknown.items[out - maker->functions.items] = hashes.unknown;
	vec_each(block, &out->blocks)
		block->hash = hashes.blocks.items[block->id].hash;
	return NULL;
}

static struct error *describe_function(void *self, struct flow_function *function)
{
	struct yaml_maker *maker = self;
	TRY(bolt_edges_weigh(&maker->edges, function));
	SCOPED(block_list_deinit)
	struct block_list list = {.end = function->parts.items->end,
				  .graph = function,
				  .out = function_at(maker, function->entry)};
	if (!list.out || bat_function_at(&maker->edges.bat, function->entry))
		return NULL;
	TRY_ALLOC(vec_reset(&list.blocks, function->blocks.count));
	for (uint32_t id = 0; id < list.blocks.count; id++) {
		const struct flow_block *block = &function->blocks.items[id];
		list.blocks.items[id] = (struct placed_block){
			function->code.instructions.items[block->first].address,
			.block = {id, .instructions = block->end - block->first}};
	}
	SCOPED(vec_deinit) edge_vec fall_throughs = {0};
	TRY(bolt_edges_list_fall_throughs(&maker->edges, function, &fall_throughs));
	TRY(count_blocks(maker, &list, &fall_throughs));
	return add_hashes(maker, function, list.out);
}

static struct error *add_fall_throughs(void *self, struct flow_function *function)
{
	struct yaml_maker *maker = self;
	return bat_function_at(&maker->edges.bat, function->entry)
		       ? bolt_edges_list_fall_throughs(&maker->edges, function,
						       &maker->fall_throughs)
		       : NULL;
}

static struct error *describe_rewritten(struct yaml_maker *maker, const struct bat_function *table)
{
	uint64_t origin = bolt_edges_origin(table);
	SCOPED(block_list_deinit)
	struct block_list list = {.end = origin + UINT32_MAX, .out = function_at(maker, origin)};
	if (!list.out)
		return NULL;
	list.out->key.hash = table->hash;
	list.out->key.block_count = table->block_count;
	vec_each(entry, &table->entries)
		if (!entry->is_branch)
			TRY_ALLOC(vec_push(
				&list.blocks,
				(struct placed_block){
					origin + entry->input,
					.block = {entry->block_id, .hash = entry->block_hash}}));
	TRY_ALLOC(vec_sort_by(&list.blocks, start));
	return count_blocks(maker, &list, &(edge_vec){0});
}

/* Callers too, and each part of a rewritten function. */
static struct error *list_symbols(const struct bolt_edges *edges, symbol_vec *symbols)
{
	SCOPED(vec_deinit) number_vec starts = {0};
	vec_each(code, &edges->names.wanted)
		TRY_ALLOC(vec_push(&starts, code->key));
	vec_each(table, &edges->bat.functions)
		vec_each(part, &(*table)->parts)
			TRY_ALLOC(vec_push(&starts, part->start));
	TRY_ALLOC(numbers_sort_unique(&starts));
	vec_each(start, &starts)
		TRY(list_function_at(edges->conversion->image, *start, symbols));
	return NULL;
}

static struct error *describe_functions(struct yaml_maker *maker)
{
	struct bolt_edges *edges = &maker->edges;
	struct conversion *conversion = edges->conversion;
	TRY_ALLOC(vec_reset(&maker->functions, edges->names.wanted.count) &&
		  vec_reset(&maker->unknown, maker->functions.count) &&
		  vec_append(&maker->by_target, edges->list.items, edges->list.count) &&
		  vec_sort_by(&maker->by_target, to));
	TRY(image_load_hidden_entries(conversion->image));
	SCOPED(vec_deinit) symbol_vec symbols = {0};
	TRY(list_symbols(edges, &symbols));
	TRY(walk_symbols(
		conversion->image, &symbols,
		(struct visitor){maker, describe_function, add_fall_throughs, &edges->usage}));
	if (!conversion->options->second_output)
		vec_deinit(&conversion->counts.traces);
	TRY_ALLOC(vec_append(&edges->list, maker->fall_throughs.items, maker->fall_throughs.count));
	if (maker->fall_throughs.count)
		TRY(edges_combine(&edges->list));
	if (!has_plain_samples(edges))
		TRY(bolt_edges_restore_deleted_blocks(edges));
	vec_each(table, &edges->bat.functions)
		TRY(describe_rewritten(maker, *table));

	/* As in fdata, a loop back to the entry counts as entering. */
	for (size_t i = 0; i < maker->functions.count && !has_plain_samples(edges); i++) {
		uint64_t entry = edges->names.wanted.items[i].key;
		const struct bat_function *table = bat_function_at(&edges->bat, entry);
		vec_each_with(edge, &maker->by_target, to, table ? bolt_edges_origin(table) : entry)
			add_to(&maker->functions.items[i].entries, edge->count);
	}
	return NULL;
}

static struct error *fill_header(const struct yaml_maker *maker, struct bolt_yaml *profile)
{
	const struct conversion *conversion = maker->edges.conversion;
	const struct image *image = conversion->image;
	struct build_id id = original_build_id(image);
	SCOPED(writer_deinit) struct writer event = {0};
	/* llvm-bolt takes one event at most. */
	if (conversion->event_names->count)
		put_event_name(&event, conversion->event_names->items[0]);
	struct bolt_header *header = &profile->header;
	*header = (struct bolt_header){
		intern(&profile->texts, file_name(image->elf.path)),
		intern(&profile->texts, id.size ? build_id_text(&id).text : "<unknown>"),
		intern(&profile->texts, "pgokit"),
		intern(&profile->texts, writer_text(&event)),
		has_plain_samples(&maker->edges) ? BOLT_SAMPLES : BOLT_BRANCHES,
		.uses_xxh3 = true};
	TRY_ALLOC(header->binary && header->build_id && header->origin && header->events);
	return writer_error(&event);
}

static struct error *add_functions(struct yaml_maker *maker, struct bolt_yaml *profile)
{
	const struct named_code *codes = maker->edges.names.wanted.items;
	for (uint64_t id = 1; id <= maker->functions.count; id++) {
		if (!codes[id - 1].name)
			continue;
		struct bolt_function_id *named = map_insert(&profile->ids, &id);
		TRY_ALLOC(named && (named->name = intern(&profile->texts, codes[id - 1].name)));
		maker->functions.items[id - 1].key.name = named->name;
		maker->functions.items[id - 1].id = (uint32_t)id;
	}
	SCOPED(merging_deinit) struct merging merging = {0};
	vec_each(function, &maker->functions) {
		if (!function->id)
			continue;
		bolt_yaml_name_callees(profile, function);
		TRY(bolt_yaml_add(profile, function, &merging));
	}
	vec_each(function, &profile->functions)
		bolt_function_tidy(function, &merging);
	return NULL;
}

static struct error *warn_of_missing_hashes(const struct yaml_maker *maker)
{
	const struct conversion *conversion = maker->edges.conversion;
	const struct elf *elf = &conversion->image->elf;
	size_t first = 0, count = 0;
	for (size_t i = 0; i < maker->unknown.count; i++)
		first = maker->unknown.items[i] && count++ == 0 ? i : first;
	bool lacks_table = !elf->architecture->describe && !conversion->image->is_rewritten;
	if (!count && !lacks_table)
		return NULL;
	struct error *warning =
		lacks_table ? error_new(FINDING_NO_HASHES,
					"the profile of %s has no hashes, which pgokit knows for "
					"x86-64 only, so llvm-bolt will take it all for stale",
					elf->path)
			    : error_new(FINDING_NO_HASHES,
					"%s: LLVM's name for the instruction at 0x%" PRIx64
					" in %s is not known, so llvm-bolt will take %zu "
					"function%s for stale",
					elf->path, maker->unknown.items[first],
					maker->edges.names.wanted.items[first].name, count,
					plural(count));
	return conversion_warn(
		conversion,
		error_fix(warning, "give llvm-bolt -profile-ignore-hash, or use -f bolt"));
}

struct error *make_yaml(struct conversion *conversion, struct profile *result)
{
	SCOPED(yaml_maker_deinit) struct yaml_maker maker = {.edges.conversion = conversion};
	struct bolt_yaml *profile = profile_create(result, &bolt_yaml_kind);
	TRY_ALLOC(profile);
	TRY(bolt_edges_list(&maker.edges));
	TRY(edges_combine(&maker.edges.list));
	TRY(bolt_names_read(&maker.edges.names));
	end_phase(conversion, "read names");
	TRY(describe_functions(&maker));
	end_phase(conversion, "hash blocks");
	TRY(fill_header(&maker, profile));
	TRY(add_functions(&maker, profile));
	TRY(warn_of_missing_hashes(&maker));
	return bolt_edges_judge(&maker.edges, profile->functions.count);
}
