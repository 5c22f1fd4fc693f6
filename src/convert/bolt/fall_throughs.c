#include "convert/bolt/fall_throughs.h"

#include "base/workers.h"
#include "convert/bolt/blocks.h"

/* A function, and the traces that lead into it. */
struct job {
	const struct symbol *function;
	const struct trace *traces;
	size_t trace_count;
};

struct finder {
	struct blocks blocks;
	/* For each instruction: how many more times it is run into than the one before. */
	VEC(uint64_t) changes;
	edge_vec edges;
	struct range_usage usage;
};

struct search {
	VEC(struct job) jobs;
	VEC(struct finder) finders;
};

static void search_deinit(struct search *search)
{
	vec_each(finder, &search->finders) {
		blocks_deinit(&finder->blocks);
		vec_deinit(&finder->changes);
		vec_deinit(&finder->edges);
	}
	vec_deinit(&search->finders);
	vec_deinit(&search->jobs);
}

static void add_range(struct finder *finder, const struct trace *trace)
{
	const struct code *code = &finder->blocks.code;
	size_t first, last;
	if (!use_range(&finder->usage, code, trace, &first, &last))
		return;

	/* To BOLT a call does not end a block, so coming back from it is running on from it. */
	if (trace_follows_return(trace) && first > 0 &&
	    is_call(code->instructions.items[first - 1].kind))
		first--;
	if (trace_follows_untaken(trace) && first > 0)
		first--;
	finder->changes.items[first + 1] += trace->count;
	finder->changes.items[last + 1] -= trace->count;
}

/* To BOLT, a lock prefix is an instruction of its own. */
static uint64_t edge_source(const struct instruction *last)
{
	return last->address + (last->kind == INSTRUCTION_LOCKED);
}

static struct error *search_function(void *shared, size_t worker, size_t index)
{
	struct search *search = shared;
	struct finder *finder = &search->finders.items[worker];
	const struct job *job = &search->jobs.items[index];
	TRY(blocks_find(&finder->blocks, job->function, job->traces, job->trace_count));
	const struct code *code = &finder->blocks.code;
	finder->usage.undecodable_functions += code->has_invalid;

	TRY_ALLOC(vec_reset(&finder->changes, code->instructions.count + 1));
	for (size_t i = 0; i < job->trace_count; i++)
		if (trace_has_range(&job->traces[i]))
			add_range(finder, &job->traces[i]);

	const struct instruction *instructions = code->instructions.items;
	uint64_t count = 0;
	for (size_t i = 1; i < code->instructions.count && !code->has_invalid; i++) {
		count += finder->changes.items[i];
		if (count && finder->blocks.starts.items[i])
			TRY_ALLOC(vec_push(&finder->edges,
					   (struct edge){edge_source(&instructions[i - 1]),
							 instructions[i].address, count, 0}));
	}
	return NULL;
}

static struct error *list_jobs(const trace_vec *traces, const struct symbols *symbols,
			       struct search *search)
{
	for (size_t at = 0; at < traces->count;) {
		const struct trace *first = &traces->items[at];
		const struct symbol *function = symbols_function_at(symbols, first->to);
		size_t count = 1;
		while (function && at + count < traces->count &&
		       first[count].to - function->address < function->size)
			count++;
		if (function)
			TRY_ALLOC(vec_push(&search->jobs, (struct job){function, first, count}));
		at += count;
	}
	return NULL;
}

struct error *find_fall_throughs(const struct conversion *conversion, const struct symbols *symbols,
				 edge_vec *edges, struct range_usage *usage)
{
	SCOPED(search_deinit) struct search search = {0};
	TRY(list_jobs(&conversion->traces, symbols, &search));
	TRY_ALLOC(vec_reset(&search.finders, conversion->workers));
	vec_each(finder, &search.finders)
		blocks_init(&finder->blocks, &conversion->binary.elf, symbols);

	TRY(workers_for(conversion->workers, search.jobs.count, search_function, &search));
	vec_each(finder, &search.finders) {
		TRY_ALLOC(vec_append(edges, finder->edges.items, finder->edges.count));
		range_usage_add(usage, &finder->usage);
	}
	return NULL;
}
