#include "analysis/coverage/edges.h"

#include "analysis/coverage/line_maxima.h"

/* "Near" edges are a function's own jumps and fall-throughs; calls and returns are "far". */
struct traffic {
	uint64_t near_in, far_in, near_out, far_out;
	uint64_t count; /* of executions, or samples */
};

struct tracer {
	struct program *program;
	struct coverage *coverage;
	struct fit *fit;
	const struct edge_counts *counts;  /* its edges are in order of source */
	VEC(struct address_edge) arrivals; /* the same, in order of target */

	/* Of the located function. */
	const struct instruction *instructions;
	VEC(struct traffic) traffic; /* for each instruction */
	number_vec inside;	     /* for each scope: the sum of the counts in it */
	line_maxima lines;
};

static void tracer_deinit(struct tracer *tracer)
{
	vec_deinit(&tracer->arrivals);
	vec_deinit(&tracer->traffic);
	vec_deinit(&tracer->inside);
	map_deinit(&tracer->lines);
}

static void add(uint64_t *sum, uint64_t count)
{
	*sum = saturating_add(*sum, count);
}

/* To BOLT, a lock prefix is an instruction of its own. */
static size_t find_instruction(const struct code *code, uint64_t address)
{
	size_t at = code_find(code, address);
	if (at != NO_INSTRUCTION)
		return at;
	at = code_find(code, address - 1);
	return at != NO_INSTRUCTION && code->instructions.items[at].kind == INSTRUCTION_LOCKED
		       ? at
		       : NO_INSTRUCTION;
}

static bool is_near(const struct tracer *tracer, const struct address_edge *edge)
{
	const struct code *code = &tracer->program->code;
	size_t from = find_instruction(code, edge->from);
	if (from == NO_INSTRUCTION || find_instruction(code, edge->to) == NO_INSTRUCTION)
		return false;
	enum instruction_kind kind = tracer->instructions[from].kind;
	return kind != INSTRUCTION_RETURN &&
	       !(is_call(kind) && edge->to == tracer->program->function->entry);
}

static void note_edge(struct tracer *tracer, const struct address_edge *edge, bool is_arrival)
{
	struct program *program = tracer->program;
	size_t at = find_instruction(&program->code, is_arrival ? edge->to : edge->from);
	if (at == NO_INSTRUCTION) {
		if (!tracer->fit->example)
			tracer->fit->example = debug_function_name(program->function);
		return;
	}
	add(&tracer->fit->found, edge->count);
	struct traffic *traffic = &tracer->traffic.items[at];
	bool near = is_near(tracer, edge);
	if (is_arrival)
		add(near ? &traffic->near_in : &traffic->far_in, edge->count);
	else
		add(near ? &traffic->near_out : &traffic->far_out, edge->count);
	/* The targets of jump tables are known only so. */
	program->starts_block.items[at] |= is_arrival && near;
}

static void note_edges(struct tracer *tracer, const struct function_part *part)
{
	const struct edge_counts *counts = tracer->counts;
	size_t at = vec_lower_bound(&counts->edges, from, part->start);
	for (; at < counts->edges.count && counts->edges.items[at].from < part->end; at++)
		note_edge(tracer, &counts->edges.items[at], false);
	at = vec_lower_bound(&tracer->arrivals, to, part->start);
	for (; at < tracer->arrivals.count && tracer->arrivals.items[at].to < part->end; at++)
		note_edge(tracer, &tracer->arrivals.items[at], true);
}

/* Instructions that run together. As in BOLT, a jump may follow the conditional jump at `last`. */
struct block {
	size_t first, last, end;
};

static struct block find_block(const struct tracer *tracer, size_t first)
{
	const struct program *program = tracer->program;
	size_t end = first + 1, count = program->starts_block.count;
	while (end < count && !program->starts_block.items[end])
		end++;
	bool has_else = end < count && tracer->instructions[end].kind == INSTRUCTION_JUMP &&
			tracer->instructions[end - 1].kind == INSTRUCTION_CONDITIONAL_JUMP &&
			tracer->traffic.items[end].near_in == 0;
	return (struct block){first, end - 1, end + has_else};
}

static uint64_t count_taken(const struct tracer *tracer, struct block block)
{
	const struct edge_counts *counts = tracer->counts;
	const struct instruction *jump = &tracer->instructions[block.last];
	if (code_find(&tracer->program->code, jump->target) == NO_INSTRUCTION)
		return tracer->traffic.items[block.last].far_out;
	uint64_t taken = 0, last_address = tracer->instructions[block.end - 1].address;
	size_t at =
		vec_lower_bound(&counts->edges, from, tracer->instructions[block.first].address);
	for (; at < counts->edges.count && counts->edges.items[at].from <= last_address; at++)
		if (counts->edges.items[at].to == jump->target &&
		    is_near(tracer, &counts->edges.items[at]))
			add(&taken, counts->edges.items[at].count);
	return taken;
}

/* Each decision's number is its address, which no other has within 4 GiB. */
static struct error *cover_decision(struct tracer *tracer, size_t at, uint64_t taken,
				    uint64_t not_taken)
{
	const struct program *program = tracer->program;
	struct source_line place = program_line(program, program->locations.items[at]);
	if (!place.file || !place.line)
		return NULL;
	uint32_t line = (uint32_t)place.line, number = (uint32_t)tracer->instructions[at].address;
	TRY(cover_branch(tracer->coverage, place.file, line, number, 0, taken));
	return cover_branch(tracer->coverage, place.file, line, number, 1, not_taken);
}

/*
 * Samples do not balance, and some edges are never recorded, so a block ran as often as the most
 * that any of its edges show. `*falling` is what the block before passes on without an edge.
 */
static struct error *count_block(struct tracer *tracer, struct block block, uint64_t *falling)
{
	struct traffic *traffic = tracer->traffic.items;
	const struct instruction *last = &tracer->instructions[block.last];
	bool is_entry =
		tracer->instructions[block.first].address == tracer->program->function->entry;
	uint64_t count = saturating_add(traffic[block.first].near_in,
					is_entry ? traffic[block.first].far_in : 0);
	uint64_t out = 0;
	for (size_t i = block.first; i < block.end; i++) {
		count = MAX(count, MAX(traffic[i].far_in, traffic[i].far_out));
		add(&out, traffic[i].near_out);
		if (is_direct_jump(tracer->instructions[i].kind))
			add(&out, traffic[i].far_out);
	}
	count = MAX(count, MAX(out, *falling));
	for (size_t i = block.first; i <= block.last; i++)
		traffic[i].count = count;

	/* A call that ends a block may well never return. */
	bool runs_on = falls_through(last->kind) && !is_branch(last->kind) &&
		       block.end < tracer->traffic.count &&
		       last[1].address == last->address + last->size;
	*falling = runs_on && out == 0 && last->kind != INSTRUCTION_NOP ? count : 0;
	if (last->kind != INSTRUCTION_CONDITIONAL_JUMP)
		return NULL;
	uint64_t taken = count_taken(tracer, block), not_taken = out - MIN(taken, out);
	/* Instrumentation has no edge for the arm of a conditional tail call that stays. */
	if (not_taken == 0 && code_find(&tracer->program->code, last->target) == NO_INSTRUCTION)
		*falling = not_taken = count - taken;
	if (block.last + 1 < block.end)
		traffic[block.last + 1].count = not_taken;
	return cover_decision(tracer, block.last, taken, not_taken);
}

static struct error *count_instructions(struct tracer *tracer)
{
	if (tracer->counts->is_sampled) {
		vec_each(traffic, &tracer->traffic)
			traffic->count = traffic->far_in;
		return NULL;
	}
	uint64_t falling = 0;
	for (struct block block = {0}; block.end < tracer->traffic.count;) {
		block = find_block(tracer, block.end);
		TRY(count_block(tracer, block, &falling));
	}
	return NULL;
}

/*
 * A line of one inlined copy has the most executions of its instructions; or all their samples,
 * with those of the calls that were inlined there.
 */
static struct error *count_line(struct tracer *tracer, size_t at)
{
	const struct program *program = tracer->program;
	struct source_location location = program->locations.items[at];
	uint64_t count = tracer->traffic.items[at].count;
	/* Padding has the line of whatever came before it. */
	if (tracer->instructions[at].kind == INSTRUCTION_NOP &&
	    !(tracer->counts->is_sampled && count))
		return NULL;
	if (!tracer->counts->is_sampled)
		TRY(raise_line(&tracer->lines, location.scope, program_line(program, location),
			       count));
	do {
		const char *file = program_line(program, location).file;
		if (tracer->counts->is_sampled && file)
			TRY(cover_line(tracer->coverage, file, location.line, count));
		add(&tracer->inside.items[location.scope], count);
	} while (program_step_out(program, &location));
	return NULL;
}

/* At least 1 if anything in the scope ran. */
static uint64_t count_entries(const struct tracer *tracer, size_t scope, size_t first)
{
	const struct traffic *traffic = &tracer->traffic.items[first];
	uint64_t inside = tracer->inside.items[scope];
	if (tracer->counts->is_sampled)
		return inside;
	uint64_t turns = scope == 0 ? MIN(traffic->near_in, traffic->count) : 0;
	return MAX(traffic->count - turns, inside > 0);
}

static struct error *cover_scopes(struct tracer *tracer)
{
	const struct program *program = tracer->program;
	for (size_t i = 0; i < program->scopes.count; i++) {
		const struct scope *scope = &program->function->scopes.items[i];
		const struct scope_start *start = &program->scopes.items[i];
		if (start->instruction == NO_INSTRUCTION || !start->declaration.file)
			continue;
		uint64_t entries = count_entries(tracer, i, start->instruction);
		TRY(cover_function(tracer->coverage, start->declaration.file,
				   (uint32_t)start->declaration.line, scope->function->name,
				   entries));
		if (i > 0 && !tracer->counts->is_sampled)
			TRY(raise_line(&tracer->lines, scope->parent,
				       program_line(program, scope_call(scope)), entries));
	}
	return NULL;
}

static struct error *cover_entry(struct tracer *tracer)
{
	const struct scope_start *start = tracer->program->scopes.items;
	if (start->instruction == NO_INSTRUCTION || !start->declaration.file)
		return NULL;
	return cover_function(tracer->coverage, start->declaration.file,
			      (uint32_t)start->declaration.line,
			      debug_function_name(tracer->program->function),
			      tracer->traffic.items[start->instruction].far_in);
}

static struct error *trace_function(struct tracer *tracer, const struct debug_function *function)
{
	struct program *program = tracer->program;
	TRY(program_locate(program, function));
	tracer->instructions = program->code.instructions.items;
	TRY_ALLOC(vec_reset(&tracer->traffic, program->code.instructions.count));
	TRY_ALLOC(vec_reset(&tracer->inside, function->scopes.count));
	map_clear(&tracer->lines);
	vec_each(part, &function->parts)
		note_edges(tracer, part);

	if (numbers_include(&tracer->counts->entry_only, function->entry))
		return cover_entry(tracer);
	TRY(count_instructions(tracer));
	for (size_t i = 0; i < tracer->traffic.count; i++)
		TRY(count_line(tracer, i));
	TRY(cover_scopes(tracer));
	return cover_line_maxima(tracer->coverage, &tracer->lines);
}

static bool is_without_lines(const range_vec *described, uint64_t address)
{
	return address && !range_at(described, address);
}

static struct error *weigh_code_without_lines(const struct edge_counts *counts,
					      const struct program *program, struct fit *fit)
{
	SCOPED(vec_deinit) range_vec described = {0};
	vec_each(function, &program->debug.functions)
		vec_each(part, &function->parts)
			TRY_ALLOC(vec_push(&described, (struct range){part->start, part->end}));
	TRY_ALLOC(vec_sort_by(&described, end));
	vec_each(edge, &counts->edges) {
		add(&fit->without_lines,
		    is_without_lines(&described, edge->from) ? edge->count : 0);
		add(&fit->without_lines, is_without_lines(&described, edge->to) ? edge->count : 0);
	}
	return NULL;
}

struct error *cover_edge_counts(struct edge_counts *counts, struct program *program,
				struct coverage *coverage, struct fit *fit)
{
	SCOPED(tracer_deinit)
	struct tracer tracer = {
		.program = program, .coverage = coverage, .fit = fit, .counts = counts};
	TRY_ALLOC(vec_append(&tracer.arrivals, counts->edges.items, counts->edges.count));
	TRY_ALLOC(vec_sort_by(&tracer.arrivals, to) && vec_sort_by(&counts->edges, from));
	TRY_ALLOC(numbers_sort_unique(&counts->entry_only));
	vec_each(function, &program->debug.functions)
		TRY(trace_function(&tracer, function));
	return weigh_code_without_lines(counts, program, fit);
}

void edge_counts_deinit(struct edge_counts *counts)
{
	vec_deinit(&counts->edges);
	vec_deinit(&counts->entry_only);
}
