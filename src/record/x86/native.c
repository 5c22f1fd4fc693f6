#include "record/x86/native.h"

#include <errno.h>
#include <sys/mman.h>
#include <ucontext.h>

/* The state has pages to itself: a store near running code empties the pipeline. */
#define STATE_SPACE (16 * KIB)
#define STUB_SPACE (8 * MIB)

/* A move for each register, in and out, is far more than any instruction needs. */
enum { MAX_STUB_SIZE = 2048, STUB_ALIGNMENT = 16 };
enum { OPCODE_RETURN = 0xc3 };

_Static_assert(sizeof(struct native_state) <= STATE_SPACE, "the state fits");

static _Thread_local struct native *entered; /* a signal handler takes no argument of ours */

static void on_fault(int number, siginfo_t *info, void *context)
{
	greg_t *ip = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
	if (info->si_code > 0 && entered &&
	    (uintptr_t)*ip - (uintptr_t)entered->stubs < STUB_SPACE) {
		entered->state->has_faulted = true;
		*ip = (greg_t)entered->stubs;
		return;
	}
	/* Not a stub's: it takes its usual course. */
	(void)signal(number, SIG_DFL);
	(void)raise(number);
}

struct error *native_init(struct native *native)
{
	*native = (struct native){.model = cpu_model()};
	/* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): stubs are added during stops */
	uint8_t *space = mmap(NULL, STATE_SPACE + STUB_SPACE, PROT_READ | PROT_WRITE | PROT_EXEC,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (space == MAP_FAILED)
		return error_fix(error_new(FINDING_CANNOT_INTERPRET,
					   "cannot map executable memory: %s", strerror(errno)),
				 "allow it (execmem in SELinux, MemoryDenyWriteExecute=no in "
				 "systemd), or use --method step");
	native->state = (struct native_state *)space;
	native->stubs = space + STATE_SPACE;
	native->last_start = native->stubs + STUB_SPACE - MAX_STUB_SIZE;
	*native->stubs = OPCODE_RETURN; /* where a stub goes on after a fault */
	native_drop_stubs(native);

	static const int faults[] = {SIGILL, SIGFPE, SIGSEGV};
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		sigaction(faults[i],
			  &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
			  NULL);
	return NULL;
}

void native_deinit(struct native *native)
{
	if (native->state)
		munmap(native->state, STATE_SPACE + STUB_SPACE);
}

void native_drop_stubs(struct native *native)
{
	native->end = native->stubs + STUB_ALIGNMENT;
}

/* A stub is put together elsewhere, and copied in one go. */
struct draft {
	struct native *native;
	size_t size;
	uint8_t bytes[MAX_STUB_SIZE];
};

static void emit_bytes(struct draft *draft, const uint8_t *bytes, size_t size)
{
	memcpy(draft->bytes + draft->size, bytes, size);
	draft->size += size;
}

#define emit(draft, ...) \
	emit_bytes(draft, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

/* Makes the displacement at `offset`, of the instruction just emitted, lead to `place`. */
static void aim(struct draft *draft, size_t offset, const void *place)
{
	int32_t distance = (int32_t)((const uint8_t *)place - (draft->native->end + draft->size));
	memcpy(draft->bytes + offset, &distance, sizeof(distance));
}

/* Ends an instruction with the operands `number` and [place]. */
static void emit_operands(struct draft *draft, unsigned number, const void *place)
{
	emit(draft, (uint8_t)((number & MODRM_FIELD) << MODRM_REG_SHIFT | MODRM_RIP_RELATIVE), 0, 0,
	     0, 0);
	aim(draft, draft->size - sizeof(int32_t), place);
}

enum direction { LOAD, STORE };

static void move_general(struct draft *draft, enum direction direction, unsigned number,
			 const uint64_t *place)
{
	emit(draft, number & 8 ? 0x4c : 0x48, direction == LOAD ? 0x8b : 0x89); /* mov */
	emit_operands(draft, number, place);
}

static void move_vector(struct draft *draft, enum direction direction, unsigned number, size_t size)
{
	uint8_t not_bit_3 = number & 8 ? 0 : 0x80, not_bit_4 = number & 16 ? 0 : 0x10;
	if (size == ZMM_SIZE)
		emit(draft, 0x62, (uint8_t)(not_bit_3 | not_bit_4 | 0x61), 0x7c, 0x48);
	else if (size == YMM_SIZE)
		emit(draft, 0xc5, not_bit_3 | 0x7c);
	else
		emit(draft, number & 8 ? 0x44 : 0x40, 0x0f);
	emit(draft, direction == LOAD ? 0x10 : 0x11); /* movups */
	emit_operands(draft, number, draft->native->state->cpu.vectors[number]);
}

static void move_mask(struct draft *draft, enum direction direction, unsigned number)
{
	/* kmovq or kmovw */
	emit(draft, 0xc4, 0xe1, draft->native->model.has_wide_masks ? 0xf8 : 0x78,
	     direction == LOAD ? 0x90 : 0x91);
	emit_operands(draft, number, &draft->native->state->cpu.masks[number]);
}

static void move_registers(struct draft *draft, enum direction direction,
			   const struct native_code *code)
{
	struct cpu *cpu = &draft->native->state->cpu;
	size_t vector_size = code->is_sse ? XMM_SIZE : draft->native->model.vector_size;
	uint64_t parts = (direction == LOAD ? code->loads : code->stores) & (PART_CARRY - 1);
	for (; parts; parts &= parts - 1) {
		unsigned bit = (unsigned)__builtin_ctzll(parts);
		if (bit < NO_REGISTER)
			move_general(draft, direction, bit == RSP ? code->stands_for_rsp : bit,
				     &cpu->general[bit]);
		else if (bit < NO_REGISTER + VECTOR_COUNT)
			move_vector(draft, direction, bit - NO_REGISTER, vector_size);
		else
			move_mask(draft, direction, bit - NO_REGISTER - VECTOR_COUNT);
	}
}

const void *native_add_stub(struct native *native, const struct native_code *code)
{
	struct draft draft;
	draft.native = native;
	draft.size = 0;
	const void *flags = &native->state->cpu.overflow;
	if (code->loads & PARTS_FLAGS) {
		emit(&draft, 0x0f, 0xb7); /* movzx eax, word [flags] */
		emit_operands(&draft, RAX, flags);
		emit(&draft, 0x04, 0x7f, 0x9e); /* add al, 127, which overflows from 1; sahf */
	}
	move_registers(&draft, LOAD, code);
	emit_bytes(&draft, code->bytes, code->size);
	if (code->displacement_at)
		aim(&draft, draft.size - code->size + code->displacement_at,
		    native->state->operand);
	move_registers(&draft, STORE, code);
	if (code->stores & PARTS_FLAGS) {
		emit(&draft, 0x9f, 0x0f, 0x90, 0xc0); /* lahf; seto al */
		emit(&draft, 0x66, 0x89);	      /* mov [flags], ax */
		emit_operands(&draft, RAX, flags);
	}
	if (!code->is_sse && ((code->loads | code->stores) & PARTS_VECTOR))
		emit(&draft, 0xc5, 0xf8, 0x77); /* vzeroupper, or SSE code would be slow */
	emit(&draft, OPCODE_RETURN);

	const void *stub = memcpy(native->end, draft.bytes, draft.size);
	native->end += (draft.size + STUB_ALIGNMENT - 1) / STUB_ALIGNMENT * STUB_ALIGNMENT;
	return stub;
}

#define XMM_REGISTERS                                                                            \
	"xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", \
		"xmm11", "xmm12", "xmm13", "xmm14", "xmm15"

static void swap_floating(struct fxsave_area *old, const struct fxsave_area *new)
{
	__asm__ volatile("fxsave64 %0\n\tfxrstor64 %1" : "=m"(*old) : "m"(*new) : XMM_REGISTERS);
}

void native_enter(struct native *native)
{
	entered = native;
	native->state->has_faulted = false;
	swap_floating(&native->own_floating, &native->state->cpu.floating);
}

void native_leave(struct native *native)
{
	swap_floating(&native->state->cpu.floating, &native->own_floating);
	entered = NULL;
}

/* Not inlined, and so free to overwrite any register that a call may, such as zmm16 and k1. */
__attribute__((noinline)) bool native_run(struct native *native, const void *stub)
{
	/* A stub saves no register. The call must not overwrite the red zone. */
	__asm__ volatile("lea -128(%%rsp), %%rsp\n\t"
			 "push %%rbp\n\t"
			 "call *%0\n\t"
			 "pop %%rbp\n\t"
			 "lea 128(%%rsp), %%rsp"
			 : "+a"(stub)
			 :
			 : "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12",
			   "r13", "r14", "r15", XMM_REGISTERS, "cc", "memory");
	return !native->state->has_faulted;
}
