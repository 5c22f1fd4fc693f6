#include "profile/llvm_instr/format.h"
#include "profile/llvm_instr/release.h"
#include "profile/memprof/read.h"
#include "profile/memprof/write.h"

#include <stdio.h>

/* One that has counters too is taken for an instrumentation profile. */
static bool recognise(const uint8_t *head, size_t size)
{
	struct cursor file = cursor_over(head, size, 0), header = file;
	uint64_t magic = cursor_u64(&header), version = cursor_u64(&header);
	if (magic != INDEXED_MAGIC || !(version & HAS_MEMPROF_SECTION))
		return magic == MEMPROF_RAW_MAGIC || memprof_is_yaml((const char *)head);
	header = cursor_from(file, AT_COUNTER_TABLE);
	struct cursor table = cursor_from(file, cursor_u64(&header));
	cursor_u64(&table); /* the number of buckets */
	return cursor_u64(&table) == 0 && !table.failed;
}

static struct error *read_profile(struct stream *in, void *model, UNUSED struct warnings *warnings)
{
	return memprof_read(in, model);
}

static void describe(const void *model, struct profile_facts *facts)
{
	static const char *const names[] = {[MEMPROF_INDEXED] = "memprof",
					    [MEMPROF_RAW] = "memprof-raw",
					    [MEMPROF_YAML] = "memprof-yaml"};
	const struct memprof *profile = model;
	facts->format = names[profile->storage];
	facts->unit = "bytes";
	facts->has_hashed_names = true;
	if (profile->storage != MEMPROF_YAML)
		put_format(&facts->details, "version %" PRIu32 ", ", profile->version);
	put_format(&facts->details, "%zu context%s, ", profile->contexts.count,
		   plural(profile->contexts.count));
	if (profile->binaries.count > 0)
		put_text(&facts->details, "not symbolized (give -b)");
	else
		put_format(&facts->details, "%zu call site%s", profile->call_sites.count,
			   plural(profile->call_sites.count));
	size_t data = profile->data_accesses.data.count;
	if (data > 0)
		put_format(&facts->details, ", accesses to %zu static object%s", data,
			   plural(data));
}

struct allocation {
	uint64_t function, id, bytes;
};

/* A context is a site of the function that allocates. */
static struct error *visit(const void *model, const struct site_visitor *visitor)
{
	const struct memprof *profile = model;
	SCOPED(vec_deinit) VEC(struct allocation) sites = {0};
	TRY_ALLOC(vec_reset(&sites, profile->contexts.count));
	for (size_t i = 0; i < sites.count; i++) {
		const struct heap_context *context = &profile->contexts.items[i];
		struct frame_list leaf;
		memprof_expand(profile, (struct stack){context->stack.start, 1}, &leaf);
		const struct frame_key *key = &frame_at(profile, &leaf, 0)->key;
		sites.items[i].function = key->kind == FRAME_ADDRESS ? 0 : key->place.function;
		sites.items[i].id = context->key;
		sites.items[i].bytes = context->use.bytes;
	}
	TRY_ALLOC(vec_sort_by(&sites, id) && vec_sort_by(&sites, function));

	char text[sizeof("context 18446744073709551615")];
	bool wants_details = false;
	vec_each(site, &sites) {
		if (site == sites.items || site->function != site[-1].function) {
			(void)snprintf(text, sizeof(text), "%" PRIu64, site->function);
			struct function_view view = {
				.name = text,
				.label = site->function ? memprof_name(profile, site->function)
							: "[not symbolized]"};
			wants_details = false;
			TRY(visitor->function(visitor->self, &view, &wants_details));
		}
		if (wants_details)
			(void)snprintf(text, sizeof(text), "context %" PRIu64, site->id);
		TRY(visitor->site(visitor->self, &(struct site){SITE_COUNT, site->id, site->bytes,
								.place = text}));
	}
	return NULL;
}

static struct error *enter_frame(const struct memprof *profile, const struct frame_key *frame,
				 struct call_tree *tree, uint32_t *node)
{
	char number[sizeof("18446744073709551615")];
	bool is_address = frame->kind == FRAME_ADDRESS;
	const char *name = is_address ? NULL : memprof_name(profile, frame->place.function);
	if (is_address)
		(void)snprintf(number, sizeof(number), "0x%" PRIx64, frame->place.address);
	else if (!name)
		(void)snprintf(number, sizeof(number), "%" PRIu64, frame->place.function);
	return call_tree_enter(tree, node, name ? name : number, frame->kind == FRAME_INLINED);
}

static struct error *list_contexts(const void *model, struct call_tree *tree)
{
	const struct memprof *profile = model;
	vec_each(context, &profile->contexts) {
		struct frame_list list;
		memprof_expand(profile, context->stack, &list);
		uint32_t node = CALL_TREE_ROOT;
		for (size_t i = list.count; i-- > 0;)
			TRY(enter_frame(profile, &frame_at(profile, &list, i)->key, tree, &node));
		call_tree_add(tree, node, context->use.bytes);
	}
	return NULL;
}

/* Whether a context is cold depends on averages, which must survive the rounding of its count. */
static void set_count(struct merging *merging, struct heap_use *use, uint64_t count)
{
	if (use->count == 0)
		return;
	use->lifetime =
		at_most(merging, ((__uint128_t)use->lifetime * count + use->count - 1) / use->count,
			UINT64_MAX);
	use->density = at_most(merging, (__uint128_t)use->density * count / use->count, UINT64_MAX);
	use->count = count;
}

static struct error *scale(void *model, struct merging *merging, struct weight weight)
{
	vec_each(context, &((struct memprof *)model)->contexts) {
		set_count(merging, &context->use,
			  weigh(merging, context->use.count, weight, UINT64_MAX));
		context->use.bytes = weigh(merging, context->use.bytes, weight, UINT64_MAX);
	}
	vec_each(datum, &((struct memprof *)model)->data_accesses.data)
		datum->accesses = weigh(merging, datum->accesses, weight, UINT64_MAX);
	return NULL;
}

static struct error *merge(void *into, void *from, UNUSED struct merging *merging)
{
	struct memprof *sum = into;
	const struct memprof *more = from;
	vec_each(context, &more->contexts) {
		struct frame_list list;
		TRY(memprof_import_stack(sum, more, context->stack, &list));
		TRY(memprof_add_context(sum, &list, context->use, context->allocator));
	}
	vec_each(binary, &more->binaries) {
		struct raw_binary *own = map_insert(&sum->binaries, &binary->key);
		TRY_ALLOC(own);
		own->id = binary->id;
		own->dumps += binary->dumps;
	}
	sum->dumps += more->dumps;
	if (more->storage == MEMPROF_INDEXED) {
		sum->version =
			MAX(sum->storage == MEMPROF_INDEXED ? sum->version : 0, more->version);
		sum->storage = MEMPROF_INDEXED;
	}
	return memprof_import_call_sites(sum, more);
}

static struct error *finish(void *model, struct merging *merging)
{
	vec_each(context, &((struct memprof *)model)->contexts) {
		struct heap_use *use = &context->use;
		merging->saturated |= use->bytes == UINT64_MAX || use->lifetime == UINT64_MAX ||
				      use->density == UINT64_MAX;
		set_count(merging, use, at_most(merging, use->count, UINT32_MAX));
	}
	return NULL;
}

static void name_readers(const void *model, struct readers *readers)
{
	static const char *const releases[] = {"clang 19", "clang 19", "clang 19 to 23",
					       "clang 19 to 23", "clang 21 or later"};
	const struct memprof *profile = model;
	bool is_indexed = profile->storage == MEMPROF_INDEXED;
	if (profile->file_version > INDEXED_HEAP_ARRAYS)
		put_format(&readers->text, "clang %" PRIu32 " or later",
			   instr_oldest_reader(profile->file_version));
	else
		put_text(&readers->text,
			 is_indexed ? releases[profile->version] : "none until it is indexed");
	readers->rewrite =
		is_indexed ? (struct rewrite){"for another LLVM, N", "--llvm-version N", ".new"}
			   : (struct rewrite){"to index it",
					      profile->storage == MEMPROF_RAW ? "-b BINARY"
									      : "-f memprof",
					      ".memprofdata"};
}

static const struct profile_format formats[] = {
	{.name = "memprof", .alias = "binary", .write = memprof_write}, {0}};

const struct profile_kind memprof_kind = {
	.title = "MemProf heap profile",
	.recognise = recognise,
	.read = read_profile,
	.model_size = sizeof(struct memprof),
	.deinit = memprof_deinit,
	.describe = describe,
	.visit = visit,
	.list_contexts = list_contexts,
	.scale = scale,
	.merge = merge,
	.finish = finish,
	.name_readers = name_readers,
	.formats = formats,
	.takes_llvm_version = true,
};
