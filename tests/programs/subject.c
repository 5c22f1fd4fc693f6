/*
 * Does one thing that a tracer could disturb or miss, chosen by its first argument, and aborts if
 * it notices a difference.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define CHECK(condition) check((condition), #condition)

enum { WORK = 4000000, TRAP_FLAG = 0x100 };

static char **arguments;
static volatile unsigned sink;
static volatile sig_atomic_t handled;
static sigjmp_buf recovery;

static void check(bool holds, const char *condition)
{
	if (holds)
		return;
	(void)fprintf(stderr, "failed: %s\n", condition);
	abort();
}

NOINLINE static void leaf(unsigned value)
{
	sink = sink * 3 + value;
}

NOINLINE static void work(unsigned rounds)
{
	for (unsigned i = 0; i < rounds; i++)
		leaf(i);
}

static void count_signal(int number)
{
	(void)number;
	handled++;
}

static void spin(void)
{
	work(WORK);
}

static void fixed(void)
{
	work(10 * WORK);
}

/* A thread that only computes gives up its processor only when it is stopped. */
static long stops(void)
{
	struct rusage usage;
	CHECK(getrusage(RUSAGE_THREAD, &usage) == 0);
	return usage.ru_nvcsw;
}

/* A busy machine can keep the recorder waiting for longer than the work takes. It may also quit. */
static bool awaits_samples(long stops_before)
{
	return stops() < stops_before + 20 && clock() < 3 * CLOCKS_PER_SEC;
}

__attribute__((always_inline)) static inline void work_until_sampled(unsigned rounds)
{
	long before = stops();
	work(rounds);
	while (awaits_samples(before))
		work(WORK);
}

static void timed(void)
{
	work_until_sampled(10 * WORK);
}

static void forever(void)
{
	printf("%d\n", getpid());
	CHECK(fflush(stdout) == 0);
	for (;;)
		work(WORK);
}

static void *named_thread(void *name)
{
	CHECK(prctl(PR_SET_NAME, name) == 0);
	work_until_sampled(4 * WORK);
	return NULL;
}

static pthread_t start_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, function, argument) == 0);
	return thread;
}

static void threads(void)
{
	pthread_t first = start_thread(named_thread, "first");
	pthread_t second = start_thread(named_thread, "second) R 1");
	CHECK(pthread_join(first, NULL) == 0 && pthread_join(second, NULL) == 0);
}

static void leader_exits(void)
{
	start_thread(named_thread, "survivor");
	spin();
	pthread_exit(NULL);
}

static void *brief_thread(void *unused)
{
	work(WORK / 20);
	return unused;
}

static void churn(void)
{
	for (int i = 0; i < 100; i++) {
		CHECK(pthread_join(start_thread(brief_thread, NULL), NULL) == 0);
		pid_t child = fork();
		if (child == 0) {
			start_thread(named_thread, "cut short");
			work(WORK / 20);
			_exit(i);
		}
		int status = -1;
		CHECK(waitpid(child, &status, 0) == child && status == W_EXITCODE(i, 0));
	}
}

static void forks(void)
{
	pid_t child = fork();
	work_until_sampled(4 * WORK);
	int status = -1;
	CHECK(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
}

static void *exec_at_once(void *unused)
{
	execv(arguments[0], arguments);
	CHECK(errno == 0);
	return unused;
}

static void *exec_next(void *unused)
{
	work_until_sampled(2 * WORK);
	return exec_at_once(unused);
}

static void exec(void)
{
	exec_next(NULL);
}

static void exec_in_thread(void)
{
	start_thread(exec_next, NULL);
	for (;;)
		spin();
}

static void exec_when_sampled(void)
{
	for (long before = stops(); stops() < before + 3;)
		work(1000);
	if (!*arguments)
		return;
	start_thread(exec_at_once, NULL);
	for (;;)
		spin();
}

static void plugins(void)
{
	for (char **path = arguments; *path; path++) {
		void *library = dlopen(*path, RTLD_NOW);
		CHECK(library != NULL);
		unsigned (*run)(unsigned) = (unsigned (*)(unsigned))dlsym(library, "run_workload");
		CHECK(run != NULL);
		for (long before = stops(); awaits_samples(before);)
			sink = run(100);
		CHECK(dlclose(library) == 0);
	}
}

static void flags(void)
{
	for (unsigned i = 0; i < WORK; i++) {
		unsigned long value;
		work(10);
		__asm__ volatile("pushfq; mov (%%rsp), %0; popfq" : "=r"(value));
		CHECK(!(value & TRAP_FLAG));
	}
}

static void breakpoints(void)
{
	enum { COUNT = 20000 };
	CHECK(signal(SIGTRAP, count_signal) != SIG_ERR);
	for (int i = 0; i < COUNT; i++) {
		work(300);
		__asm__ volatile("int3");
	}
	CHECK(handled == COUNT);
}

static void blocked_trap(void)
{
	sigset_t all, now;
	sigfillset(&all);
	CHECK(signal(SIGTRAP, count_signal) != SIG_ERR);
	CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
	spin();
	CHECK(raise(SIGTRAP) == 0);
	spin();
	CHECK(handled == 0);
	CHECK(sigprocmask(SIG_UNBLOCK, &all, &now) == 0 && sigismember(&now, SIGTRAP));
	CHECK(handled == 1);
}

static void ignored_trap(void)
{
	spin();
	CHECK(signal(SIGTRAP, SIG_IGN) != SIG_ERR);
	spin();
	CHECK(signal(SIGTRAP, SIG_DFL) == SIG_IGN);
}

/* Real-time signals queue, so that every one must arrive. */
static void signals(void)
{
	enum { COUNT = 1000 };
	CHECK(signal(SIGRTMIN, count_signal) != SIG_ERR);
	pid_t parent = getpid(), child = fork();
	for (int i = 0; child == 0 && i < COUNT; i++)
		CHECK(kill(parent, SIGRTMIN) == 0 && usleep(100) == 0);
	if (child == 0)
		_exit(0);
	while (waitpid(child, NULL, WNOHANG) == 0)
		work(10000);
	CHECK(handled == COUNT);
}

static void recover(int number)
{
	siglongjmp(recovery, number);
}

static void faults(void)
{
	enum { COUNT = 20000 };
	static const int constant = 1;
	volatile int *volatile read_only = (volatile int *)&constant;
	CHECK(signal(SIGSEGV, recover) != SIG_ERR);
	while (handled < COUNT) {
		if (sigsetjmp(recovery, true) == 0) {
			work(300);
			*read_only = 0;
			abort();
		}
		handled++;
	}
}

/* These calls fail with EINTR after any stop, even without a signal handler. */
static void waits(void)
{
	int poller = epoll_create1(0);
	struct epoll_event event;
	sigset_t none;
	sigemptyset(&none);
	for (int i = 0; i < 2000; i++) {
		work(i % 10 ? 5000 : 200000);
		CHECK(epoll_pwait2(poller, &event, 1, &(struct timespec){0, 10000}, NULL) == 0 ||
		      errno == ENOSYS);
		CHECK(sigtimedwait(&none, NULL, &(struct timespec){0, 10000}) < 0 &&
		      errno == EAGAIN);
	}
}

static void affinity(void)
{
	cpu_set_t before, now;
	CHECK(sched_getaffinity(0, sizeof(before), &before) == 0);
	for (int i = 0; i < 1000; i++) {
		work(WORK / 1000);
		CHECK(sched_getaffinity(0, sizeof(now), &now) == 0 && CPU_EQUAL(&before, &now));
	}
}

static void counts_signal(void)
{
	CHECK(signal((int)strtol(*arguments, NULL, 10), count_signal) != SIG_ERR);
	timed();
	CHECK(puts("ready") >= 0 && fflush(stdout) == 0);
	while (!handled)
		usleep(1000);
	for (int i = 0; i < 300; i++)
		usleep(1000);
	printf("%d\n", handled);
}

/* Each child works for a moment, so that some are about to be stopped just as they go on. */
static void start_children(void (*go_on)(void))
{
	for (unsigned i = 0; i < 300; i++) {
		pid_t child = fork();
		if (child == 0) {
			work(i * 1000);
			go_on();
			_exit(0);
		}
		int status = -1;
		CHECK(waitpid(child, &status, 0) == child && status == 0);
	}
}

static void exec_now(void)
{
	exec_at_once(NULL);
}

static void spawns(void)
{
	start_children(exec_now);
}

/* The recorder knows a debugger by its use of ptrace. */
static void ask_for_tracer(void)
{
#ifdef DEBUGGER
	CHECK(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
#endif
}

static void debugs(void)
{
	start_children(ask_for_tracer);
	timed();
}

static void *fleeting_thread(void *unused)
{
	work(30000);
	return unused;
}

static void fleeting(void)
{
	timed();
	for (int i = 0; i < 4000; i++)
		CHECK(pthread_join(start_thread(fleeting_thread, NULL), NULL) == 0);
}

/* Runs a command in which a system call fails. */
static void exec_refusing(unsigned call, unsigned failure)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | failure),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = {sizeof(rules) / sizeof(*rules), rules};
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
	alarm(0);
	exec_at_once(NULL);
}

static void without_ptrace(void)
{
	exec_refusing(SYS_ptrace, EPERM);
}

static void without_perf(void)
{
	exec_refusing(SYS_perf_event_open, EPERM);
}

static void without_reading(void)
{
	exec_refusing(SYS_process_vm_readv, EPERM);
}

/* As before Linux 6.11, which has no PROCMAP_QUERY. */
static void without_ioctl(void)
{
	exec_refusing(SYS_ioctl, ENOTTY);
}

static const struct {
	const char *name;
	void (*run)(void);
} modes[] = {
	{"spin", spin},
	{"fixed", fixed},
	{"timed", timed},
	{"forever", forever},
	{"threads", threads},
	{"leader-exits", leader_exits},
	{"churn", churn},
	{"forks", forks},
	{"exec", exec},
	{"exec-in-thread", exec_in_thread},
	{"exec-when-sampled", exec_when_sampled},
	{"plugins", plugins},
	{"flags", flags},
	{"breakpoints", breakpoints},
	{"blocked-trap", blocked_trap},
	{"ignored-trap", ignored_trap},
	{"signals", signals},
	{"faults", faults},
	{"waits", waits},
	{"affinity", affinity},
	{"counts-signal", counts_signal},
	{"spawns", spawns},
	{"debugs", debugs},
	{"fleeting", fleeting},
	{"without-perf", without_perf},
	{"without-ptrace", without_ptrace},
	{"without-reading", without_reading},
	{"without-ioctl", without_ioctl},
};

int main(int argc, char **argv)
{
	alarm(100); /* should the test die, or the recorder lose a thread */
	/* Lets pgokit attach with -p where Yama is in force. */
	(void)prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) != 0)
			continue;
		arguments = argv + 2;
		modes[i].run();
		return 0;
	}
	return 1;
}
