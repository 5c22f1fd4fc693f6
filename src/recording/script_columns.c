#include "recording/script_columns.h"

#include "base/lines.h"

/* Numbers are right-aligned. A command may look like one, but is as wide as an address. */
enum { PERIOD_WIDTH = 10, ADDRESS_WIDTH = 16 };

static const char *skip_hex_digits(const char *at)
{
	while (hex_digit(*at) >= 0)
		at++;
	return at;
}

bool script_has_branch(const char *at)
{
	bool has_prefix = scan_text(&at, "0x");
	const char *end = skip_hex_digits(at);
	if (has_prefix)
		return *end == '/' || *end == '(';
	/* "7/9" is a process and a thread. */
	return end > at && *end == '/' && hex_digit(end[1]) >= 0 &&
	       *skip_hex_digits(end + 1) == '/';
}

/* With the column dso, each address is followed by its file, whose name may hold anything. */
static bool scan_address(const char **at, const char *after_file, uint64_t *address)
{
	if (!scan_hex(at, address))
		return false;
	if (**at != '(')
		return true;
	const char *end = strstr(*at, after_file);
	*at = end ? end + 1 : *at;
	return end;
}

bool script_scan_branch(const char **at, struct perf_branch *branch)
{
	if (!scan_address(at, ")/0x", &branch->from) || !scan_text(at, "/") ||
	    !scan_address(at, ")/", &branch->to))
		return false;
	branch->flags = scan_text(at, "/M") ? PERF_BRANCH_MISPREDICTED : 0;
	const char *flags = *at;
	*at += strcspn(flags, " \t");
	if (memmem(flags, (size_t)(*at - flags), "/SPEC_WRONG_PATH", strlen("/SPEC_WRONG_PATH")))
		branch->flags |= PERF_BRANCH_WRONG_PATH;
	return *at == flags || *flags == '/' || branch->flags;
}

struct word {
	const char *start, *end;
	size_t width; /* with the blanks before it */
};

/* Gives false for a word that is none of the columns before the addresses. */
static bool read_heading(struct word word, struct script_columns *columns)
{
	const char *at = word.start;
	uint64_t number, second;
	bool is_number = scan_decimal(&at, &number);
	if (is_number && at == word.end) {
		if (columns->has_time || word.width >= PERIOD_WIDTH)
			columns->period = number;
		else
			columns->process = (uint32_t)number;
	} else if (is_number && scan_text(&at, "/") && scan_decimal(&at, &second) &&
		   at == word.end) {
		columns->process = (uint32_t)number;
		columns->is_pid = true;
	} else if (is_number && scan_text(&at, ".") && scan_decimal(&at, &second) && *at == ':') {
		columns->has_time = true;
		columns->event[0] = '\0'; /* it was the command, such as "sshd:" */
	} else if (word.end[-1] == ':') {
		size_t length = MIN((size_t)(word.end - word.start) - 1, MAX_EVENT_NAME);
		memcpy(columns->event, word.start, length);
		columns->event[length] = '\0';
	} else {
		return false;
	}
	return true;
}

void script_read_columns(const char *line, struct script_columns *columns)
{
	memset(columns, 0, offsetof(struct script_columns, event) + 1);
	bool is_past_heading = false, follows_event = false;
	for (const char *at = line, *before = line;; before = at) {
		scan_blanks(&at);
		if (!*at || script_has_branch(at)) {
			columns->branches = *at ? at : NULL;
			return;
		}
		struct word word = {at, at + strcspn(at, " \t"), 0};
		word.width = (size_t)(word.end - before);
		uint64_t number = 0;
		bool is_first = before == line, is_hex = scan_hex(&at, &number) && at == word.end;
		columns->is_lone_number = is_first && is_hex;
		columns->lone_number = number;
		at = word.end;
		if (is_hex && (word.width >= ADDRESS_WIDTH || follows_event)) {
			if (columns->address_count < MAX_ADDRESS_COLUMNS)
				columns->addresses[columns->address_count++] = number;
			is_past_heading |= !is_first || word.width > ADDRESS_WIDTH;
		} else if (!is_past_heading && read_heading(word, columns)) {
			columns->address_count = 0;
		}
		follows_event = !is_past_heading && columns->has_time && *columns->event;
	}
}
