#include "record/step.h"

#include "binary/arch/arch.h"

#include <Zydis/Zydis.h>
#include <signal.h>

enum { MAX_REPEATS = 256 }; /* a string instruction takes a step for each element */
enum { OPCODE_MOV_TO_SEGMENT = 0x8e, TRAP_FLAG = 0x100 };

static enum ending find_obstacle(struct cursor code)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction decoded;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code.at, cursor_left(&code),
						      &decoded)))
		return ENDING_INSTRUCTION;

	switch (decoded.mnemonic) {
	/* These may block, or start a thread that inherits the trap flag. */
	case ZYDIS_MNEMONIC_SYSCALL:
		return ENDING_SYSTEM_CALL;
	case ZYDIS_MNEMONIC_SYSENTER:
	case ZYDIS_MNEMONIC_INT:
	/* These raise a trap of the program's own. */
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
	/* These show or change the trap flag. */
	case ZYDIS_MNEMONIC_PUSHF:
	case ZYDIS_MNEMONIC_PUSHFQ:
	case ZYDIS_MNEMONIC_POPF:
	case ZYDIS_MNEMONIC_POPFQ:
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	/* A trap aborts a transaction, and leaves an enclave. */
	case ZYDIS_MNEMONIC_XBEGIN:
	case ZYDIS_MNEMONIC_ENCLU:
		return ENDING_INSTRUCTION;
	/* Loading SS puts off the trap, so that the next instruction would run unseen. */
	case ZYDIS_MNEMONIC_MOV:
		return decoded.opcode == OPCODE_MOV_TO_SEGMENT ? ENDING_INSTRUCTION : ENDING_NONE;
	default:
		return ENDING_NONE;
	}
}

static enum ending fetch(const struct tracee *tracee, uint64_t ip, struct instruction *instruction)
{
	/* Aligned words, so that the end of a mapping costs none of the bytes before it. */
	uint64_t words[3];
	uint64_t skipped = ip % sizeof(*words);
	size_t count = 0;
	while (count < ARRAY_SIZE(words) &&
	       tracee_read_word(tracee, ip - skipped + count * sizeof(*words), &words[count]))
		count++;
	struct cursor code = cursor_over(words, count * sizeof(*words), 0);
	if (!cursor_skip(&code, skipped))
		return ENDING_MEMORY;
	x86_64_decode(&code, ip, instruction);
	return find_obstacle(code);
}

/* Whether the instruction itself can have led to `ip`. Restartable sequences abort to elsewhere. */
static bool leads_to(const struct instruction *instruction, uint64_t ip)
{
	if (falls_through(instruction->kind) && ip == instruction->address + instruction->size)
		return true;
	if (is_direct_branch(instruction->kind))
		return ip == instruction->target;
	return is_branch(instruction->kind) || ip == instruction->address;
}

static bool was_taken(const struct instruction *instruction, uint64_t ip)
{
	return is_branch(instruction->kind) && (!falls_through(instruction->kind) ||
						ip != instruction->address + instruction->size);
}

static bool step(struct tracee *tracee)
{
	/*
	 * A stop for job control is reported ahead of the step's trap. Left pending, that trap
	 * would kill the program, so go on until it shows. Detaching puts a stop back in force.
	 */
	size_t stops = 0;
	do {
		tracee_resume(tracee, RESUME_ONE_STEP);
		stops++;
	} while (tracee_await(tracee) == STOP_GROUP || tracee->stop == STOP_INTERRUPT);
	return tracee->stop == STOP_STEP && stops == 1;
}

static enum move advance(struct path *path)
{
	struct stepper *stepper = (struct stepper *)path;
	struct instruction instruction;
	path->ending = fetch(stepper->tracee, path->ip, &instruction);
	if (path->ending != ENDING_NONE)
		return MOVE_NONE;
	bool has_stepped = stepper->repeats < MAX_REPEATS && step(stepper->tracee);
	uint64_t ip = tracee_registers(stepper->tracee).values[DWARF_RETURN_ADDRESS];
	if (!has_stepped || !leads_to(&instruction, ip)) {
		path->ending = ENDING_INSTRUCTION;
		return MOVE_NONE;
	}

	bool taken = was_taken(&instruction, ip);
	stepper->repeats = !taken && ip == instruction.address ? stepper->repeats + 1 : 0;
	path->ip = ip;
	if (is_call(instruction.kind))
		return MOVE_CALL;
	if (instruction.kind == INSTRUCTION_RETURN)
		return MOVE_RETURN;
	return taken ? MOVE_JUMP : MOVE_PLAIN;
}

static bool read_word(struct path *path, uint64_t address, uint64_t *word)
{
	return tracee_read_word(((struct stepper *)path)->tracee, address, word);
}

static struct registers read_registers(const struct path *path)
{
	return tracee_registers(((const struct stepper *)path)->tracee);
}

struct stepper stepper_on(struct tracee *tracee)
{
	uint64_t ip = tracee_registers(tracee).values[DWARF_RETURN_ADDRESS];
	return (struct stepper){{ip, ENDING_NONE, advance, read_word, read_registers},
				.tracee = tracee};
}

/*
 * On one core a step is two context switches; across two it also wakes an idle core twice. The
 * thread's own core is the best choice, since stopping the thread has just left it free.
 */
static void share_a_cpu(struct stepper *stepper)
{
	const size_t size = sizeof(cpu_set_t);
	struct proc_stat stat;
	if (!proc_read_stat(stepper->tracee->tid, &stat) ||
	    sched_getaffinity(0, size, &stepper->own_cpus) != 0 ||
	    sched_getaffinity(stepper->tracee->tid, size, &stepper->thread_cpus) != 0)
		return;
	cpu_set_t common;
	CPU_AND(&common, &stepper->own_cpus, &stepper->thread_cpus);
	size_t cpu = stat.cpu;
	for (size_t other = 0; other < CPU_SETSIZE && !CPU_ISSET(cpu, &common); other++)
		cpu = other;
	if (!CPU_ISSET(cpu, &common))
		return;
	CPU_SET(cpu, &stepper->shared_cpu);
	stepper->is_pinned =
		sched_setaffinity(stepper->tracee->tid, size, &stepper->shared_cpu) == 0;
	if (stepper->is_pinned)
		(void)sched_setaffinity(0, size, &stepper->shared_cpu);
}

static void unpin(struct stepper *stepper)
{
	/* If another thread has set this one's affinity meanwhile, that choice stands. */
	cpu_set_t now;
	if (sched_getaffinity(stepper->tracee->tid, sizeof(now), &now) == 0 &&
	    CPU_EQUAL(&now, &stepper->shared_cpu))
		(void)sched_setaffinity(stepper->tracee->tid, sizeof(now), &stepper->thread_cpus);
	(void)sched_setaffinity(0, sizeof(now), &stepper->own_cpus);
}

/* The kernel hides the flag that it sets for a tracer, so one that shows is the program's own. */
static bool steps_itself(const struct tracee *tracee)
{
#ifdef __x86_64__
	return tracee->registers.eflags & TRAP_FLAG;
#else
	return tracee;
#endif
}

/* A step that finds SIGTRAP blocked or ignored unblocks it and resets its action, for good. */
bool stepper_begin(struct stepper *stepper, bool *ignores_sigtrap)
{
	const uint64_t trap = signal_bit(SIGTRAP);
	struct proc_status status;
	if (steps_itself(stepper->tracee) || !proc_read_status(stepper->tracee->tid, &status) ||
	    (status.pending_signals & trap) || (*ignores_sigtrap = status.ignored_signals & trap))
		return false;
	stepper->blocked_signals = status.blocked_signals;
	if (status.blocked_signals & trap) {
		if (!tracee_set_blocked_signals(stepper->tracee, status.blocked_signals & ~trap))
			return false;
		stepper->has_unblocked_trap = true;
	}
	share_a_cpu(stepper);
	return true;
}

void stepper_end(struct stepper *stepper)
{
	if (stepper->has_unblocked_trap)
		tracee_set_blocked_signals(stepper->tracee, stepper->blocked_signals);
	if (stepper->is_pinned)
		unpin(stepper);
}
