/* make-manual (bash | zsh | man FOLDER DROP-IN-FOLDER DOCUMENT-FOLDER): run by the build. */
#include "cli/manual/manual.h"
#include "cli/terminal.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

const struct option help_option = {
	.letter = 'h', .name = "help", .help = "list the options, with examples"};

enum value_kind value_kind(const struct option *option)
{
	static const struct {
		const char *name;
		enum value_kind kind;
	} kinds[] = {
		{"FILE", VALUE_FILE},	  {"PATHS", VALUE_FILE},
		{"DIR", VALUE_FOLDER},	  {"WEIGHT,FILE", VALUE_FILE_AFTER_COMMA},
		{"FORMAT", VALUE_FORMAT}, {"PID", VALUE_PROCESS},
	};
	if (!option->value_name)
		return VALUE_NONE;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strcmp(option->value_name, kinds[i].name) == 0)
			return kinds[i].kind;
	return VALUE_FREE;
}

void print_formats(const struct command *command)
{
	for (size_t i = 0; command->format_name && command->format_name(i); i++)
		printf("%s%s", i ? " " : "", command->format_name(i));
}

/* `command` is NULL for the main page. */
static struct error *write_page(const char *folder, const struct command *command,
				const struct folders *folders)
{
	char path[PATH_MAX];
	(void)snprintf(path, sizeof(path), "%s/pgokit%s%s.1", folder, command ? "-" : "",
		       command ? command->name : "");
	if (!freopen(path, "w", stdout))
		return error_from_errno("create", path);
	if (command)
		print_command_page(command, folders);
	else
		print_main_page(folders);
	return fflush(stdout) == 0 && !ferror(stdout) ? NULL : error_from_errno("write", path);
}

static struct error *write_pages(const char *folder, const struct folders *folders)
{
	if (mkdir(folder, ACCESSPERMS) != 0 && errno != EEXIST)
		return error_from_errno("create", folder);
	for (size_t i = 0; commands[i]; i++)
		TRY(write_page(folder, commands[i], folders));
	return write_page(folder, NULL, folders);
}

int main(int count, char **words)
{
	if (count == 5 && strcmp(words[1], "man") == 0)
		return finish(write_pages(words[2], &(struct folders){words[3], words[4]}));
	if (count == 2 && strcmp(words[1], "bash") == 0)
		print_bash_completion();
	else if (count == 2 && strcmp(words[1], "zsh") == 0)
		print_zsh_completion();
	else
		return finish(error_new(FINDING_USAGE, "the first word must be bash, zsh or man"));
	return finish(NULL);
}
