/*
 * A build log has anything in it, so it is searched for what starts our lines, and not split up:
 *
 *     MemProf cold context with id 7 has total profiled size 8 is matched with 1 frames
 *     MemProf callsite match for inline call stack 5 6
 *     MemProf: Function GUID 9 is main
 *     a.cpp:1:2: remark: call in function f matched ... full context id 7 frame count 1
 *
 * clang writes a line in many pieces, so compilers that share a pipe garble each other's.
 */
#include "analysis/memprof/log_lines.h"

#include "base/lines.h"

enum { LINES_TO_REMNANT = 32 };

#define ESCAPE '\x1b'
#define MARK "MemProf"
#define REMARK_MARK " full context id "

/* `gh run view --log` and `cat -v` spell out the ESC of a colour code. */
static bool is_line_end(const char *at)
{
	return *at == '\n' || *at == '\r' || *at == '\0' || (*at == '^' && at[1] == '[');
}

/*
 * The end of the terminal control that starts with ESC at `at`, as in ECMA-48: a colour, or a
 * string such as a link or Buildkite's time. None goes past the end of its line.
 */
static const char *skip_control(const char *at)
{
	char kind = *++at;
	if (kind == '[') {
		for (at++; *at >= ' ' && *at < '@';)
			at++;
	} else if (kind == ']' || kind == '_') {
		at += strcspn(at, "\a\x1b\n");
		return at + (*at == '\a');
	} else {
		while (*at >= ' ' && *at < '0')
			at++;
	}
	return at + (*at >= '0' && *at <= '~');
}

/* They can be anywhere in a line: some tools colour each piece that clang writes. */
static size_t remove_controls(char *text, size_t size)
{
	char *out = memchr(text, ESCAPE, size);
	if (!out)
		return size;
	for (const char *at = out, *end = text + size; at < end;) {
		if (*at == ESCAPE)
			at = skip_control(at);
		else
			*out++ = *at++;
	}
	*out = '\0';
	return (size_t)(out - text);
}

static struct error *note_context(struct log_lines *lines, uint64_t id, struct logged_context said)
{
	lines->counts.context++;
	TRY_ALLOC(vec_push(&lines->contexts, (struct context_line){id, said}));
	return NULL;
}

static bool scan_frame_count(const char **at, uint16_t *frames)
{
	uint64_t number;
	if (!scan_decimal(at, &number) || number == 0 || number > MAX_STACK_DEPTH)
		return false;
	*frames = (uint16_t)number;
	return true;
}

/* Each read_ function leaves `*is_read` false if the line is not well formed. */

static struct error *read_context(struct log_lines *lines, const char *at, bool *is_read)
{
	struct logged_context line = {ALL_INLINED_FRAMES, true, scan_text(&at, "cold")};
	uint64_t id, number;
	if (!(line.is_cold || scan_text(&at, "notcold") || scan_text(&at, "hot")) ||
	    !scan_text(&at, " context with id ") || !scan_decimal(&at, &id) ||
	    !scan_text(&at, " has total profiled size ") || !scan_decimal(&at, &number) ||
	    !scan_text(&at, " is matched"))
		return NULL;
	bool has_count = scan_text(&at, " with ");
	if (has_count && !(scan_frame_count(&at, &line.frames) && scan_text(&at, " frames")))
		return NULL;
	if (scan_text(&at, " and call stack"))
		at += strspn(at, " 0123456789");
	scan_blanks(&at);
	*is_read = is_line_end(at);
	lines->counts.with_frame_count += *is_read && has_count;
	return *is_read ? note_context(lines, id, line) : NULL;
}

static struct error *read_call_site(struct log_lines *lines, const char *at, bool *is_read)
{
	size_t before = lines->slices.count;
	for (uint64_t id, key = 0; scan_text(&at, " ") && scan_decimal(&at, &id);) {
		key = slice_key(key, id);
		TRY_ALLOC(vec_push(&lines->slices, (struct slice_line){key, false}));
	}
	scan_blanks(&at);
	*is_read = lines->slices.count > before && is_line_end(at);
	lines->counts.call_site += *is_read;
	if (*is_read)
		vec_last(&lines->slices).is_whole = true;
	else
		lines->slices.count = before;
	return NULL;
}

static struct error *read_function(struct log_lines *lines, const char *at, bool *is_read)
{
	uint64_t guid;
	*is_read = scan_decimal(&at, &guid) && scan_text(&at, " is ");
	const struct heap_function *function =
		*is_read ? map_find(&lines->profile->functions, &guid) : NULL;
	lines->counts.function += *is_read;
	TRY_ALLOC(!function || vec_push(&lines->functions, (struct function_line){function, at}));
	return NULL;
}

/* `at` follows "MemProf". Other text with that word, such as a path, counts as read. */
static struct error *read_marked(struct log_lines *lines, const char *at, bool *is_read)
{
	*is_read = false;
	if (scan_text(&at, " callsite match for inline call stack"))
		return read_call_site(lines, at, is_read);
	if (scan_text(&at, ": Function GUID "))
		return read_function(lines, at, is_read);
	lines->counts.hint += scan_text(&at, " hinting: ");
	static const char *const starts[] = {" cold", " notcold", " hot", (" " MARK)};
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (scan_text(&(const char *){at}, starts[i]))
			return read_context(lines, at + 1, is_read);
	*is_read = true;
	return NULL;
}

/* Finds the rest of a line whose start went into a garbled one, shortly before `line`. */
static struct error *read_remnant(struct log_lines *lines, const char *line, const char *end,
				  const char **latest)
{
	static const char *const pieces[] = {" context with id ", " has total profiled size ",
					     " is matched", " inline call stack"};
	for (size_t left = LINES_TO_REMNANT; left > 0 && line < end; left--) {
		size_t length = strcspn(line, "\n");
		bool is_remnant = false, is_read = false;
		for (size_t i = 0;
		     i < ARRAY_SIZE(pieces) && !memmem(line, length, MARK, strlen(MARK)); i++)
			is_remnant |= memmem(line, length, pieces[i], strlen(pieces[i])) != NULL;
		if (is_remnant && line > *latest) {
			lines->counts.garbled++;
			*latest = line;
			/* A time or a job's name may come before the word for the type. */
			const char *type = memmem(line, length, pieces[0], strlen(pieces[0]));
			while (type && type > line && type[-1] >= 'a' && type[-1] <= 'z')
				type--;
			return type ? read_context(lines, type, &is_read) : NULL;
		}
		line += length + 1;
	}
	return NULL;
}

static struct error *read_marked_lines(struct log_lines *lines, const char *at, const char *end)
{
	const char *garbled_until = at, *latest_remnant = at;
	/* Far quicker than memmem, as capitals are rare. */
	while ((at = memchr(at, *MARK, (size_t)(end - at)))) {
		bool is_read;
		if (!scan_text(&at, MARK)) {
			at++;
			continue;
		}
		TRY(read_marked(lines, at, &is_read));
		if (is_read || at < garbled_until)
			continue;
		const char *newline = memchr(at, '\n', (size_t)(end - at));
		lines->counts.garbled++;
		garbled_until = newline ? newline + 1 : end;
		TRY(read_remnant(lines, garbled_until, end, &latest_remnant));
	}
	return NULL;
}

static struct error *read_remarks(struct log_lines *lines, const char *at, const char *end)
{
	while ((at = memmem(at, (size_t)(end - at), REMARK_MARK, strlen(REMARK_MARK)))) {
		struct logged_context line = {0};
		uint64_t id;
		at += strlen(REMARK_MARK);
		if (scan_decimal(&at, &id) && scan_text(&at, " frame count ") &&
		    scan_frame_count(&at, &line.frames))
			TRY(note_context(lines, id, line));
	}
	return NULL;
}

struct error *log_lines_parse(struct log_lines *lines, char *text, size_t size)
{
	size = remove_controls(text, size);
	lines->contexts.count = lines->slices.count = lines->functions.count = 0;
	lines->counts = (struct line_counts){0};
	TRY(read_marked_lines(lines, text, text + size));
	return read_remarks(lines, text, text + size);
}

void log_lines_deinit(struct log_lines *lines)
{
	vec_deinit(&lines->contexts);
	vec_deinit(&lines->slices);
	vec_deinit(&lines->functions);
}
