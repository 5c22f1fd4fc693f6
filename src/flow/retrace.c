#include "flow/retrace.h"

/* Of padding and jumps, between two blocks that BOLT made neighbours. */
enum { MAX_GLUE = 64 };

static const struct instruction *instruction_at(const struct retracer *retracer, size_t index)
{
	static const struct instruction none;
	const struct code *code = &retracer->original->code;
	return index < code->instructions.count ? &code->instructions.items[index] : &none;
}

static size_t find_entry(const struct retracer *retracer, const struct bat_entry *entry)
{
	const struct flow_function *original = retracer->original;
	return entry ? bolt_find_instruction(&original->code, original->entry + entry->input)
		     : NO_INSTRUCTION;
}

/* A branch that comes first in its block, once BOLT has removed the padding, shares its entry. */
static size_t find_branch(const struct retracer *retracer, const struct bat_entry *entry)
{
	size_t index = find_entry(retracer, entry);
	while (instruction_at(retracer, index)->kind == INSTRUCTION_NOP)
		index++;
	return index;
}

void retracer_start(struct retracer *retracer, struct share *misfits)
{
	vec_each(entry, &retracer->table->entries) {
		size_t index = find_entry(retracer, entry);
		misfits->whole++;
		misfits->part += index == NO_INSTRUCTION;
		if (index != NO_INSTRUCTION && !entry->is_branch)
			retracer->original->starts.items[index] |= START_SEEN;
	}
}

static bool ends_block(const struct retracer *retracer, size_t index)
{
	enum instruction_kind kind = instruction_at(retracer, index)->kind;
	return is_direct_jump(kind) || !(falls_through(kind) || is_call(kind)) ||
	       index + 1 == retracer->original->starts.count ||
	       retracer->original->starts.items[index + 1];
}

static size_t end_of_block(const struct retracer *retracer, size_t index)
{
	while (!ends_block(retracer, index))
		index++;
	return index;
}

static struct error *close_trace(struct retracer *retracer)
{
	TRY_ALLOC(!retracer->open.to || vec_push(retracer->traces, retracer->open));
	return NULL;
}

/* Starts a trace into instruction `to`. A `from` of 0 is a branch that is not known. */
static struct error *open_trace(struct retracer *retracer, uint64_t from,
				enum instruction_kind kind, size_t to)
{
	struct trace *open = &retracer->open;
	TRY(close_trace(retracer));
	*open = (struct trace){from,
			       instruction_at(retracer, to)->address,
			       .count = open->count,
			       .mispredicted = open->to ? 0 : open->mispredicted,
			       .kind = kind,
			       .is_only_range = !from,
			       .context = open->context};
	return NULL;
}

/* Runs to the end of the block, or up to the instruction `stop`. */
static struct error *run_block(struct retracer *retracer, size_t stop)
{
	while (retracer->next != NO_INSTRUCTION) {
		size_t index = retracer->last = retracer->next;
		const struct instruction *instruction = instruction_at(retracer, index);
		retracer->open.end = instruction->address;
		retracer->next =
			index == stop || ends_block(retracer, index) ? NO_INSTRUCTION : index + 1;
		/* The rewritten code ran on here, so BOLT inlined this call. */
		if (is_call(instruction->kind) && index != stop)
			TRY(open_trace(retracer, 0, INSTRUCTION_RETURN, index + 1));
	}
	return NULL;
}

static size_t target_of(const struct retracer *retracer, size_t jump)
{
	return code_find(&retracer->original->code, instruction_at(retracer, jump)->target);
}

/* Whether only padding and jumps lie on the way from one instruction to the other. */
static bool leads_to(const struct retracer *retracer, size_t from, size_t to)
{
	for (size_t i = 0; i < MAX_GLUE && from != to; i++) {
		enum instruction_kind kind = instruction_at(retracer, from)->kind;
		if (kind != INSTRUCTION_NOP && kind != INSTRUCTION_JUMP)
			return false;
		from = kind == INSTRUCTION_NOP ? from + 1 : target_of(retracer, from);
	}
	return from == to;
}

static struct error *take_jump(struct retracer *retracer, size_t jump, size_t to)
{
	const struct instruction *instruction = instruction_at(retracer, jump);
	return open_trace(retracer, instruction->address, instruction->kind, to);
}

/* Gets from the end of one block to the start of another, in the way that the original does. */
static struct error *enter_block(struct retracer *retracer, size_t block)
{
	TRY(run_block(retracer, NO_INSTRUCTION));
	size_t last = retracer->last, at = block;
	const struct instruction *leaving = instruction_at(retracer, last);
	if (is_direct_jump(leaving->kind) && leads_to(retracer, target_of(retracer, last), block)) {
		at = target_of(retracer, last);
		TRY(take_jump(retracer, last, at));
	} else if ((falls_through(leaving->kind) || is_call(leaving->kind)) &&
		   leads_to(retracer, last + 1, block)) {
		at = last + 1;
		if (!retracer->open.to) {
			TRY(open_trace(retracer, leaving->address, INSTRUCTION_CONDITIONAL_JUMP,
				       at));
			retracer->open.is_only_range = true;
		}
	} else {
		TRY(leaving->kind == INSTRUCTION_INDIRECT_JUMP
			    ? take_jump(retracer, last, block)
			    : open_trace(retracer, 0, INSTRUCTION_INVALID, block));
	}
	while (at != block) {
		size_t glue = at++;
		retracer->open.end = instruction_at(retracer, glue)->address;
		if (instruction_at(retracer, glue)->kind == INSTRUCTION_JUMP) {
			at = target_of(retracer, glue);
			TRY(take_jump(retracer, glue, at));
		}
	}
	retracer->next = block;
	return NULL;
}

/* Gives the entry of the call that returns to `address`, or NULL. */
static struct error *find_call_before(struct retracer *retracer, uint64_t address,
				      const struct bat_entry **call)
{
	const struct bat_entry *entry = bat_entry_at(retracer->table, address - 1);
	struct instruction instruction = {0};
	if (entry && address != retracer->table->address)
		TRY(bat_instruction(retracer->bat, entry, &instruction));
	bool is_found = is_call(instruction.kind) &&
			instruction.address + instruction.size == address &&
			is_call(instruction_at(retracer, find_branch(retracer, entry))->kind);
	*call = is_found ? entry : NULL;
	return NULL;
}

/* Follows the trace's branch, and gives the entry from which its range goes on. */
static struct error *enter(struct retracer *retracer, const struct trace *trace,
			   const struct bat_entry **entry)
{
	const struct bat_function *table = retracer->table;
	*entry = NULL;
	if (trace_follows_return(trace))
		TRY(find_call_before(retracer, trace->to, entry));
	if (*entry) {
		size_t call = retracer->last = find_branch(retracer, *entry);
		retracer->open.to = instruction_at(retracer, call + 1)->address;
		retracer->next = ends_block(retracer, call) ? NO_INSTRUCTION : call + 1;
		return NULL;
	}

	/* The blocks that BOLT adds have no entries. */
	*entry = bat_block_at(table, trace->to);
	size_t block = *entry && (*entry)->address == trace->to ? find_entry(retracer, *entry)
								: NO_INSTRUCTION;
	size_t source = find_entry(retracer, bat_block_at(table, trace->from));
	bool is_jump = is_direct_jump(trace->kind) || trace->kind == INSTRUCTION_INDIRECT_JUMP;
	if (is_jump && source != NO_INSTRUCTION) {
		retracer->last = end_of_block(retracer, source);
		return block == NO_INSTRUCTION ? NULL : enter_block(retracer, block);
	}
	retracer->open.to = instruction_at(retracer, block)->address;
	retracer->next = block;
	*entry = bat_entry_at(table, trace->to);
	return NULL;
}

/* BOLT can fold a block that is only a tail call into the conditional jump before it. */
static struct error *leave(struct retracer *retracer, uint64_t end)
{
	const struct bat_entry *entry = bat_entry_at(retracer->table, end);
	size_t branch = find_branch(retracer, entry && entry->address == end ? entry : NULL);
	if (!is_branch(instruction_at(retracer, branch)->kind))
		branch = NO_INSTRUCTION;
	TRY(run_block(retracer, branch));
	const struct instruction *jump = instruction_at(retracer, branch);
	if (jump->kind != INSTRUCTION_JUMP || branch == retracer->last ||
	    flow_holds(retracer->original, jump->target))
		return NULL;
	TRY(enter_block(retracer, branch));
	return run_block(retracer, branch);
}

struct error *retrace(struct retracer *retracer, const struct trace *trace, struct trace branch)
{
	const struct bat_function *table = retracer->table;
	retracer->open = branch;
	retracer->open.to = retracer->open.end = 0;
	retracer->last = retracer->next = NO_INSTRUCTION;
	const struct bat_entry *entry;
	TRY(enter(retracer, trace, &entry));

	if (entry && trace->end >= trace->to &&
	    range_at(&table->parts, trace->end) == range_at(&table->parts, trace->to)) {
		while ((entry = bat_next_block(table, entry, trace->end)))
			if (find_entry(retracer, entry) != NO_INSTRUCTION)
				TRY(enter_block(retracer, find_entry(retracer, entry)));
		TRY(leave(retracer, trace->end));
	} else if (trace->end) {
		retracer->open.end = retracer->open.to - 1;
	}
	return close_trace(retracer);
}

uint64_t retrace_point(const struct retracer *retracer, uint64_t address)
{
	const struct bat_entry *entry = bat_entry_at(retracer->table, address);
	size_t index = find_entry(retracer, entry);
	if (index == NO_INSTRUCTION)
		return 0;
	uint64_t guess = instruction_at(retracer, index)->address + (address - entry->address);
	while (!ends_block(retracer, index) &&
	       instruction_at(retracer, index + 1)->address <= guess)
		index++;
	return instruction_at(retracer, index)->address;
}
