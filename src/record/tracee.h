/*
 * One thread under ptrace. Each has a tracing thread to itself, because the only way to let go of a
 * thread without stopping it is for its tracer to exit.
 */
#pragma once

#include "record/path.h"
#include "record/proc.h"

#include <sys/user.h>
#include <time.h>

enum stop_kind {
	STOP_NONE,	/* it is running, or asleep */
	STOP_GONE,	/* it has ended, or is no longer traced */
	STOP_TIMER,	/* by `timer_signal`, from our timer */
	STOP_STEP,	/* after a single step */
	STOP_INTERRUPT, /* by tracee_interrupt, or by a SIGCONT */
	STOP_SIGNAL,	/* it is about to receive `signal` */
	STOP_GROUP,	/* by job control */
	STOP_CALL_ENTRY,
	STOP_CALL_EXIT,
	STOP_EXEC,
};

enum resumption { RESUME_FREELY, RESUME_TO_CALL, RESUME_ONE_STEP };

/* Ends a tracing thread's waits, for which waitid has no timeout. */
struct alarm {
	timer_t timer;
	uint64_t time;
	bool exists;
};

struct tracee {
	struct alarm *alarm;
	pid_t tid;
	int timer_signal;
	enum stop_kind stop;
	int signal; /* is passed on when it resumes */
	bool is_in_call, is_stepping, was_interrupted, has_had_timer_signal;
#if defined(__x86_64__) || defined(__aarch64__)
	struct user_regs_struct registers; /* at the stop */
#endif
};

/* Call these on the tracing thread. False on failure, with errno. */
bool alarm_init(struct alarm *alarm);
void alarm_cancel(struct alarm *alarm);
void alarm_deinit(struct alarm *alarm);

MUST_CHECK struct error *tracee_check_host(void);

/* Attaches, which the thread does not notice. False on failure, with errno. */
bool tracee_seize(struct tracee *tracee);
/* Asks for a stop, wherever the thread is. That disturbs a system call: see repair.h. */
void tracee_interrupt(struct tracee *tracee);
/* Waits until `deadline`, of clock_nanoseconds, at most. Sets `stop`, and gives it. */
enum stop_kind tracee_wait(struct tracee *tracee, uint64_t deadline);
/* Waits for a stop that is sure to come, unless the thread ends. */
enum stop_kind tracee_await(struct tracee *tracee);
void tracee_resume(struct tracee *tracee, enum resumption how);
/* At a stop. If the thread was killed meanwhile, this collects it. */
void tracee_detach(struct tracee *tracee);

/* These are for a stopped thread. */
bool tracee_is_64_bit(const struct tracee *tracee);
/* Whether it is entering or leaving a system call. */
bool tracee_is_at_call(const struct tracee *tracee);
/* Whether it is back in its own code after a system call, and has run none of that yet. */
bool tracee_has_just_left_call(const struct tracee *tracee);
struct registers tracee_registers(const struct tracee *tracee);
/* Makes changes to `registers` take effect. */
bool tracee_write_registers(const struct tracee *tracee);
/* Reads the first `size` bytes of a register set, such as NT_PRFPREG. */
bool tracee_read_register_set(const struct tracee *tracee, int set, void *bytes, size_t size);
bool tracee_read_word(const struct tracee *tracee, uint64_t address, uint64_t *word);
bool tracee_write_word(const struct tracee *tracee, uint64_t address, uint64_t word);
bool tracee_set_blocked_signals(const struct tracee *tracee, uint64_t signals);
