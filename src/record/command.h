/*
 * Running the command as if pgokit were not there.
 *
 *   pgokit -> recorder -> keeper -> command
 *
 * The recorder is an ancestor, as Yama demands, but leaves the terminal's session, so that Ctrl-Z
 * or a kill of the job never finds it holding a thread. The keeper stays in the job as the
 * command's parent. It adopts daemons, reports the exit status, and passes on signals.
 */
#pragma once

#include "base/error.h"

#include <signal.h>

/* What the user's process had, and the command inherits. */
struct signal_settings {
	sigset_t mask;
	struct sigaction child_action;
};

/* pgokit sends the keeper one for each signal that it gets, and gets an int: the exit status. */
struct received_signal {
	int number;
	pid_t sender;
};

struct recorded_command {
	char **words;
	bool spares_stdout;
	struct signal_settings inherited;
	int user; /* the keeper's socket to pgokit; the keeper ends when that is closed */

	pid_t keeper, pid;
	int gate;  /* a socket: a byte lets the command exec, and any errno comes back */
	int ended; /* a pipe that the keeper closes at the command's end */
};

/* Those that would kill pgokit, and so are for the command. */
sigset_t forwarded_signals(void);

/* Forks the keeper, which forks a child that waits for command_start. Block all signals first. */
MUST_CHECK struct error *command_create(struct recorded_command *command);
MUST_CHECK struct error *command_start(struct recorded_command *command);
/* A command that was never started ends at once. */
void command_deinit(struct recorded_command *command);
