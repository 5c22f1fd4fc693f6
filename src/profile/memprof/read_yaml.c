/*
 * What `llvm-profdata show --memory` prints. For a raw profile that is "MemprofProfile", with
 * names; for an indexed one "HeapProfileRecords", which people also write, with names for GUIDs.
 */
#include "profile/llvm_names.h"
#include "profile/memprof/read.h"
#include "profile/yaml_parser.h"

enum { MAX_HELD = 1 << 22 };

struct entry {
	size_t first_frame, frame_count, first_callee, callee_count;
	bool is_allocation;
	struct heap_use use;
};

struct reader {
	struct parser parser; /* first, so that a field's reader can find the rest */
	struct memprof *profile;
	struct string_pool texts;
	bool is_raw;
	/* Of one record, whose function may be named last. */
	VEC(struct entry) entries;
	VEC(uint32_t) frames;
	number_vec callees;
};

static void reader_deinit(struct reader *reader)
{
	parser_deinit(&reader->parser);
	string_pool_deinit(&reader->texts);
	vec_deinit(&reader->entries);
	vec_deinit(&reader->frames);
	vec_deinit(&reader->callees);
}

static struct reader *reader_of(struct parser *parser)
{
	return (struct reader *)parser;
}

bool memprof_is_yaml(const char *head)
{
	return yaml_starts_with_key(head, "MemprofProfile") ||
	       yaml_starts_with_key(head, "HeapProfileRecords") ||
	       yaml_starts_with_key(head, "DataAccessProfiles");
}

struct function {
	uint64_t guid;
	const char *name;
};

static struct error *parse_function(struct parser *parser, void *value)
{
	struct function *function = value;
	const char *text = parser_scalar(parser);
	if (!text || !*text)
		return parser_expected(parser, "a function's GUID or name");
	if (*text >= '0' && *text <= '9')
		return parse_u64(parser, &function->guid);
	TRY(parse_text(parser, &function->name));
	TRY_ALLOC(function->name = llvm_canonical_name(parser->texts, function->name));
	function->guid = llvm_name_hash(function->name);
	return NULL;
}

struct written_frame {
	struct function function;
	uint32_t line_offset, column, inline_number;
	bool is_inlined;
};

static struct error *parse_frame(struct parser *parser, void *entry)
{
	static const struct field fields[] = {
		REQUIRED("Function", parse_function, written_frame, function),
		OPTIONAL("SymbolName", parse_text, written_frame, function.name),
		REQUIRED("LineOffset", parse_u32, written_frame, line_offset),
		REQUIRED("Column", parse_u32, written_frame, column),
		OPTIONAL("IsInlineFrame", parse_bool, written_frame, is_inlined),
		OPTIONAL("Inline", parse_u32, written_frame, inline_number),
		{0},
	};
	struct reader *reader = reader_of(parser);
	struct written_frame frame = {0};
	if (((struct entry *)entry)->frame_count++ == MAX_STACK_DEPTH)
		return error_new(FINDING_DAMAGED, "line %zu: a stack has over %d frames",
				 parser_line(parser), MAX_STACK_DEPTH);
	TRY(parse_mapping(parser, fields, &frame));
	struct frame_key key = {{frame.function.guid, {{frame.line_offset, frame.column}}},
				frame.is_inlined || frame.inline_number ? FRAME_INLINED
									: FRAME_CALLED};
	TRY_ALLOC(vec_add(&reader->frames));
	TRY(memprof_add_frame(reader->profile, key, &vec_last(&reader->frames)));
	const char *name = frame.function.name;
	return name && strcmp(name, "<None>") != 0
		       ? memprof_set_name(reader->profile, frame.function.guid, name)
		       : NULL;
}

static struct error *parse_frames(struct parser *parser, void *value)
{
	struct entry *entry = value;
	entry->first_frame = reader_of(parser)->frames.count;
	TRY(parse_sequence(parser, parse_frame, entry));
	return entry->frame_count ? NULL : parser_expected(parser, "a frame");
}

static struct error *parse_use(struct parser *parser, void *use)
{
	/* A raw profile's histogram is shown after the fields. */
	struct field fields[HEAP_FIELDS_END + 1] = {
		{"AccessHistogramValues", .read = parse_ignored}};
	uint64_t values[HEAP_FIELDS_END] = {0};
	for (size_t field = HEAP_COUNT; field < HEAP_FIELDS_END; field++)
		fields[field] = (struct field){heap_fields[field].name, parse_u64,
					       .offset = field * sizeof(uint64_t)};
	TRY(parse_mapping(parser, fields, values));
	for (size_t field = HEAP_COUNT; field < HEAP_FIELDS_END; field++) {
		reader_of(parser)->profile->has_more_fields |=
			values[field] && !is_kept_field(field);
		heap_use_set(use, field, values[field]);
	}
	return NULL;
}

static struct error *add_entry(struct reader *reader, const struct entry *entry, uint64_t owner)
{
	struct memprof *profile = reader->profile;
	struct frame_list list;
	list.stored = (struct stack){0};
	list.count = entry->frame_count;
	memcpy(list.items, reader->frames.items + entry->first_frame,
	       list.count * sizeof(*list.items));
	if (entry->is_allocation)
		return memprof_add_listed_context(profile, owner, memprof_full_id(profile, &list),
						  &list, entry->use);
	uint64_t site;
	TRY(memprof_add_call_site(profile, &list,
				  frame_at(profile, &list, 0)->key.place.function == owner, &site));
	for (size_t i = 0; i < entry->callee_count; i++)
		TRY(memprof_add_callee(profile, site,
				       reader->callees.items[entry->first_callee + i]));
	return NULL;
}

static struct error *add_entries(struct reader *reader, uint64_t owner)
{
	vec_each(entry, &reader->entries)
		TRY(add_entry(reader, entry, owner));
	reader->entries.count = reader->frames.count = reader->callees.count = 0;
	return NULL;
}

/* Earlier entries are held only while their function is not known. */
static struct error *start_entry(struct reader *reader, const struct function *owner)
{
	return owner->guid ? add_entries(reader, owner->guid)
			   : parser_check_room(&reader->parser,
					       reader->frames.count + reader->callees.count,
					       MAX_HELD, "frames before their function's GUID");
}

static struct error *parse_allocation(struct parser *parser, void *owner)
{
	static const struct field fields[] = {
		{"Callstack", parse_frames, .is_required = true},
		REQUIRED("MemInfoBlock", parse_use, entry, use),
		{0},
	};
	TRY(start_entry(reader_of(parser), owner));
	struct entry entry = {.is_allocation = true};
	TRY(parse_mapping(parser, fields, &entry));
	TRY_ALLOC(vec_push(&reader_of(parser)->entries, entry));
	return NULL;
}

static struct error *parse_callee(struct parser *parser, void *entry)
{
	struct function callee = {0};
	TRY(parser_check_room(parser, ((struct entry *)entry)->callee_count, MAX_HELD, "callees"));
	TRY(parse_function(parser, &callee));
	TRY_ALLOC(vec_push(&reader_of(parser)->callees, callee.guid));
	((struct entry *)entry)->callee_count++;
	return NULL;
}

/* A raw profile's call site is printed as one list for each frame. */
static bool continues_last_entry(const struct reader *reader)
{
	const struct entry *last = reader->entries.count ? &vec_last(&reader->entries) : NULL;
	if (!reader->is_raw || !last || last->is_allocation)
		return false;
	return reader->profile->frames.items[vec_last(&reader->frames)].key.kind == FRAME_INLINED;
}

/* Before LLVM 21, a call site is just its list of frames. */
static struct error *parse_call_site(struct parser *parser, void *owner)
{
	static const struct field fields[] = {{"Frames", parse_frames, .is_required = true},
					      {"CalleeGuids", parse_callee, .is_list = true},
					      {0}};
	struct reader *reader = reader_of(parser);
	if (continues_last_entry(reader))
		return parse_sequence(parser, parse_frame, &vec_last(&reader->entries));
	TRY(start_entry(reader, owner));
	struct entry entry = {.first_callee = reader->callees.count};
	TRY(parser->event.type == YAML_MAPPING_START_EVENT ? parse_mapping(parser, fields, &entry)
							   : parse_frames(parser, &entry));
	TRY_ALLOC(vec_push(&reader_of(parser)->entries, entry));
	return NULL;
}

static struct error *parse_record(struct parser *parser, UNUSED void *unused)
{
	static const struct field fields[] = {
		{"GUID", .read = parse_function},
		{"FunctionGUID", .read = parse_function},
		{"AllocSites", parse_allocation, .is_list = true},
		{"CallSites", parse_call_site, .is_list = true},
		{0},
	};
	struct function owner = {0};
	TRY(parse_mapping(parser, fields, &owner));
	if (!owner.guid)
		return parser_expected(parser, "the function's GUID");
	return add_entries(reader_of(parser), owner.guid);
}

static struct error *parse_raw_profile(struct parser *parser, void *unused)
{
	static const struct field fields[] = {
		{"Summary", .read = parse_ignored},
		{"Segments", .read = parse_ignored},
		{"Records", parse_record, .is_required = true, .is_list = true},
		{0}};
	reader_of(parser)->is_raw = true;
	return parse_mapping(parser, fields, unused);
}

static struct error *parse_variable(struct parser *parser, void *value)
{
	const char **name = value;
	TRY(parse_text(parser, name));
	TRY_ALLOC(*name = llvm_canonical_name(parser->texts, *name));
	return **name ? NULL : parser_expected(parser, "a variable's name");
}

struct written_datum {
	struct datum datum;
	MAP(struct datum_place) places; /* without their datum, which may be named last */
};

static void written_datum_deinit(struct written_datum *written)
{
	map_deinit(&written->places);
}

static struct error *parse_datum_place(struct parser *parser, void *written)
{
	static const struct field fields[] = {
		REQUIRED("FileName", parse_text, datum_place_key, file),
		OPTIONAL("Line", parse_u32, datum_place_key, line),
		{0},
	};
	struct datum_place_key place = {0};
	TRY(parse_mapping(parser, fields, &place));
	TRY_ALLOC(map_insert(&((struct written_datum *)written)->places, &place));
	return NULL;
}

static struct error *parse_sampled_datum(struct parser *parser, void *all)
{
	static const struct field fields[] = {
		OPTIONAL("Symbol", parse_variable, written_datum, datum.key.name),
		OPTIONAL("Hash", parse_u64, written_datum, datum.key.hash),
		OPTIONAL("AccessCount", parse_u64, written_datum, datum.accesses),
		{"Locations", parse_datum_place, .is_list = true},
		{0},
	};
	SCOPED(written_datum_deinit) struct written_datum written = {.datum.is_sampled = true};
	TRY(parse_mapping(parser, fields, &written));
	if (!written.datum.key.name == !written.datum.key.hash)
		return parser_expected(parser, "either a Symbol or a Hash");
	vec_each(place, &written.places) {
		place->key.datum = written.datum.key;
		TRY(data_accesses_add_place(all, place->key));
	}
	return data_accesses_add(all, written.datum);
}

static struct error *parse_cold_variable(struct parser *parser, void *all)
{
	struct datum datum = {.is_known_cold = true};
	TRY(parse_variable(parser, &datum.key.name));
	return data_accesses_add(all, datum);
}

static struct error *parse_cold_literal(struct parser *parser, void *all)
{
	struct datum datum = {.is_known_cold = true};
	TRY(parse_u64(parser, &datum.key.hash));
	return data_accesses_add(all, datum);
}

static struct error *parse_data_accesses(struct parser *parser, UNUSED void *unused)
{
	static const struct field fields[] = {
		{"SampledRecords", parse_sampled_datum, .is_list = true},
		{"KnownColdSymbols", parse_cold_variable, .is_list = true},
		{"KnownColdStrHashes", parse_cold_literal, .is_list = true},
		{0},
	};
	return parse_mapping(parser, fields, &reader_of(parser)->profile->data_accesses);
}

struct error *memprof_read_yaml(struct stream *in, struct memprof *profile)
{
	static const struct field fields[] = {
		{"MemprofProfile", .read = parse_raw_profile},
		{"HeapProfileRecords", parse_record, .is_list = true},
		{"DataAccessProfiles", .read = parse_data_accesses},
		{0},
	};
	SCOPED(reader_deinit) struct reader reader = {.parser.in = in, .profile = profile};
	reader.parser.texts = &reader.texts;
	profile->storage = MEMPROF_YAML;
	bool is_marked;
	TRY(parser_start_document(&reader.parser));
	TRY(parse_mapping(&reader.parser, fields, &reader));
	return parser_end_document(&reader.parser, &is_marked);
}
