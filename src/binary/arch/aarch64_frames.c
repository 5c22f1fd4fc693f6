/*
 * Where an AArch64 function has a frame record of its own. It has none in most leaf functions, and
 * on any path that a compiler keeps clear of the prologue.
 */
#include "binary/arch/arch.h"

static struct error *reach(struct frames *frames, number_vec *pending, size_t index,
			   enum frame_state state)
{
	if (index >= frames->states.count || frames->states.items[index] != FRAME_UNKNOWN)
		return NULL;
	frames->states.items[index] = state;
	TRY_ALLOC(vec_push(pending, index));
	return NULL;
}

/* Follows every way on from `start`, but not past calls, which may never return. */
static struct error *spread(struct frames *frames, const struct code *code, size_t start,
			    enum frame_state state)
{
	SCOPED(vec_deinit) number_vec pending = {0};
	TRY(reach(frames, &pending, start, state));
	while (pending.count > 0) {
		size_t index = pending.items[--pending.count];
		const struct instruction *instruction = &code->instructions.items[index];
		state = instruction->kind == INSTRUCTION_ENTER_FRAME ? FRAME_PRESENT
			: instruction->kind == INSTRUCTION_LEAVE_FRAME
				? FRAME_ABSENT
				: frames->states.items[index];
		if (is_direct_jump(instruction->kind))
			TRY(reach(frames, &pending, code_find(code, instruction->target), state));
		if (falls_through(instruction->kind))
			TRY(reach(frames, &pending, index + 1, state));
	}
	return NULL;
}

/* A function that calls others without ever making a frame stays FRAME_UNKNOWN. */
struct error *aarch64_find_frames(const struct code *code, struct frames *frames)
{
	const struct instruction *instructions = code->instructions.items;
	size_t count = code->instructions.count;
	TRY_ALLOC(vec_reset(&frames->states, count));
	bool has_calls = false;
	frames->has_prologue = false;
	for (size_t i = 0; i < count; i++) {
		has_calls |= is_call(instructions[i].kind);
		frames->has_prologue |= instructions[i].kind == INSTRUCTION_ENTER_FRAME;
	}
	if (has_calls && !frames->has_prologue)
		return NULL;

	TRY(spread(frames, code, 0, FRAME_ABSENT));
	for (size_t i = 0; i < count; i++)
		if (is_call(instructions[i].kind))
			TRY(spread(frames, code, i + 1, FRAME_PRESENT));

	/* What is left are landing pads, and the cases of a switch, which follow its jump. */
	enum frame_state at_switch = frames->has_prologue ? FRAME_PRESENT : FRAME_ABSENT;
	for (size_t i = 0; i < count; i++) {
		if (frames->states.items[i] == FRAME_UNKNOWN)
			TRY(spread(frames, code, i, at_switch));
		/* A table's entry is added to an address in the function; a tail call has none. */
		if (instructions[i].kind == INSTRUCTION_LOAD_ADDRESS &&
		    code_find(code, instructions[i].target) != NO_INSTRUCTION)
			at_switch = frames->states.items[i];
	}
	return NULL;
}
