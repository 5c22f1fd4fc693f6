#include "record/x86/interpreter.h"

#include <sys/mman.h>
#include <x86intrin.h>

enum { MAX_OPERATIONS = 1 << 18, OPERATIONS_BETWEEN_REVIEWS = 1 << 14, USER_ADDRESS_BITS = 47 };

struct value {
	uint64_t bits;
	bool is_unknown;
};

/* Each of the functions below that gives false has ended the path. */
static bool end(struct interpreter *interpreter, enum ending ending)
{
	interpreter->path.ending = ending;
	return ending == ENDING_NONE;
}

static bool need(struct interpreter *interpreter, uint64_t parts)
{
	return LIKELY(!(interpreter->unknown & parts)) || end(interpreter, ENDING_UNKNOWN_VALUE);
}

static void mark(struct interpreter *interpreter, uint64_t parts, bool is_unknown)
{
	interpreter->unknown = (interpreter->unknown & ~parts) | (is_unknown ? parts : 0);
}

static struct value get_register(const struct interpreter *interpreter, unsigned number)
{
	return (struct value){interpreter->cpu->general[number],
			      interpreter->unknown & PART_GENERAL(number)};
}

static bool set_register(struct interpreter *interpreter, unsigned number, struct value value)
{
	interpreter->cpu->general[number] = value.bits;
	mark(interpreter, PART_GENERAL(number), value.is_unknown);
	return true;
}

static uint64_t address_of(const struct cpu *cpu, const struct operation *operation)
{
	uint64_t address = cpu->general[operation->base] +
			   cpu->general[operation->index] * operation->scale +
			   operation->displacement;
	return (operation->has_short_address ? (uint32_t)address : address) +
	       cpu->segment_base[operation->segment];
}

static ALWAYS_INLINE bool load(struct interpreter *interpreter, uint64_t address, size_t size,
			       struct value *value)
{
	value->bits = 0;
	enum loaded loaded = view_load(&interpreter->view, address, &value->bits, size);
	value->is_unknown = loaded == LOAD_UNKNOWN;
	return loaded != LOAD_FAILED || end(interpreter, ENDING_MEMORY);
}

static bool store(struct interpreter *interpreter, uint64_t address, size_t size,
		  struct value value)
{
	return view_store(&interpreter->view, address, value.is_unknown ? NULL : &value.bits,
			  size) ||
	       end(interpreter, ENDING_MEMORY);
}

static ALWAYS_INLINE bool get_source(struct interpreter *interpreter,
				     const struct operation *operation, struct value *value)
{
	switch (operation->source) {
	case SOURCE_IMMEDIATE:
		*value = (struct value){.bits = operation->immediate};
		return true;
	case SOURCE_REGISTER:
		*value = get_register(interpreter, operation->from);
		return true;
	case SOURCE_ADDRESS:
		*value = (struct value){address_of(interpreter->cpu, operation),
					interpreter->unknown & operation->address_parts};
		return true;
	default:
		return need(interpreter, operation->address_parts) &&
		       load(interpreter, address_of(interpreter->cpu, operation), operation->width,
			    value);
	}
}

static struct value extend(const struct operation *operation, struct value value)
{
	unsigned spare = 64 - 8U * operation->width;
	value.bits <<= spare;
	value.bits = operation->extends_sign ? (uint64_t)((int64_t)value.bits >> spare)
					     : value.bits >> spare;
	value.bits = operation->has_short_result ? (uint32_t)value.bits : value.bits;
	return value;
}

static bool push(struct interpreter *interpreter, struct value value)
{
	uint64_t *top = &interpreter->cpu->general[RSP];
	if (!need(interpreter, PART_GENERAL(RSP)) ||
	    !store(interpreter, *top - sizeof(*top), sizeof(*top), value))
		return false;
	*top -= sizeof(*top);
	return true;
}

/* Pops from where the register `top` points. */
static bool pop(struct interpreter *interpreter, unsigned top, struct value *value)
{
	uint64_t address = interpreter->cpu->general[top];
	return need(interpreter, PART_GENERAL(top)) &&
	       load(interpreter, address, sizeof(address), value) &&
	       set_register(interpreter, RSP, (struct value){.bits = address + sizeof(address)});
}

static bool is_known(struct interpreter *interpreter, struct value value)
{
	return !value.is_unknown || end(interpreter, ENDING_UNKNOWN_VALUE);
}

static bool pop_flags(struct interpreter *interpreter)
{
	struct value flags;
	if (!pop(interpreter, RSP, &flags) || !is_known(interpreter, flags))
		return false;
	if ((flags.bits ^ cpu_flags(interpreter->cpu)) & ~(uint64_t)(STATUS_FLAGS | FLAG_DIRECTION))
		return end(interpreter, ENDING_INSTRUCTION);
	cpu_set_flags(interpreter->cpu, flags.bits);
	mark(interpreter, PARTS_FLAGS, false);
	return true;
}

static bool compute_unknown(struct interpreter *interpreter, const struct operation *operation,
			    uint64_t address)
{
	if (operation->needs_known_input)
		return end(interpreter, ENDING_UNKNOWN_VALUE);
	interpreter->unknown |= operation->writes;
	if ((operation->reads | operation->writes) & PARTS_VECTOR)
		interpreter->unknown |= PART_UPPER_LANES | PART_MXCSR;
	return !operation->stores ||
	       store(interpreter, address, operation->width, (struct value){.is_unknown = true});
}

static ALWAYS_INLINE bool compute(struct interpreter *interpreter,
				  const struct operation *operation)
{
	uint8_t *operand = interpreter->native.state->operand;
	uint64_t address = 0;
	enum loaded loaded = LOAD_KNOWN;
	if (operation->width) {
		if (!need(interpreter, operation->address_parts))
			return false;
		address = address_of(interpreter->cpu, operation);
		if (operation->loads)
			loaded = view_load(&interpreter->view, address, operand, operation->width);
		if (loaded == LOAD_FAILED ||
		    (operation->must_be_aligned && address % operation->width))
			return end(interpreter, ENDING_MEMORY);
	}
	if (loaded == LOAD_UNKNOWN || (interpreter->unknown & operation->reads))
		return compute_unknown(interpreter, operation, address);
	if (!native_run(&interpreter->native, operation->stub))
		return end(interpreter, ENDING_INSTRUCTION);
	mark(interpreter, operation->writes, false);
	return !operation->stores ||
	       view_store(&interpreter->view, address, operand, operation->width) ||
	       end(interpreter, ENDING_MEMORY);
}

static bool holds(const struct cpu *cpu, unsigned condition)
{
	bool carry = cpu->low_flags & FLAG_CARRY, zero = cpu->low_flags & FLAG_ZERO;
	bool sign = cpu->low_flags & FLAG_SIGN, parity = cpu->low_flags & FLAG_PARITY;
	bool overflow = cpu->overflow, less = sign != overflow;
	const bool even_conditions[] = {overflow, carry,  zero, carry || zero,
					sign,	  parity, less, less || zero};
	return even_conditions[condition / 2] != condition % 2;
}

static enum move plain_if(bool succeeded)
{
	return succeeded ? MOVE_PLAIN : MOVE_NONE;
}

static enum move jump(struct interpreter *interpreter, struct value target, enum move move)
{
	if (!is_known(interpreter, target))
		return MOVE_NONE;
	if (target.bits >> USER_ADDRESS_BITS) /* the branch itself may fault */
		return plain_if(end(interpreter, ENDING_MEMORY));
	interpreter->cpu->ip = target.bits;
	return move;
}

static enum move jump_if(struct interpreter *interpreter, const struct operation *operation,
			 uint64_t parts, bool is_taken)
{
	if (!need(interpreter, parts))
		return MOVE_NONE;
	if (!is_taken || operation->immediate == interpreter->cpu->ip)
		return MOVE_PLAIN;
	interpreter->cpu->ip = operation->immediate;
	return MOVE_JUMP;
}

/*
 * Any time that the thread could have read gives a path that it could have taken. Interpreting is
 * slow, and would make what the program times look slow, so an instruction counts as one cycle.
 */
static void read_time_stamp(struct interpreter *interpreter)
{
	if (!interpreter->first_cycle)
		interpreter->first_cycle = __rdtsc() - interpreter->steps;
	uint64_t now = interpreter->first_cycle + interpreter->steps;
	set_register(interpreter, RAX, (struct value){.bits = (uint32_t)now});
	set_register(interpreter, RDX, (struct value){.bits = now >> 32});
}

static bool execute_rare(struct interpreter *interpreter, const struct operation *operation)
{
	struct cpu *cpu = interpreter->cpu;
	switch (operation->kind) {
	case OPERATION_UNKNOWABLE:
		mark(interpreter, operation->writes, true);
		return true;
	case OPERATION_READ_TIME:
		mark(interpreter, operation->writes, true); /* rdtscp also tells the processor */
		read_time_stamp(interpreter);
		return true;
	case OPERATION_PUSH_FLAGS:
		return push(interpreter,
			    (struct value){cpu_flags(cpu), interpreter->unknown & PARTS_FLAGS});
	case OPERATION_POP_FLAGS:
		return pop_flags(interpreter);
	case OPERATION_SET_DIRECTION:
		cpu->other_flags =
			(cpu->other_flags & ~(uint64_t)FLAG_DIRECTION) | operation->immediate;
		return true;
	case OPERATION_ZERO_UPPER:
		for (size_t i = 0; i < LOW_VECTORS; i++)
			memset(cpu->vectors[i] + XMM_SIZE, 0, ZMM_SIZE - XMM_SIZE);
		return true;
	case OPERATION_COPY_STRING:
	case OPERATION_FILL_STRING:
	case OPERATION_COMPARE_STRINGS:
	case OPERATION_SCAN_STRING:
		return end(interpreter, interpret_string(interpreter, operation));
	case OPERATION_SYSTEM_CALL:
		return end(interpreter, ENDING_SYSTEM_CALL);
	default:
		return end(interpreter, ENDING_INSTRUCTION);
	}
}

/* The ip is already that of the next instruction. */
static ALWAYS_INLINE enum move execute(struct interpreter *interpreter,
				       const struct operation *operation)
{
	struct cpu *cpu = interpreter->cpu;
	struct value value;
	switch (operation->kind) {
	case OPERATION_NOTHING:
		return MOVE_PLAIN;
	case OPERATION_NATIVE:
		return plain_if(compute(interpreter, operation));
	case OPERATION_MOVE:
		return plain_if(get_source(interpreter, operation, &value) &&
				set_register(interpreter, operation->to, extend(operation, value)));
	case OPERATION_STORE:
		return plain_if(
			get_source(interpreter, operation, &value) &&
			need(interpreter, operation->address_parts) &&
			store(interpreter, address_of(cpu, operation), operation->width, value));
	case OPERATION_PUSH:
		return plain_if(get_source(interpreter, operation, &value) &&
				push(interpreter, value));
	case OPERATION_POP:
		return plain_if(pop(interpreter, RSP, &value) &&
				set_register(interpreter, operation->to, value));
	case OPERATION_LEAVE:
		return plain_if(pop(interpreter, RBP, &value) &&
				set_register(interpreter, RBP, value));
	case OPERATION_JUMP_IF:
		return jump_if(interpreter, operation, operation->reads,
			       holds(cpu, operation->condition));
	case OPERATION_JUMP_IF_NO_COUNT:
		return jump_if(interpreter, operation, PART_GENERAL(RCX), cpu->general[RCX] == 0);
	case OPERATION_JUMP:
		return get_source(interpreter, operation, &value)
			       ? jump(interpreter, value, MOVE_JUMP)
			       : MOVE_NONE;
	case OPERATION_CALL:
		return get_source(interpreter, operation, &value) &&
				       push(interpreter, (struct value){.bits = cpu->ip})
			       ? jump(interpreter, value, MOVE_CALL)
			       : MOVE_NONE;
	case OPERATION_RETURN:
		if (!pop(interpreter, RSP, &value))
			return MOVE_NONE;
		cpu->general[RSP] += operation->immediate;
		return jump(interpreter, value, MOVE_RETURN);
	default:
		return plain_if(execute_rare(interpreter, operation));
	}
}

/* Reads as much of the longest instruction as is executable and known. */
static size_t read_code_slowly(struct interpreter *interpreter, uint8_t *bytes)
{
	size_t size = 0;
	for (uint64_t address = interpreter->cpu->ip; size < MAX_INSTRUCTION_SIZE; address++) {
		const struct chunk *chunk = view_chunk(&interpreter->view, address);
		if (!chunk || !(chunk->protection & PROT_EXEC) ||
		    (chunk->has_unknown && chunk->unknown[address % CHUNK_SIZE]))
			break;
		bytes[size++] = chunk->bytes[address % CHUNK_SIZE];
	}
	return size;
}

/* Reads 16 bytes of `code`. One that could not be decoded has no size, and matches nothing. */
static bool still_matches(const struct operation *operation, const uint8_t *code)
{
	__uint128_t then, now;
	memcpy(&then, (const uint8_t *)operation + offsetof(struct operation, bytes), sizeof(then));
	memcpy(&now, code, sizeof(now));
	return operation->size && (then ^ now) << (128 - 8 * operation->size) == 0;
}

/* Each process has its code at addresses of its own, so what was decoded for it dies with it. */
static bool is_mostly_dead(const struct interpreter *interpreter)
{
	size_t dead = 0;
	vec_each(owner, &interpreter->owners)
		dead += proc_is_gone(owner->key) ? owner->operations : 0;
	return dead > interpreter->operations.count / 2;
}

static struct operation *find_operation(struct interpreter *interpreter, uint64_t address)
{
	size_t count = interpreter->operations.count;
	struct operation *known = map_find(&interpreter->operations, &address);
	if (native_is_full(&interpreter->native) ||
	    (!known && (count == MAX_OPERATIONS || (count % OPERATIONS_BETWEEN_REVIEWS == 0 &&
						    is_mostly_dead(interpreter))))) {
		map_clear(&interpreter->operations);
		map_clear(&interpreter->owners);
		native_drop_stubs(&interpreter->native);
	} else if (known) {
		return known;
	}
	struct code_owner *owner =
		map_insert(&interpreter->owners, &interpreter->view.regions->pid);
	if (owner)
		owner->operations++;
	return map_insert(&interpreter->operations, &address);
}

static ALWAYS_INLINE const struct operation *fetch(struct interpreter *interpreter)
{
	uint64_t ip = interpreter->cpu->ip, at = ip % CHUNK_SIZE;
	if (!LIKELY(interpreter->code && interpreter->code->address == ip - at))
		interpreter->code = view_chunk(&interpreter->view, ip);
	const struct chunk *chunk = interpreter->code;
	if (!chunk || !(chunk->protection & PROT_EXEC))
		return NULL;
	uint8_t pieced[MAX_INSTRUCTION_SIZE + 1] = {0};
	const uint8_t *code = chunk->bytes + at;
	size_t size = MAX_INSTRUCTION_SIZE;
	if (!LIKELY(at + sizeof(pieced) <= CHUNK_SIZE && !chunk->has_unknown)) {
		size = read_code_slowly(interpreter, pieced);
		code = pieced;
	}

	size_t guess = interpreter->next_operation;
	struct operation *operation;
	if (LIKELY(guess < interpreter->operations.count &&
		   interpreter->operations.items[guess].key == ip &&
		   !native_is_full(&interpreter->native)))
		operation = &interpreter->operations.items[guess];
	else if (!(operation = find_operation(interpreter, ip)))
		return NULL;
	interpreter->next_operation = (size_t)(operation - interpreter->operations.items) + 1;
	if (!LIKELY(operation->size <= size && still_matches(operation, code)))
		operation_decode(operation, code, size, &interpreter->native);
	return operation;
}

static void show_position(struct interpreter *interpreter)
{
	interpreter->path.ip = interpreter->cpu->ip;
	interpreter->stack = interpreter->cpu->general[RSP];
	interpreter->steps++;
}

static enum move advance(struct path *path)
{
	struct interpreter *interpreter = (struct interpreter *)path;
	const struct operation *operation = fetch(interpreter);
	if (!operation)
		return plain_if(end(interpreter, ENDING_MEMORY));
	interpreter->cpu->ip += operation->size;
	enum move move = execute(interpreter, operation);
	if (move != MOVE_NONE)
		show_position(interpreter);
	return move;
}

static bool read_word(struct path *path, uint64_t address, uint64_t *word)
{
	struct interpreter *interpreter = (struct interpreter *)path;
	return view_load(&interpreter->view, address, word, sizeof(*word)) == LOAD_KNOWN;
}

static struct registers read_registers(const struct path *path)
{
	/* DWARF has the first eight in an order of its own. */
	static const uint8_t order[] = {RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP};
	const struct interpreter *interpreter = (const struct interpreter *)path;
	struct registers registers = {.known = 1U << DWARF_RETURN_ADDRESS};
	for (unsigned i = 0; i < NO_REGISTER; i++) {
		struct value value =
			get_register(interpreter, i < ARRAY_SIZE(order) ? order[i] : i);
		registers.values[i] = value.bits;
		registers.known |= (unsigned)!value.is_unknown << i;
	}
	registers.values[DWARF_STACK_POINTER] = interpreter->stack;
	registers.values[DWARF_RETURN_ADDRESS] = path->ip;
	return registers;
}

struct error *interpreter_init(struct interpreter *interpreter)
{
	*interpreter = (struct interpreter){.path = {.advance = advance,
						     .read_word = read_word,
						     .read_registers = read_registers}};
	TRY(view_init(&interpreter->view));
	TRY(native_init(&interpreter->native));
	interpreter->cpu = &interpreter->native.state->cpu;
	return NULL;
}

void interpreter_deinit(struct interpreter *interpreter)
{
	map_deinit(&interpreter->operations);
	map_deinit(&interpreter->owners);
	native_deinit(&interpreter->native);
	view_deinit(&interpreter->view);
}

bool interpreter_load(struct interpreter *interpreter, const struct tracee *tracee,
		      struct regions *regions)
{
	view_reset(&interpreter->view, regions);
	return cpu_read(&interpreter->start, &interpreter->native.model, tracee);
}

void interpreter_begin(struct interpreter *interpreter)
{
	*interpreter->cpu = interpreter->start;
	interpreter->unknown = interpreter->steps = interpreter->first_cycle = 0;
	interpreter->path.ending = ENDING_NONE;
	interpreter->code = NULL;
	view_rewind(&interpreter->view);
	show_position(interpreter);
	native_enter(&interpreter->native);
}

void interpreter_end(struct interpreter *interpreter)
{
	native_leave(&interpreter->native);
}
