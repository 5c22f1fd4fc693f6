#include "rebase/shapes.h"

#include "base/workers.h"

/* Unrelated functions with fewer instructions are often the same. */
enum { SMALL_BODY = 8 };
#define MAX_CONSTANTS_SIZE (32 * MIB)

uint64_t target_key(const struct revision *revision, const struct flow_function *function,
		    const struct instruction *instruction)
{
	return is_direct_branch(instruction->kind) && !flow_holds(function, instruction->target)
		       ? callee_key(revision, instruction->target)
		       : 0;
}

/* A call says more of a line than any instruction does. */
uint64_t callee_traits(uint64_t key)
{
	return key ? trait_bit(key) | trait_bit(key + 1) | trait_bit(key + 2) : 0;
}

/* Jumps follow the layout of blocks more than the source. */
uint64_t instruction_traits(const struct instruction *instruction, uint64_t target_key)
{
	if (target_key || instruction->kind == INSTRUCTION_NOP ||
	    instruction->kind == INSTRUCTION_JUMP)
		return callee_traits(target_key);
	if (instruction->kind == INSTRUCTION_CONDITIONAL_JUMP)
		return trait_bit(0);
	return trait_bit(instruction->operation) |
	       trait_bit((uint64_t)instruction->constant << 8 | instruction->operation);
}

/* The start of a text that the instruction points to; or 0. Paths differ between checkouts. */
static uint64_t text_key(const struct revision *revision, const struct instruction *instruction)
{
	enum { TELLING_LENGTH = 12 };
	uint64_t offset = instruction->target - revision->constants_address, length = 0;
	if (instruction->kind != INSTRUCTION_LOAD_ADDRESS || offset >= revision->constants.count)
		return 0;
	const uint8_t *text = revision->constants.items + offset;
	uint64_t room = MIN(revision->constants.count - offset, TELLING_LENGTH);
	while (length < room && text[length] >= ' ' && text[length] <= '~' && text[length] != '/')
		length++;
	/* Go's and Rust's have no end, and run on into whatever follows. */
	return length > 1 && length < room && text[length] == 0 ? hash_bytes(text, length) : 0;
}

static struct error *add_instruction(const struct revision *revision,
				     const struct flow_function *function, size_t index,
				     uint32_t before, struct body *body)
{
	const struct instruction *instruction = &function->code.instructions.items[index];
	struct run run = {instruction->address, .first = before};
	if (body->debug) {
		struct source_location location = function->locations.items[index];
		run.scope = location.scope;
		run.location = spell_location(
			revision, body->debug->scopes.items[run.scope].function, location);
	}
	if (body->runs.count == 0 || is_branch(instruction[-1].kind) ||
	    vec_last(&body->runs).scope != run.scope ||
	    vec_last(&body->runs).location != run.location)
		TRY_ALLOC(vec_push(&body->runs, run));

	/* Padding may be all that a line has, but it comes and goes with addresses. */
	if (instruction->kind == INSTRUCTION_NOP)
		return NULL;
	uint64_t key = target_key(revision, function, instruction);
	uint64_t text = text_key(revision, instruction);
	vec_last(&body->runs).traits |= instruction_traits(instruction, key) | callee_traits(text);
	if (key || is_call(instruction->kind))
		TRY_ALLOC(vec_push(&body->calls,
				   (struct body_call){is_direct_branch(instruction->kind)
							      ? instruction->target
							      : 0,
						      key, body->runs.count - 1}));
	uint64_t essence = (uint64_t)run.scope << 16 | (uint64_t)instruction->constant << 8 |
			   instruction->operation;
	body->identity.shape = hash_mix(hash_mix(body->identity.shape, essence), key ^ text);
	return NULL;
}

struct shaping {
	struct revision *revision;
	VEC(struct flow_function) functions; /* for each worker */
};

static void shaping_deinit(struct shaping *shaping)
{
	vec_each(function, &shaping->functions)
		flow_function_deinit(function);
	vec_deinit(&shaping->functions);
}

static struct error *read_shape(void *shared, size_t worker, size_t index)
{
	struct shaping *shaping = shared;
	struct body *body = &shaping->revision->bodies.items[index];
	struct flow_function *function = &shaping->functions.items[worker];
	function->image = &shaping->revision->image;
	TRY(flow_load(function, body->debug ? NULL : &body->symbol, body->debug));

	body->identity.shape = body->routines.count;
	for (size_t i = 1; i < body->routines.count; i++) {
		const struct routine *routine = body->routines.items[i];
		body->identity.shape = hash_mix(
			hash_mix(body->identity.shape, body->debug->scopes.items[i].parent),
			routine ? routine->identity.key : 0);
	}
	uint32_t count = 0;
	vec_each(instruction, &function->code.instructions) {
		bool stays = is_direct_jump(instruction->kind) &&
			     flow_holds(function, instruction->target);
		body->layout =
			hash_mix(hash_mix(body->layout, instruction->address - function->entry),
				 stays ? instruction->target - function->entry : instruction->kind);
		TRY(add_instruction(shaping->revision, function,
				    (size_t)(instruction - function->code.instructions.items),
				    count, body));
		count += instruction->kind != INSTRUCTION_NOP;
	}
	body->identity.is_small = count < SMALL_BODY;
	return NULL;
}

static struct error *read_constants(struct revision *revision)
{
	const struct elf_section *section = elf_find_section(&revision->image.elf, ".rodata");
	if (!section)
		return NULL;
	SCOPED(window_deinit) struct window window = {.section = &section->content};
	struct cursor in;
	TRY(window_read(&window, 0, MIN(section->content.size, MAX_CONSTANTS_SIZE), &in));
	revision->constants_address = section->header.sh_addr;
	TRY_ALLOC(vec_append(&revision->constants, in.at, cursor_left(&in)));
	return NULL;
}

struct error *read_shapes(struct revision *revision)
{
	SCOPED(shaping_deinit) struct shaping shaping = {.revision = revision};
	TRY(read_constants(revision));
	TRY_ALLOC(vec_reset(&shaping.functions, workers_available()));
	return workers_for(shaping.functions.count, revision->bodies.count, read_shape, &shaping);
}
