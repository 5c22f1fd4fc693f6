/*
 * Checks the interpreter against the processor: from one stop, it interprets, then really steps,
 * and compares the registers after each instruction.
 *
 *   lockstep program STOPS COMMAND...   a program with one thread, stopped at random times
 *   lockstep random SEED COUNT          random instructions, on random registers and memory
 */
#include "record/pace.h"
#include "record/step.h"
#include "record/x86/interpreter.h"

#include <Zydis/Zydis.h>
#include <elf.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STEPS_PER_STOP = 300, PAGE = 4096, DATA_SIZE = 2 * PAGE };
/* In a struct fxsave_area. */
enum { X87_HEAD_SIZE = 5, X87_SIZE = 10, MXCSR = 24, X87_STACK = 32, XMM = 160 };

static struct interpreter interpreter;
static struct regions regions;
static pid_t child;
static struct alarm alarm_clock;
static struct tracee tracee;
static struct stepper stepping; /* only to begin and end */
static struct pace dice;
static uint64_t instructions, branches, vector_instructions, in_libraries, differences;
static bool mnemonics[ZYDIS_MNEMONIC_MAX_VALUE + 1];

static struct foreseen {
	struct cpu cpu;
	uint64_t from, unknown;
	enum move move;
} foreseen[STEPS_PER_STOP];

static void require(bool holds, const char *what)
{
	if (holds)
		return;
	(void)fprintf(stderr, "lockstep: cannot %s\n", what);
	if (child)
		kill(child, SIGKILL);
	exit(2);
}

static uint64_t roll(uint64_t limit)
{
	return pace_random_below(&dice, limit);
}

static ZydisDisassembledInstruction disassemble(uint64_t address)
{
	ZydisDisassembledInstruction result = {0};
	const struct operation *operation = map_find(&interpreter.operations, &address);
	ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, address, operation->bytes,
			      operation->size, &result);
	return result;
}

static bool report(const struct foreseen *step, const char *what)
{
	if (!what)
		return true;
	printf("differs: %s after %s\n", what, disassemble(step->from).text);
	differences++;
	return false;
}

static const char *find_difference(const struct foreseen *step, const struct cpu *real)
{
	const struct cpu *ours = &step->cpu;
	if (ours->ip != real->ip)
		return "rip";
	for (size_t i = 0; i < NO_REGISTER; i++)
		if (!(step->unknown & PART_GENERAL(i)) && ours->general[i] != real->general[i])
			return "a general register";
	uint64_t flags = cpu_flags(ours) ^ cpu_flags(real);
	if (step->unknown & PART_CARRY)
		flags &= ~(uint64_t)FLAG_CARRY;
	if (step->unknown & PART_OTHER_FLAGS)
		flags &= ~(uint64_t)STATUS_FLAGS | FLAG_CARRY;
	if (flags)
		return "a flag";
	size_t size = step->unknown & PART_UPPER_LANES ? XMM_SIZE : ZMM_SIZE;
	for (size_t i = 0; i < VECTOR_COUNT; i++)
		if (!(step->unknown & PART_VECTOR(i)) &&
		    memcmp(ours->vectors[i], real->vectors[i], size) != 0)
			return "a vector register";
	for (size_t i = 0; i < MASK_COUNT; i++)
		if (!(step->unknown & PART_MASK(i)) && ours->masks[i] != real->masks[i])
			return "a mask";
	return NULL;
}

/* The interpreter gives these only at its end. */
static const char *find_floating_difference(const struct cpu *real)
{
	const uint8_t *ours = interpreter.cpu->floating.bytes, *theirs = real->floating.bytes;
	if (!(interpreter.unknown & PART_MXCSR) && memcmp(ours + MXCSR, theirs + MXCSR, 4) != 0)
		return "MXCSR";
	if (!(interpreter.unknown & PART_X87) &&
	    (memcmp(ours, theirs, X87_HEAD_SIZE) != 0 ||
	     memcmp(ours + X87_STACK, theirs + X87_STACK, XMM - X87_STACK) != 0))
		return "the x87 state";
	return NULL;
}

/* Forgets `hidden`, which must then not show in anything that counts as known. */
static size_t foresee(size_t most, uint64_t hidden)
{
	regions_open(&regions, child, child);
	require(interpreter_load(&interpreter, &tracee, &regions), "read the registers");
	interpreter_begin(&interpreter);
	interpreter.unknown = hidden;
	for (size_t i = 0; i < NO_REGISTER; i++) {
		interpreter.cpu->general[i] ^= hidden & PART_GENERAL(i) ? roll(UINT64_MAX) : 0;
		for (size_t at = 0; (hidden & PART_VECTOR(i)) && at < XMM_SIZE; at++)
			interpreter.cpu->vectors[i][at] = (uint8_t)roll(256);
	}
	interpreter.cpu->low_flags ^= hidden & PART_CARRY ? FLAG_CARRY : 0;
	interpreter.cpu->low_flags ^= hidden & PART_OTHER_FLAGS ? FLAG_ZERO | FLAG_SIGN : 0;
	size_t count = 0;
	for (; count < most; count++) {
		struct foreseen *step = &foreseen[count];
		step->from = interpreter.cpu->ip;
		if ((step->move = interpreter.path.advance(&interpreter.path)) == MOVE_NONE)
			break;
		if (map_find(&interpreter.operations, &step->from)->kind == OPERATION_READ_TIME)
			interpreter.unknown |= PART_GENERAL(RAX) | PART_GENERAL(RDX);
		step->cpu = *interpreter.cpu;
		step->unknown = interpreter.unknown;
	}
	interpreter_end(&interpreter);
	return count;
}

static bool check_step(const struct foreseen *step, enum move move, bool is_last)
{
	struct cpu real;
	require(cpu_read(&real, &interpreter.native.model, &tracee), "read the registers");
	const struct operation *operation = map_find(&interpreter.operations, &step->from);
	const struct proc_mapping *mapping = regions_find(&regions, step->from);
	instructions++;
	branches += move >= MOVE_JUMP;
	vector_instructions += ((operation->reads | operation->writes) & PARTS_VECTOR) != 0;
	in_libraries += mapping && mapping->start > UINT64_C(0x700000000000);
	mnemonics[disassemble(step->from).info.mnemonic] = true;
	return report(step, move == step->move ? find_difference(step, &real) : "the branch") &&
	       report(step, is_last ? find_floating_difference(&real) : NULL);
}

/* A string instruction takes a step for each element. */
static enum move really_advance(void)
{
	uint64_t from = tracee.registers.rip;
	enum move move;
	do {
		struct stepper stepper = stepper_on(&tracee);
		move = stepper.path.advance(&stepper.path);
	} while (move == MOVE_PLAIN && tracee.registers.rip == from);
	return move;
}

/* The real thread reads another time in the vDSO, which is the only code here without a file. */
static size_t steps_before_vdso(size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (regions_find(&regions, foreseen[i].from)->inode == 0)
			return i;
	return count;
}

/* Whether it can be stepped. */
static bool stop_child(void)
{
	tracee = (struct tracee){.alarm = &alarm_clock, .tid = child};
	require(tracee_seize(&tracee), "attach");
	tracee_interrupt(&tracee);
	require(tracee_await(&tracee) != STOP_GONE, "stop the process");
	stepping = stepper_on(&tracee);
	return tracee.stop == STOP_INTERRUPT && !tracee_is_at_call(&tracee) &&
	       stepper_begin(&stepping, &(bool){false});
}

static void check_program(uint64_t stops)
{
	while (stops > 0) {
		usleep((useconds_t)roll(500));
		if (stop_child()) {
			size_t count = steps_before_vdso(foresee(STEPS_PER_STOP, 0));
			enum move move;
			for (size_t i = 0; i < count && (move = really_advance()) != MOVE_NONE &&
					   check_step(&foreseen[i], move, i == STEPS_PER_STOP - 1);
			     i++)
				continue;
			regions_close(&regions);
			stops--;
		}
		stepper_end(&stepping);
		tracee_detach(&tracee);
	}
}

/* Small numbers, zeros and all ones reach more cases than even chances do. */
static void fill(uint8_t *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		const uint64_t choices[] = {0, UINT64_MAX, roll(70), roll(UINT64_MAX),
					    roll(UINT64_MAX)};
		memcpy(bytes + at, &choices[roll(ARRAY_SIZE(choices))], sizeof(uint64_t));
	}
}

static void make_instruction(uint8_t *code)
{
	static const uint8_t prefixes[] = {0x66, 0x66, 0x66, 0xf2, 0xf3, 0xf3, 0xf0, 0x64, 0x67};
	for (size_t i = 0; i < 2 * (size_t)MAX_INSTRUCTION_SIZE; i++)
		code[i] = i > 4 && roll(2) ? 0 : (uint8_t)roll(256);
	uint64_t form = roll(interpreter.native.model.vector_size == ZMM_SIZE ? 10 : 8);
	if (form >= 8) {
		code[0] = 0x62;
		code[1] = (uint8_t)((code[1] & 0xf0) | (1 + roll(3)));
		code[2] |= roll(2) ? 0x7c : 0x04;
		return;
	}
	if (form >= 5) {
		code[0] = 0xc4;
		code[1] = (uint8_t)((code[1] & 0xe0) | (1 + roll(3)));
		code[2] |= roll(2) ? 0x78 : 0;
		return;
	}
	for (uint64_t count = roll(5) / 2; count > 0; count--)
		*code++ = prefixes[roll(sizeof(prefixes))];
	if (roll(2))
		*code++ = (uint8_t)(0x40 | roll(16));
	if (form >= 2)
		*code++ = 0x0f;
	if (form == 4)
		*code = roll(2) ? 0x38 : 0x3a;
}

static void set_random_registers(const uint8_t *code, const uint8_t *data)
{
	struct user_regs_struct *all = &tracee.registers;
	unsigned long long *const general[] = {&all->rax, &all->rcx, &all->rdx, &all->rbx,
					       &all->rsp, &all->rbp, &all->rsi, &all->rdi,
					       &all->r8,  &all->r9,  &all->r10, &all->r11,
					       &all->r12, &all->r13, &all->r14, &all->r15};
	for (size_t i = 0; i < ARRAY_SIZE(general); i++) {
		fill((uint8_t *)general[i], sizeof(uint64_t));
		if (roll(2))
			*general[i] = (uintptr_t)data + (roll(DATA_SIZE) & (roll(2) ? ~63U : ~0U));
	}
	all->rip = (uintptr_t)code;
	all->orig_rax = UINT64_MAX;
	all->fs_base = roll(2) * ZMM_SIZE;
	all->eflags = (all->eflags & 0x202) | (roll(UINT64_MAX) & (STATUS_FLAGS | FLAG_DIRECTION));
	require(ptrace(PTRACE_SETREGS, child, NULL, all) == 0, "set the registers");

	const struct cpu_model *model = &interpreter.native.model;
	static uint8_t saved[16 * KIB];
	struct iovec place = {saved, sizeof(saved)};
	uintptr_t set = model->has_xsave ? NT_X86_XSTATE : NT_PRFPREG;
	require(ptrace(PTRACE_GETREGSET, child, set, &place) == 0, "get the vectors");
	const uint8_t masked_x87[] = {0x7f, 0x03, 0, 0, (uint8_t)roll(256)};
	const uint32_t masked_sse = 0x1f80 | (uint32_t)roll(4) << 13;
	memcpy(saved, masked_x87, sizeof(masked_x87));
	memcpy(saved + MXCSR, &masked_sse, sizeof(masked_sse));
	fill(saved + X87_STACK, XMM - X87_STACK + 16 * XMM_SIZE);
	for (size_t at = X87_STACK; at < XMM; at += XMM_SIZE)
		memset(saved + at + X87_SIZE, 0, XMM_SIZE - X87_SIZE);
	uint8_t *in_use = &saved[sizeof(struct fxsave_area)];
	*in_use |= 3 | (model->ymm_halves ? 4 : 0) | (model->high_zmm ? 0xe0 : 0);
	fill(saved + model->ymm_halves, model->ymm_halves ? 16 * XMM_SIZE : 0);
	fill(saved + model->masks, model->masks ? MASK_COUNT * sizeof(uint64_t) : 0);
	fill(saved + model->zmm_halves, model->zmm_halves ? 16 * YMM_SIZE : 0);
	fill(saved + model->high_zmm, model->high_zmm ? 16 * ZMM_SIZE : 0);
	require(ptrace(PTRACE_SETREGSET, child, set, &place) == 0, "set the vectors");
}

static const char *find_memory_difference(const uint8_t *data)
{
	for (size_t start = 0; start < DATA_SIZE; start += CHUNK_SIZE) {
		const struct chunk *chunk = view_chunk(&interpreter.view, (uintptr_t)data + start);
		for (size_t at = 0; at < CHUNK_SIZE; at++)
			if (chunk->bytes[at] != data[start + at] &&
			    !(chunk->has_unknown && chunk->unknown[at]))
				return "memory";
	}
	return NULL;
}

/* Only what the interpreter has followed is really run, so no system call is. */
static void check_random_instruction(uint8_t *code, uint8_t *data)
{
	ZydisDisassembledInstruction valid;
	do
		make_instruction(code);
	while (ZYAN_FAILED(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, 0, code,
						 MAX_INSTRUCTION_SIZE, &valid)));
	fill(data + roll(DATA_SIZE / 256) * 256, 256);
	set_random_registers(code, data);
	const uint64_t hideable = (PART_VECTOR(16) - 1) | PARTS_FLAGS;
	uint64_t half = roll(UINT64_MAX) & hideable;
	if (foresee(1, roll(2) ? 0 : half & roll(UINT64_MAX)) == 1) {
		for (size_t start = 0; start < DATA_SIZE; start += CHUNK_SIZE)
			require(view_chunk(&interpreter.view, (uintptr_t)data + start),
				"read memory");
		tracee.signal = 0;
		enum move move = really_advance();
		if (move != MOVE_NONE && check_step(foreseen, move, true))
			report(foreseen, find_memory_difference(data));
		/* An instruction that this processor lacks is not tried on unknown values. */
		else if (tracee.signal && !(tracee.signal == SIGILL && foreseen->unknown))
			report(foreseen, "a fault");
	}
	regions_close(&regions);
}

static uint8_t *map_shared(size_t size, int protection)
{
	const int flags = MAP_SHARED | MAP_ANONYMOUS | MAP_32BIT;
	/* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): for the random code */
	uint8_t *place = mmap(NULL, size, protection, flags, -1, 0);
	require(place != MAP_FAILED, "map memory");
	return place;
}

static void check_random(uint64_t count)
{
	uint8_t *code = map_shared(PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
	uint8_t *data = map_shared(DATA_SIZE + PAGE, PROT_READ | PROT_WRITE);
	require(mprotect(data + DATA_SIZE, PAGE, PROT_READ) == 0, "protect memory");
	fill(data, DATA_SIZE);
	require((child = fork()) >= 0, "fork");
	if (child == 0)
		for (;;)
			continue;
	while (!stop_child())
		tracee_detach(&tracee);
	while (count-- > 0)
		check_random_instruction(code + CHUNK_SIZE - roll(32), data);
}

int main(int argc, char **argv)
{
	require(argc >= 4 && !interpreter_init(&interpreter) && alarm_init(&alarm_clock), "start");
	if (strcmp(argv[1], "random") == 0) {
		dice.random = strtoull(argv[2], NULL, 10) << 40;
		check_random(strtoull(argv[3], NULL, 10));
	} else {
		require(posix_spawnp(&child, argv[3], NULL, NULL, argv + 3, environ) == 0,
			"run the command");
		check_program(strtoull(argv[2], NULL, 10));
	}
	alarm_deinit(&alarm_clock);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	size_t kinds = 0;
	for (size_t i = 0; i < ARRAY_SIZE(mnemonics); i++)
		kinds += mnemonics[i];
	printf("instructions %" PRIu64 " branches %" PRIu64 " vector %" PRIu64 " libraries %" PRIu64
	       " mnemonics %zu\n",
	       instructions, branches, vector_instructions, in_libraries, kinds);
	return differences != 0;
}
