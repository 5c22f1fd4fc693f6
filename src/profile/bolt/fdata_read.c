#include "profile/bolt/fdata_read.h"

#include "profile/reading.h"

void fdata_reader_deinit(struct fdata_reader *reader)
{
	lines_deinit(&reader->lines);
	vec_deinit(&reader->unescaped);
}

static bool ends_field(char character)
{
	return character == ' ' || character == '\t' || character == '\0';
}

static bool scan_word(const char **at, const char *word)
{
	const char *next = *at;
	if (!scan_text(&next, word) || !(ends_field(*next) || *next == '\r' || *next == '\n'))
		return false;
	*at = next;
	return true;
}

/* BOLT renamed it after release 23. */
static bool scan_no_lbr(const char **at)
{
	return scan_word(at, "no_lbr") || scan_word(at, "no_brstack");
}

static bool is_flag(char character)
{
	return character >= '0' && character < '0' + FDATA_FLAG_COUNT;
}

bool fdata_recognise(const uint8_t *head, size_t size)
{
	const char *at = (const char *)head;
	scan_text(&at, BYTE_ORDER_MARK);
	at += strspn(at, " \t\r\n");
	if (scan_no_lbr(&at) || scan_word(&at, "boltedcollection"))
		return true;
	if (!is_flag(at[0]) || at[1] != ' ')
		return false;
	at += 2;
	scan_blanks(&at);
	while (*at && *at != ' ' && *at != '\n')
		at += at[0] == '\\' && at[1] ? 2 : 1;
	if (at == (const char *)head + size)
		return size == STREAM_PEEK_SIZE;
	uint64_t offset;
	scan_blanks(&at);
	return scan_hex(&at, &offset) && *at == ' ';
}

/* Plus 1. A table, because a branch on digit or letter is mispredicted half the time. */
static const uint8_t digit_values[256] = {['0'] = 1, 2,	 3,	     4,	 5,  6,	 7,  8,
					  9,	     10, ['a'] = 11, 12, 13, 14, 15, 16};

/* A whole field. Short ones, which cannot overflow, are most of the file and take no call. */
static ALWAYS_INLINE bool scan_field(const char **at, bool is_hex, uint64_t *number)
{
	enum { MAX_SHORT = 15 };
	const char *next = *at;
	uint64_t value = 0;
	for (unsigned digit; (digit = is_hex ? digit_values[(uint8_t)*next] - 1U
					     : (unsigned)*next - '0') < (is_hex ? 16 : 10);
	     next++)
		value = value * (is_hex ? 16 : 10) + digit;
	if (!LIKELY(next > *at && next - *at <= MAX_SHORT && ends_field(*next)))
		return (is_hex ? scan_hex(at, number) : scan_decimal(at, number)) &&
		       ends_field(**at);
	*at = next;
	*number = value;
	return true;
}

/* Replaces `*text` by a copy that lasts. */
static struct error *add_name(struct fdata_reader *reader, const char **text, size_t length,
			      uint32_t flag, uint32_t *index)
{
	if (reader->names) {
		TRY_ALLOC(*text = intern_bytes(reader->names, *text, length));
		TRY_ALLOC(string_header(*text)->number < UINT32_MAX / FDATA_FLAG_COUNT);
		*index = string_header(*text)->number * FDATA_FLAG_COUNT + flag;
		return NULL;
	}
	TRY(fdata_add_name(reader->profile, *text, length, flag, index));
	*text = reader->profile->names.items[*index].text;
	return NULL;
}

static struct error *read_escaped_name(struct fdata_reader *reader, const char **at, uint32_t flag,
				       uint32_t *index)
{
	const char *start = *at;
	reader->unescaped.count = 0;
	for (; **at && **at != ' '; ++*at) {
		if (**at == '\\' && !*++*at)
			return lines_error(&reader->lines, "a character after the backslash",
					   start);
		TRY_ALLOC(vec_push(&reader->unescaped, **at));
	}
	const char *text = reader->unescaped.items;
	return add_name(reader, &text, reader->unescaped.count, flag, index);
}

static ALWAYS_INLINE struct error *read_name(struct fdata_reader *reader, const char **at,
					     uint32_t flag, bool is_first, uint32_t *index)
{
	const char *name = *at;
	size_t length = reader->last.length;
	if (length > 0 && flag == reader->last.flag &&
	    strncmp(name, reader->last.text, length) == 0 && name[length] == ' ') {
		*index = reader->last_index;
		*at += length;
		return NULL;
	}

	length = (size_t)(strchrnul(name, ' ') - name);
	if (length == 0)
		return lines_error(&reader->lines, "a name", name);
	if (memchr(name, '\\', length))
		return read_escaped_name(reader, at, flag, index);
	TRY(add_name(reader, &name, length, flag, index));
	if (is_first) {
		reader->last = (struct fdata_name){0, name, (uint32_t)length, flag};
		reader->last_index = *index;
	}
	*at += length;
	return NULL;
}

static ALWAYS_INLINE struct error *read_place(struct fdata_reader *reader, const char **at,
					      bool is_load, bool is_first, uint32_t *index,
					      uint64_t *offset)
{
	uint32_t flag = (uint32_t)(**at - '0');
	if (!is_flag(**at) || (*at)[1] != ' ' || (flag >= FDATA_MEMORY) != is_load)
		return lines_error(&reader->lines,
				   is_load ? "3, 4 or 5 and a name" : "0, 1 or 2 and a name", *at);
	*at += 2;
	scan_blanks(at);
	TRY(read_name(reader, at, flag, is_first, index));
	scan_blanks(at);
	const char *start = *at;
	if (!scan_field(at, true, offset))
		return lines_error(&reader->lines, "a hexadecimal offset", start);
	scan_blanks(at);
	return NULL;
}

static ALWAYS_INLINE struct error *read_count(struct fdata_reader *reader, const char **at,
					      const char *what, uint64_t *count)
{
	const char *start = *at;
	if (!scan_field(at, false, count))
		return lines_error(&reader->lines, what, start);
	reader->profile->has_huge_counts |= *count > INT64_MAX;
	scan_blanks(at);
	return NULL;
}

static struct error *read_record(struct fdata_reader *reader, const char *at,
				 struct fdata_record *record)
{
	struct fdata_record_key *key = &record->key;
	bool is_load = *at >= '0' + FDATA_MEMORY;
	bool is_sample = !is_load && reader->profile->is_no_lbr;
	TRY(read_place(reader, &at, is_load, true, &key->from, &key->from_offset));
	if (is_sample) {
		key->to = key->from;
		key->to_offset = key->from_offset;
	} else {
		TRY(read_place(reader, &at, is_load, false, &key->to, &key->to_offset));
	}
	if (!is_sample && !is_load)
		TRY(read_count(reader, &at, "a count of mispredictions", &record->mispredicted));
	TRY(read_count(reader, &at, "a count", &record->count));
	if (*at)
		return lines_error(&reader->lines, "the end of the line", at);
	reader->has_records = true;
	return NULL;
}

static struct error *read_mode(struct fdata_reader *reader, const char *line)
{
	struct fdata_profile *profile = reader->profile;
	const char *at = line;
	if (reader->has_records)
		return lines_error(&reader->lines, "a record", line);
	if (strcmp(line, "boltedcollection") == 0) {
		profile->is_bolted = true;
		return NULL;
	}
	if (!scan_no_lbr(&at))
		return lines_error(&reader->lines, "a record, no_lbr or boltedcollection", line);
	profile->is_no_lbr = true;
	for (scan_blanks(&at); *at; scan_blanks(&at)) {
		size_t length = strcspn(at, " \t");
		TRY(error_at(fdata_add_event(profile, at, length), "line %zu",
			     reader->lines.number));
		at += length;
	}
	return NULL;
}

struct error *fdata_parse_line(struct fdata_reader *reader, const char *line,
			       struct fdata_record *record, bool *is_record)
{
	scan_blanks(&line);
	*is_record = is_flag(*line);
	if (*is_record)
		return read_record(reader, line, record);
	return *line ? read_mode(reader, line) : NULL;
}

struct error *fdata_read(struct stream *in, void *model, struct warnings *warnings)
{
	SCOPED(fdata_reader_deinit)
	struct fdata_reader reader = {.profile = model, .lines.stream = in};
	struct merging repeats = {0};
	for (;;) {
		const char *line;
		TRY(lines_next(&reader.lines, &line));
		if (!line)
			return warn_if_saturated(&repeats, FINDING_SATURATED, in, warnings);
		struct fdata_record record = {0};
		bool is_record;
		TRY(fdata_parse_line(&reader, line, &record, &is_record));
		if (is_record)
			TRY(fdata_add_record(model, &record, &repeats));
	}
}
