/* Laid out as BOLT does it, so that the two compare with diff. */
#include "profile/bolt/yaml/profile.h"

/* libyaml has checked that the text is UTF-8. */
static uint32_t next_character(const uint8_t **at)
{
	uint32_t character = *(*at)++;
	if (character < 0x80)
		return character;
	character &= character >= 0xf0 ? 0x07 : character >= 0xe0 ? 0x0f : 0x1f;
	while ((**at & 0xc0) == 0x80)
		character = character << 6 | (*(*at)++ & 0x3f);
	return character;
}

static void put_quoted(struct writer *out, const char *text)
{
	put_char(out, '"');
	for (const uint8_t *at = (const uint8_t *)text; *at;) {
		uint32_t character = next_character(&at);
		if (character < ' ' || character > '~' || character == '"' || character == '\\')
			put_format(out, "\\U%08" PRIX32, character);
		else
			put_char(out, (char)character);
	}
	put_char(out, '"');
}

static void put_text_line(struct writer *out, const char *key, const char *text)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
				    "0123456789.";
	put_text(out, key);
	if (*text >= 'A' && !text[strspn(text, plain)])
		put_text(out, text);
	else
		put_quoted(out, text);
	put_char(out, '\n');
}

static void put_number(struct writer *out, const char *before, uint64_t number)
{
	put_text(out, before);
	put_decimal(out, number);
}

static void put_unless_zero(struct writer *out, const char *before, uint64_t number)
{
	if (number)
		put_number(out, before, number);
}

static void put_header(struct writer *out, const struct bolt_header *header)
{
	put_text(out, "---\nheader:\n  profile-version: 1\n");
	put_text_line(out, "  binary-name:     ", header->binary);
	put_text_line(out, "  binary-build-id: ", header->build_id);
	put_text(out, "  profile-flags:   [");
	for (unsigned i = 0, count = 0; i < BOLT_FLAG_COUNT; i++)
		if (header->flags >> i & 1)
			put_format(out, "%s %s", count++ ? "," : "", bolt_flag_names[i]);
	put_text(out, " ]\n");
	put_text_line(out, "  profile-origin:  ", header->origin);
	put_text_line(out, "  profile-events:  ", header->events);
	put_format(out, "  dfs-order:       %s\n", header->is_depth_first ? "true" : "false");
	if (header->uses_xxh3)
		put_text(out, "  hash-func:       xxh3\n");
}

/* These two write one block's share of the function's list, and move `*next` past it. */

static void put_calls(struct writer *out, const struct bolt_function *function, uint32_t block,
		      size_t *next)
{
	size_t first = *next;
	for (; *next < function->calls.count && function->calls.items[*next].block == block;
	     ++*next) {
		const struct bolt_call *call = &function->calls.items[*next];
		put_text(out, *next == first ? "\n        calls:           [ " : ", ");
		put_format(out, "{ off: 0x%" PRIX32, call->offset);
		put_number(out, ", fid: ", call->callee_id);
		put_unless_zero(out, ", disc: ", call->entry_point);
		put_number(out, ", cnt: ", call->count);
		put_unless_zero(out, ", mis: ", call->mispredicted);
		put_unless_zero(out, ", pp: ", call->probe);
		put_unless_zero(out, ", ppn: ", call->probe_node);
		put_text(out, call->is_indirect ? ", ind: true }" : " }");
	}
	if (*next > first)
		put_text(out, " ]");
}

static void put_successors(struct writer *out, const struct bolt_function *function, uint32_t block,
			   size_t *next)
{
	size_t first = *next;
	for (;
	     *next < function->successors.count && function->successors.items[*next].block == block;
	     ++*next) {
		const struct bolt_successor *successor = &function->successors.items[*next];
		put_text(out, *next == first ? "\n        succ:            [ " : ", ");
		put_number(out, "{ bid: ", successor->target);
		put_number(out, ", cnt: ", successor->count);
		put_unless_zero(out, ", mis: ", successor->mispredicted);
		put_text(out, " }");
	}
	if (*next > first)
		put_text(out, " ]");
}

static void put_blocks(struct writer *out, const struct bolt_function *function)
{
	size_t call = 0, successor = 0;
	put_text(out, "\n    blocks:");
	vec_each(block, &function->blocks) {
		put_number(out, "\n      - bid:             ", block->id);
		put_number(out, "\n        insns:           ", block->instructions);
		if (block->hash)
			put_format(out, "\n        hash:            0x%" PRIX64, block->hash);
		put_unless_zero(out, "\n        exec:            ", block->entries);
		put_unless_zero(out, "\n        events:          ", block->events);
		put_calls(out, function, block->id, &call);
		put_successors(out, function, block->id, &successor);
		if (block->probes)
			put_format(out, "\n        probes:          %s", block->probes);
	}
}

static void put_inline_tree(struct writer *out, const struct bolt_yaml *profile,
			    const struct bolt_function *function)
{
	put_text(out, "\n    inline_tree:     [");
	vec_each(node, &function->inline_tree) {
		put_number(out, node == function->inline_tree.items ? " { g: " : ", { g: ",
			   map_find(&profile->probed, &node->function)->index);
		put_unless_zero(out, ", p: ", node->parent_delta);
		put_unless_zero(out, ", cs: ", node->call_probe);
		put_text(out, " }");
	}
	put_text(out, " ]");
}

static void put_function(struct writer *out, const struct bolt_yaml *profile,
			 const struct bolt_function *function)
{
	put_text_line(out, "  - name:            ", function->key.name);
	put_number(out, "    fid:             ", function->id);
	put_format(out, "\n    hash:            0x%" PRIX64, function->key.hash);
	put_number(out, "\n    exec:            ", function->entries);
	put_unless_zero(out, "\n    extern:          ", function->external_entries);
	put_number(out, "\n    nblocks:         ", function->key.block_count);
	if (function->blocks.count)
		put_blocks(out, function);
	if (function->inline_tree.count)
		put_inline_tree(out, profile, function);
	put_char(out, '\n');
}

typedef VEC(struct bolt_probed_function) probed_vec;

static void put_probe_tables(struct writer *out, const probed_vec *probed)
{
	put_text(out, "pseudo_probe_desc:\n  gs:              [");
	for (size_t i = 0; i < probed->count; i++)
		put_format(out, "%s 0x%" PRIX64, i ? "," : "", probed->items[i].key.guid);
	put_text(out, " ]\n  gh:              [");
	for (size_t i = 0; i < probed->count; i++)
		put_number(out, i ? ", " : " ", i);
	put_text(out, " ]\n  hs:              [");
	for (size_t i = 0; i < probed->count; i++)
		put_format(out, "%s 0x%" PRIX64, i ? "," : "", probed->items[i].key.hash);
	put_text(out, " ]\n");
}

struct numbered_function {
	uint64_t id;
	const struct bolt_function *function;
};

struct error *bolt_yaml_write(void *model, UNUSED const struct write_options *options,
			      struct writer *out, struct warnings *warnings)
{
	struct bolt_yaml *profile = model;
	SCOPED(vec_deinit) VEC(struct numbered_function) functions = {0};
	SCOPED(vec_deinit) probed_vec probed = {0};
	vec_each(function, &profile->functions)
		if (!function->is_dropped)
			TRY_ALLOC(vec_push(&functions,
					   (struct numbered_function){function->id, function}));
	TRY_ALLOC(vec_sort_by(&functions, id) &&
		  vec_append(&probed, profile->probed.items, profile->probed.count) &&
		  vec_sort_by(&probed, key.hash) && vec_sort_by(&probed, key.guid));
	for (size_t i = 0; i < probed.count; i++)
		map_find(&profile->probed, &probed.items[i].key)->index = i;

	put_header(out, &profile->header);
	put_text(out, functions.count ? "functions:\n" : "functions:       []\n");
	vec_each(numbered, &functions)
		put_function(out, profile, numbered->function);
	if (probed.count)
		put_probe_tables(out, &probed);
	put_text(out, "...\n");
	if (!profile->mixes_builds)
		return NULL;
	return warn(warnings,
		    error_fix(error_new(FINDING_BUILD_ID_MISMATCH,
					"the inputs have different build ids, so the sum has none"),
			      "if that is not meant, merge the profiles of one binary only"));
}
