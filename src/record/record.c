/* The process that the user started. It touches no thread, and so may be suspended or killed. */
#include "record/record.h"

#include "base/clock.h"
#include "record/recorder.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A recorder that is killed again within this time is not replaced. */
#define SHORTEST_LIFE NANOSECONDS_PER_SECOND

struct front {
	const struct record_options *options;
	struct recording_job job;
	struct record_result *result;
	struct warnings *warnings;
	struct error *failure;
	pid_t recorder_pid, program;
	uint64_t started_at, restarted_at;
	int signals, recorder, keeper; /* descriptors, or -1 */
	int exit_status;
	bool is_recording, is_running, is_ending, recorder_lingers;
};

static struct error *cannot_start(void)
{
	return error_fix(error_new(FINDING_LIMIT, "cannot start the recorder: %s", strerror(errno)),
			 "raise the limits on processes and open files (ulimit -u, -n)");
}

static _Noreturn void become_recorder(const struct front *front,
				      const struct record_options *options,
				      struct recorder_links links)
{
	close(front->signals);
	close(front->recorder);
	close(front->keeper);
	static const int faults[] = {SIGILL, SIGFPE, SIGSEGV, SIGBUS};
	sigset_t blocked;
	sigfillset(&blocked);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		sigdelset(&blocked, faults[i]);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	front->job.run(options, front->job.self, links);
	exit(0);
}

static struct error *start_recorder(struct front *front, const struct signal_settings *inherited)
{
	int recorder[2], keeper[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, recorder) != 0)
		return cannot_start();
	front->recorder = recorder[0];
	struct error *error = NULL;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, keeper) == 0) {
		front->keeper = keeper[0];
		struct recorded_command command = {front->options->command,
						   front->options->spares_stdout, *inherited,
						   .user = keeper[1]};
		(void)fflush(NULL);
		if ((front->recorder_pid = fork()) == 0)
			become_recorder(front, front->options,
					(struct recorder_links){command.words ? &command : NULL,
								recorder[1]});
		error = front->recorder_pid < 0 ? cannot_start() : NULL;
		close(keeper[1]);
	} else {
		error = cannot_start();
	}
	close(recorder[1]);
	return error;
}

static bool ends_recording(int number)
{
	struct sigaction action;
	if (number == SIGHUP) /* but not under nohup */
		return sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
	return number == SIGINT || number == SIGQUIT || number == SIGTERM;
}

static void take_signal(struct front *front)
{
	struct signalfd_siginfo info;
	if (read(front->signals, &info, sizeof(info)) != sizeof(info))
		return;
	struct received_signal signal = {(int)info.ssi_signo, (pid_t)info.ssi_pid};
	if (ends_recording(signal.number)) {
		front->is_ending = true;
		shutdown(front->recorder, SHUT_WR);
	}
	if (front->is_running)
		(void)send(front->keeper, &signal, sizeof(signal), MSG_NOSIGNAL);
}

static void fail(struct front *front, struct error *error)
{
	if (front->failure)
		error_destroy(error);
	else
		front->failure = error;
}

struct error *was_killed(const char *whom)
{
	return error_fix(error_new(FINDING_RECORDER_KILLED, "pgokit's %s process was killed", whom),
			 "convert what was recorded until then, or record again");
}

/* The next recorder attaches as with -p. The keeper, if there is one, stays. */
static bool restart_recorder(struct front *front)
{
	uint64_t now = clock_nanoseconds(), duration = front->options->duration,
		 past = (now - front->started_at) / NANOSECONDS_PER_SECOND;
	if (!front->program || front->is_ending || (duration && past >= duration) ||
	    (front->options->command && !front->is_running) ||
	    (front->restarted_at && now < front->restarted_at + SHORTEST_LIFE))
		return false;
	struct record_options options = *front->options;
	options.command = NULL;
	options.pid = front->program;
	options.duration = duration ? duration - past : 0;
	int link[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, link) != 0)
		return false;
	close(front->recorder);
	front->recorder = link[0];
	front->restarted_at = now;
	waitpid(front->recorder_pid, NULL, WNOHANG);
	if ((front->recorder_pid = fork()) == 0)
		become_recorder(front, &options, (struct recorder_links){NULL, link[1]});
	close(link[1]);
	return front->recorder_pid > 0;
}

static void tell_of_trouble(struct front *front, const char *consequence)
{
	struct error *finding =
		error_new(front->failure->id, "%s: %s", consequence, front->failure->message);
	finding = with_severity(SEVERITY_WARNING, finding);
	front->options->on_trouble(finding);
	error_destroy(finding);
}

static void end_recording(struct front *front)
{
	front->is_recording = false;
	if (!front->failure || !front->options->on_trouble || !front->program)
		return;
	if (front->failure->id == FINDING_RECORDER_KILLED && restart_recorder(front)) {
		tell_of_trouble(front, "recording starts again");
		error_destroy(take_error(&front->failure));
		front->is_recording = true;
	} else if (front->failure->id == FINDING_NO_SAMPLES) {
		/* The one before may have had some. */
		if (front->restarted_at)
			error_destroy(take_error(&front->failure));
	} else if (front->is_running && !front->is_ending) {
		tell_of_trouble(front, "the program runs on unrecorded");
	}
}

static void take_report(struct front *front)
{
	struct report report;
	if (recv(front->recorder, &report, sizeof(report), 0) != sizeof(report)) {
		fail(front, was_killed("tracing"));
		end_recording(front);
	} else if (report.kind == REPORT_RESULT) {
		*front->result = report.result;
		front->recorder_lingers = report.lingers;
		end_recording(front);
	} else if (report.kind == REPORT_BEGUN) {
		front->program = report.pid;
	} else if (report.kind == REPORT_DAEMON) {
		if (front->options->on_daemon)
			front->options->on_daemon(report.message);
	} else {
		struct error *error = error_new(report.id, "%s", report.message);
		if (*report.fix)
			error = error_fix(error, "%s", report.fix);
		fail(front, report.kind == REPORT_WARNING ? warn(front->warnings, error) : error);
	}
}

static void take_status(struct front *front)
{
	front->is_running = false;
	if (recv(front->keeper, &front->exit_status, sizeof(int), 0) != sizeof(int))
		front->exit_status = -1;
}

static void wait_for_both(struct front *front)
{
	front->is_recording = true;
	front->is_running = front->options->command != NULL;
	while (front->is_recording || front->is_running) {
		struct pollfd sources[] = {{front->signals, POLLIN, 0},
					   {front->is_recording ? front->recorder : -1, POLLIN, 0},
					   {front->is_running ? front->keeper : -1, POLLIN, 0}};
		poll(sources, ARRAY_SIZE(sources), -1);
		if (sources[0].revents)
			take_signal(front);
		if (sources[1].revents)
			take_report(front);
		if (sources[2].revents)
			take_status(front);
	}
	if (front->exit_status < 0)
		fail(front, was_killed("keeping"));
	front->result->exit_status = front->exit_status;
}

/* The recorder could not know that the command had failed. */
static struct error *blame_command(struct front *front)
{
	if (!front->failure || front->failure->id != FINDING_NO_SAMPLES || front->exit_status <= 0)
		return front->failure;
	error_destroy(front->failure);
	return error_fix(error_new(FINDING_NO_SAMPLES,
				   "no samples were taken: %s ended with status %d",
				   front->options->command[0], front->exit_status),
			 "check that the command works without pgokit");
}

struct error *record_by(const struct record_options *options, struct recording_job job,
			struct record_result *result, struct warnings *warnings)
{
	*result = (struct record_result){0};
	struct signal_settings inherited;
	sigset_t taken = forwarded_signals();
	for (int number = 1; !options->command && number < NSIG; number++)
		if (!ends_recording(number))
			sigdelset(&taken, number);
	sigprocmask(SIG_BLOCK, &taken, &inherited.mask);
	/* Where SIGCHLD is ignored, the kernel drops exit statuses. */
	sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited.child_action);

	struct front front = {.options = options,
			      .job = job,
			      .result = result,
			      .warnings = warnings,
			      .recorder = -1,
			      .keeper = -1,
			      .signals = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK),
			      .started_at = clock_nanoseconds()};
	front.failure = front.signals < 0 ? cannot_start() : start_recorder(&front, &inherited);
	if (!front.failure)
		wait_for_both(&front);
	close(front.keeper);
	close(front.recorder);
	/* So that the command's CPU time counts as that of pgokit's children. */
	if (front.recorder_pid > 0 && !front.recorder_lingers)
		waitpid(front.recorder_pid, NULL, 0);

	/* A signal often comes twice, once to the process and once to its group. */
	while (sigtimedwait(&taken, NULL, &(struct timespec){0}) > 0)
		continue;
	close(front.signals);
	sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
	sigaction(SIGCHLD, &inherited.child_action, NULL);
	return blame_command(&front);
}

struct error *record(const struct record_options *options, struct sink *sink,
		     struct record_result *result, struct warnings *warnings)
{
	return record_by(options, (struct recording_job){recorder_run, sink}, result, warnings);
}
