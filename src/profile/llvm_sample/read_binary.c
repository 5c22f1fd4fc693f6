/* The headers and sections of the binary formats. */
#include "profile/llvm_sample/extbinary.h"
#include "profile/llvm_sample/records.h"

enum { MAX_SECTIONS = 1024 };

typedef VEC(struct extbinary_section) section_vec;

struct section_type {
	const char *title;
	uint64_t known_flags;
	/* A section's flags decide how those of later stages are read, so order matters. */
	unsigned stage;
	bool may_repeat;
};

static const struct section_type section_types[] = {
	[SECTION_SUMMARY] = {"summary",
			     SUMMARY_PARTIAL | SUMMARY_FULL_CONTEXTS | SUMMARY_FLOW_SENSITIVE |
				     SUMMARY_PREINLINED | SUMMARY_VTABLES,
			     1, false},
	[SECTION_NAMES] = {"name", NAMES_MD5 | NAMES_FIXED_LENGTH | NAMES_UNIQUE_SUFFIX, 2, false},
	[SECTION_CONTEXTS] = {"context", 0, 3, false},
	[SECTION_FUNCTIONS] = {"function", 0, 4, true},
	[SECTION_METADATA] = {"metadata", METADATA_CHECKSUMS | METADATA_ATTRIBUTES, 5, false},
	[SECTION_FUNCTION_OFFSETS] = {"offset", OFFSETS_ORDERED, 0, true},
	[SECTION_SYMBOL_LIST] = {"symbol", 0, 0, true},
};

uint64_t sample_binary_magic(const uint8_t *head, size_t size)
{
	struct cursor in = cursor_over(head, size, 0);
	uint64_t magic = cursor_uleb(&in);
	return magic >> 8 == EXTBINARY_MAGIC >> 8 ? magic : 0;
}

static struct error *too_new(struct error *error)
{
	return error_fix(error,
			 "update pgokit, or convert it with `llvm-profdata merge --sample --text`");
}

static struct error *read_content(struct record_reader *reader,
				  const struct extbinary_section *section,
				  struct section_reader *in)
{
	struct sample_profile *profile = reader->reading->own.profile;
	uint64_t flags = section->flags, functions;
	switch (section->type) {
	case SECTION_SUMMARY:
		profile->is_partial = flags & SUMMARY_PARTIAL;
		profile->has_full_contexts = flags & SUMMARY_FULL_CONTEXTS;
		profile->is_flow_sensitive = flags & SUMMARY_FLOW_SENSITIVE;
		profile->is_preinlined = flags & SUMMARY_PREINLINED;
		profile->has_vtables = flags & SUMMARY_VTABLES;
		TRY(read_summary_record(in, &functions));
		break;
	case SECTION_NAMES:
		profile->has_md5_names = flags & (NAMES_MD5 | NAMES_FIXED_LENGTH);
		profile->has_unique_suffixes = flags & NAMES_UNIQUE_SUFFIX;
		TRY(read_name_records(reader, in, flags));
		break;
	case SECTION_CONTEXTS:
		TRY(read_context_records(reader, in));
		break;
	case SECTION_FUNCTIONS:
		return read_function_records(reader, in);
	case SECTION_METADATA:
		profile->is_probe_based = flags & METADATA_CHECKSUMS;
		return read_metadata_records(reader, in, flags);
	case SECTION_SYMBOL_LIST:
		return read_symbol_records(reader, in);
	default: /* offsets serve only to read some of the functions */
		return NULL;
	}
	return section_has_more(in) ? error_damaged(cursor_offset(&in->in), "bytes are left over")
				    : NULL;
}

/* That of a pipe or a compressed file shows only at its end. */
static uint64_t size_at_most(const struct stream *stream)
{
	return stream->seekable && !stream->compression ? stream->stored_size : UINT64_MAX;
}

static struct error *read_packed(struct record_reader *reader,
				 const struct extbinary_section *section,
				 struct section_reader *stored)
{
	SCOPED(section_reader_deinit) struct section_reader content = {0};
	TRY(section_reader_open_packed(&content, stored));
	return section_reader_end(
		&content, error_at(read_content(reader, section, &content), "once decompressed"));
}

static struct error *read_section(struct record_reader *reader,
				  const struct extbinary_section *section, struct stream *stream)
{
	/* LLVM stores offsets out of order, and only their checksum is worth going back for. */
	if (section->type == SECTION_FUNCTION_OFFSETS &&
	    (!(section->flags & SECTION_COMPRESSED) || size_at_most(stream) == UINT64_MAX))
		return NULL;
	SCOPED(section_reader_deinit) struct section_reader stored = {0};
	TRY(stream_seek(stream, section->offset));
	TRY(section_reader_open(&stored, stream, section->size));
	struct error *error = section->flags & SECTION_COMPRESSED
				      ? read_packed(reader, section, &stored)
				      : read_content(reader, section, &stored);
	return error_at(section_reader_end(&stored, error), "%s section",
			section_types[section->type].title);
}

static struct error *needs_other_option(uint64_t offset, const char *what, const char *option)
{
	return error_fix(error_new(FINDING_UNSUPPORTED,
				   "offset 0x%" PRIx64 ": %s, which pgokit does not read", offset,
				   what),
			 "write it with llvm-profdata again, without %s", option);
}

static struct error *check_section(const struct extbinary_section *section, uint64_t offset,
				   unsigned *stage)
{
	const struct section_type *type = &section_types[section->type];
	uint64_t unknown =
		section->flags & ~(type->known_flags | SECTION_COMPRESSED | SECTION_FLAT);
	if (section->type == SECTION_NAMES && unknown == NAMES_INDEXED)
		return needs_other_option(offset, "the names are in MD5-indexed tables",
					  "--md5-indexed-tables");
	if (section->type == SECTION_SYMBOL_LIST && unknown == SYMBOL_LIST_MD5)
		return needs_other_option(offset, "the symbol list is of MD5 hashes",
					  "--md5-prof-sym-list");
	if (unknown)
		return too_new(error_new(FINDING_UNSUPPORTED,
					 "offset 0x%" PRIx64
					 ": the %s section has the unknown flags 0x%" PRIx64,
					 offset, type->title, unknown));
	if (type->stage > 0 && type->stage < *stage + !type->may_repeat)
		return error_damaged(offset, "the %s section is out of order", type->title);
	*stage = MAX(*stage, type->stage);
	return NULL;
}

static struct error *read_table(struct stream *stream, section_vec *table)
{
	uint64_t count = 0;
	size_t got;
	TRY(stream_read(stream, &count, sizeof(count), &got));
	uint64_t offset = stream->offset, size = saturating_multiply(count, vec_item_size(table));
	if (got == sizeof(count) && fits(offset, size, size_at_most(stream))) {
		if (count > MAX_SECTIONS)
			return error_damaged(offset, "there are more sections than the limit of %d",
					     MAX_SECTIONS);
		TRY_ALLOC(vec_reset(table, count));
		TRY(stream_read(stream, table->items, size, &got));
		if (got == size)
			return NULL;
	}
	return error_damaged(offset, "the table of sections is cut short");
}

/* Checksums, which come last, tell which version of a function its counts belong to. */
static bool has_metadata(const section_vec *table)
{
	vec_each(section, table)
		if (section->type == SECTION_METADATA && section->size > 0)
			return true;
	return false;
}

static struct error *check_reaches(struct stream *stream, uint64_t end)
{
	if (end <= stream->offset)
		return NULL;
	uint8_t last;
	size_t got;
	TRY(stream_seek(stream, end - 1));
	TRY(stream_read(stream, &last, 1, &got));
	return got ? NULL : error_damaged(stream->offset, "the last section is cut short");
}

static struct error *read_sections(struct record_reader *reader, struct stream *stream,
				   struct warnings *warnings)
{
	SCOPED(vec_deinit) section_vec table = {0};
	TRY(read_table(stream, &table));
	reader->may_tally &= !has_metadata(&table);
	uint64_t table_end = stream->offset, end = 0, unclaimed = size_at_most(stream) - table_end;
	unsigned stage = 0;
	for (size_t i = 0; i < table.count; i++) {
		struct extbinary_section section = table.items[i];
		uint64_t offset = table_end - (table.count - i) * sizeof(section);
		if (section.size == 0)
			continue;
		if (!fits(section.offset, section.size, size_at_most(stream)) ||
		    section.size > unclaimed)
			return error_damaged(offset,
					     "the section of %" PRIu64 " bytes at 0x%" PRIx64
					     " is cut short",
					     section.size, section.offset);
		unclaimed -= section.size;
		end = MAX(end, section.offset + section.size);
		if (end > MAX_SAMPLE_FILE_SIZE)
			return content_too_large(MAX_SAMPLE_FILE_SIZE, SAMPLE_SIZE_REMEDY);
		if (section.type < ARRAY_SIZE(section_types) && section_types[section.type].title) {
			TRY(check_section(&section, offset, &stage));
			TRY(read_section(reader, &section, stream));
		} else if (section.type > SECTION_FUNCTIONS) {
			return too_new(error_new(FINDING_UNSUPPORTED,
						 "offset 0x%" PRIx64 ": functions are in a section "
						 "of the unknown type %" PRIu64,
						 offset, section.type));
		} else {
			TRY(warn(warnings,
				 too_new(error_new(FINDING_UNKNOWN_SECTION,
						   "%s: a section of the unknown type %" PRIu64
						   " is left out",
						   stream->name, section.type))));
		}
	}
	return check_reaches(stream, end);
}

/* The older format, which has no sections. */
static struct error *read_records(struct record_reader *reader, struct section_reader *in)
{
	uint64_t functions;
	TRY(read_summary_record(in, &functions));
	TRY(read_name_records(reader, in, 0));
	TRY(read_function_records(reader, in));
	/* Functions run to the end of the file, so only their number shows that it is whole. */
	if (reader->reading->functions_read < functions)
		return error_damaged(cursor_offset(&in->in),
				     "the list of %" PRIu64 " functions is cut short", functions);
	return NULL;
}

struct error *sample_profile_read_binary(struct sample_reading *into, struct stream *stream,
					 struct warnings *warnings)
{
	/* A function is locked while it is read, and a pipe could keep it so for long. */
	SCOPED(record_reader_deinit)
	struct record_reader reader = {into, .may_tally = stream->seekable};
	if (stream->stored_size > MAX_SAMPLE_FILE_SIZE)
		return content_too_large(MAX_SAMPLE_FILE_SIZE, SAMPLE_SIZE_REMEDY);
	struct cursor in = cursor_over(stream->head, stream->head_size, 0);
	uint64_t magic = cursor_uleb(&in);
	uint64_t version_offset = cursor_offset(&in);
	uint64_t version = cursor_uleb(&in);
	TRY(cursor_error(&in, "the version"));
	if (magic == COMPACT_BINARY_MAGIC)
		return error_fix(
			error_new(FINDING_UNSUPPORTED,
				  "this is the compact binary format, which LLVM has dropped"),
			"make it again with `llvm-profdata merge --sample --extbinary --use-md5`");
	if (magic != EXTBINARY_MAGIC && magic != BINARY_MAGIC)
		return too_new(error_new(FINDING_UNSUPPORTED,
					 "offset 0x0: the encoding %u is unknown", (uint8_t)magic));
	if (version < EXTBINARY_VERSION || version > EXTBINARY_NEWEST_VERSION)
		return too_new(error_new(FINDING_UNSUPPORTED,
					 "offset 0x%" PRIx64 ": the version is %" PRIu64
					 ", and only %d and %d are known",
					 version_offset, version, EXTBINARY_VERSION,
					 EXTBINARY_NEWEST_VERSION));
	TRY(stream_seek(stream, cursor_offset(&in)));
	if (magic == EXTBINARY_MAGIC)
		return read_sections(&reader, stream, warnings);
	SCOPED(section_reader_deinit) struct section_reader rest = {0};
	TRY(section_reader_open(&rest, stream, OPEN_ENDED));
	return section_reader_end(&rest, read_records(&reader, &rest));
}
