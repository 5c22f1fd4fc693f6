/*
 * BOLT's pre-aggregated file:
 *
 *     E event                             names what follows
 *     S place count                       plain samples
 *     B from to count mispredicted        a taken branch
 *     F start end count                   a range; f and r if entered from outside
 *     T from to end count [mispredicted]  both; R if the branch is a return
 *
 * A place is an address, or an offset from the first segment of a position-independent binary. It
 * may follow a build id and a colon, or "X:" for anywhere else.
 */
#include "recording/aggregated.h"

/* What a T line may have in place of `from` or `end`. */
#define NOT_GIVEN UINT64_MAX
#define FROM_OUTSIDE_BY_RETURN (UINT64_MAX - 2)

enum { MAX_PLACES = 3 };

struct place {
	const struct recording_target *target; /* NULL for none of ours */
	uint64_t number;
};

struct entry {
	char kind;
	struct place places[MAX_PLACES];
	uint64_t count, mispredicted;
};

static size_t places_of(char kind)
{
	return !kind ? 0 : strchr("TR", kind) ? 3 : strchr("BFfr", kind) ? 2 : kind == 'S';
}

static bool is_comment(const char *line)
{
	return *line == '#';
}

bool is_bolt_preaggregated(const struct stream *stream)
{
	const char *line = first_telling_line(stream, is_comment);
	return (places_of(*line) || *line == 'E') && line[1] == ' ';
}

static struct error *expected(const struct lines *lines, const char *what, const char *found)
{
	return error_fix(lines_error(lines, what, found),
			 "give a file that `perf2bolt --pa` reads");
}

static struct error *find_owner(struct reading *reading, struct build_id id, struct place *place)
{
	struct mapped_file *file;
	TRY(mapped_files_get(&reading->files, "[unnamed]", &id, &file));
	file->is_mapped = true;
	place->target = file->target;
	return NULL;
}

static struct error *read_place(struct reading *reading, const struct lines *lines, const char **at,
				struct place *place)
{
	scan_blanks(at);
	const char *word = *at;
	size_t length = strcspn(word, ": \t");
	bool is_named = word[length] == ':', is_negative = !is_named && scan_text(at, "-");
	*at += is_named ? length + 1 : 0;
	if (!scan_hex(at, &place->number) || (**at != ' ' && **at != '\t'))
		return expected(lines, "an address in hexadecimal, and more after it", word);
	if (is_negative)
		place->number = -place->number;
	if (is_named)
		return *word == 'X' ? NULL : find_owner(reading, build_id_from_text(word), place);
	if (place->number == 0 || place->number >= FROM_OUTSIDE_BY_RETURN)
		return NULL;
	struct recording_target *target;
	TRY(unnamed_target(reading, &target));
	place->target = target;
	return NULL;
}

static struct error *read_entry(struct reading *reading, const struct lines *lines,
				const char *line, struct entry *entry)
{
	const char *at = line + 1;
	*entry = (struct entry){.kind = *line};
	if (!places_of(entry->kind) || (*at != ' ' && *at != '\t'))
		return expected(lines, "one of the letters B, E, F, f, R, r, S and T", line);
	for (size_t i = 0; i < places_of(entry->kind); i++)
		TRY(read_place(reading, lines, &at, &entry->places[i]));
	scan_blanks(&at);
	if (!scan_decimal(&at, &entry->count))
		return expected(lines, "a count", at);
	scan_blanks(&at);
	if ((entry->kind == 'B' || (*at && strchr("TR", entry->kind))) &&
	    !scan_decimal(&at, &entry->mispredicted))
		return expected(lines, "the number of mispredictions", at);
	return *at ? expected(lines, "the end of the line", at) : NULL;
}

static uint32_t offset_in(const struct reading *reading, const struct recording_target *target,
			  struct place place)
{
	if (!target || place.target != target)
		return OUTSIDE;
	const uint64_t *given = reading->options->text_base;
	bool is_offset = target->is_position_independent && target->kind != IMAGE_KERNEL;
	return target_offset_of(target, place.number + (given	    ? *given
							: is_offset ? target->first_address
								    : 0));
}

static struct error *add_entry(struct reading *reading, const struct recording_target *target,
			       const struct entry *entry)
{
	uint32_t offsets[MAX_PLACES];
	for (size_t i = 0; i < MAX_PLACES; i++)
		offsets[i] = offset_in(reading, target, entry->places[i]);
	if (entry->kind == 'S')
		return aggregated_add_point(reading, target, offsets[0], entry->count);

	struct trace_key key = {offsets[0], offsets[1], offsets[2], NO_CALLERS};
	if (strchr("Ffr", entry->kind))
		key = (struct trace_key){entry->kind == 'F' ? NO_BRANCH : NO_BRANCH_BUT_RETURN,
					 offsets[0], offsets[1], NO_CALLERS};
	else if (entry->places[0].number >= FROM_OUTSIDE_BY_RETURN)
		key.from = entry->places[0].number == NOT_GIVEN ? NO_BRANCH : NO_BRANCH_BUT_RETURN;
	return aggregated_add_trace(
		reading, target,
		(struct trace_count){key, entry->count, MIN(entry->mispredicted, entry->count), 0});
}

static struct error *read_line(struct reading *reading, const struct lines *lines, const char *line)
{
	scan_blanks(&line);
	if (!*line || is_comment(line))
		return NULL;
	if (scan_text(&line, "E "))
		return recording_find_event(reading->info, line, &reading->event);

	struct entry entry;
	TRY(read_entry(reading, lines, line, &entry));
	const struct recording_target *source = entry.places[0].target,
				      *destination = entry.places[1].target;
	TRY(add_entry(reading, source ? source : destination, &entry));
	return source && destination && destination != source
		       ? add_entry(reading, destination, &entry)
		       : NULL;
}

struct error *read_bolt_preaggregated(struct reading *reading)
{
	SCOPED(lines_deinit) struct lines lines = {.stream = &reading->stream};
	reading->info->is_text = reading->info->is_aggregated = true;
	for (;;) {
		const char *line;
		TRY(lines_next(&lines, &line));
		if (!line)
			return check_text_is_whole(reading, &lines);
		TRY(read_line(reading, &lines, line));
	}
}
