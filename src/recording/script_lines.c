#include "recording/script_lines.h"

struct error *script_lines_error(const struct script_lines *script, const char *what,
				 const char *found)
{
	return error_fix(lines_error(&script->lines, what, found),
			 "give perf.data itself, or the output of "
			 "`perf script --show-mmap-events -F ip,brstack`");
}

void script_lines_skip(struct script_lines *script, const char *line)
{
	if (script->strays++ == 0)
		script->first_stray =
			script_lines_error(script, "an address, branches or a mapping", line);
}

void script_lines_unskip(struct script_lines *script)
{
	if (--script->strays == 0)
		error_destroy(take_error(&script->first_stray));
}

/* Where one of perf's messages starts within the line, or NULL. */
static const char *find_message(const char *line)
{
	static const struct {
		const char *start;
		char last;
	} messages[] = {{"Warning:", ':'}, {"Failed to open ", 's'}, {"no symbols found in ", '?'}};
	size_t length = strlen(line);
	for (size_t i = 0; i < ARRAY_SIZE(messages) && length > 0; i++)
		if (line[length - 1] == messages[i].last && strstr(line, messages[i].start))
			return strstr(line, messages[i].start);
	return NULL;
}

static bool is_sentence(const char *line)
{
	return !*line || strchr(".!?", line[strlen(line) - 1]) || find_message(line) == line;
}

/* Standard output is written in blocks, so a message can come in the middle of any word. */
struct error *script_lines_next(struct script_lines *script, const char **line)
{
	TRY(lines_next(&script->lines, line));
	const char *message = *line ? find_message(*line) : NULL;
	if (!message || message == *line)
		return NULL;
	script->mended.buffer.count = 0;
	put_bytes(&script->mended, *line, (size_t)(message - *line));
	for (*line = message; *line && is_sentence(*line);) {
		if (**line)
			script_lines_skip(script, *line);
		TRY(lines_next(&script->lines, line));
	}
	put_text(&script->mended, *line ? *line : "");
	*line = writer_text(&script->mended);
	return writer_error(&script->mended);
}

struct error *script_lines_report(struct script_lines *script, const char *name, bool has_content,
				  struct warnings *warnings)
{
	if (!has_content || !script->first_stray || script->first_stray == error_no_memory())
		return take_error(&script->first_stray);
	return warn(
		warnings,
		error_fix(error_new(FINDING_STRAY_LINES,
				    "%s: skipped %" PRIu64
				    " line%s that no sample has, as perf's own messages are; %s",
				    name, script->strays, plural(script->strays),
				    script->first_stray->message),
			  "read what perf says there, and save only its standard output (>, not "
			  "&>)"));
}

void script_lines_deinit(struct script_lines *script)
{
	lines_deinit(&script->lines);
	writer_deinit(&script->mended);
	error_destroy(script->first_stray);
}
