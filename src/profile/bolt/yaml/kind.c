/* The view of a YAML profile: a site is an edge, a call to one target, or a block's samples. */
#include "profile/bolt/symbol.h"
#include "profile/bolt/yaml/profile.h"

const char *const bolt_flag_names[BOLT_FLAG_COUNT] = {"lbr", "sample", "memevent"};

enum { KEY_BLOCK, KEY_SUCCESSOR, KEY_CALL };

static void deinit(void *model)
{
	struct bolt_yaml *profile = model;
	vec_each(function, &profile->functions)
		bolt_function_deinit(function);
	map_deinit(&profile->functions);
	map_deinit(&profile->ids);
	map_deinit(&profile->probed);
	string_pool_deinit(&profile->texts);
}

static void describe(const void *model, struct profile_facts *facts)
{
	const struct bolt_yaml *profile = model;
	const struct bolt_header *header = &profile->header;
	facts->format = "bolt-yaml";
	facts->unit = header->flags & BOLT_BRANCHES ? "branches" : "samples";
	facts->site_scheme = header->flags & BOLT_BRANCHES ? "by branches" : "by samples";
	put_format(&facts->details, "version 1, %s of %s", facts->unit, header->binary);
	if (*header->build_id)
		put_format(&facts->details, ", build id %s", header->build_id);
	if (*header->events)
		put_format(&facts->details, ", events %s", header->events);
	if (profile->probed.count)
		put_text(&facts->details, ", pseudo probes");
}

struct visit {
	const struct site_visitor *visitor;
	bool wants_details;
	struct writer text;
};

static void visit_deinit(struct visit *visit)
{
	writer_deinit(&visit->text);
}

/* The place is "block 1" and what the caller has put in `text` after a call of this. */
static bool starts_place(struct visit *visit, uint32_t block)
{
	visit->text.buffer.count = 0;
	if (visit->wants_details)
		put_format(&visit->text, "block %" PRIu32, block);
	return visit->wants_details;
}

static struct error *give(struct visit *visit, struct site site, uint64_t mispredicted)
{
	if (visit->wants_details) {
		if (mispredicted)
			put_format(&visit->text, " (%" PRIu64 " mispredicted)", mispredicted);
		site.place = writer_text(&visit->text);
		TRY(writer_error(&visit->text));
	}
	return visit->visitor->site(visit->visitor->self, &site);
}

static struct error *visit_block(struct visit *visit, const struct bolt_block *block)
{
	uint64_t key = site_key(site_key(0, KEY_BLOCK), block->id);
	if (block->events) {
		starts_place(visit, block->id);
		TRY(give(visit, (struct site){.key = key, .count = block->events}, 0));
	}
	if (!block->entries || !starts_place(visit, block->id))
		return NULL;
	put_text(&visit->text, " entered");
	return give(visit, (struct site){.kind = SITE_VALUE, .key = key, .count = block->entries},
		    0);
}

static struct error *visit_successor(struct visit *visit, const struct bolt_successor *edge)
{
	uint64_t key = site_key(site_key(site_key(0, KEY_SUCCESSOR), edge->block), edge->target);
	if (starts_place(visit, edge->block))
		put_format(&visit->text, " -> %" PRIu32, edge->target);
	return give(visit, (struct site){.key = key, .count = edge->count}, edge->mispredicted);
}

static struct error *visit_call(struct visit *visit, const struct bolt_call *call)
{
	uint64_t key = site_key(site_key(site_key(0, KEY_CALL), call->block), call->offset);
	struct site site = {.count = call->count,
			    .name = call->callee ? call->callee : "[unknown]"};
	site.key = site_key_name(site_key(key, call->entry_point), site.name);
	if (starts_place(visit, call->block))
		put_format(&visit->text, " + 0x%" PRIx32 " calls", call->offset);
	return give(visit, site, call->mispredicted);
}

static struct error *visit_function(struct visit *visit, const struct bolt_function *function)
{
	struct function_view view = {
		.name = function->key.name,
		.symbol = bolt_symbol(function->key.name, &visit->text),
		.hash = function->key.hash,
		.has_entry_count = true,
		.entry_count = function->entries,
	};
	TRY(writer_error(&visit->text));
	visit->wants_details = false;
	TRY(visit->visitor->function(visit->visitor->self, &view, &visit->wants_details));

	size_t call = 0, edge = 0;
	vec_each(block, &function->blocks) {
		TRY(visit_block(visit, block));
		while (call < function->calls.count &&
		       function->calls.items[call].block == block->id)
			TRY(visit_call(visit, &function->calls.items[call++]));
		while (edge < function->successors.count &&
		       function->successors.items[edge].block == block->id)
			TRY(visit_successor(visit, &function->successors.items[edge++]));
	}
	return NULL;
}

static struct error *visit_profile(const void *model, const struct site_visitor *visitor)
{
	const struct bolt_yaml *profile = model;
	SCOPED(visit_deinit) struct visit visit = {.visitor = visitor};
	vec_each(function, &profile->functions)
		if (!function->is_dropped)
			TRY(visit_function(&visit, function));
	return NULL;
}

static struct error *list_calls(const void *model, struct call_list *list)
{
	vec_each(function, &((const struct bolt_yaml *)model)->functions) {
		const char *name = function->key.name;
		if (function->is_dropped)
			continue;
		TRY(call_list_count(list, UNKNOWN_FUNCTION, name, function->external_entries));
		vec_each(call, &function->calls)
			TRY(call_list_count(list, name, call->callee ?: UNKNOWN_FUNCTION,
					    call->count));
	}
	return NULL;
}

static void name_readers(const void *model, struct readers *readers)
{
	bool has_extern = false;
	vec_each(function, &((const struct bolt_yaml *)model)->functions)
		has_extern |= function->external_entries > 0;
	put_text(&readers->text,
		 has_extern ? "llvm-bolt 22; 19 refuses its `extern` counts" : "llvm-bolt");
}

static const struct profile_format formats[] = {{.name = "bolt-yaml", .write = bolt_yaml_write},
						{0}};

const struct profile_kind bolt_yaml_kind = {
	.title = "BOLT YAML profile",
	.recognise = bolt_yaml_recognise,
	.read = bolt_yaml_read,
	.model_size = sizeof(struct bolt_yaml),
	.deinit = deinit,
	.describe = describe,
	.visit = visit_profile,
	.list_calls = list_calls,
	.scale = bolt_yaml_scale,
	.merge = bolt_yaml_merge,
	.finish = bolt_yaml_finish,
	.name_readers = name_readers,
	.formats = formats,
};
