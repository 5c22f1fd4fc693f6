/* The headers and sections of the binary formats. */
#include "profile/llvm_sample/extbinary.h"
#include "profile/llvm_sample/records.h"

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

static struct error *inflate_section(struct cursor *in, byte_vec *bytes)
{
	uint64_t size = cursor_uleb(in);
	struct cursor compressed = cursor_take(in, cursor_uleb(in));
	TRY(cursor_error(in, "compressed data"));
	if (size > MAX_SAMPLE_FILE_SIZE)
		return content_too_large(MAX_SAMPLE_FILE_SIZE, SAMPLE_SIZE_REMEDY);
	if (size / MAX_DEFLATE_RATIO > cursor_left(&compressed))
		return error_damaged(cursor_offset(&compressed),
				     "compressed data has an impossible size");
	TRY_ALLOC(vec_reserve(bytes, size + 1));
	bytes->count = size;
	return inflate_exactly(COMPRESSION_ZLIB, compressed, bytes->items, size);
}

static struct error *read_content(struct record_reader *reader,
				  const struct extbinary_section *section, struct cursor *in)
{
	struct sample_profile *profile = reader->summing->profile;
	uint64_t flags = section->flags;
	switch (section->type) {
	case SECTION_SUMMARY:
		profile->is_partial = flags & SUMMARY_PARTIAL;
		profile->has_full_contexts = flags & SUMMARY_FULL_CONTEXTS;
		profile->is_flow_sensitive = flags & SUMMARY_FLOW_SENSITIVE;
		profile->is_preinlined = flags & SUMMARY_PREINLINED;
		profile->has_vtables = flags & SUMMARY_VTABLES;
		TRY(skip_summary_record(in));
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
	return cursor_left(in) ? error_damaged(cursor_offset(in), "bytes are left over") : NULL;
}

static struct error *read_section(struct record_reader *reader,
				  const struct extbinary_section *section, const byte_vec *file)
{
	const char *title = section_types[section->type].title;
	struct cursor in =
		cursor_over(file->items + section->offset, section->size, section->offset);
	if (!(section->flags & SECTION_COMPRESSED))
		return error_at(read_content(reader, section, &in), "%s section", title);

	SCOPED(vec_deinit) byte_vec bytes = {0};
	TRY(error_at(inflate_section(&in, &bytes), "%s section", title));
	in = cursor_over(bytes.items, bytes.count, 0);
	return error_at(read_content(reader, section, &in), "%s section, once decompressed", title);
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

static struct error *read_sections(struct record_reader *reader, struct cursor *in,
				   const byte_vec *file, const char *name,
				   struct warnings *warnings)
{
	struct extbinary_section section;
	struct cursor table = cursor_take(in, saturating_multiply(cursor_u64(in), sizeof(section)));
	TRY(cursor_error(in, "the table of sections"));
	unsigned stage = 0;
	for (size_t unclaimed = cursor_left(in); cursor_left(&table) > 0;
	     unclaimed -= section.size) {
		uint64_t offset = cursor_offset(&table);
		section.type = cursor_u64(&table);
		section.flags = cursor_u64(&table);
		section.offset = cursor_u64(&table);
		section.size = cursor_u64(&table);
		if (section.size == 0)
			continue;
		if (!fits(section.offset, section.size, file->count) || section.size > unclaimed)
			return error_damaged(offset,
					     "the section of %" PRIu64 " bytes at 0x%" PRIx64
					     " is cut short",
					     section.size, section.offset);
		if (section.type < ARRAY_SIZE(section_types) && section_types[section.type].title) {
			TRY(check_section(&section, offset, &stage));
			TRY(read_section(reader, &section, file));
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
						   name, section.type))));
		}
	}
	return NULL;
}

struct error *sample_profile_read_binary(const struct summing *into, struct stream *stream,
					 struct warnings *warnings)
{
	SCOPED(record_reader_deinit) struct record_reader reader = {.summing = into};
	SCOPED(vec_deinit) byte_vec file = {0};
	TRY(read_whole(stream, MAX_SAMPLE_FILE_SIZE, SAMPLE_SIZE_REMEDY, &file));
	struct cursor in = cursor_over(file.items, file.count, 0);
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
	if (magic == EXTBINARY_MAGIC)
		return read_sections(&reader, &in, &file, stream->name, warnings);

	/* Functions run to the end of the file, so only their number shows that it is whole. */
	struct cursor summary = in;
	enum { FIELDS_BEFORE_FUNCTIONS = 4 };
	for (size_t i = 0; i < FIELDS_BEFORE_FUNCTIONS; i++)
		cursor_uleb(&summary);
	uint64_t functions = cursor_uleb(&summary);
	TRY(skip_summary_record(&in));
	TRY(read_name_records(&reader, &in, 0));
	TRY(read_function_records(&reader, &in));
	if (into->profile->functions.count < functions)
		return error_damaged(cursor_offset(&in),
				     "the list of %" PRIu64 " functions is cut short", functions);
	return NULL;
}
