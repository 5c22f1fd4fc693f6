#include "cli/drop_in/drop_in.h"

#include "base/file_guard.h"
#include "base/response_file.h"
#include "cli/drop_in/original.h"
#include "cli/drop_in/tool.h"
#include "cli/terminal.h"

#include <ctype.h>
#include <stdio.h>
#include <unistd.h>

static const struct tool *const tools[] = {
	&perf2bolt_tool,
	&llvm_profgen_tool,
	&create_llvm_prof_tool,
	&create_gcov_tool,
	&merge_fdata_tool,
	&llvm_profdata_tool,
	&generate_propeller_profiles_tool,
	&profile_merger_tool,
};

static bool is_version_suffix(const char *text)
{
	return text[0] == '-' && isdigit((unsigned char)text[1]) &&
	       text[1 + strspn(text + 1, "0123456789.")] == '\0';
}

const struct tool *find_tool(const char *path)
{
	const char *name = file_name(path);
	for (size_t i = 0; i < ARRAY_SIZE(tools); i++) {
		if (!starts_with(name, tools[i]->name))
			continue;
		const char *rest = name + strlen(tools[i]->name);
		if (!*rest || is_version_suffix(rest))
			return tools[i];
	}
	return NULL;
}

const char *tool_name(size_t index)
{
	return index < ARRAY_SIZE(tools) ? tools[index]->name : NULL;
}

/* One line of help. `value` and `argument` follow the names and the native word. */
static void print_meaning(const char *names, const char *value, const char *native,
			  const char *argument)
{
	enum { MEANING_COLUMN = 48 };
	int width = 0;
	for (size_t span; *names; names += span + (names[span] == ' ')) {
		span = strcspn(names, " ");
		width += printf("%s%s%.*s", width ? ", " : "  ", span > 1 ? "--" : "-", (int)span,
				names);
	}
	width += printf("%s%s", *value ? "=" : "", value);
	bool has_word = native && strcmp(native, REFUSED) != 0;
	printf("%*s%s%s\n", MAX(MEANING_COLUMN - width, 1), "", native ? native : "(accepted)",
	       has_word ? argument : "");
}

static void print_options(const struct tool_option *option)
{
	for (; option && option->names; option++) {
		for (const struct choice *each = option->choices; each && each->value; each++)
			print_meaning(option->names, each->value, each->native, "");
		if (option->value_name)
			print_meaning(option->names, option->value_name, option->prefix,
				      option->value_name);
		else
			print_meaning(option->names, "", option->on, "");
		if (option->off)
			print_meaning(option->names, "false", option->off, "");
	}
}

static void print_words(const char *title, const char *const *words)
{
	for (size_t i = 0; words && words[i]; i++)
		printf("%s %s%s", i ? "" : title, words[i], words[i + 1] ? "" : "\n");
}

static void print_help(const struct tool *tool)
{
	const char *command = tool->command->name;
	printf("pgokit's %s: runs `pgokit %s`\n\nUsage: %s %s\n", tool->name, command, tool->name,
	       tool->usage);
	print_words("Defaults:", tool->defaults);
	print_words("Native words to start from:", tool->implied);
	printf("\nOptions, and what they are in `pgokit %s`:\n", command);
	print_options(tool->options);
	print_options(tool->shared_options);
	for (const struct tool *const *other = tool->other_subcommands; other && *other; other++)
		printf("\nAlso: %s %s\n", tool->name, (*other)->usage);
	puts("\nAnything else, and what is marked as refused, goes to the original if it is on "
	     "PATH.");
}

typedef VEC(char *) argument_vec;

static struct error *list_arguments(const struct translation *translation, argument_vec *arguments)
{
	vec_each(word, &translation->words)
		if (!word->is_operand)
			TRY_ALLOC(vec_push(arguments, (char *)word->text));
	TRY_ALLOC(vec_push(arguments, (char *)"--"));
	vec_each(word, &translation->words)
		if (word->is_operand)
			TRY_ALLOC(vec_push(arguments, (char *)word->text));
	TRY_ALLOC(vec_push(arguments, NULL));
	return NULL;
}

static const struct tool *choose_subcommand(const struct tool *tool, const char *word)
{
	for (const struct tool *const *other = tool->other_subcommands; word && other && *other;
	     other++)
		if (strcmp(word, (*other)->subcommand) == 0)
			return *other;
	return tool;
}

/* What the original would need to start afresh. A process runs one tool. */
static struct {
	const char *name;
	const char *const *words;
	off_t input_offset;
} invocation;

static bool has_read_pipe(void)
{
	return file_guard_current()->has_read_pipe;
}

/* An input, too, can show that it needs what is not implemented. */
static void hand_over(const struct error *error)
{
	bool is_unimplemented = error->id == FINDING_UNSUPPORTED_OPTION ||
				error->id == FINDING_UNSUPPORTED ||
				error->id == FINDING_UNSUPPORTED_ARCHITECTURE;
	if (!is_unimplemented || has_read_pipe())
		return;
	if (invocation.input_offset >= 0)
		lseek(STDIN_FILENO, invocation.input_offset, SEEK_SET);
	struct error *failure = become_original(invocation.name, invocation.words, error->message);
	if (failure)
		print_finding(failure);
	error_destroy(failure);
}

static int run_words(const struct tool *tool, const char *const *words)
{
	SCOPED(translation_deinit) struct translation translation = {0};
	SCOPED(vec_deinit) argument_vec arguments = {0};
	struct error *error = translate(tool, words, &translation);
	if (!error)
		error = list_arguments(&translation, &arguments);
	if (!error && translation.wants_help)
		print_help(tool);
	else if (!error && translation.wants_version)
		printf("%s (pgokit " PGOKIT_VERSION ")\n", tool->name);
	if (error || translation.wants_help || translation.wants_version)
		return finish(error);

	vec_each(word, &translation.words)
		if (word->note)
			print_note("%s", word->note);
	int status = run_command(tool->command, arguments.items);
	bool is_native_command = !starts_with(tool->command->name, tool->name);
	if (status != EXIT_DONE && is_native_command)
		print_note("this %s is `pgokit %s`, whose options `%s --help` pairs with its own",
			   tool->name, tool->command->name, tool->name);
	return status;
}

int run_tool(const struct tool *tool, char **words)
{
	invocation.name = file_name(words[0]);
	invocation.words = (const char *const *)words + 1;
	invocation.input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
	before_failing(hand_over);
	if (tool->uses_gflags)
		return run_words(tool, invocation.words);

	SCOPED(string_pool_deinit) struct string_pool texts = {0};
	SCOPED(vec_deinit) text_vec expanded = {0};
	struct error *error = expand_response_files(invocation.words, &texts, &expanded);
	if (error)
		return finish(error);
	/* The original cannot read that pipe again, so it gets the words that were in it. */
	if (has_read_pipe()) {
		invocation.words = expanded.items;
		file_guard_current()->has_read_pipe = false;
	}
	return run_words(choose_subcommand(tool, expanded.items[0]), expanded.items);
}
