#include "profile/gcda/notes.h"

struct reader {
	struct gcno_notes *notes;
	struct gcov_release release;
	struct gcno_function *function;
	/* Each block has a record, so the size of the file limits their number. */
	size_t blocks_left;
};

/* Its length counts the terminator and any padding, and is 0 for no string, which gives "". */
static struct error *read_string(const struct reader *reader, struct cursor *in, const char *what,
				 const char **text)
{
	uint64_t offset = cursor_offset(in);
	size_t length = cursor_u32(in) * reader->release.length_unit;
	const char *bytes = (const char *)cursor_skip(in, length);
	*text = "";
	if (in->failed || length == 0)
		return cursor_error(in, what);
	if (bytes[length - 1] != '\0')
		return error_damaged(offset, "%s has no end", what);
	*text = bytes;
	return NULL;
}

static struct error *read_function(struct reader *reader, struct cursor *record)
{
	struct gcno_function function = {.offset = cursor_offset(record)};
	function.identity = gcov_read_identity(record);
	function.key = function.identity.ident;
	TRY(read_string(reader, record, "a function's name", &function.name));
	bool has_extent = reader->release.major >= GCOV_OLDEST_RELEASE;
	function.is_artificial = has_extent && cursor_u32(record) != 0;
	TRY(read_string(reader, record, "a function's file", &function.file));
	function.first_line = cursor_u32(record);
	if (has_extent) {
		cursor_u32(record); /* its column */
		function.last_line = cursor_u32(record);
	}
	TRY(cursor_error(record, "a function's record"));

	if (map_find(&reader->notes->functions, &function.key))
		return error_damaged(function.offset, "a second function has the ident %u",
				     function.key);
	reader->function = map_insert(&reader->notes->functions, &function.key);
	TRY_ALLOC(reader->function);
	*reader->function = function;
	return NULL;
}

static struct error *read_block_count(struct reader *reader, struct cursor *record)
{
	uint64_t offset = cursor_offset(record);
	/* The older layout has a word for each. */
	uint32_t count = reader->release.major >= GCOV_OLDEST_RELEASE
				 ? cursor_u32(record)
				 : (uint32_t)(cursor_left(record) / sizeof(uint32_t));
	if (reader->function->block_count > 0)
		return error_damaged(offset, "a function has a second number of blocks");
	if (count <= GCNO_EXIT_BLOCK || count > reader->blocks_left)
		return error_damaged(offset, "a function cannot have %u blocks", count);
	reader->blocks_left -= count;
	reader->function->block_count = count;
	return NULL;
}

static struct error *read_block(const struct gcno_function *function, struct cursor *record,
				uint32_t least, uint32_t *block)
{
	uint64_t offset = cursor_offset(record);
	*block = cursor_u32(record);
	TRY(cursor_error(record, "a block's number"));
	if (*block >= function->block_count)
		return error_damaged(offset, "there is no block %u", *block);
	return *block < least ? error_damaged(offset, "block %u is out of order", *block) : NULL;
}

static struct error *read_arcs(struct gcno_function *function, struct cursor *record)
{
	struct gcno_arc arc;
	TRY(read_block(function, record, function->arcs.count ? vec_last(&function->arcs).from : 0,
		       &arc.from));
	while (cursor_left(record) > 0) {
		TRY(read_block(function, record, 0, &arc.to));
		arc.flags = cursor_u32(record);
		function->counter_count += !(arc.flags & GCNO_DERIVED);
		TRY_ALLOC(vec_push(&function->arcs, arc));
	}
	return cursor_error(record, "an arc");
}

/* A 0 and a file's name come before that file's lines; a 0 and no name end the record. */
static struct error *read_lines(const struct reader *reader, struct cursor *record)
{
	struct gcno_function *function = reader->function;
	struct gcno_span span;
	TRY(read_block(function, record,
		       function->spans.count ? vec_last(&function->spans).block : 0, &span.block));
	if (cursor_u32(record) != 0)
		return error_damaged(cursor_offset(record) - sizeof(uint32_t),
				     "a line belongs to no file");
	for (;;) {
		const uint8_t *start = record->at;
		TRY(read_string(reader, record, "a block's list of lines", &span.file));
		if (record->at == start + sizeof(uint32_t))
			return NULL;
		span.lines = record->at;
		for (span.line_count = 0; cursor_u32(record) != 0;)
			span.line_count++;
		TRY_ALLOC(vec_push(&function->spans, span));
	}
}

static struct error *read_record(struct reader *reader, uint32_t tag, struct cursor *record)
{
	if (tag == GCOV_TAG_FUNCTION)
		return read_function(reader, record);
	if (!reader->function)
		return error_damaged(cursor_offset(record), "a record belongs to no function");
	switch (tag) {
	case GCOV_TAG_BLOCKS:
		return read_block_count(reader, record);
	case GCOV_TAG_ARCS:
		return read_arcs(reader->function, record);
	case GCOV_TAG_LINES:
		return read_lines(reader, record);
	default: /* conditions and paths */
		return NULL;
	}
}

static void mark_as_clangs(struct gcno_notes *notes)
{
	notes->header.version |= GCOV_BY_CLANG;
	bool is_old = gcov_release(notes->header.version).major < GCOV_OLDEST_RELEASE;
	vec_each(function, &notes->functions) {
		function->is_by_clang = true;
		/*
		 * llvm-cov counts artificial functions too. Older clangs put a header's static
		 * initialisers in the main file, at the header's line numbers.
		 */
		function->is_artificial = is_old && starts_with(function->name, "__cxx_global_");
	}
}

struct error *gcno_parse(struct gcno_notes *notes)
{
	struct reader reader = {notes, .blocks_left = notes->bytes.count / sizeof(uint32_t)};
	struct cursor in = cursor_over(notes->bytes.items, notes->bytes.count, 0);
	TRY(gcov_read_header(&in, GCNO_MAGIC, &notes->header));
	reader.release = gcov_release(notes->header.version);
	notes->folder = "";
	if (reader.release.major >= GCC_OF_NOTED_FOLDERS)
		TRY(read_string(&reader, &in, "the compiler's folder", &notes->folder));
	if (reader.release.major >= GCOV_OLDEST_RELEASE)
		cursor_u32(&in); /* whether gcov may mark partly executed lines */
	TRY(cursor_error(&in, "the header"));
	while (cursor_left(&in) > 0) {
		uint32_t tag = cursor_u32(&in);
		struct cursor record =
			cursor_take(&in, cursor_u32(&in) * reader.release.length_unit);
		TRY(cursor_error(&in, "a record"));
		/* Only clang writes an end mark. */
		if (tag == 0 && cursor_left(&in) == 0)
			mark_as_clangs(notes);
		else
			TRY(read_record(&reader, tag, &record));
	}
	return gcov_check_version(notes->header.version);
}

struct error *gcno_load(struct gcno_notes *notes, const char *path)
{
	TRY(gcov_load_file(path, &notes->bytes));
	return gcno_parse(notes);
}

struct error *gcno_load_for_names(struct gcno_notes *notes, const char *path)
{
	struct error *error = path ? gcno_load(notes, path) : NULL;
	if (!error || error == error_no_memory())
		return error;
	error_destroy(error);
	gcno_deinit(notes);
	return NULL;
}

void gcno_deinit(struct gcno_notes *notes)
{
	vec_each(function, &notes->functions) {
		vec_deinit(&function->arcs);
		vec_deinit(&function->spans);
	}
	map_deinit(&notes->functions);
	vec_deinit(&notes->bytes);
}

const char *gcno_symbol(const struct gcno_notes *notes, const struct gcov_identity *identity)
{
	const struct gcno_function *function = map_find(&notes->functions, &identity->ident);
	/* With --param profile-func-internal-id=1 an ident is only a serial number. */
	bool is_same = function && (function->identity.line_checksum == identity->line_checksum ||
				    function->identity.graph_checksum == identity->graph_checksum);
	return is_same ? function->name : NULL;
}
