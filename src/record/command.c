#include "record/command.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A service manager signals each process, and `timeout` its child and then its group. */
#define SAME_SIGNAL_WITHIN (100 * MILLISECOND)
enum { EXIT_NOT_STARTED = 127, EXIT_SIGNAL_BASE = 128 };

sigset_t forwarded_signals(void)
{
	static const int fatal[] = {SIGHUP,  SIGINT,	SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM,
				    SIGTERM, SIGVTALRM, SIGIO,	 SIGPWR,  SIGABRT};
	sigset_t signals;
	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		sigaddset(&signals, fatal[i]);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		sigaddset(&signals, number);
	return signals;
}

static _Noreturn void run_child(const struct recorded_command *command, int gate)
{
	pid_t pid = getpid();
	char go;
	if (command->spares_stdout)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (send(gate, &pid, sizeof(pid), MSG_NOSIGNAL) > 0 && read(gate, &go, 1) == 1) {
		sigaction(SIGCHLD, &command->inherited.child_action, NULL);
		sigprocmask(SIG_SETMASK, &command->inherited.mask, NULL);
		execvp(command->words[0], command->words);
		int failure = errno;
		(void)send(gate, &failure, sizeof(failure), MSG_NOSIGNAL);
	}
	_exit(EXIT_NOT_STARTED);
}

struct keeper {
	pid_t child; /* 0 once it has ended */
	int user, ended, signals;
	/* The last of each signal that the keeper itself has had. */
	struct {
		pid_t sender;
		uint64_t time;
		bool is_unclaimed;
	} seen[NSIG];
};

static void reap(struct keeper *keeper)
{
	int status;
	for (pid_t pid; (pid = waitpid(-1, &status, __WALL | WNOHANG)) > 0;) {
		if (pid != keeper->child || WIFSTOPPED(status))
			continue;
		status = WIFEXITED(status) ? WEXITSTATUS(status)
					   : EXIT_SIGNAL_BASE + WTERMSIG(status);
		(void)send(keeper->user, &status, sizeof(status), MSG_NOSIGNAL);
		close(keeper->ended);
		keeper->child = 0;
	}
}

static void take_signals(struct keeper *keeper)
{
	for (struct signalfd_siginfo info; read(keeper->signals, &info, sizeof(info)) > 0;) {
		keeper->seen[info.ssi_signo].sender = (pid_t)info.ssi_pid;
		keeper->seen[info.ssi_signo].time = clock_nanoseconds();
		keeper->seen[info.ssi_signo].is_unclaimed = true;
	}
	reap(keeper);
}

/* A signal that the keeper has had too was sent to the whole job, and so to the command. */
static bool was_for_whole_job(struct keeper *keeper, struct received_signal signal)
{
	uint64_t start = clock_nanoseconds();
	for (uint64_t now = start; now < start + SAME_SIGNAL_WITHIN; now = clock_nanoseconds()) {
		take_signals(keeper);
		__typeof__(*keeper->seen) *seen = &keeper->seen[signal.number];
		if (seen->sender == signal.sender &&
		    (seen->is_unclaimed || seen->time + SAME_SIGNAL_WITHIN > start)) {
			seen->is_unclaimed = false;
			return true;
		}
		struct timespec left = timespec_of(start + SAME_SIGNAL_WITHIN - now);
		ppoll(&(struct pollfd){keeper->signals, POLLIN, 0}, 1, &left, NULL);
	}
	return false;
}

static _Noreturn void keep(struct keeper *keeper)
{
	for (;;) {
		struct pollfd sources[] = {{keeper->user, POLLIN, 0}, {keeper->signals, POLLIN, 0}};
		poll(sources, ARRAY_SIZE(sources), -1);
		take_signals(keeper);
		struct received_signal signal;
		if (!sources[0].revents)
			continue;
		if (read(keeper->user, &signal, sizeof(signal)) != sizeof(signal))
			_exit(0);
		bool has_had_it = was_for_whole_job(keeper, signal) && keeper->child &&
				  getpgid(keeper->child) == getpgrp();
		if (keeper->child && !has_had_it)
			kill(keeper->child, signal.number);
	}
}

static _Noreturn void run_keeper(const struct recorded_command *command, int gate, int ended)
{
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	sigset_t signals = forwarded_signals();
	sigaddset(&signals, SIGCHLD);
	struct keeper keeper = {.user = command->user,
				.ended = ended,
				.signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)};
	if (keeper.signals < 0 || (keeper.child = fork()) < 0)
		_exit(EXIT_NOT_STARTED);
	if (keeper.child == 0)
		run_child(command, gate);
	/* Under another name, `pkill pgokit` passes it by, and so is not taken for the job's. */
	prctl(PR_SET_NAME, "record-keeper");
	/* Above all the tracer's link to the user, whose closing tells that it was killed. */
	int last = MAX(MAX(keeper.user, keeper.ended), keeper.signals);
	closefrom(last + 1);
	for (int fd = 0; fd < last; fd++)
		if (fd != keeper.user && fd != keeper.ended && fd != keeper.signals)
			close(fd);
	keep(&keeper);
}

static struct error *cannot_run(const struct recorded_command *command, int failure)
{
	struct error *error = error_new(FINDING_CANNOT_RUN, "cannot run %s: %s", command->words[0],
					strerror(failure));
	if (failure == ENOENT)
		return error_fix(error,
				 "check the name; a program in this folder needs ./ before it");
	if (failure == EACCES)
		return error_fix(error, "check that it is a file with permission to execute");
	return error;
}

struct error *command_create(struct recorded_command *command)
{
	int gate[2], ended[2];
	command->gate = command->ended = -1;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0 ||
	    pipe2(ended, O_CLOEXEC) != 0 || (command->keeper = fork()) < 0)
		return cannot_run(command, errno);
	if (command->keeper == 0) {
		close(gate[0]);
		run_keeper(command, gate[1], ended[1]);
	}
	close(command->user);
	close(gate[1]);
	close(ended[1]);
	command->gate = gate[0];
	command->ended = ended[0];
	if (read(command->gate, &command->pid, sizeof(command->pid)) != sizeof(command->pid))
		return cannot_run(command, EAGAIN);
	return NULL;
}

struct error *command_start(struct recorded_command *command)
{
	int failure;
	if (send(command->gate, "", 1, MSG_NOSIGNAL) != 1)
		return cannot_run(command, errno);
	if (read(command->gate, &failure, sizeof(failure)) == sizeof(failure))
		return cannot_run(command, failure);
	return NULL;
}

void command_deinit(struct recorded_command *command)
{
	close(command->gate);
	close(command->ended);
}
