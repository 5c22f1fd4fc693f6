#include "record/recorder.h"

#include "base/clock.h"
#include "record/leftovers.h"
#include "record/means.h"
#include "record/permission.h"
#include "record/tracers.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define FLUSH_INTERVAL (20 * MILLISECOND)
#define SCAN_INTERVAL_AT_END (20 * MILLISECOND)
/* Longer than any wait of a tracer, but that for the rest of a transfer that it has repaired. */
#define TIME_TO_LET_GO NANOSECONDS_PER_SECOND
/* A thread that was just let go may still count as traced, and so may one that a debugger has. */
enum { REFUSALS_WORTH_TELLING = 3 };

void recorder_fail(struct recorder *recorder, struct error *error)
{
	if (recorder->failure)
		error_destroy(error);
	else
		recorder->failure = error;
}

void recorder_refused(struct recorder *recorder, struct thread *thread)
{
	if (++thread->refusals < REFUSALS_WORTH_TELLING)
		return;
	pace_forfeit(&recorder->pace, &thread->account);
	if (!recorder->refusal)
		recorder->refusal =
			permission_error(thread->tid, recorder->options->command != NULL);
}

/*
 * This takes about a twentieth of a processor at most, and next to nothing while the machine starts
 * no thread. An id is given out before /proc shows it, hence two scans.
 */
struct error *recorder_scan_if_due(struct recorder *recorder)
{
	const uint64_t pause_per_time_spent = 20, longest_pause = 200 * MILLISECOND;
	uint64_t now = clock_nanoseconds();
	if (now < recorder->next_scan)
		return NULL;
	recorder->scan_gap = now - recorder->last_check;
	recorder->last_check = now;
	uint64_t newest = proc_newest_id();
	if (newest && newest == recorder->newest_ids[1] &&
	    now < recorder->last_scan + longest_pause)
		return NULL;
	recorder->newest_ids[1] = recorder->newest_ids[0];
	recorder->newest_ids[0] = newest;
	uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
	TRY(family_scan(&recorder->family));
	recorder->last_scan = now;
	recorder->next_scan =
		now + (clock_read(CLOCK_THREAD_CPUTIME_ID) - start) * pause_per_time_spent;
	return NULL;
}

static void write_off(struct recorder *recorder, struct thread *thread, bool is_last)
{
	pace_forfeit(&recorder->pace, &thread->account);
	if (!is_last)
		return;
	pace_forfeit(&recorder->pace, &(struct pace_account){.credit = thread->process->unpaid});
	thread->process->unpaid = 0;
}

void recorder_meet_and_part(struct recorder *recorder)
{
	struct family *family = &recorder->family;
	vec_each(thread, &family->born)
		recorder->watch->meet(recorder, *thread);
	family->born.count = 0;
	size_t kept = 0;
	vec_each(each, &family->ended) {
		struct thread *thread = *each;
		if (thread->is_visited) {
			family->ended.items[kept++] = thread;
			continue;
		}
		if (recorder->watch->part)
			recorder->watch->part(recorder, thread);
		write_off(recorder, thread, thread->process->references == 1);
		family_free_thread(thread);
	}
	family->ended.count = kept;
}

void send_report(int user, struct report *report, struct error *error)
{
	if (error) {
		report->id = error->id;
		(void)snprintf(report->message, sizeof(report->message), "%s", error->message);
		(void)snprintf(report->fix, sizeof(report->fix), "%s",
			       error->fix ? error->fix : "");
	}
	(void)send(user, report, sizeof(*report), MSG_NOSIGNAL);
}

/* The first thread's loop. */
struct loop {
	struct recorder *recorder;
	struct recorder_links links;
	int signals;
	pid_t session; /* the program's */
	uint64_t end, next_flush, flushed_samples;
	bool program_has_ended, must_stop;
	struct leftovers leftovers;
};

static struct error *take_signals(struct loop *loop)
{
	struct recorder *recorder = loop->recorder;
	struct signalfd_siginfo signals[64];
	/* NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): it is set not to block */
	ssize_t size = read(loop->signals, signals, sizeof(signals));
	/* Backwards: the timers' come last, and must be heard before the exits of their threads. */
	for (size_t i = (size_t)MAX(size, 0) / sizeof(*signals); i-- > 0;) {
		int number = (int)signals[i].ssi_signo;
		loop->must_stop |= number == SIGINT || number == SIGTERM;
		if (recorder->watch->take_signal)
			TRY(recorder->watch->take_signal(recorder, number, signals[i].ssi_fd));
	}
	return NULL;
}

static struct error *look_at_leftovers(struct loop *loop)
{
	struct family *family = &loop->recorder->family;
	bool was_following = *loop->leftovers.followed;
	if (!was_following)
		TRY(family_scan(family));
	loop->must_stop |= !leftovers_are_worth_following(&loop->leftovers, family, loop->session);
	if (*loop->leftovers.followed && !was_following) {
		struct report report = {.kind = REPORT_DAEMON};
		memcpy(report.message, loop->leftovers.followed, THREAD_NAME_SIZE);
		send_report(loop->links.user, &report, NULL);
	}
	return NULL;
}

/* Lets go of the lock meanwhile. */
static struct error *flush_and_sleep(struct loop *loop, struct pollfd *sources, size_t count)
{
	struct recorder *recorder = loop->recorder;
	uint64_t now = clock_nanoseconds(), wake = MIN(recorder->next_tick, loop->end);
	bool has_news = recorder->result.samples != loop->flushed_samples;
	bool flushes = (has_news && now >= loop->next_flush) || now >= recorder->sink->flush_by;
	uint64_t missed = recorder->pace.missed / recorder->pace.period;
	if (flushes) {
		loop->flushed_samples = recorder->result.samples;
		loop->next_flush = now + FLUSH_INTERVAL;
	}
	if (loop->program_has_ended)
		wake = MIN(wake, now + SCAN_INTERVAL_AT_END);
	pthread_mutex_unlock(&recorder->lock);
	struct error *error = flushes ? recorder->sink->flush(recorder->sink, missed) : NULL;
	wake = MIN(wake, recorder->sink->flush_by);
	now = clock_nanoseconds();
	struct timespec pause = timespec_of(wake - MIN(wake, now));
	if (!error)
		ppoll(sources, count, &pause, NULL);
	pthread_mutex_lock(&recorder->lock);
	return error;
}

static struct error *run_round(struct loop *loop)
{
	struct recorder *recorder = loop->recorder;
	const struct recorded_command *command = loop->links.command;
	struct pollfd sources[] = {
		{loop->signals, POLLIN, 0},
		{loop->links.user, POLLIN, 0},
		{command && !loop->program_has_ended ? command->ended : -1, POLLIN, 0}};
	TRY(flush_and_sleep(loop, sources, ARRAY_SIZE(sources)));
	if (sources[0].revents)
		TRY(take_signals(loop));
	uint64_t now = clock_nanoseconds();
	if (now >= recorder->next_tick)
		TRY(recorder->watch->tick(recorder));
	loop->program_has_ended |=
		command ? sources[2].revents != 0
			: !family_find_process(&recorder->family, recorder->first_pid);
	if (loop->program_has_ended)
		TRY(look_at_leftovers(loop));
	recorder_meet_and_part(recorder);
	tracers_keep_a_spare(recorder);
	loop->must_stop |= sources[1].revents || now >= loop->end ||
			   (!command && recorder->refusal && recorder->result.samples == 0);
	return take_error(&recorder->failure);
}

/* Asks for short turns, which Linux 6.12 gives sooner on a busy machine. It takes no privilege. */
static void ask_to_wake_promptly(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t slice, deadline, period;
	} attributes = {0};
	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) != 0 ||
	    attributes.policy != SCHED_OTHER)
		return;
	attributes.slice = 500 * MICROSECOND;
	(void)syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/* Call this after the keeper's fork, so that the command inherits none of it. */
static void go_own_way(void)
{
	setsid();
	prctl(PR_SET_NAME, "record-tracer");
	ask_to_wake_promptly();
	struct rlimit files; /* each thread takes one */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static struct error *find_program(struct loop *loop)
{
	struct recorder *recorder = loop->recorder;
	struct recorded_command *command = loop->links.command;
	struct proc_status status = {0};
	struct proc_stat stat;
	if (command)
		TRY(command_create(command));
	pid_t id = command ? command->pid : recorder->options->pid;
	if (!proc_read_status(id, &status) || !proc_read_stat(id, &stat))
		return error_fix(error_new(FINDING_NO_PROCESS, "there is no process %d", id),
				 "find its id with `pgrep NAME`");
	recorder->first_pid = status.pid;
	recorder->family.keeper = command ? command->keeper : 0;
	recorder->family.has_begun = command != NULL;
	loop->session = stat.session;
	return family_add(&recorder->family, 0, status.pid, status.pid, 0);
}

static struct error *begin(struct loop *loop, struct warnings *warnings)
{
	struct recorder *recorder = loop->recorder;
	const struct record_options *options = recorder->options;
	TRY(find_program(loop));
	go_own_way();
	TRY(choose_means(recorder, warnings));
	sigset_t all;
	sigfillset(&all);
	sigdelset(&all, SIGCHLD); /* each stop sends one */
	if ((loop->signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK)) < 0)
		return error_from_errno("create", "a signalfd");
	recorder->pace = pace_at(options->frequency ? options->frequency : DEFAULT_RECORD_FREQUENCY,
				 recorder->technique->usual_samples_per_stop);
	recorder->sink->begin(recorder->sink,
			      (struct sample_layout){recorder->pace.period,
						     recorder->technique->has_branches,
						     options->call_chains});
	if (!options->command)
		TRY(family_scan(&recorder->family));
	recorder->family.has_begun = true;
	recorder->watch->begin(recorder);
	tracers_keep_a_spare(recorder);
	if (options->command)
		TRY(command_start(loop->links.command));
	recorder->last_check = recorder->last_scan = clock_nanoseconds();
	if (options->duration)
		loop->end = recorder->last_check + options->duration * NANOSECONDS_PER_SECOND;
	recorder_meet_and_part(recorder);
	send_report(loop->links.user, &(struct report){REPORT_BEGUN, .pid = recorder->first_pid},
		    NULL);
	return NULL;
}

static struct error *finish(struct recorder *recorder, struct warnings *warnings)
{
	recorder_meet_and_part(recorder);
	vec_each(member, &recorder->family.threads)
		write_off(recorder, member->thread, true);
	if (recorder->watch->end)
		recorder->watch->end(recorder);
	recorder->result.missed_samples = recorder->pace.missed / recorder->pace.period;
	TRY(take_error(&recorder->failure));
	TRY(explain_shortfall(recorder, warnings));
	return recorder->sink->finish(recorder->sink, recorder->result.missed_samples);
}

static void recorder_deinit(struct recorder *recorder)
{
	vec_each(state, &recorder->spare_states)
		recorder->technique->destroy(*state);
	vec_deinit(&recorder->spare_states);
	births_deinit(&recorder->births);
	vec_deinit(&recorder->by_timer);
	vec_deinit(&recorder->timerless);
	family_deinit(&recorder->family);
	modules_deinit(&recorder->modules);
	error_destroy(recorder->failure);
	error_destroy(recorder->refusal);
	recorder->sink->deinit(recorder->sink);
}

void recorder_run(const struct record_options *options, void *sink, struct recorder_links links)
{
	struct recorder recorder = {.options = options, .sink = sink, .watcher = gettid()};
	struct loop loop = {&recorder, links, .signals = -1, .end = UINT64_MAX};
	SCOPED(warnings_deinit) struct warnings warnings = {0};
	pthread_mutex_lock(&recorder.lock);
	struct error *error = begin(&loop, &warnings);
	while (!error && !loop.must_stop)
		error = run_round(&loop);
	bool lingers = !tracers_end(&recorder, clock_nanoseconds() + TIME_TO_LET_GO);
	if (!error)
		error = finish(&recorder, &warnings);
	recorder.is_finished = true;

	vec_each(warning, &warnings.list)
		send_report(links.user, &(struct report){.kind = REPORT_WARNING}, *warning);
	if (error)
		send_report(links.user, &(struct report){.kind = REPORT_FAILURE}, error);
	error_destroy(error);
	recorder.result.own_nanoseconds = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	send_report(links.user,
		    &(struct report){REPORT_RESULT, .result = recorder.result, .lingers = lingers},
		    NULL);

	/* Whoever reads pgokit's output must not wait for this process. */
	for (int fd = STDIN_FILENO; lingers && fd <= STDERR_FILENO; fd++)
		close(fd);
	tracers_end(&recorder, UINT64_MAX);
	pthread_mutex_unlock(&recorder.lock);
	recorder_deinit(&recorder);
	if (links.command && links.command->keeper > 0) {
		command_deinit(links.command);
		waitpid(links.command->keeper, NULL, 0);
	}
}
