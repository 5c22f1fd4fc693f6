/*
 * A profile counts a method's entries and the arms of its conditionals. Each such count is carried
 * along the code to the next conditional. Some ways in are not counted: exception handlers, and
 * conditionals that the compiler folded away. What they lead to is in doubt, and is never reported
 * as not run.
 */
#include "profile/iprof/flow.h"

#include "profile/iprof/bytecode.h"

struct node {
	uint64_t count;
	uint32_t waiting; /* for this many predecessors to pass on their counts */
	bool observed, in_doubt;
	uint32_t first_arm, arm_count;
};

struct arm {
	uint32_t target; /* a bci */
	uint64_t count;
};

struct flow {
	struct bytecode code;
	VEC(struct node) nodes; /* one for each instruction */
	VEC(struct arm) arms;
	VEC(bool) is_counted; /* one for each successor */
	VEC(uint32_t) work;   /* has room for every node */
};

static void flow_deinit(struct flow *flow)
{
	bytecode_deinit(&flow->code);
	vec_deinit(&flow->nodes);
	vec_deinit(&flow->arms);
	vec_deinit(&flow->is_counted);
	vec_deinit(&flow->work);
}

/* Fails if the code has no such instruction. `arms` has room for every observation. */
static bool place_observations(struct flow *flow, const struct method_run *run)
{
	for (size_t i = 0; i < run->observation_count; i++) {
		const struct observation *seen = &run->observations[i];
		uint32_t number = bytecode_find(&flow->code, (uint32_t)seen->key.bci);
		if (number == NO_INSTRUCTION)
			return false;
		struct node *node = &flow->nodes.items[number];
		node->observed |= seen->count > 0;
		if (seen->key.target == NOT_AN_ARM)
			continue;
		if (!flow->code.instructions.items[number].is_conditional)
			return false;
		uint32_t target = (uint32_t)seen->key.target;
		if (node->arm_count == 0)
			node->first_arm = (uint32_t)flow->arms.count;
		if (node->arm_count == 0 || vec_last(&flow->arms).target != target) {
			flow->arms.items[flow->arms.count++] = (struct arm){.target = target};
			node->arm_count++;
		}
		/* The cases of a switch that share a target each repeat its count. */
		vec_last(&flow->arms).count = MAX(vec_last(&flow->arms).count, seen->count);
	}
	return true;
}

static void count_successor(struct flow *flow, size_t successor, uint64_t count)
{
	struct node *node = &flow->nodes.items[flow->code.successors.items[successor]];
	add_to(&node->count, count);
	flow->is_counted.items[successor] = true;
}

/*
 * About one conditional in a hundred names a target that it does not have: a later instruction, or
 * one of an inlined method. A single such arm must be the one that is left over.
 */
static void follow_arms(struct flow *flow, size_t number)
{
	const struct bytecode_instruction *instruction = &flow->code.instructions.items[number];
	const struct node *node = &flow->nodes.items[number];
	const uint32_t *successors = flow->code.successors.items;
	size_t first = instruction->first_successor, end = first + instruction->successor_count;
	size_t next = first, matches = 0;
	const struct arm *stray = NULL;
	for (size_t i = 0; i < node->arm_count; i++) {
		const struct arm *arm = &flow->arms.items[node->first_arm + i];
		while (next < end &&
		       flow->code.instructions.items[successors[next]].bci < arm->target)
			next++;
		if (next < end && successors[next] == bytecode_find(&flow->code, arm->target)) {
			count_successor(flow, next, arm->count);
			matches++;
		} else {
			stray = arm;
		}
	}
	if (stray && node->arm_count == end - first && matches + 1 == node->arm_count)
		for (size_t successor = first; successor < end; successor++)
			if (!flow->is_counted.items[successor])
				count_successor(flow, successor, stray->count);
}

/* NULL after a conditional, or at an exit. */
static struct node *only_successor(const struct flow *flow, size_t number)
{
	const struct bytecode_instruction *instruction = &flow->code.instructions.items[number];
	if (instruction->is_conditional || instruction->successor_count == 0)
		return NULL;
	return &flow->nodes.items[flow->code.successors.items[instruction->first_successor]];
}

static void carry_counts(struct flow *flow, uint64_t calls)
{
	struct node *nodes = flow->nodes.items;
	nodes[0].count = calls;
	for (size_t number = 0; number < flow->nodes.count; number++) {
		struct node *next = only_successor(flow, number);
		if (next)
			next->waiting++;
		else
			follow_arms(flow, number);
	}
	for (uint32_t number = 0; number < flow->nodes.count; number++)
		if (nodes[number].waiting == 0)
			flow->work.items[flow->work.count++] = number;
	while (flow->work.count > 0) {
		uint32_t number = flow->work.items[--flow->work.count];
		struct node *next = only_successor(flow, number);
		if (!next)
			continue;
		add_to(&next->count, nodes[number].count);
		if (--next->waiting == 0)
			flow->work.items[flow->work.count++] = (uint32_t)(next - nodes);
	}
}

static void doubt(struct flow *flow, uint32_t number)
{
	if (number == NO_INSTRUCTION || flow->nodes.items[number].in_doubt)
		return;
	flow->nodes.items[number].in_doubt = true;
	flow->work.items[flow->work.count++] = number;
}

static void doubt_successors(struct flow *flow, uint32_t number)
{
	const struct bytecode_instruction *instruction = &flow->code.instructions.items[number];
	for (size_t i = 0; i < instruction->successor_count; i++)
		if (!flow->is_counted.items[instruction->first_successor + i])
			doubt(flow, flow->code.successors.items[instruction->first_successor + i]);
}

static void spread_doubt(struct flow *flow, const struct class_method *method,
			 const struct method_run *run)
{
	if (run->ran && run->calls == 0)
		doubt(flow, 0);
	if (run->ran)
		vec_each(handler, &method->handlers)
			doubt(flow, bytecode_find(&flow->code, *handler));
	for (uint32_t number = 0; number < flow->nodes.count; number++) {
		const struct node *node = &flow->nodes.items[number];
		/* A node still waits if it is in a loop that has no conditional. */
		bool loses_count =
			node->waiting > 0 || flow->code.instructions.items[number].is_conditional;
		if (node->count > 0 ? loses_count : node->observed)
			doubt(flow, number);
	}
	while (flow->work.count > 0)
		doubt_successors(flow, flow->work.items[--flow->work.count]);
}

/* Also raises the node's count to what its arms add up to. */
static struct error *cover_conditional(struct coverage *coverage, struct flow *flow, size_t number,
				       const char *file, uint32_t block)
{
	const struct bytecode_instruction *instruction = &flow->code.instructions.items[number];
	struct node *node = &flow->nodes.items[number];
	uint64_t total = 0;
	for (uint32_t arm = 0; arm < node->arm_count; arm++) {
		uint64_t count = flow->arms.items[node->first_arm + arm].count;
		TRY(cover_branch(coverage, file, instruction->line, block, arm, count));
		add_to(&total, count);
	}
	node->count = MAX(node->count, total);
	if (node->arm_count == 0 && !node->in_doubt)
		for (uint32_t arm = 0; arm < instruction->successor_count; arm++)
			TRY(cover_branch(coverage, file, instruction->line, block, arm, 0));
	return NULL;
}

struct line_total {
	uint32_t key;
	bool in_doubt;
	uint64_t count; /* of its busiest instruction */
};

static struct error *cover_lines(struct coverage *coverage, struct flow *flow, const char *file,
				 uint32_t *next_block)
{
	SCOPED(map_deinit) MAP(struct line_total) lines = {0};
	for (size_t number = 0; number < flow->nodes.count; number++) {
		const struct node *node = &flow->nodes.items[number];
		uint32_t key = flow->code.instructions.items[number].line;
		if (key == 0)
			continue;
		if (flow->code.instructions.items[number].is_conditional)
			TRY(cover_conditional(coverage, flow, number, file, (*next_block)++));
		struct line_total *line = map_insert(&lines, &key);
		TRY_ALLOC(line);
		line->count = MAX(line->count, node->count ? node->count : node->observed);
		line->in_doubt |= node->in_doubt;
	}
	vec_each(line, &lines)
		if (line->count > 0 || !line->in_doubt)
			TRY(cover_line(coverage, file, line->key, line->count));
	return NULL;
}

struct error *cover_method(struct coverage *coverage, const struct class_method *method,
			   const struct method_run *run, uint32_t *next_block, bool *fits_code)
{
	SCOPED(flow_deinit) struct flow flow = {0};
	TRY(bytecode_decode(&flow.code, method));
	TRY(cover_function(coverage, run->file, flow.code.instructions.items[0].line, run->name,
			   run->calls ? run->calls : run->ran));
	TRY_ALLOC(vec_reset(&flow.nodes, flow.code.instructions.count) &&
		  vec_reset(&flow.is_counted, flow.code.successors.count) &&
		  vec_reserve(&flow.work, flow.code.instructions.count) &&
		  vec_reserve(&flow.arms, run->observation_count));
	*fits_code = place_observations(&flow, run);
	if (!*fits_code)
		return NULL;
	carry_counts(&flow, run->calls);
	spread_doubt(&flow, method, run);
	return cover_lines(coverage, &flow, run->file, next_block);
}
