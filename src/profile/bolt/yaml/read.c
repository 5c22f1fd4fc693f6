#include "base/lines.h"
#include "profile/bolt/yaml/profile.h"
#include "profile/reading.h"
#include "profile/yaml_parser.h"

/* These go by their places, so repeats cannot be added up. */
enum { MAX_INLINE_NODES = 1 << 20, MAX_PROBE_TEXT = 1 << 24, MAX_PROBED_FUNCTIONS = 1 << 24 };

/* Functions refer to each other and to the probe tables, which come last, by number. */
struct reader {
	struct parser parser;
	struct bolt_yaml *profile;
	struct merging merging;
	struct bolt_function function; /* that is being read */
	struct bolt_function block;    /* has the successors and calls of the one being read */
	number_vec guids, hash_indexes, hashes;
	struct writer probes;
};

static void reader_deinit(struct reader *reader)
{
	parser_deinit(&reader->parser);
	merging_deinit(&reader->merging);
	bolt_function_deinit(&reader->function);
	bolt_function_deinit(&reader->block);
	vec_deinit(&reader->guids);
	vec_deinit(&reader->hash_indexes);
	vec_deinit(&reader->hashes);
	writer_deinit(&reader->probes);
}

static struct reader *reader_of(struct parser *parser)
{
	return (struct reader *)parser;
}

bool bolt_yaml_recognise(const uint8_t *head, UNUSED size_t size)
{
	return yaml_starts_with_key((const char *)head, "header");
}

static struct error *read_version(struct parser *parser, UNUSED void *unused)
{
	uint32_t version;
	TRY(parse_u32(parser, &version));
	if (version == 1)
		return NULL;
	return error_fix(error_new(FINDING_UNSUPPORTED,
				   "line %zu: profile-version is %" PRIu32 ", and only 1 is known",
				   parser_line(parser), version),
			 "make the profile again with BOLT 22, or update pgokit");
}

static struct error *read_flag(struct parser *parser, void *flags)
{
	/* BOLT renamed `lbr` after release 23. */
	const char *word = parser_scalar(parser);
	if (word && strcmp(word, "brstack") == 0) {
		*(uint32_t *)flags |= BOLT_BRANCHES;
		return NULL;
	}
	size_t index;
	TRY(parse_choice(parser, bolt_flag_names, BOLT_FLAG_COUNT,
			 "lbr, brstack, sample or memevent", &index));
	*(uint32_t *)flags |= 1U << index;
	return NULL;
}

static struct error *read_hash_function(struct parser *parser, void *uses_xxh3)
{
	static const char *const words[] = {"std-hash", "xxh3"};
	size_t index;
	TRY(parse_choice(parser, words, ARRAY_SIZE(words), "std-hash or xxh3", &index));
	*(bool *)uses_xxh3 = index;
	return NULL;
}

static struct error *read_header(struct parser *parser, void *profile)
{
	static const struct field fields[] = {
		{"profile-version", read_version, .is_required = true},
		REQUIRED("binary-name", parse_text, bolt_header, binary),
		OPTIONAL("binary-build-id", parse_text, bolt_header, build_id),
		REQUIRED("profile-flags", read_flag, bolt_header, flags, .is_list = true),
		OPTIONAL("profile-origin", parse_text, bolt_header, origin),
		OPTIONAL("profile-events", parse_text, bolt_header, events),
		OPTIONAL("dfs-order", parse_bool, bolt_header, is_depth_first),
		OPTIONAL("hash-func", read_hash_function, bolt_header, uses_xxh3),
		{0},
	};
	struct bolt_header *header = &((struct bolt_yaml *)profile)->header;
	*header = (struct bolt_header){"", "", "", "", .is_depth_first = true};
	return parse_mapping(parser, fields, header);
}

/* Starts an item of a flow collection, whose bracket or previous item ends the text. */
static void put_separator(struct writer *text)
{
	bool is_first = text->buffer.count == 0 || strchr("[{", vec_last(&text->buffer));
	put_text(text, is_first ? " " : ", ");
}

static struct error *check_probe_room(const struct parser *parser, const struct writer *text)
{
	return parser_check_room(parser, text->buffer.count, MAX_PROBE_TEXT,
				 "bytes of probes in a block");
}

static struct error *copy_number(struct parser *parser, void *text)
{
	uint64_t number;
	TRY(check_probe_room(parser, text));
	TRY(parse_u64(parser, &number));
	put_separator(text);
	put_decimal(text, number);
	return NULL;
}

static struct error *copy_number_field(struct parser *parser, void *text)
{
	uint64_t number;
	TRY(parse_u64(parser, &number));
	put_separator(text);
	put_format(text, "%s: %" PRIu64, parser->key, number);
	return NULL;
}

static struct error *copy_list_field(struct parser *parser, void *text)
{
	put_separator(text);
	put_format(text, "%s: [", parser->key);
	TRY(parse_sequence(parser, copy_number, text));
	put_text(text, " ]");
	return NULL;
}

static struct error *copy_probe(struct parser *parser, void *text)
{
	static const struct field fields[] = {
		{"blk", .read = copy_list_field},
		{"ids", .read = copy_list_field},
		/* Of earlier releases. */
		{"blx", .read = copy_number_field},
		{"call", .read = copy_list_field},
		{"icall", .read = copy_list_field},
		{"id", .read = copy_number_field},
		{0},
	};
	TRY(check_probe_room(parser, text));
	put_separator(text);
	put_char(text, '{');
	TRY(parse_mapping(parser, fields, text));
	put_text(text, " }");
	return NULL;
}

static struct error *read_probes(struct parser *parser, void *probes)
{
	struct writer *text = &reader_of(parser)->probes;
	text->buffer.count = 0;
	put_char(text, '[');
	TRY(parse_sequence(parser, copy_probe, text));
	put_text(text, " ]");
	TRY_ALLOC(*(const char **)probes = intern(parser->texts, writer_text(text)));
	return writer_error(text);
}

static struct error *read_call(struct parser *parser, UNUSED void *block)
{
	static const struct field fields[] = {
		REQUIRED("off", parse_u32, bolt_call, offset),
		REQUIRED("fid", parse_u32, bolt_call, callee_id),
		REQUIRED("cnt", parse_u64, bolt_call, count),
		OPTIONAL("mis", parse_u64, bolt_call, mispredicted),
		OPTIONAL("disc", parse_u32, bolt_call, entry_point),
		OPTIONAL("pp", parse_u32, bolt_call, probe),
		OPTIONAL("ppn", parse_u32, bolt_call, probe_node),
		OPTIONAL("ind", parse_bool, bolt_call, is_indirect),
		{0},
	};
	struct reader *reader = reader_of(parser);
	TRY(bolt_function_make_room(&reader->block, 0, 0, 1, &reader->merging));
	struct bolt_call *call = vec_add(&reader->block.calls);
	return call ? parse_mapping(parser, fields, call) : error_no_memory();
}

static struct error *read_successor(struct parser *parser, UNUSED void *block)
{
	static const struct field fields[] = {
		REQUIRED("bid", parse_u32, bolt_successor, target),
		REQUIRED("cnt", parse_u64, bolt_successor, count),
		OPTIONAL("mis", parse_u64, bolt_successor, mispredicted),
		{0},
	};
	struct reader *reader = reader_of(parser);
	TRY(bolt_function_make_room(&reader->block, 0, 1, 0, &reader->merging));
	struct bolt_successor *successor = vec_add(&reader->block.successors);
	return successor ? parse_mapping(parser, fields, successor) : error_no_memory();
}

static struct error *read_block(struct parser *parser, void *function)
{
	static const struct field fields[] = {
		REQUIRED("bid", parse_u32, bolt_block, id),
		REQUIRED("insns", parse_u32, bolt_block, instructions),
		OPTIONAL("hash", parse_u64, bolt_block, hash),
		{"succ", read_successor, .is_list = true},
		{"calls", read_call, .is_list = true},
		OPTIONAL("exec", parse_u64, bolt_block, entries),
		OPTIONAL("events", parse_u64, bolt_block, events),
		OPTIONAL("probes", read_probes, bolt_block, probes),
		{0},
	};
	struct reader *reader = reader_of(parser);
	struct bolt_function *own = &reader->block;
	own->calls.count = own->successors.count = 0;
	TRY_ALLOC(vec_reset(&own->blocks, 1));
	TRY(parse_mapping(parser, fields, own->blocks.items));
	vec_each(call, &own->calls)
		call->block = own->blocks.items->id;
	vec_each(successor, &own->successors)
		successor->block = own->blocks.items->id;
	return bolt_function_append(function, own, &reader->merging);
}

/* The node's `guid` is an index until the tables are read. Without one, it repeats the last. */
static struct error *read_inline_node(struct parser *parser, void *object)
{
	static const struct field fields[] = {
		OPTIONAL("g", parse_u64, bolt_inline_node, function.guid),
		OPTIONAL("p", parse_u32, bolt_inline_node, parent_delta),
		OPTIONAL("cs", parse_u32, bolt_inline_node, call_probe),
		{0},
	};
	struct bolt_function *function = object;
	struct bolt_inline_node node = {.function.guid = UINT32_MAX};
	TRY(parser_check_room(parser, function->inline_tree.count, MAX_INLINE_NODES, "nodes"));
	TRY(parse_mapping(parser, fields, &node));
	if (node.function.guid == UINT32_MAX)
		node.function.guid = function->inline_tree.count
					     ? vec_last(&function->inline_tree).function.guid
					     : 0;
	TRY_ALLOC(vec_push(&function->inline_tree, node));
	return NULL;
}

static struct error *read_function(struct parser *parser, void *object)
{
	static const struct field fields[] = {
		REQUIRED("name", parse_text, bolt_function, key.name),
		REQUIRED("fid", parse_u32, bolt_function, id),
		REQUIRED("hash", parse_u64, bolt_function, key.hash),
		REQUIRED("exec", parse_u64, bolt_function, entries),
		OPTIONAL("extern", parse_u64, bolt_function, external_entries),
		REQUIRED("nblocks", parse_u64, bolt_function, key.block_count),
		{"blocks", read_block, .is_list = true},
		{"inline_tree", read_inline_node, .is_list = true},
		{0},
	};
	struct bolt_yaml *profile = object;
	size_t line = parser_line(parser);
	struct bolt_function *function = &reader_of(parser)->function;
	bolt_function_deinit(function);
	*function = (struct bolt_function){0};
	TRY(parse_mapping(parser, fields, function));

	uint64_t key = function->id;
	struct bolt_function_id *id = map_insert(&profile->ids, &key);
	TRY_ALLOC(id);
	if (id->name && id->name != function->key.name)
		return error_new(FINDING_DAMAGED, "line %zu: fid %" PRIu32 " is already that of %s",
				 line, function->id, id->name);
	id->name = function->key.name;
	return bolt_yaml_add(profile, function, &reader_of(parser)->merging);
}

static struct error *read_number(struct parser *parser, void *numbers)
{
	TRY(parser_check_room(parser, ((number_vec *)numbers)->count, MAX_PROBED_FUNCTIONS,
			      "functions"));
	uint64_t *number = vec_add((number_vec *)numbers);
	return number ? parse_u64(parser, number) : error_no_memory();
}

static struct bolt_probed_key probed_function(const struct reader *reader, size_t index)
{
	return (struct bolt_probed_key){reader->guids.items[index],
					reader->hashes.items[reader->hash_indexes.items[index]]};
}

static struct error *read_probe_tables(struct parser *parser, void *profile)
{
	static const struct field fields[] = {
		REQUIRED("gs", read_number, reader, guids, .is_list = true),
		REQUIRED("gh", read_number, reader, hash_indexes, .is_list = true),
		REQUIRED("hs", read_number, reader, hashes, .is_list = true),
		{0},
	};
	struct reader *reader = reader_of(parser);
	TRY(parse_mapping(parser, fields, reader));
	for (size_t i = 0; i < reader->guids.count; i++) {
		if (reader->hash_indexes.count != reader->guids.count ||
		    reader->hash_indexes.items[i] >= reader->hashes.count)
			return parser_expected(parser, "in gh an index of hs for each of gs");
		struct bolt_probed_key key = probed_function(reader, i);
		TRY_ALLOC(map_insert(&((struct bolt_yaml *)profile)->probed, &key));
	}
	return NULL;
}

static struct error *resolve(struct reader *reader, struct bolt_function *function)
{
	vec_each(node, &function->inline_tree) {
		if (node->function.guid >= reader->guids.count)
			return error_new(FINDING_DAMAGED,
					 "function %s: inline_tree: g is %" PRIu64
					 ", past the end of pseudo_probe_desc",
					 function->key.name, node->function.guid);
		node->function = probed_function(reader, node->function.guid);
	}
	bolt_yaml_name_callees(reader->profile, function);
	bolt_function_tidy(function, &reader->merging);
	return NULL;
}

struct error *bolt_yaml_read(struct stream *in, void *model, struct warnings *warnings)
{
	static const struct field fields[] = {
		{"header", read_header, .is_required = true},
		{"functions", read_function, .is_required = true, .is_list = true},
		{"pseudo_probe_desc", .read = read_probe_tables},
		{0},
	};
	struct bolt_yaml *profile = model;
	SCOPED(reader_deinit)
	struct reader reader = {.parser = {.in = in, .texts = &profile->texts}, .profile = profile};
	bool has_end;
	TRY(parser_start_document(&reader.parser));
	TRY(parse_mapping(&reader.parser, fields, profile));
	TRY(parser_end_document(&reader.parser, &has_end));
	vec_each(function, &profile->functions)
		TRY(resolve(&reader, function));

	TRY(warn_if_saturated(&reader.merging, FINDING_SATURATED, in, warnings));
	if (has_end)
		return NULL;
	return warn(warnings, error_fix(error_new(FINDING_TRUNCATED,
						  "%s lacks BOLT's last line, '...', so it may be "
						  "cut short",
						  in->name),
					"copy the file again, or make the profile again"));
}
