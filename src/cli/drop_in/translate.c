/* Parses a command line as LLVM's and Google's option libraries do. */
#include "base/writer.h"
#include "cli/drop_in/tool.h"

#include <strings.h>

struct parser {
	const struct tool *tool;
	struct translation *translation;
	size_t operand_count;
};

static struct error *with_usage(const struct tool *tool, struct error *error)
{
	return error_fix(error, "%s %s (see `%s --help`)", tool->name, tool->usage, tool->name);
}

static struct error *refuse(const struct tool *tool, const char *word, const char *value)
{
	return error_fix(
		error_new(FINDING_UNSUPPORTED_OPTION, "pgokit's %s does not implement %s%s%s",
			  tool->name, word, value ? " " : "", value ? value : ""),
		"leave it out, or put the original tool on PATH; `%s --help` lists what is taken",
		tool->name);
}

bool translation_has(const struct translation *translation, const char *native)
{
	vec_each(word, &translation->words)
		if (!word->is_operand && strcmp(word->text, native) == 0)
			return true;
	return false;
}

void translation_drop(struct translation *translation, const char *native)
{
	size_t length = strcspn(native, "=");
	for (size_t i = translation->words.count; i-- > 0;) {
		const struct native_word *word = &translation->words.items[i];
		bool stays = word->is_operand || (word->source && word->source->overrules);
		if (!stays && strcspn(word->text, "=") == length &&
		    strncmp(word->text, native, length) == 0)
			vec_remove(&translation->words, i, 1);
	}
}

static struct error *add_word(struct translation *translation, struct native_word word)
{
	if (!word.is_operand && !(word.source && (word.source->repeats || word.source->overrules)))
		translation_drop(translation, word.text);
	TRY_ALLOC(vec_push(&translation->words, word));
	return NULL;
}

static struct error *add_value(struct translation *translation, const struct tool_option *source,
			       const char *prefix, const char *value, size_t length)
{
	SCOPED(writer_deinit) struct writer text = {0};
	put_text(&text, prefix);
	put_bytes(&text, value, length);
	struct native_word word = {source, intern(&translation->texts, writer_text(&text)),
				   .is_operand = *prefix != '-'};
	TRY(writer_error(&text));
	TRY_ALLOC(word.text);
	return add_word(translation, word);
}

struct error *translation_add_operand(struct translation *translation, const char *text,
				      size_t length)
{
	return length ? add_value(translation, NULL, OPERAND, text, length) : NULL;
}

static bool is_same_name(const struct tool *tool, const char *listed, const char *name,
			 size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (listed[i] != name[i] &&
		    !(tool->uses_gflags && listed[i] == '_' && name[i] == '-'))
			return false;
	return true;
}

static bool is_listed(const struct tool *tool, const char *names, const char *name, size_t length)
{
	for (size_t span; *names; names += span + (names[span] == ' ')) {
		span = strcspn(names, " ");
		if (span == length && is_same_name(tool, names, name, length))
			return true;
	}
	return false;
}

static const struct tool_option *find_option(const struct tool *tool, const char *name,
					     size_t length)
{
	const struct tool_option *tables[] = {tool->options, tool->shared_options};
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct tool_option *option = tables[i]; option && option->names;
		     option++)
			if (is_listed(tool, option->names, name, length))
				return option;
	return NULL;
}

static bool parse_boolean(const char *value, bool *is_on)
{
	static const char *const spellings[] = {"0", "1",  "false", "true", "f",
						"t", "no", "yes",   "n",    "y"};
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		*is_on = i % 2;
		if (strcasecmp(value, spellings[i]) == 0)
			return true;
	}
	return false;
}

static bool is_refused(const char *native)
{
	return native && strcmp(native, REFUSED) == 0;
}

static struct error *set_boolean(const struct parser *parser, const struct tool_option *option,
				 const char *word, const char *value)
{
	bool is_on = true;
	if (value && !parse_boolean(value, &is_on))
		return with_usage(
			parser->tool,
			error_new(FINDING_USAGE, "%s: the value must be true or false", word));
	const char *native = is_on ? option->on : option->off;
	if (is_refused(native))
		return refuse(parser->tool, word, NULL);
	return native ? add_word(parser->translation, (struct native_word){option, .text = native})
		      : NULL;
}

static struct error *set_value(const struct parser *parser, const struct tool_option *option,
			       const char *word, const char *value)
{
	if (!value || !*value)
		return with_usage(parser->tool, error_new(FINDING_USAGE, "%s needs a value", word));
	const struct choice *choice = option->choices;
	while (choice && choice->value && strcmp(choice->value, value) != 0)
		choice++;
	bool is_choice = choice && choice->value;
	if (is_refused(is_choice ? choice->native : option->prefix))
		return refuse(parser->tool, word, strchr(word, '=') ? NULL : value);
	if (is_choice)
		return choice->native ? add_word(parser->translation,
						 (struct native_word){option, choice->native,
								      .note = choice->note})
				      : NULL;
	for (size_t length; option->prefix && *value; value += length + (value[length] == ',')) {
		length = strcspn(value, option->splits_at_commas ? "," : "");
		if (length > 0)
			TRY(add_value(parser->translation, option, option->prefix, value, length));
	}
	return NULL;
}

static void forget_earlier_uses(struct translation *translation, const struct tool_option *option)
{
	for (size_t i = option->repeats ? 0 : translation->words.count; i-- > 0;)
		if (translation->words.items[i].source == option)
			vec_remove(&translation->words, i, 1);
}

/* Moves `*at` on to the option's value, if that is a word of its own. */
static struct error *take_option(const struct parser *parser, const char *const **at)
{
	const struct tool *tool = parser->tool;
	const char *word = **at, *name = word + 1 + (word[1] == '-');
	size_t length = strcspn(name, "=");
	const char *value = name[length] ? name + length + 1 : NULL;
	const struct tool_option *option = find_option(tool, name, length);
	if (!option && tool->uses_gflags && !value && starts_with(name, "no")) {
		option = find_option(tool, name + 2, length - 2);
		option = option && !option->value_name ? option : NULL;
		value = "false";
	}
	if (option) {
		forget_earlier_uses(parser->translation, option);
		if (!option->value_name)
			return set_boolean(parser, option, word, value);
		if (!value && (*at)[1])
			value = *++*at;
		return set_value(parser, option, word, value);
	}
	if (is_listed(tool, "h help help-hidden help-list helpfull helpshort", name, length))
		parser->translation->wants_help = true;
	else if (is_listed(tool, "version", name, length))
		parser->translation->wants_version = true;
	else
		return refuse(tool, word, NULL);
	return NULL;
}

static struct error *take_operand(struct parser *parser, const char *word)
{
	const struct tool *tool = parser->tool;
	bool is_first = parser->operand_count++ == 0;
	if (tool->subcommand && is_first)
		return strcmp(word, tool->subcommand) == 0 ? NULL : refuse(tool, word, NULL);
	if (tool->operands == NO_OPERANDS || (tool->operands == ONE_BINARY && !is_first))
		return with_usage(tool,
				  error_new(FINDING_USAGE, "'%s' belongs to no option", word));
	return add_value(parser->translation, NULL,
			 tool->operands == ONE_BINARY ? "--binary=" : OPERAND, word, strlen(word));
}

static struct error *take_words(struct parser *parser, const char *const *words)
{
	bool options_ended = false;
	for (; words && *words; words++) {
		if (options_ended || (*words)[0] != '-' || (*words)[1] == '\0')
			TRY(take_operand(parser, *words));
		else if (strcmp(*words, "--") == 0)
			options_ended = true;
		else
			TRY(take_option(parser, &words));
	}
	return NULL;
}

static struct error *check_is_complete(const struct parser *parser)
{
	const struct tool *tool = parser->tool;
	if (parser->operand_count == 0 && tool->operands != NO_OPERANDS)
		return with_usage(tool, error_new(FINDING_USAGE, "no %s is given",
						  tool->subcommand		 ? "subcommand"
						  : tool->operands == ONE_BINARY ? "binary"
										 : "profile"));
	for (const struct tool_option *option = tool->options; option->names; option++) {
		bool is_missing = option->is_required;
		vec_each(word, &parser->translation->words)
			is_missing &= word->source != option;
		int length = (int)strcspn(option->names, " ");
		if (is_missing)
			return with_usage(tool, error_new(FINDING_USAGE, "%s%.*s is not given",
							  length > 1 ? "--" : "-", length,
							  option->names));
	}
	return NULL;
}

struct error *translate(const struct tool *tool, const char *const *words,
			struct translation *translation)
{
	struct parser parser = {.tool = tool, .translation = translation};
	for (const char *const *native = tool->implied; native && *native; native++)
		TRY(add_word(translation, (struct native_word){.text = *native}));
	TRY(take_words(&parser, tool->defaults));
	TRY(take_words(&parser, words));
	if (translation->wants_help || translation->wants_version)
		return NULL;
	TRY(check_is_complete(&parser));
	return tool->settle ? tool->settle(translation) : NULL;
}

void translation_deinit(struct translation *translation)
{
	vec_deinit(&translation->words);
	string_pool_deinit(&translation->texts);
}
