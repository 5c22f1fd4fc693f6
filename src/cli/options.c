#include "cli/options.h"

#include "base/lines.h"
#include "base/writer.h"
#include "cli/json.h"
#include "cli/terminal.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

struct error *usage_error(const struct call *call, const char *format, ...)
{
	const struct command *command = call->command;
	char message[512];
	va_list values;
	va_start(values, format);
	(void)vsnprintf(message, sizeof(message), format, values);
	va_end(values);
	return error_fix(error_new(FINDING_USAGE, "%s", message),
			 "pgokit %s %s (see `pgokit %s --help`)", command->name, command->usage,
			 command->name);
}

static uint64_t bit_of(const struct call *call, const struct option *option)
{
	return UINT64_C(1) << (option - call->command->options);
}

bool was_given(const struct call *call, const char *name)
{
	const struct option *option = call->command->options;
	while (option->name && strcmp(option->name, name) != 0)
		option++;
	return call->given & bit_of(call, option);
}

struct error *check_takes_only(const struct call *call, const char *names, const char *subject)
{
	for (const struct option *option = call->command->options; option->name; option++) {
		if (has_word(names, option->name) || !(call->given & bit_of(call, option)))
			continue;
		return error_fix(option->letter
					 ? error_new(FINDING_USAGE, "-%c (--%s) is not for %s",
						     option->letter, option->name, subject)
					 : error_new(FINDING_USAGE, "--%s is not for %s",
						     option->name, subject),
				 "leave it out");
	}
	return NULL;
}

struct error *check_output(const struct call *call, const char *output)
{
	if (!output)
		return usage_error(call, "no output is given (-o)");
	char target[PATH_MAX + 1];
	if (call->json && follow_output(output, target) == STDOUT_FILENO)
		return usage_error(call, "--json and -o %s both want standard output", output);
	return NULL;
}

/* Sets `value` to what is joined to the option, as in -j4 or --jobs=4, or to NULL. */
static const struct option *find_option(const struct command *command, const char *word,
					const char **value)
{
	bool is_long = word[1] == '-';
	size_t length = is_long ? strcspn(word + 2, "=") : 0;
	const char *rest = word + 2 + length;
	*value = *rest ? rest + is_long : NULL;
	for (const struct option *option = command->options; option->name; option++)
		if (is_long ? strlen(option->name) == length &&
				      strncmp(option->name, word + 2, length) == 0
			    : option->letter == word[1])
			return option;
	return NULL;
}

static struct error *set_number(const struct call *call, const struct option *option,
				const char *value, uint64_t *number)
{
	char *end;
	errno = 0;
	*number = strtoull(value, &end, 10);
	if (isdigit((unsigned char)*value) && !*end && !errno && *number >= option->minimum &&
	    *number <= option->maximum)
		return NULL;
	return usage_error(call, "--%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			   option->name, option->minimum, option->maximum, value);
}

static struct error *add_numbers(const struct call *call, const struct option *option,
				 const char *value, number_vec *numbers)
{
	SCOPED(free_pointer) char *list = strdup(value);
	TRY_ALLOC(list);
	for (char *rest = list; rest;) {
		uint64_t *number = vec_add(numbers);
		TRY_ALLOC(number);
		TRY(set_number(call, option, strsep(&rest, ","), number));
	}
	return NULL;
}

static struct error *set_percent(const struct call *call, const struct option *option,
				 const char *value, double *share)
{
	char *end;
	*share = strtod(value, &end);
	bool is_change = option->type == OPTION_CHANGE;
	bool is_in_range =
		is_change ? *share > -100 && *share <= UINT32_MAX : *share >= 0 && *share <= 100;
	if (end != value && is_in_range && (!*end || strcmp(end, "%") == 0))
		return NULL;
	return usage_error(call, "--%s takes a percentage %s, not '%s'", option->name,
			   is_change ? "above -100" : "from 0 to 100", value);
}

static struct error *set_decimal(const struct call *call, const struct option *option,
				 const char *value, double *number)
{
	char *end;
	*number = strtod(value, &end);
	if (end != value && !*end && *number >= 0 && *number <= UINT32_MAX)
		return NULL;
	return usage_error(call, "--%s takes a number such as 0.5, not '%s'", option->name, value);
}

static void *field_of(const struct call *call, const struct option *option)
{
	return (char *)call->settings + option->offset;
}

static struct error *set_option(const struct call *call, const struct option *option,
				const char *value, bool *wants_json)
{
	void *field = option->type == OPTION_JSON ? wants_json : field_of(call, option);
	if (!option->value_name) {
		*(bool *)field = true;
		return value ? usage_error(call, "--%s takes no value", option->name) : NULL;
	}
	if (!value || !*value)
		return usage_error(call, "--%s needs a value", option->name);
	if (option->type == OPTION_NUMBER)
		return set_number(call, option, value, field);
	if (option->type == OPTION_NUMBERS)
		return add_numbers(call, option, value, field);
	if (option->type == OPTION_PERCENT || option->type == OPTION_CHANGE)
		return set_percent(call, option, value, field);
	if (option->type == OPTION_DECIMAL)
		return set_decimal(call, option, value, field);
	if (option->type == OPTION_WORDS) {
		word_vec *values = field;
		return vec_push(values, value) ? NULL : error_no_memory();
	}
	if (*(const char **)field)
		return usage_error(call, "--%s is given twice", option->name);
	*(const char **)field = value;
	return NULL;
}

static struct error *parse(struct call *call, bool *wants_help, bool *wants_json)
{
	bool options_ended = false;
	for (char *const *word = call->words; *word; word++) {
		if (options_ended || (*word)[0] != '-' || (*word)[1] == '\0') {
			TRY_ALLOC(vec_push(&call->operands, *word));
			options_ended |= call->command->stops_at_operand;
		} else if (strcmp(*word, "--") == 0) {
			options_ended = true;
		} else if (strcmp(*word, "--help") == 0 || strcmp(*word, "-h") == 0) {
			*wants_help = true;
		} else {
			const char *value;
			const struct option *option = find_option(call->command, *word, &value);
			if (!option)
				return usage_error(call, "unknown option %s", *word);
			if (option->value_name && !value && word[1])
				value = *++word;
			TRY(set_option(call, option, value, wants_json));
			call->given |= bit_of(call, option);
		}
	}
	TRY_ALLOC(vec_push(&call->operands, NULL));
	call->operands.count--;
	return NULL;
}

static void print_help(const struct command *command)
{
	enum { HELP_COLUMN = 30 };
	printf("%s\n\nUsage: pgokit %s %s\n\nOptions:\n", command->summary, command->name,
	       command->usage);
	for (const struct option *option = command->options; option->name; option++) {
		int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
		width += printf("--%s %s", option->name,
				option->value_name ? option->value_name : "");
		printf("%*s%s\n", MAX(HELP_COLUMN - width, 1), "", option->help);
	}
	for (size_t i = 0; command->format_name && command->format_name(i); i++)
		printf("%s%s%s", i ? ", " : "\nFormats:\n  ", command->format_name(i),
		       command->format_name(i + 1) ? "" : "\n");
	printf("\nExamples:\n%s", command->examples);
}

static void call_deinit(struct call *call)
{
	for (const struct option *option = call->command->options; option->name; option++)
		if (option->type == OPTION_WORDS || option->type == OPTION_NUMBERS)
			vec_deinit(field_of(call, option));
	vec_deinit(&call->operands);
}

int run_command(const struct command *command, char *const *words)
{
	SCOPED(call_deinit)
	struct call call = {.command = command, .words = words, .settings = command->settings};
	bool wants_help = false, wants_json = false;
	struct error *error = parse(&call, &wants_help, &wants_json);
	if (error)
		return finish(error);
	if (wants_help) {
		print_help(command);
		return finish(NULL);
	}

	SCOPED(json_deinit) struct json json = {0};
	if (wants_json) {
		json_init(&json, true);
		call.json = &json;
	}
	error = command->check(&call);
	return error ? finish(error) : command->run(&call);
}
