#include "convert/gcc/piece.h"

/* GCC 16's discriminator holds, from the low bits up: a base, a multiplicity, and a copy. */
enum { BASE_BITS = 8, MULTIPLICITY_BITS = 7 };

struct counting {
	struct piece *piece;
	const struct flow_function *function;
	VEC(uint32_t) instances; /* for each scope */
};

static void counting_deinit(struct counting *counting)
{
	vec_deinit(&counting->instances);
}

static uint32_t low_bits(uint32_t number, unsigned bits)
{
	return number & ((1U << bits) - 1);
}

static struct piece_place place_of(const struct counting *counting, struct source_location location)
{
	const struct piece *piece = counting->piece;
	uint32_t start = counting->function->debug->scopes.items[location.scope].function->line;
	uint32_t base = piece->has_copies ? low_bits(location.discriminator, BASE_BITS)
					  : location.discriminator;
	return (struct piece_place){
		.instance = counting->instances.items[location.scope],
		.line = (uint16_t)(location.line - start),
		.discriminator = piece->has_discriminators ? (uint16_t)base : 0,
		.copy = piece->has_copies
				? location.discriminator >> (BASE_BITS + MULTIPLICITY_BITS)
				: 0,
	};
}

/* How many turns of a source loop one turn of vectorised code stands for. */
static uint32_t multiplicity(const struct piece *piece, uint32_t discriminator)
{
	uint32_t turns = low_bits(discriminator >> BASE_BITS, MULTIPLICITY_BITS);
	return piece->has_copies ? MAX(turns, 1) : 1;
}

/* A tail that was inlined back into its head looks like a recursive call on the first line. */
static bool rejoins_its_head(const struct piece *piece, const struct instance_key *key)
{
	return key->is_inlined && key->call.line == 0 &&
	       key->name == piece->instances.items[key->call.instance].key.name;
}

static struct error *add_instance(struct counting *counting, const struct scope *scope,
				  struct gcc_names *names)
{
	struct piece *piece = counting->piece;
	struct instance_key key = {.is_inlined = counting->instances.count > 0};
	if (key.is_inlined)
		key.call = place_of(counting, scope_call(scope));
	if (scope->function->name)
		TRY_ALLOC(key.name = gcc_name(names, scope->function));

	uint32_t number = key.call.instance;
	if (key.name && !rejoins_its_head(piece, &key)) {
		const struct piece_instance *instance = map_insert(&piece->instances, &key);
		TRY_ALLOC(instance);
		number = (uint32_t)(instance - piece->instances.items);
	}
	TRY_ALLOC(vec_push(&counting->instances, number));
	return NULL;
}

/* A line's count is that of its hottest instruction. */
static struct error *raise_line(struct counting *counting, size_t instruction, uint64_t count)
{
	struct source_location location = counting->function->locations.items[instruction];
	if (location.line == 0)
		return NULL;
	struct piece_place place = place_of(counting, location);
	struct piece_line *line = map_insert(&counting->piece->lines, &place);
	TRY_ALLOC(line);
	uint32_t turns = multiplicity(counting->piece, location.discriminator);
	line->count = MAX(line->count, saturating_multiply(count, turns));
	return NULL;
}

static struct error *add_calls(struct counting *counting, const struct range *part,
			       const entering_branch_vec *branches)
{
	const struct flow_function *function = counting->function;
	uint64_t previous = 0, count = 0;
	vec_each_within(branch, branches, from, part->start, part->end) {
		size_t index = code_find(&function->code, branch->from);
		if (index == NO_INSTRUCTION)
			continue;
		struct piece_call call = {place_of(counting, function->locations.items[index]),
					  branch};
		TRY_ALLOC(vec_push(&counting->piece->calls, call));
		/* The oldest call of a branch stack is seen, but not the line that led to it. */
		count = saturating_add(branch->from == previous ? count : 0, branch->count);
		previous = branch->from;
		TRY(raise_line(counting, index, count));
	}
	return NULL;
}

struct error *piece_count(struct piece *piece, const struct flow_function *function,
			  const entering_branch_vec *branches, struct gcc_names *names)
{
	SCOPED(counting_deinit)
	struct counting counting = {.piece = piece, .function = function};
	vec_each(scope, &function->debug->scopes)
		TRY(add_instance(&counting, scope, names));
	/* Lines that never ran get a zero, which GCC tells apart from no count. */
	for (size_t i = 0; i < function->counts.count; i++)
		TRY(raise_line(&counting, i, function->counts.items[i]));
	vec_each(part, &function->parts)
		TRY(add_calls(&counting, part, branches));
	return NULL;
}

void piece_deinit(struct piece *piece)
{
	map_deinit(&piece->instances);
	map_deinit(&piece->lines);
	vec_deinit(&piece->calls);
}
