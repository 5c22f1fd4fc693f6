#include "record/burst.h"

enum { MAX_STEPS_PER_BRANCH = 128 }; /* on average */
enum { MAX_STEPS_PER_SAMPLE = BRANCH_STACK_DEPTH * MAX_STEPS_PER_BRANCH };
enum { PROLOGUE_INSTRUCTIONS = 2, OPCODE_RETURN = 0xc3 };

static ALWAYS_INLINE bool advance(struct burst *burst, struct path *path)
{
	uint64_t from = path->ip;
	enum move move = path->advance(path);
	burst->steps++;
	burst->steps_since_branch++;
	if (move >= MOVE_JUMP) {
		burst->branches[burst->branch_count++] = (struct perf_branch){from, path->ip, 0};
		burst->steps_since_branch = 0;
	}
	return move != MOVE_NONE;
}

static bool skip(struct burst *burst, struct path *path)
{
	for (size_t steps = burst->branches_to_skip * MAX_STEPS_PER_BRANCH;
	     burst->branches_to_skip > 0 && steps > 0; steps--) {
		enum move move = path->advance(path);
		if (move == MOVE_NONE)
			return false;
		burst->branches_to_skip -= move >= MOVE_JUMP;
	}
	burst->branches_to_skip = 0;
	return true;
}

/*
 * Frame pointers miss a caller at a function's first two instructions and its last two, so
 * converters drop the samples that end there. Any byte that looks like a return counts as one.
 */
static bool may_be_at_frame_edge(const struct burst *burst, struct path *path)
{
	uint64_t code;
	return burst->steps_since_branch < PROLOGUE_INSTRUCTIONS ||
	       (path->read_word(path, path->ip, &code) &&
		memchr(&code, OPCODE_RETURN, sizeof(code)));
}

static bool fill_stack(struct burst *burst, struct path *path)
{
	while (burst->branch_count < BRANCH_STACK_DEPTH && burst->steps < MAX_STEPS_PER_SAMPLE)
		if (!advance(burst, path))
			return false;
	for (size_t i = 0;
	     burst->chains && i < MAX_STEPS_TO_BODY &&
	     burst->branch_count < ARRAY_SIZE(burst->branches) && may_be_at_frame_edge(burst, path);
	     i++)
		if (!advance(burst, path))
			return false;
	return true;
}

/* Describes the next sample as if it ended here. */
static void draft_sample(struct burst *burst, struct path *path)
{
	struct recorded_sample *sample = &burst->samples[burst->count];
	sample->ip = path->ip;
	sample->branch_count = MIN(burst->branch_count, (size_t)BRANCH_STACK_DEPTH);
	for (size_t i = 0; i < sample->branch_count; i++)
		sample->branches[i] = burst->branches[burst->branch_count - 1 - i];
	sample->caller_count = 0;
	if (burst->chains)
		call_chain_read(burst->chains, path, sample);
}

void burst_cut(struct burst *burst)
{
	burst->count += burst->branch_count > 0;
	burst->all_steps += burst->steps;
	burst->branch_count = burst->steps = 0;
}

enum ending burst_follow(struct burst *burst, struct path *path)
{
	if (!skip(burst, path))
		return path->ending;
	while (burst_left(burst) > 0) {
		bool goes_on = fill_stack(burst, path);
		draft_sample(burst, path);
		if (!goes_on)
			return path->ending;
		burst->empty_count += burst->branch_count == 0;
		burst_cut(burst);
	}
	return ENDING_NONE;
}

void burst_take_plain(struct burst *burst, struct path *path)
{
	draft_sample(burst, path);
	/* Each sample stands for one period, so a late one counts several times. */
	for (burst->count = 1; burst->count < burst->wanted; burst->count++)
		burst->samples[burst->count] = burst->samples[0];
}
