/* The lines of `perf script`, which may have been saved together with its messages. */
#pragma once

#include "base/lines.h"
#include "base/writer.h"

/* Set `lines.stream`, and zero the rest. */
struct script_lines {
	struct lines lines;
	struct writer mended;
	/* Those that are no part of any sample. */
	uint64_t strays;
	struct error *first_stray;
};

/* Like lines_next, but it joins the halves of a line that one of perf's messages has parted. */
MUST_CHECK struct error *script_lines_next(struct script_lines *script, const char **line);
/* Counts the line that was given last as a stray one. */
void script_lines_skip(struct script_lines *script, const char *line);
/* Takes that back. */
void script_lines_unskip(struct script_lines *script);
/* An error about the line that was given last. */
RETURNS_ERROR struct error *script_lines_error(const struct script_lines *script, const char *what,
					       const char *found);
/* A warning if there were stray lines, or an error if there was nothing else. */
MUST_CHECK struct error *script_lines_report(struct script_lines *script, const char *name,
					     bool has_content, struct warnings *warnings);
void script_lines_deinit(struct script_lines *script);
