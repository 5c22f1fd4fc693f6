#include "record/tracee.h"

#include "base/clock.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define ALARM_SIGNAL (SIGRTMIN + 1)
enum { CALL_STOP_SIGNAL = SIGTRAP | 0x80, OWN_TRACEES = __WALL | __WNOTHREAD };

static void only_wake(UNUSED int signal)
{
}

bool alarm_init(struct alarm *alarm)
{
	sigset_t own;
	sigemptyset(&own);
	sigaddset(&own, ALARM_SIGNAL);
	sigaction(ALARM_SIGNAL, &(struct sigaction){.sa_handler = only_wake}, NULL);
	pthread_sigmask(SIG_UNBLOCK, &own, NULL);
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = ALARM_SIGNAL};
	event._sigev_un._tid = gettid();
	alarm->time = 0;
	alarm->exists = timer_create(CLOCK_MONOTONIC, &event, &alarm->timer) == 0;
	return alarm->exists;
}

/* It repeats, in case it strikes just before the wait begins. */
static void alarm_set(struct alarm *alarm, uint64_t time)
{
	alarm->time = time;
	struct itimerspec setting = {timespec_of(MILLISECOND), timespec_of(time)};
	timer_settime(alarm->timer, TIMER_ABSTIME, &setting, NULL);
}

void alarm_cancel(struct alarm *alarm)
{
	if (alarm->time)
		alarm_set(alarm, 0);
}

void alarm_deinit(struct alarm *alarm)
{
	if (alarm->exists)
		timer_delete(alarm->timer);
}

/* Arguments are numbers at least as often as pointers, so this skips the libc wrapper. */
static bool trace(int request, const struct tracee *tracee, uintptr_t address, uintptr_t data)
{
	return syscall(SYS_ptrace, request, tracee->tid, address, data) == 0;
}

bool tracee_read_register_set(const struct tracee *tracee, int set, void *bytes, size_t size)
{
	struct iovec place = {bytes, size};
	return trace(PTRACE_GETREGSET, tracee, (uintptr_t)set, (uintptr_t)&place);
}

#ifdef __x86_64__

enum { CODE_SEGMENT_64_BIT = 0x33 };

struct error *tracee_check_host(void)
{
	return NULL;
}

static bool read_registers(struct tracee *tracee)
{
	return trace(PTRACE_GETREGS, tracee, 0, (uintptr_t)&tracee->registers);
}

bool tracee_write_registers(const struct tracee *tracee)
{
	return trace(PTRACE_SETREGS, tracee, 0, (uintptr_t)&tracee->registers);
}

bool tracee_is_64_bit(const struct tracee *tracee)
{
	return tracee->registers.cs == CODE_SEGMENT_64_BIT;
}

bool tracee_is_at_call(const struct tracee *tracee)
{
	return (int64_t)tracee->registers.orig_rax >= 0;
}

/* The syscall instruction leaves its return address in rcx. */
bool tracee_has_just_left_call(const struct tracee *tracee)
{
	return tracee->registers.rcx == tracee->registers.rip;
}

struct registers tracee_registers(const struct tracee *tracee)
{
	const struct user_regs_struct *all = &tracee->registers;
	return (struct registers){{all->rax, all->rdx, all->rcx, all->rbx, all->rsi, all->rdi,
				   all->rbp, all->rsp, all->r8, all->r9, all->r10, all->r11,
				   all->r12, all->r13, all->r14, all->r15, all->rip},
				  UINT32_MAX};
}

#else

/* Elsewhere, a thread is only ever stopped by a timer, and so in its own code. */
bool tracee_is_at_call(const struct tracee *tracee)
{
	return tracee->stop != STOP_TIMER;
}

bool tracee_is_64_bit(UNUSED const struct tracee *tracee)
{
	return true;
}

bool tracee_has_just_left_call(UNUSED const struct tracee *tracee)
{
	return false;
}

#ifdef __aarch64__

enum { FRAME_REGISTER = 29 };

struct error *tracee_check_host(void)
{
	return NULL;
}

static bool read_registers(struct tracee *tracee)
{
	return tracee_read_register_set(tracee, NT_PRSTATUS, &tracee->registers,
					sizeof(tracee->registers));
}

/* Just those that a walk along frame pointers needs. */
struct registers tracee_registers(const struct tracee *tracee)
{
	return (struct registers){{[DWARF_FRAME_POINTER] = tracee->registers.regs[FRAME_REGISTER],
				   [DWARF_STACK_POINTER] = tracee->registers.sp,
				   [DWARF_RETURN_ADDRESS] = tracee->registers.pc},
				  UINT32_MAX};
}

#else

struct error *tracee_check_host(void)
{
	return error_fix(
		error_new(FINDING_UNSUPPORTED, "software recording needs x86-64 or AArch64"),
		"record with `perf record` instead");
}

static bool read_registers(struct tracee *tracee)
{
	return tracee;
}

struct registers tracee_registers(UNUSED const struct tracee *tracee)
{
	return (struct registers){0};
}

#endif
#endif

bool tracee_read_word(const struct tracee *tracee, uint64_t address, uint64_t *word)
{
	return trace(PTRACE_PEEKDATA, tracee, address, (uintptr_t)word);
}

bool tracee_write_word(const struct tracee *tracee, uint64_t address, uint64_t word)
{
	return trace(PTRACE_POKEDATA, tracee, address, word);
}

bool tracee_set_blocked_signals(const struct tracee *tracee, uint64_t signals)
{
	return trace(PTRACE_SETSIGMASK, tracee, sizeof(signals), (uintptr_t)&signals);
}

/* Without TRACESYSGOOD, a thread whose tracer dies during a system call would get SIGTRAP. */
bool tracee_seize(struct tracee *tracee)
{
	return trace(PTRACE_SEIZE, tracee, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC);
}

void tracee_interrupt(struct tracee *tracee)
{
	tracee->was_interrupted = true;
	trace(PTRACE_INTERRUPT, tracee, 0, 0);
}

static enum stop_kind classify_signal(struct tracee *tracee, int signal)
{
	siginfo_t info = {0};
	if (signal == tracee->timer_signal || signal == SIGTRAP)
		trace(PTRACE_GETSIGINFO, tracee, 0, (uintptr_t)&info);
	if (signal == tracee->timer_signal && (info.si_code == POLL_IN || info.si_code == POLL_HUP))
		return STOP_TIMER;
	if (signal == SIGTRAP && info.si_code == TRAP_TRACE && tracee->is_stepping)
		return STOP_STEP;
	tracee->signal = signal;
	return STOP_SIGNAL;
}

static enum stop_kind classify(struct tracee *tracee, int status)
{
	int signal = status & UINT8_MAX, event = status >> 8;
	if (event == PTRACE_EVENT_STOP)
		return signal == SIGTRAP ? STOP_INTERRUPT : STOP_GROUP;
	if (event == PTRACE_EVENT_EXEC) {
		tracee->is_in_call = true;
		return STOP_EXEC;
	}
	if (signal != CALL_STOP_SIGNAL)
		return classify_signal(tracee, signal);
	tracee->is_in_call = !tracee->is_in_call;
	return tracee->is_in_call ? STOP_CALL_ENTRY : STOP_CALL_EXIT;
}

/*
 * If the tracer dies, the kernel delivers the signal of a stop that was not collected. So the
 * program's own are only looked at, and ours are collected at once.
 */
static enum stop_kind take_event(struct tracee *tracee, siginfo_t *info)
{
	tracee->tid = info->si_pid; /* a thread that calls exec takes the id of its process */
	enum stop_kind stop =
		info->si_code == CLD_TRAPPED ? classify(tracee, info->si_status) : STOP_GONE;
	if (stop == STOP_GONE || stop == STOP_TIMER || stop == STOP_STEP)
		waitid(P_PID, (id_t)tracee->tid, info,
		       (stop == STOP_GONE ? WEXITED : WSTOPPED) | WNOHANG | OWN_TRACEES);
	tracee->has_had_timer_signal |= stop == STOP_TIMER;
	/* A thread that is killed leaves its stop, and its end is reported next. */
	return stop == STOP_GONE || read_registers(tracee) ? stop : STOP_NONE;
}

enum stop_kind tracee_wait(struct tracee *tracee, uint64_t deadline)
{
	for (bool is_late = false; tracee->stop == STOP_NONE && !is_late;) {
		uint64_t now = clock_nanoseconds();
		is_late = now >= deadline;
		if (!is_late && (tracee->alarm->time <= now || tracee->alarm->time > deadline))
			alarm_set(tracee->alarm, deadline);
		siginfo_t info = {0};
		if (waitid(P_ALL, 0, &info,
			   WEXITED | WNOWAIT | OWN_TRACEES | (is_late ? WNOHANG : 0)))
			tracee->stop = errno == EINTR ? STOP_NONE : STOP_GONE;
		else if (info.si_pid)
			tracee->stop = take_event(tracee, &info);
	}
	return tracee->stop;
}

/* Nothing is reported of a first thread that ends before the others. */
enum stop_kind tracee_await(struct tracee *tracee)
{
	struct proc_stat stat;
	while (tracee_wait(tracee, clock_nanoseconds() + 20 * MILLISECOND) == STOP_NONE &&
	       proc_read_stat(tracee->tid, &stat) && !proc_has_ended(&stat))
		continue;
	return tracee->stop;
}

static bool restart(struct tracee *tracee, int request)
{
	uintptr_t signal = (uintptr_t)tracee->signal;
	tracee->stop = STOP_NONE;
	tracee->signal = 0;
	tracee->is_in_call &= request == PTRACE_SYSCALL;
	tracee->is_stepping = request == PTRACE_SINGLESTEP;
	return trace(request, tracee, 0, signal);
}

void tracee_resume(struct tracee *tracee, enum resumption how)
{
	static const int requests[] = {[RESUME_FREELY] = PTRACE_CONT,
				       [RESUME_TO_CALL] = PTRACE_SYSCALL,
				       [RESUME_ONE_STEP] = PTRACE_SINGLESTEP};
	restart(tracee, requests[how]);
}

/* Until a killed thread is collected, it holds up its parent's wait or a sibling's exec. */
void tracee_detach(struct tracee *tracee)
{
	if (restart(tracee, PTRACE_DETACH))
		tracee->stop = STOP_GONE;
	else
		tracee_await(tracee);
}
