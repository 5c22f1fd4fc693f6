#include "base/lines.h"
#include "profile/llvm_sample/entries.h"
#include "profile/llvm_sample/read.h"
#include "profile/llvm_sample/text.h"

#include <ctype.h>

struct text_reader {
	struct sample_reading *reading;
	const struct summing *summing; /* its own */
	struct lines lines;
	/*
	 * The entry being read, and the inlinees that are open within it. The reader owns each
	 * until it ends, since only its last lines tell which version it is.
	 */
	VEC(struct callee) open;
	struct function_samples *context; /* where that entry goes, with full contexts */
	size_t entry_line;
	bool entry_has_checksum;
	size_t line_without_checksum; /* of an entry, or 0 */
};

static void text_reader_deinit(struct text_reader *reader)
{
	vec_each(open, &reader->open)
		samples_destroy(open->samples);
	vec_deinit(&reader->open);
	lines_deinit(&reader->lines);
}

/* Takes ":number" off the end of the text from `start` to `*end`. */
static bool scan_last_count(const char *start, const char **end, uint64_t *count)
{
	const char *colon = memrchr(start, ':', (size_t)(*end - start));
	const char *digits = colon ? colon + 1 : NULL;
	if (!colon || colon == start || !scan_decimal(&digits, count) || digits != *end)
		return false;
	*end = colon;
	return true;
}

bool is_sample_text(const uint8_t *head, size_t size)
{
	const char *line = (const char *)head, *head_end = line + size;
	scan_text(&line, BYTE_ORDER_MARK);
	for (;; line++) {
		const char *end = line + strcspn(line, "\r\n"), *first = line + strspn(line, " \t");
		if (*end && (first == end || *first == '#')) {
			line = end;
			continue;
		}
		if (first != line || *first == '#')
			return false;
		/* A mangled name may be longer than what we are shown. */
		if (end == head_end && size == STREAM_PEEK_SIZE)
			return isalpha((uint8_t)line[*line == '[']) || line[*line == '['] == '_';
		while (end > line && strchr(" \t", end[-1]))
			end--;
		uint64_t head_count, total;
		return scan_last_count(line, &end, &head_count) &&
		       scan_last_count(line, &end, &total);
	}
}

static bool scan_location(const char **at, uint64_t *location)
{
	uint64_t line, discriminator = 0;
	if (!scan_decimal(at, &line) || (scan_text(at, ".") && !scan_decimal(at, &discriminator)) ||
	    line > UINT32_MAX || discriminator > UINT32_MAX)
		return false;
	*location = sample_location((uint32_t)line, (uint32_t)discriminator);
	return true;
}

static const char *intern_span(struct text_reader *reader, const char *start, const char *end)
{
	return intern_bytes(sample_names(reader->reading), start, (size_t)(end - start));
}

static struct error *at_line(const struct text_reader *reader, struct error *error)
{
	return error_at(error, "line %zu", reader->lines.number);
}

static struct error *mixed(size_t line, const char *what)
{
	return error_fix(error_new(FINDING_UNLIKE_PROFILES, "line %zu: only some functions have %s",
				   line, what),
			 "keep each sort of profile in a file of its own");
}

static struct error *close_inlinees(struct text_reader *reader, size_t depth)
{
	while (reader->open.count > depth) {
		struct callee inlinee = reader->open.items[--reader->open.count];
		TRY(samples_absorb_callee_lazily(reader->summing, vec_last(&reader->open).samples,
						 inlinee));
	}
	return NULL;
}

static struct error *close_entry(struct text_reader *reader)
{
	if (reader->open.count == 0)
		return NULL;
	if (!reader->entry_has_checksum)
		reader->line_without_checksum = reader->entry_line;
	if (reader->line_without_checksum && reader->summing->profile->is_probe_based)
		return mixed(reader->line_without_checksum, "a probe checksum");

	TRY(close_inlinees(reader, 1));
	struct function_samples *samples = reader->open.items[0].samples;
	struct sample_reading *reading = reader->reading;
	reader->open.count = 0;
	reading->functions_read++;
	if (can_tally_each_function(reading))
		return sample_tally_absorb(reading->tally, reading->addition, reading->own.profile,
					   samples);
	if (reader->context)
		return samples_absorb_lazily(reader->summing, reader->context, samples);
	const struct named_function *known =
		map_find(&reading->own.profile->functions, &samples->name);
	return known ? samples_absorb_lazily(reader->summing, known->samples, samples)
		     : profile_absorb_function(reader->summing, samples);
}

/* "main:3 @ outer:2.1 @ inner" */
static struct error *read_context(struct text_reader *reader, const char *at, const char *end)
{
	reader->context = NULL;
	uint64_t call = 0;
	for (size_t depth = 0; depth < MAX_SAMPLE_DEPTH; depth++) {
		const char *separator = memmem(at, (size_t)(end - at), " @ ", 3);
		const char *name_end = separator ? memrchr(at, ':', (size_t)(separator - at)) : end;
		if (!name_end || name_end == at)
			return lines_error(&reader->lines, "a frame, as name:line", at);
		const char *name = intern_span(reader, at, name_end);
		TRY_ALLOC(name);
		TRY_ALLOC(reader->context = profile_context(reader->summing->profile,
							    reader->context, call, name));
		if (!separator)
			return NULL;
		at = name_end + 1;
		if (!scan_location(&at, &call) || !scan_text(&at, " @ "))
			return lines_error(&reader->lines, "the line of a call", name_end + 1);
	}
	return at_line(reader, samples_too_deep());
}

/* "name:total:head" or "[context]:total:head" */
static struct error *read_header(struct text_reader *reader, const char *line)
{
	struct sample_profile *profile = reader->summing->profile;
	const char *end = strchr(line, '\0');
	uint64_t total, head;
	bool is_context = *line == '[';
	if (!scan_last_count(line, &end, &head) || !scan_last_count(line, &end, &total) ||
	    (is_context && end[-1] != ']'))
		return lines_error(&reader->lines, "a function, as name:total:head", line);
	TRY(close_entry(reader));
	if (reader->reading->functions_read > 0 && is_context != profile->has_full_contexts)
		return mixed(reader->lines.number, "a full context");

	profile->has_full_contexts = is_context;
	if (is_context)
		TRY(read_context(reader, line + 1, end - 1));
	const char *name = is_context ? reader->context->name : intern_span(reader, line, end);
	TRY_ALLOC(name && vec_reserve(&reader->open, 1));
	struct function_samples *samples = samples_create(name);
	TRY_ALLOC(samples);
	samples->total = total;
	samples->head = head;
	reader->open.items[reader->open.count++] = (struct callee){0, samples};
	reader->entry_line = reader->lines.number;
	reader->entry_has_checksum = false;
	return NULL;
}

static bool scan_last_number(const char *at, uint64_t *number)
{
	scan_blanks(&at);
	return scan_decimal(&at, number) && !*at;
}

static struct error *read_metadata(struct text_reader *reader, const char *line)
{
	struct sample_profile *profile = reader->summing->profile;
	struct function_samples *samples = vec_last(&reader->open).samples;
	uint64_t attributes;
	if (scan_text(&line, "!CFGChecksum:")) {
		if (!scan_last_number(line, &samples->checksum))
			return lines_error(&reader->lines, "a checksum", line);
		profile->is_probe_based = true;
		reader->entry_has_checksum |= reader->open.count == 1;
	} else if (scan_text(&line, "!Attributes:")) {
		if (!scan_last_number(line, &attributes) || attributes > UINT32_MAX)
			return lines_error(&reader->lines, "attributes, as a number", line);
		samples->attributes = (uint32_t)attributes;
		profile->has_attributes |= attributes != 0;
		profile->is_preinlined |= (attributes & CONTEXT_SHOULD_BE_INLINED) != 0;
	} else if (strcmp(line, "!Flat") != 0) {
		return lines_error(&reader->lines, "!CFGChecksum, !Attributes or !Flat", line);
	}
	return NULL;
}

/* "name:count", with the blanks after it. */
static struct error *read_target(struct text_reader *reader, const char **at,
				 struct call_target *target)
{
	const char *colon = find_target_count(*at), *digits = colon ? colon + 1 : NULL;
	if (!colon || colon == *at || !scan_decimal(&digits, &target->count))
		return lines_error(&reader->lines, "a target, as name:count", *at);
	TRY_ALLOC(target->name = intern_span(reader, *at, colon));
	*at = digits;
	scan_blanks(at);
	return NULL;
}

static void add(const struct text_reader *reader, uint64_t *sum, uint64_t count)
{
	*sum = add_counts_up_to(reader->summing->merging, *sum, count, UINT64_MAX);
}

static struct error *read_counts(struct text_reader *reader, uint64_t location, const char *at)
{
	struct function_samples *samples = vec_last(&reader->open).samples;
	const char *start = at;
	uint64_t count;
	if (!scan_decimal(&at, &count) || (*at && *at != ' '))
		return lines_error(&reader->lines, "a count below 2^64", start);
	struct body_sample *line = samples_search_line(samples, location);
	TRY_ALLOC(line);
	add(reader, &line->count, count);
	for (scan_blanks(&at); *at;) {
		struct call_target target = {0};
		TRY(read_target(reader, &at, &target));
		struct call_target *sum = samples_target(samples, line, target.name);
		TRY_ALLOC(sum);
		add(reader, &sum->count, target.count);
	}
	return NULL;
}

static struct error *read_vtables(struct text_reader *reader, uint64_t location, const char *at)
{
	reader->summing->profile->has_vtables = true;
	for (scan_blanks(&at); *at;) {
		struct call_target vtable = {0};
		TRY(read_target(reader, &at, &vtable));
		struct vtable_count *sum =
			samples_vtable(vec_last(&reader->open).samples, location, vtable.name);
		TRY_ALLOC(sum);
		add(reader, &sum->count, vtable.count);
	}
	return NULL;
}

static struct error *read_inlinee(struct text_reader *reader, uint64_t location, const char *at)
{
	const char *end = strchr(at, '\0');
	uint64_t total;
	if (!scan_last_count(at, &end, &total))
		return lines_error(&reader->lines, "a count, or an inlinee as name:total", at);
	if (reader->context)
		return at_line(reader, inlinee_in_context());
	if (reader->open.count >= MAX_SAMPLE_DEPTH)
		return at_line(reader, samples_too_deep());

	const char *name = intern_span(reader, at, end);
	TRY_ALLOC(name && vec_reserve(&reader->open, 1));
	struct function_samples *callee = samples_create(name);
	TRY_ALLOC(callee);
	reader->open.items[reader->open.count++] = (struct callee){location, callee};
	callee->total = total;
	return NULL;
}

static struct error *read_line(struct text_reader *reader, const char *line)
{
	size_t depth = strspn(line, " ");
	const char *at = line + depth;
	if (*at == '\0' || *at == '#')
		return NULL;
	if (depth == 0)
		return read_header(reader, line);
	if (depth > reader->open.count)
		return lines_error(&reader->lines, "one blank for each level of inlining", line);
	TRY(close_inlinees(reader, depth));
	if (*at == '!')
		return read_metadata(reader, at);

	uint64_t location;
	if (!scan_location(&at, &location) || !scan_text(&at, ":"))
		return lines_error(&reader->lines,
				   "a location, as line[.discriminator]:", line + depth);
	scan_blanks(&at);
	if (is_digit(*at))
		return read_counts(reader, location, at);
	return scan_text(&at, VTABLES_PREFIX) ? read_vtables(reader, location, at)
					      : read_inlinee(reader, location, at);
}

struct error *sample_profile_read_text(struct sample_reading *into, struct stream *in)
{
	SCOPED(text_reader_deinit)
	struct text_reader reader = {.reading = into, .summing = &into->own, .lines.stream = in};
	for (;;) {
		const char *line;
		TRY(lines_next(&reader.lines, &line));
		if (!line)
			return close_entry(&reader);
		TRY(read_line(&reader, line));
	}
}
