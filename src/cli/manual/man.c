#include "cli/manual/manual.h"

#include <ctype.h>
#include <stdio.h>

/* So that roff neither obeys the text nor prettifies it: it must survive copying into a shell. */
static void print_escaped(const char *text)
{
	static const char special[] = "\\-'`^~\"";
	static const char *const escapes[] = {"\\e",   "\\-",	"\\(aq", "\\(ga",
					      "\\(ha", "\\(ti", "\\(dq"};
	for (const char *at = text; *at; at++) {
		const char *found = strchr(special, *at);
		if (*at == '.' && (at == text || at[-1] == '\n'))
			printf("\\&");
		if (found)
			printf("%s", escapes[found - special]);
		else
			putchar(*at);
	}
}

static void print_between(const char *before, const char *text, const char *after)
{
	printf("%s", before);
	print_escaped(text);
	printf("%s", after);
}

/* `name` is that of a command, or "". There is no date, so that builds are reproducible. */
static void print_title(const char *name, const char *summary)
{
	printf(".TH PGOKIT%s", *name ? "\\-" : "");
	for (const char *at = name; *at; at++)
		putchar(toupper((unsigned char)*at));
	/* Options and paths must not be hyphenated. */
	puts(" 1 \"\" \"pgokit " PGOKIT_VERSION "\" \"pgokit manual\"\n.nh\n.ad l\n.SH NAME");
	print_between(*name ? "pgokit\\-" : "pgokit", name, " \\- ");
	putchar(tolower((unsigned char)*summary));
	print_between("", summary + 1, "\n");
}

static void print_ending(const struct folders *folders, bool is_main)
{
	puts(".SH EXIT STATUS\n"
	     ".TP\n0\nDone.\n"
	     ".TP\n1\nA check said no.\n"
	     ".TP\n2\nIt could not be done. The message gives the cause and a remedy.\n"
	     ".SH SEE ALSO");
	if (!is_main)
		puts(".BR pgokit (1)\n.PP");
	print_between("The whole manual is in\n.I \"", folders->documents, "\"\n");
}

void print_main_page(const struct folders *folders)
{
	print_title("", PGOKIT_SUMMARY);
	puts(".SH SYNOPSIS\n.B pgokit\nCOMMAND [OPTION...]\n.br\n"
	     ".B pgokit\n\\-\\-help | \\-\\-version\n"
	     ".SH DESCRIPTION\n"
	     "Inputs are recognised by their content, and may be compressed with gzip or zstd.\n"
	     "The file name \\- is standard input or output.\n"
	     "An output appears whole or not at all.\n"
	     ".SH COMMANDS");
	for (size_t i = 0; commands[i]; i++) {
		print_between(".TP\n.BR pgokit\\-", commands[i]->name, " (1)\n");
		print_between("", commands[i]->summary, ".\n");
	}
	puts(".SH IN PLACE OF OTHER TOOLS\n"
	     "These tools\\(aq own command lines work too, as a COMMAND or through a link of that "
	     "name:");
	for (size_t i = 0; tool_name(i); i++)
		print_between(".BR ", tool_name(i), tool_name(i + 1) ? " ,\n" : " .\n");
	puts("Each has \\-\\-help.\n.SH ENVIRONMENT\n.TP\n.B NO_COLOR\nTurns colour off.\n.TP\n"
	     ".B DEBUGINFOD_URLS\nServers to ask for binaries and debug files, by build id.\n"
	     ".SH FILES");
	print_between(".TP\n.I \"", folders->drop_ins, "\"\n");
	puts("Links to pgokit, named after those tools.\n"
	     "Put this folder first on PATH to use them.");
	print_ending(folders, true);
}

static void print_option(const struct command *command, const struct option *option)
{
	puts(".TP");
	if (option->letter)
		printf("\\fB\\-%c\\fR, ", option->letter);
	print_between("\\fB\\-\\-", option->name, "\\fR");
	if (option->value_name)
		print_between(" \\fI", option->value_name, "\\fR");
	print_between("\n", option->help, "\n");
	if (value_kind(option) == VALUE_FORMAT && command->format_name) {
		printf(".br\nFormats:");
		for (size_t i = 0; command->format_name(i); i++)
			print_between(i ? ", " : " ", command->format_name(i), "");
		putchar('\n');
	}
}

void print_command_page(const struct command *command, const struct folders *folders)
{
	print_title(command->name, command->summary);
	print_between(".SH SYNOPSIS\n.B pgokit ", command->name, "\n");
	print_between("", command->usage, "\n.SH OPTIONS\n");
	for (const struct option *option = command->options; option->name; option++)
		print_option(command, option);
	print_option(command, &help_option);
	print_between(".SH EXAMPLES\n.EX\n", command->examples, ".EE\n");
	print_ending(folders, false);
}
