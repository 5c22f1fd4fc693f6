/*
 * perf only attaches to the program, as it would end a command of its own whenever it failed. This
 * runs where the software recorder's tracer would, and has the same keeper.
 */
#include "always_on/perf_pipe.h"

#include "base/clock.h"
#include "record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIME_TO_ATTACH (30 * NANOSECONDS_PER_SECOND)
#define TIME_TO_ANSWER NANOSECONDS_PER_SECOND
/* One has perf empty its buffers. Two more rounds show that nothing older is left. */
enum { PINGS_AT_END_OF_PERIOD = 3, EXIT_NOT_STARTED = 127 };

struct relay {
	const struct record_options *options;
	struct perf_command *command;
	struct periods *periods;
	pid_t perf;
	int data, control, signals; /* descriptors, or -1 */
	bool at_end;
};

static struct error *cannot_start(void)
{
	return error_fix(error_new(FINDING_PERF_FAILED, "cannot start perf: %s", strerror(errno)),
			 "raise the limits on processes and open files (ulimit -u, -n)");
}

static _Noreturn void become_perf(char **words, int data, int control)
{
	sigset_t none;
	sigemptyset(&none);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (dup2(data, STDOUT_FILENO) >= 0 && fcntl(control, F_SETFD, 0) == 0)
		execvp(words[0], words);
	_exit(EXIT_NOT_STARTED);
}

static struct error *start_perf(struct relay *relay, pid_t subject)
{
	int data[2] = {-1, -1}, control[2] = {-1, -1};
	struct error *error = NULL;
	if (pipe2(data, O_CLOEXEC) != 0 || fcntl(data[0], F_SETFL, O_NONBLOCK) != 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) != 0)
		error = cannot_start();
	if (!error)
		error = perf_command_attach(relay->command, subject, control[1]);
	if (!error && (relay->perf = fork()) == 0)
		become_perf(relay->command->words.items, data[1], control[1]);
	if (!error && relay->perf < 0)
		error = cannot_start();
	relay->data = data[0];
	relay->control = control[0];
	close(data[1]);
	close(control[1]);
	return error;
}

/* One read takes all that a pipe holds. */
static struct error *read_data(struct relay *relay)
{
	uint8_t bytes[64 * KIB];
	ssize_t size = read(relay->data, bytes, sizeof(bytes));
	relay->at_end = size == 0;
	struct error *error =
		size > 0 ? tally_add(&relay->periods->tally, bytes, (size_t)size) : NULL;
	if (error_is_damage(error))
		return error;
	periods_survive(relay->periods, error);
	return NULL;
}

/* Reads perf's data until one of the other sources is ready, which are all but the first. */
static struct error *read_until(struct relay *relay, uint64_t deadline, struct pollfd *sources,
				size_t count, bool *is_ready)
{
	sources[0] = (struct pollfd){relay->data, POLLIN, 0};
	*is_ready = false;
	for (uint64_t now;
	     !relay->at_end && !*is_ready && (now = clock_nanoseconds()) < deadline;) {
		struct timespec pause = timespec_of(deadline - now);
		if (ppoll(sources, count, &pause, NULL) <= 0)
			continue;
		for (size_t i = 1; i < count; i++)
			*is_ready |= sources[i].revents != 0;
		TRY(read_data(relay));
	}
	return NULL;
}

/* perf otherwise sleeps until a buffer is half full, which may take many periods. */
static struct error *ping(struct relay *relay, uint64_t patience)
{
	static const char word[] = "ping\n";
	char answer[256];
	bool has_answered;
	(void)recv(relay->control, answer, sizeof(answer), MSG_DONTWAIT); /* any late ones */
	(void)send(relay->control, word, strlen(word), MSG_NOSIGNAL | MSG_DONTWAIT);
	struct pollfd sources[] = {{0}, {relay->control, POLLIN, 0}};
	TRY(read_until(relay, clock_nanoseconds() + patience, sources, ARRAY_SIZE(sources),
		       &has_answered));
	if (has_answered && recv(relay->control, answer, sizeof(answer), MSG_DONTWAIT) <= 0)
		return read_until(relay, UINT64_MAX, sources, 1,
				  &has_answered); /* perf is ending */
	if (has_answered)
		tally_end_round(&relay->periods->tally);
	return NULL;
}

static struct error *begin(struct relay *relay, struct recorder_links links)
{
	struct recorded_command *command = links.command;
	if (command)
		TRY(command_create(command));
	setsid();
	prctl(PR_SET_NAME, "record-tracer");
	sigset_t ending;
	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	if ((relay->signals = signalfd(-1, &ending, SFD_CLOEXEC)) < 0)
		return cannot_start();
	pid_t subject = command ? command->pid : relay->options->pid;
	TRY(start_perf(relay, subject));
	TRY(ping(relay, TIME_TO_ATTACH));
	periods_begin(relay->periods);
	if (relay->at_end)
		return NULL;
	if (command)
		TRY(command_start(command));
	send_report(links.user, &(struct report){REPORT_BEGUN, .pid = subject}, NULL);
	return NULL;
}

static struct error *follow(struct relay *relay, struct recorder_links links)
{
	struct periods *periods = relay->periods;
	uint64_t duration = relay->options->duration * NANOSECONDS_PER_SECOND;
	uint64_t end = duration ? clock_nanoseconds() + duration : UINT64_MAX;
	struct pollfd sources[] = {{0},
				   {relay->signals, POLLIN, 0},
				   {links.user, POLLIN, 0},
				   {links.command ? links.command->ended : -1, POLLIN, 0}};
	bool must_stop;
	for (;;) {
		TRY(read_until(relay, MIN(end, periods->next_end), sources, ARRAY_SIZE(sources),
			       &must_stop));
		if (must_stop || relay->at_end || clock_nanoseconds() >= end)
			break;
		for (int i = 0; i < PINGS_AT_END_OF_PERIOD; i++)
			TRY(ping(relay, TIME_TO_ANSWER));
		periods_end_one(periods, periods->tally.complete_until);
	}
	if (!relay->at_end)
		kill(relay->perf, SIGINT);
	return read_until(relay, clock_nanoseconds() + TIME_TO_ATTACH, sources, 1, &must_stop);
}

static struct error *end_perf(struct relay *relay)
{
	int status = 0;
	if (relay->perf > 0 && !relay->at_end)
		kill(relay->perf, SIGKILL);
	if (relay->perf > 0)
		waitpid(relay->perf, &status, 0);
	close(relay->data);
	close(relay->control);
	close(relay->signals);
	int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	/* A service manager signals each process. */
	if (status == 0 || number == SIGINT || number == SIGTERM)
		return NULL;
	if (number && relay->at_end)
		return was_killed("perf");
	return error_fix(
		error_new(FINDING_PERF_FAILED, "perf ended with %s %d",
			  number ? "signal" : "status", number ? number : WEXITSTATUS(status)),
		"see its messages above, or use --software; any counts so far are written");
}

static void run_relay(const struct record_options *options, void *self, struct recorder_links links)
{
	struct relay *relay = self;
	relay->options = options;
	struct error *error = begin(relay, links);
	if (!error)
		error = follow(relay, links);
	error = first_error(error, end_perf(relay));
	struct record_result result = {.samples = relay->periods->tally.samples};
	if (result.samples > 0)
		error = first_error(error, periods_finish(relay->periods));
	else if (!error)
		error = error_fix(error_new(FINDING_NO_SAMPLES, "perf took no samples"),
				  options->command ? "give the program more work, or raise -F"
						   : "record while the program is busy");
	periods_deinit(relay->periods);
	if (error)
		send_report(links.user, &(struct report){.kind = REPORT_FAILURE}, error);
	error_destroy(error);
	send_report(links.user, &(struct report){REPORT_RESULT, .result = result}, NULL);
	if (links.command && links.command->keeper > 0) {
		command_deinit(links.command);
		waitpid(links.command->keeper, NULL, 0);
	}
}

struct error *record_perf_pipe(const struct record_options *options, struct perf_command *perf,
			       struct periods *periods, struct record_result *result,
			       struct warnings *warnings)
{
	struct relay relay = {
		.command = perf, .periods = periods, .data = -1, .control = -1, .signals = -1};
	return record_by(options, (struct recording_job){run_relay, &relay}, result, warnings);
}
