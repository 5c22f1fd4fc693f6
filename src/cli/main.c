#include "cli/commands.h"
#include "cli/drop_in/drop_in.h"
#include "cli/signals.h"
#include "cli/terminal.h"

#include <stdio.h>

static void print_help(void)
{
	puts("pgokit: " PGOKIT_SUMMARY "\n\n"
	     "Usage: pgokit COMMAND [OPTION...]\n\nCommands:");
	for (size_t i = 0; commands[i]; i++)
		printf("  %-10s%s\n", commands[i]->name, commands[i]->summary);
	puts("\nThese tools' own command lines work too, as a COMMAND or through a link of that "
	     "name:");
	for (size_t i = 0; tool_name(i); i++)
		printf(i ? ", %s" : "  %s", tool_name(i));
	puts("\n\n`pgokit COMMAND --help` lists a command's options, with examples.");
}

static int run(int argc, char **argv)
{
	const struct tool *tool = argc > 0 ? find_tool(argv[0]) : NULL;
	if (tool)
		return run_tool(tool, argv);
	const char *name = argc > 1 ? argv[1] : "";
	tool = find_tool(name);
	if (tool)
		return run_tool(tool, argv + 1);
	for (size_t i = 0; commands[i]; i++)
		if (strcmp(name, commands[i]->name) == 0)
			return run_command(commands[i], argv + 2);

	if (strcmp(name, "--version") == 0) {
		puts("pgokit " PGOKIT_VERSION);
		return finish(NULL);
	}
	if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
		print_help();
		return finish(NULL);
	}
	struct error *error = argc > 1 ? error_new(FINDING_USAGE, "unknown command '%s'", name)
				       : error_new(FINDING_USAGE, "no command is given");
	return finish(error_fix(error, "`pgokit --help` lists the commands"));
}

int main(int argc, char **argv)
{
	static struct file_guard guard;
	file_guard_begin(&guard);
	handle_signals(&guard);
	int status = run(argc, argv);
	file_guard_end(&guard);
	return status;
}
