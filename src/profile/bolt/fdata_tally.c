/*
 * The tally of fdata files. Nearly all of a line says where a branch is, and files of one program
 * say that again and again. So that text is parsed once, and then known by a long hash of it.
 */
#include "profile/bolt/fdata_places.h"
#include "profile/bolt/fdata_read.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Each step goes through a batch of lines, so that no line waits for the cache or for the last. */
enum { LINES_FOUND_AT_ONCE = 2048, BATCH_SIZE = 64 };

struct fdata_tally {
	struct string_pool names;
	struct fdata_places places;
};

struct line {
	char *text;    /* up to a newline; NULL once it is added */
	size_t length; /* and later, of its place */
	struct place_hash place;
	uint64_t mispredicted, count;
};

struct adder {
	struct fdata_places *places;
	const struct addition *addition;
	struct fdata_reader reader;
	const char *block; /* of lines; nothing before it may be read */
	/* Odd lines are parsed first, but the first that is wrong is the one to tell of. */
	struct error *error;
	size_t error_line;
};

static void adder_deinit(struct adder *adder)
{
	fdata_reader_deinit(&adder->reader);
}

static void note_error(struct adder *adder, struct error *error, size_t line)
{
	if (adder->error && adder->error_line < line) {
		error_destroy(error);
		return;
	}
	error_destroy(adder->error);
	adder->error = error;
	adder->error_line = line;
}

/* Gives whether it is a record, and a sound one. */
static bool parse(struct adder *adder, char *text, size_t number, struct fdata_record *record)
{
	struct fdata_reader *reader = &adder->reader;
	const char *line;
	bool is_record = false;
	reader->lines.number = number;
	struct error *error = lines_tidy(&reader->lines, text,
					 (size_t)((char *)rawmemchr(text, '\n') - text), &line);
	error = error ?: fdata_parse_line(reader, line, record, &is_record);
	if (error)
		note_error(adder, error, number);
	return is_record && !error;
}

static ALWAYS_INLINE struct place_hash shorten(XXH128_hash_t hash)
{
	return (struct place_hash){hash.low64 | 1, (uint32_t)hash.high64};
}

static ALWAYS_INLINE void add_count(const struct addition *addition, _Atomic uint64_t *sum,
				    uint64_t count)
{
	struct merging *merging = addition->merging;
	if (!LIKELY(addition->weight.numerator == addition->weight.denominator))
		count = weigh(merging, count, addition->weight, UINT64_MAX);
	uint64_t old = atomic_load_explicit(sum, memory_order_relaxed);
	while (!atomic_compare_exchange_weak_explicit(
		sum, &old, add_counts_up_to(merging, old, count, UINT64_MAX), memory_order_relaxed,
		memory_order_relaxed))
		continue;
}

static void add_record(struct adder *adder, struct place_hash place,
		       const struct fdata_record *record)
{
	struct place_slot *slot = fdata_places_insert(adder->places, place, &record->key);
	if (!slot) {
		note_error(adder, error_no_memory(), 0);
		return;
	}
	add_count(adder->addition, &slot->mispredicted, record->mispredicted);
	add_count(adder->addition, &slot->count, record->count);
}

static void add_new_line(struct adder *adder, const struct line *line, size_t number)
{
	struct fdata_record record = {0};
	if (parse(adder, line->text, number, &record))
		add_record(adder, line->place, &record);
}

/* For a line that does not look as tools write them, or has a long count. */
static void add_odd_line(struct adder *adder, const struct line *line, size_t number)
{
	struct fdata_record record = {0};
	/* The seed keeps it apart from the hash of any text. */
	if (parse(adder, line->text, number, &record))
		add_record(adder,
			   shorten(XXH3_128bits_withSeed(&record.key, sizeof(record.key), 1)),
			   &record);
}

/*
 * Takes a blank and up to 7 digits off the text before `*end`, of which it reads 8 bytes. It does
 * not branch on their number, which cannot be predicted.
 */
static ALWAYS_INLINE bool scan_last_count(const char **end, uint64_t *count)
{
	const uint64_t each = UINT64_MAX / 0xff;
	uint64_t bytes = load_number(*end - 8, 8) ^ (each * '0');
	uint64_t others = (((bytes & each * 0x7f) + each * (0x80 - 10)) | bytes) & each * 0x80;
	unsigned digits = (unsigned)__builtin_ctzll(__builtin_bswap64(others | 1)) / 8;
	*end -= digits + 1;
	bytes &= ~(UINT64_MAX >> 8 * digits);
	/* Joins neighbours: into numbers of two digits, of four, and of eight. */
	bytes = (bytes * 10 + (bytes >> 8)) & 0x00ff00ff00ff00ff;
	bytes = (bytes * 100 + (bytes >> 16)) & 0x0000ffff0000ffff;
	*count = (uint32_t)(bytes * 10000 + (bytes >> 32));
	return digits > 0 && **end == ' ';
}

/* Mispredictions are mostly few. */
static ALWAYS_INLINE bool scan_last_small_count(const char **end, uint64_t *count)
{
	*count = (uint8_t)((*end)[-1] - '0');
	if (*count > 9 || (*end)[-2] != ' ')
		return scan_last_count(end, count);
	*end -= 2;
	return true;
}

/* Parts a line into its place and its counts. */
static ALWAYS_INLINE bool split_line(struct line *line, const char *block, bool is_no_lbr)
{
	enum { BYTES_SCANNED = 17 };
	const char *text = line->text, *end = text + line->length;
	if (*text < '0' || *text >= '0' + FDATA_FLAG_COUNT || end - block < BYTES_SCANNED)
		return false;
	end -= end[-1] == '\r';
	bool is_branch = *text < '0' + FDATA_MEMORY && !is_no_lbr;
	line->mispredicted = 0;
	if (!scan_last_count(&end, &line->count) ||
	    (is_branch && !scan_last_small_count(&end, &line->mispredicted)))
		return false;
	line->length = (size_t)(end - text);
	return true;
}

/* `number` is that of the first line. */
static void add_batch(struct adder *adder, struct line *lines, size_t count, size_t number)
{
	for (size_t i = 0; i < count; i++) {
		if (LIKELY(split_line(&lines[i], adder->block, adder->reader.profile->is_no_lbr))) {
			adder->reader.has_records = true;
			continue;
		}
		add_odd_line(adder, &lines[i], number + i);
		lines[i].text = NULL;
	}
	for (size_t i = 0; i < count; i++) {
		if (!lines[i].text)
			continue;
		lines[i].place = shorten(XXH3_128bits(lines[i].text, lines[i].length));
		fdata_places_prefetch(adder->places, lines[i].place);
	}
	for (size_t i = 0; i < count; i++) {
		if (!lines[i].text)
			continue;
		struct place_slot *slot = fdata_places_find(adder->places, lines[i].place);
		if (!LIKELY(slot)) {
			add_new_line(adder, &lines[i], number + i);
			continue;
		}
		if (lines[i].mispredicted)
			add_count(adder->addition, &slot->mispredicted, lines[i].mispredicted);
		add_count(adder->addition, &slot->count, lines[i].count);
	}
}

/* Gives the start of the next line. */
static char *add_some_lines(struct adder *adder, char *start, const char *end)
{
	uint32_t newlines[LINES_FOUND_AT_ONCE];
	size_t count = find_newlines(start, (size_t)(end - start), newlines, LINES_FOUND_AT_ONCE);
	size_t number = adder->reader.lines.number;
	char *text = start;
	for (size_t first = 0; first < count && !adder->error; first += BATCH_SIZE) {
		struct line lines[BATCH_SIZE];
		size_t size = MIN(count - first, BATCH_SIZE);
		for (size_t i = 0; i < size; i++) {
			char *newline = start + newlines[first + i];
			lines[i].text = text;
			lines[i].length = (size_t)(newline - text);
			text = newline + 1;
		}
		add_batch(adder, lines, size, number + first + 1);
	}
	adder->reader.lines.number = number + count;
	return text;
}

static struct error *add_block(struct adder *adder, char *start, const char *end)
{
	adder->block = start;
	fdata_places_enter(adder->places);
	while (start < end && !adder->error)
		start = add_some_lines(adder, start, end);
	fdata_places_leave(adder->places);
	return take_error(&adder->error);
}

static struct error *read_into_tally(struct stream *in, void *self, const struct addition *addition,
				     void *model, struct warnings *warnings)
{
	/* A file may repeat a record, and it is the total that is rounded. */
	if (addition->weight.denominator != 1)
		return fdata_read(in, model, warnings);
	struct fdata_tally *tally = self;
	SCOPED(adder_deinit)
	struct adder adder = {
		&tally->places, addition,
		.reader = {.profile = model, .lines.stream = in, .names = &tally->names}};
	for (;;) {
		char *start, *end;
		TRY(lines_next_block(&adder.reader.lines, &start, &end));
		if (start == end)
			return NULL;
		TRY(add_block(&adder, start, end));
	}
}

typedef VEC(uint32_t) index_vec;

/* `indexes` has those of the sum's names, plus 1. */
static struct error *move_name(const struct fdata_tally *tally, struct fdata_profile *sum,
			       index_vec *indexes, uint32_t *name)
{
	uint32_t *index = &indexes->items[*name];
	if (*index == 0) {
		const char *text = tally->names.strings.items[*name / FDATA_FLAG_COUNT].text;
		TRY(fdata_add_name(sum, text, string_header(text)->length, *name % FDATA_FLAG_COUNT,
				   index));
		++*index;
	}
	*name = *index - 1;
	return NULL;
}

/* Texts that differ may still be one place. */
static void add_up_neighbours(struct fdata_profile *sum, struct merging *merging)
{
	size_t kept = 0;
	vec_each(record, &sum->records) {
		struct fdata_record *last = kept ? &sum->records.items[kept - 1] : NULL;
		if (!last || memcmp(&last->key, &record->key, sizeof(last->key)) != 0) {
			sum->records.items[kept++] = *record;
			continue;
		}
		last->count = add_counts_up_to(merging, last->count, record->count, UINT64_MAX);
		last->mispredicted = add_counts_up_to(merging, last->mispredicted,
						      record->mispredicted, UINT64_MAX);
	}
	sum->records.count = kept;
}

static struct error *collect(void *self, void *model, struct merging *merging)
{
	struct fdata_tally *tally = self;
	struct fdata_profile *sum = model;
	SCOPED(vec_deinit) index_vec indexes = {0};
	TRY_ALLOC(vec_reset(&indexes, tally->names.strings.count * FDATA_FLAG_COUNT));
	fdata_places_close(&tally->places);
	fdata_record_vec *records = &tally->places.records;
	vec_each(record, records) {
		TRY(move_name(tally, sum, &indexes, &record->key.from));
		TRY(move_name(tally, sum, &indexes, &record->key.to));
	}
	TRY_ALLOC(vec_append(records, sum->records.items, sum->records.count));
	map_deinit(&sum->records);
	sum->records.raw = records->raw;
	records->raw = (struct vec){0};
	string_pool_deinit(&tally->names);
	TRY(fdata_order_by_name(sum));
	add_up_neighbours(sum, merging);
	return NULL;
}

static void deinit(void *self)
{
	struct fdata_tally *tally = self;
	string_pool_deinit(&tally->names);
	fdata_places_deinit(&tally->places);
}

const struct tally_kind fdata_tally_kind = {sizeof(struct fdata_tally), deinit, read_into_tally,
					    collect};
