#include "cli/signals.h"

#include <signal.h>

static struct file_guard *guarded;

static void clean_up(int number)
{
	file_guard_remove_temporaries(guarded);
	(void)signal(number, SIG_DFL);
	(void)raise(number);
}

/* With SIG_IGN in its place, the program that `record` starts would inherit the change. */
static void do_nothing(UNUSED int number)
{
}

static void handle(int number, void (*handler)(int))
{
	struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART}, old;
	sigfillset(&action.sa_mask);
	if (sigaction(number, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
		sigaction(number, &action, NULL);
}

void handle_signals(struct file_guard *guard)
{
	static const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGPIPE, SIGALRM,
				    SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
	guarded = guard;
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		handle(fatal[i], clean_up);
	handle(SIGXFSZ, do_nothing);
}
