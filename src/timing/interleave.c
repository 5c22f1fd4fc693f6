#include "timing/interleave.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_ROUNDS = 5000 };

struct session {
	struct runner *runner;
	struct timing *timing;
	int log;
	bool uses_exec;
	uint64_t random;
	VEC(struct timed_command *) order;
};

static void session_deinit(struct session *session)
{
	close(session->log);
	vec_deinit(&session->order);
}

/* Whether the command is one program with arguments and redirections, and nothing more. */
static bool is_simple(const char *command)
{
	size_t name_length = strcspn(command, " \t");
	if (strcspn(command, "=<>$'\"\\") < name_length)
		return false;
	char quote = 0;
	for (const char *at = command; *at; at++) {
		if (*at == '\\' && quote != '\'' && at[1])
			at++;
		else if (quote ? *at == quote : *at == '\'' || *at == '"')
			quote = quote ? '\0' : *at;
		else if (!quote && (strchr(";|()`\n", *at) ||
				    (*at == '&' && (at == command || !strchr("<>", at[-1])))))
			return false;
	}
	return true;
}

/* `exec` takes no built-in command. The shell knows which those are. */
static struct error *names_a_program(struct session *session, const char *command, bool *answer)
{
	SCOPED(free_pointer) char *name = strndup(command, strcspn(command, " \t"));
	TRY_ALLOC(name);
	const char *script = "case $(command -v -- \"$1\") in */*) ;; *) exit 1 ;; esac";
	struct child child = {.words = (const char *[]){"/bin/sh", "-c", script, "sh", name, NULL},
			      .log = session->log};
	struct outcome outcome;
	TRY(run_child(session->runner, &child, &outcome));
	*answer = outcome.status == 0;
	return NULL;
}

/* The kernel tells how long a process was queued only to its parent, so the shell makes way. */
static struct error *choose_exec(struct session *session)
{
	session->uses_exec = true;
	vec_each(command, &session->timing->commands)
		for (size_t i = 0; i < session->timing->part_count && session->uses_exec; i++) {
			session->uses_exec = is_simple(command->parts[i]);
			if (session->uses_exec)
				TRY(names_a_program(session, command->parts[i],
						    &session->uses_exec));
		}
	return NULL;
}

static struct error *unexpected_end(const struct session *session, const char *command, int status,
				    int expected)
{
	SCOPED(writer_deinit) struct writer fix = {0};
	put_text(&fix,
		 session->timing->survives_failures
			 ? "run it by hand; it must end the same way every time"
			 : "mend the command, or end it with `|| true` if that is as it should be");
	put_log_tail(&fix, session->log);
	return error_fix_from(error_new(FINDING_COMMAND_FAILED, "`%s` %s, and not with %d", command,
					describe_status(status).text, expected),
			      &fix);
}

static struct error *run_once(struct session *session, struct timed_command *command, bool counts)
{
	double wall = 0, cpu = 0, queued = 0;
	for (size_t i = 0; i < session->timing->part_count; i++) {
		const struct expected_run *expected = &session->timing->expected[i];
		SCOPED(writer_deinit) struct writer line = {0};
		put_format(&line, "%s%s", session->uses_exec ? "exec " : "", command->parts[i]);
		struct child child = {
			.words = (const char *[]){"/bin/sh", "-c", "--", writer_text(&line), NULL},
			.log = session->log,
			.time_limit = expected->time_limit,
			.awaits_descendants = true,
		};
		TRY(writer_error(&line));
		if (ftruncate(session->log, 0) != 0)
			return error_from_errno("empty", "the commands' log");
		struct outcome outcome;
		TRY(run_child(session->runner, &child, &outcome));
		if (outcome.status != expected->status) {
			command->failure = unexpected_end(session, command->parts[i],
							  outcome.status, expected->status);
			return NULL;
		}
		wall += outcome.wall;
		cpu += outcome.cpu;
		queued += outcome.first_thread_queued;
		command->first_thread_cpu += outcome.first_thread_cpu;
		command->all_cpu += outcome.cpu;
	}
	if (counts)
		TRY_ALLOC(vec_push(&command->wall, wall) && vec_push(&command->cpu, cpu) &&
			  vec_push(&command->unqueued, wall - queued));
	return NULL;
}

static struct error *run_round(struct session *session, bool counts)
{
	struct timing *timing = session->timing;
	struct timed_command **order = session->order.items;
	for (size_t left = session->order.count; left > 0; left--) {
		size_t pick = random_below(&session->random, left);
		struct timed_command *command = order[pick];
		order[pick] = order[left - 1];
		order[left - 1] = command;
		if (!command->failure)
			TRY(run_once(session, command, counts));
		if (command->failure &&
		    (!timing->survives_failures || command == timing->commands.items))
			return take_error(&command->failure);
	}
	timing->rounds += counts;
	return NULL;
}

static struct error *estimate(struct timing *timing)
{
	const double nearly_all = 0.98;
	timing->discounts_queueing = timing->is_narrow = true;
	vec_each(command, &timing->commands)
		timing->discounts_queueing &=
			command->failure ||
			command->first_thread_cpu > nearly_all * command->all_cpu;
	const struct timed_command *first = timing->commands.items;
	vec_each(command, &timing->commands) {
		if (command->failure)
			continue;
		TRY(timing->discounts_queueing
			    ? estimate_speedup(&first->unqueued, &command->unqueued,
					       &command->speedup)
			    : estimate_speedup(&first->wall, &command->wall, &command->speedup));
		TRY(estimate_speedup(&first->cpu, &command->cpu, &command->cpu_speedup));
		timing->is_narrow &= is_narrow(command->speedup, timing->rounds, timing->precision);
	}
	return NULL;
}

static struct error *run_rounds(struct session *session)
{
	struct timing *timing = session->timing;
	double start = clock_seconds();
	/* To fill the caches. */
	TRY(run_round(session, false));
	for (size_t next_look = MIN_PAIRS; !timing->is_narrow;) {
		TRY(run_round(session, true));
		double spent = clock_seconds() - start;
		bool is_last = timing->rounds == MAX_ROUNDS ||
			       (timing->rounds >= MIN_PAIRS &&
				spent + spent / (double)timing->rounds > timing->time_limit);
		if (timing->rounds == next_look || is_last) {
			TRY(estimate(timing));
			next_look += next_look / 4;
		}
		if (is_last)
			break;
		if (session->runner->tick)
			session->runner->tick(session->runner->observer);
	}
	return NULL;
}

struct error *time_interleaved(struct runner *runner, struct timing *timing)
{
	SCOPED(session_deinit)
	struct session session = {runner, timing, memfd_create("log", MFD_CLOEXEC),
				  .random = clock_nanoseconds()};
	if (session.log < 0 || fcntl(session.log, F_SETFL, O_APPEND) != 0)
		return error_from_errno("create", "the commands' log");
	vec_each(command, &timing->commands)
		TRY_ALLOC(vec_push(&session.order, command));
	TRY(choose_exec(&session));
	TRY(run_rounds(&session));
	vec_each(command, &timing->commands)
		if (!command->failure) {
			command->median_wall = median(&command->wall);
			command->median_cpu = median(&command->cpu);
		}
	return NULL;
}

void timing_deinit(struct timing *timing)
{
	vec_each(command, &timing->commands) {
		error_destroy(command->failure);
		vec_deinit(&command->wall);
		vec_deinit(&command->cpu);
		vec_deinit(&command->unqueued);
	}
	vec_deinit(&timing->commands);
}
