#include "timing/child.h"

#include "base/clock.h"
#include "base/folder.h"
#include "base/lines.h"
#include "base/system_files.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK (250 * MILLISECOND)
/* In seconds: how long a command's processes may outlive it, and then a SIGTERM. */
enum { DESCENDANTS_WAIT = 10, TERMINATION_WAIT = 2 };

static double seconds_of(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

/* Reaps what has ended, and gives its CPU time. Orphans come to us, as their subreaper. */
static double reap(void)
{
	double cpu = 0;
	for (struct rusage usage; wait4(-1, NULL, WNOHANG, &usage) > 0;)
		cpu += seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
	return cpu;
}

/* A daemon leaves the group, but as a rule keeps `lifeline`'s other end. That may be -1. */
static bool await_group(pid_t group, int lifeline, double seconds, double *cpu)
{
	for (double end = clock_seconds() + seconds; clock_seconds() < end; poll(NULL, 0, 1)) {
		bool is_released = lifeline < 0 || poll(&(struct pollfd){lifeline, 0, 0}, 1, 0) > 0;
		*cpu += reap();
		if (is_released && kill(-group, 0) != 0)
			return true;
	}
	return false;
}

static void end_group(pid_t group)
{
	double cpu = 0;
	if (kill(-group, SIGTERM) == 0 && !await_group(group, -1, TERMINATION_WAIT, &cpu))
		kill(-group, SIGKILL);
}

/* It is told each running group, or 0. It inherits the caller's locks, and so outlasts them. */
static _Noreturn void watch(int link, const char *scratch)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "child-watchdog");
	pid_t group = 0;
	for (pid_t next; read(link, &next, sizeof(next)) == sizeof(next);)
		group = next;
	if (group)
		end_group(group);
	if (scratch)
		remove_tree(scratch);
	_exit(0);
}

struct error *runner_start(struct runner *runner)
{
	TRY(require_shell());
	int link[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, link) != 0)
		return error_from_errno("start", "a process");
	pid_t watchdog = fork();
	if (watchdog == 0) {
		close(link[0]);
		watch(link[1], runner->scratch);
	}
	struct error *error = watchdog < 0 ? error_from_errno("start", "a process") : NULL;
	close(link[1]);
	if (error) {
		close(link[0]);
		return error;
	}
	runner->watchdog = watchdog;
	runner->link = link[0];

	sigset_t child_ended;
	sigemptyset(&child_ended);
	sigaddset(&child_ended, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_ended, &runner->mask);
	/* If it were ignored, children would leave no status. */
	(void)signal(SIGCHLD, SIG_DFL);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	return NULL;
}

void runner_stop(struct runner *runner)
{
	if (!runner->watchdog)
		return;
	close(runner->link);
	waitpid(runner->watchdog, NULL, 0);
	sigprocmask(SIG_SETMASK, &runner->mask, NULL);
	runner->watchdog = 0;
}

static void tell_watchdog(const struct runner *runner, pid_t group)
{
	(void)send(runner->link, &group, sizeof(group), MSG_NOSIGNAL);
}

static bool inherit_as(int fd, int number)
{
	return fd >= 0 && dup2(fd, number) == number && fcntl(number, F_SETFD, 0) == 0;
}

/* Comes back only if it fails. It shares its parent's memory, so it makes only system calls. */
static void become_child(const struct runner *runner, const struct child *child, int lifeline)
{
	/* Above those that a shell script can name, and so might close. */
	enum { LIFELINE_DESCRIPTOR = 99 };
	setsid();
	/* The parent could be killed before it has told. */
	tell_watchdog(runner, getpid());
	if (inherit_as(lifeline, LIFELINE_DESCRIPTOR) && inherit_as(child->log, STDERR_FILENO) &&
	    inherit_as(child->logs_output ? child->log : open("/dev/null", O_WRONLY | O_CLOEXEC),
		       STDOUT_FILENO) &&
	    inherit_as(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) &&
	    (!child->folder || chdir(child->folder) == 0) &&
	    sigprocmask(SIG_SETMASK, &runner->mask, NULL) == 0)
		execvp(child->words[0], (char *const *)child->words);
}

/* Gives an errno. fork would add the copying of our page tables to the command's time. */
static int spawn(const struct runner *runner, const struct child *child, int lifeline, pid_t *pid)
{
	volatile int failure = 0;
	/* NOLINTBEGIN(clang-analyzer-*fork,bugprone-unsafe-functions) */
	pid_t started = vfork();
	if (started == 0) {
		become_child(runner, child, lifeline);
		failure = errno;
		_exit(EXIT_FAILURE);
	}
	/* NOLINTEND(clang-analyzer-*fork,bugprone-unsafe-functions) */
	if (started < 0)
		return errno;
	if (failure) {
		tell_watchdog(runner, 0);
		waitpid(started, NULL, 0);
	}
	*pid = started;
	return failure;
}

/* Leaves it unreaped. False if the time is up first. */
static bool await_exit(const struct runner *runner, pid_t pid, double deadline)
{
	sigset_t child_ended;
	sigemptyset(&child_ended);
	sigaddset(&child_ended, SIGCHLD);
	const struct timespec tick = timespec_of(TICK);
	for (;;) {
		siginfo_t info = {0};
		if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
		    info.si_pid)
			return true;
		if (deadline > 0 && clock_seconds() > deadline)
			return false;
		if (sigtimedwait(&child_ended, NULL, &tick) < 0 && runner->tick)
			runner->tick(runner->observer);
	}
}

/* A kernel without scheduler statistics leaves both times at 0. */
static void read_schedstat(pid_t pid, struct outcome *outcome)
{
	char path[40], text[80] = "";
	(void)snprintf(path, sizeof(path), "/proc/%d/schedstat", pid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	const char *at = text;
	uint64_t ran, queued;
	if (read(fd, text, sizeof(text) - 1) > 0 && scan_decimal(&at, &ran) &&
	    scan_text(&at, " ") && scan_decimal(&at, &queued)) {
		outcome->first_thread_cpu = (double)ran / NANOSECONDS_PER_SECOND;
		outcome->first_thread_queued = (double)queued / NANOSECONDS_PER_SECOND;
	}
	close(fd);
}

static void supervise(struct runner *runner, const struct child *child, pid_t pid, int lifeline,
		      double start, struct outcome *outcome)
{
	bool has_ended =
		await_exit(runner, pid, child->time_limit > 0 ? start + child->time_limit : 0);
	*outcome = (struct outcome){.status = STATUS_TIMED_OUT, .wall = clock_seconds() - start};
	read_schedstat(pid, outcome);
	int status;
	struct rusage usage;
	if (has_ended && wait4(pid, &status, 0, &usage) == pid) {
		outcome->status = WIFEXITED(status) ? WEXITSTATUS(status)
						    : STATUS_SIGNAL_BASE + WTERMSIG(status);
		outcome->cpu = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
		if (child->awaits_descendants)
			await_group(pid, lifeline, DESCENDANTS_WAIT, &outcome->cpu);
	}
	end_group(pid);
	tell_watchdog(runner, 0);
}

struct error *run_child(struct runner *runner, const struct child *child, struct outcome *outcome)
{
	int lifeline[2];
	if (pipe2(lifeline, O_CLOEXEC) != 0)
		return error_from_errno("run", child->words[0]);
	reap();
	pid_t pid = 0;
	double start = clock_seconds();
	int failure = spawn(runner, child, lifeline[1], &pid);
	close(lifeline[1]);
	if (!failure)
		supervise(runner, child, pid, lifeline[0], start, outcome);
	close(lifeline[0]);
	errno = failure;
	return failure ? error_from_errno("run", child->words[0]) : NULL;
}

struct status_text describe_status(int status)
{
	struct status_text result;
	const char *signal_name =
		status > STATUS_SIGNAL_BASE ? sigabbrev_np(status - STATUS_SIGNAL_BASE) : NULL;
	if (status == STATUS_TIMED_OUT)
		(void)snprintf(result.text, sizeof(result.text), "hung, and was ended");
	else if (signal_name)
		(void)snprintf(result.text, sizeof(result.text), "exited with %d (SIG%s)", status,
			       signal_name);
	else
		(void)snprintf(result.text, sizeof(result.text), "exited with %d", status);
	return result;
}

void put_log_tail(struct writer *lines, int log)
{
	enum { TAIL_BYTES = 4096, TAIL_LINES = 20 };
	char text[TAIL_BYTES + 1];
	off_t end = lseek(log, 0, SEEK_END);
	ssize_t size = pread(log, text, TAIL_BYTES, MAX(end - TAIL_BYTES, 0));
	size_t count = 0;
	text[MAX(size, 0)] = '\0';
	for (ssize_t i = 0; i < size; i++) {
		if (!text[i] || text[i] == '\t' || text[i] == '\r')
			text[i] = ' ';
		count += text[i] == '\n';
	}
	for (char *rest = text; rest; count--) {
		const char *line = strsep(&rest, "\n");
		if (count > TAIL_LINES || !*line)
			continue;
		put_text(lines, "\n| ");
		put_printable(lines, line);
	}
}
