#include "profile/llvm_instr/view.h"

#include <stdio.h>

enum { PLACE_SIZE = 96 };

static size_t count_context_sensitive(const struct instr_profile *profile)
{
	size_t count = 0;
	vec_each(function, &profile->functions)
		count += instr_is_context_sensitive(profile, function);
	return count;
}

static void put_amount(struct writer *out, size_t count, const char *noun)
{
	if (count > 0)
		put_format(out, ", %zu %s%s", count, noun, plural(count));
}

void instr_describe(const void *model, struct profile_facts *facts)
{
	static const char *const formats[] = {
		[STORED_AS_TEXT] = "llvm-instr-text",
		[STORED_INDEXED] = "llvm-instr",
		[STORED_RAW] = "llvm-instr-raw",
	};
	const struct instr_profile *profile = model;
	struct writer *out = &facts->details;
	facts->format = formats[profile->storage];
	facts->unit = profile->flags & INSTR_BYTE_COVERAGE ? "hits" : "executions";
	facts->site_scheme = profile->flags & INSTR_IR ? "by IR counters" : "by front-end counters";
	if (profile->storage != STORED_AS_TEXT)
		put_format(out, "version %" PRIu32 ", ",
			   profile->storage == STORED_RAW ? profile->raw_version
							  : profile->indexed_version);
	put_text(out, profile->flags & INSTR_IR ? "IR level" : "front end");
	if (profile->flags & INSTR_BYTE_COVERAGE)
		put_text(out, profile->flags & INSTR_ENTRY_ONLY ? ", function coverage"
								: ", block coverage");
	if (profile->flags & INSTR_ENTRY_FIRST)
		put_text(out, ", entry counters");
	if (profile->flags & INSTR_LOOP_ENTRIES)
		put_text(out, ", loop entry counters");
	if (profile->bitmaps)
		put_text(out, ", MC/DC bitmaps");
	if (profile->heap)
		put_text(out, ", a heap profile (see `pgokit memprof`)");

	size_t vtables = 0;
	vec_each(name, &profile->names)
		vtables += name->is_vtable;
	put_amount(out, count_context_sensitive(profile), "context-sensitive record");
	put_amount(out, vtables, "vtable");
	put_amount(out, profile->traces.count, "temporal trace");
	if (profile->binary_ids.count == 1)
		put_format(out, ", binary id %s",
			   build_id_text(&profile->binary_ids.items[0].key).text);
	else
		put_amount(out, profile->binary_ids.count, "binary id");
}

/* As in llvm-profdata, counters correspond only between records of one shape. */
static uint64_t shape_key(const struct instr_shape *shape)
{
	uint64_t key = site_key(site_key(0, shape->hash), shape->counter_count);
	for (size_t kind = 0; kind < VALUE_KINDS; kind++)
		key = site_key(key, shape->site_counts[kind]);
	return key;
}

static struct error *visit_counters(const struct instr_function *function, enum site_kind kind,
				    const char *prefix, const struct site_visitor *visitor)
{
	char place[PLACE_SIZE];
	uint64_t key = shape_key(&function->key);
	for (size_t i = 0; i < function->key.counter_count && !function->key.is_marked; i++) {
		struct site site = {kind, site_key(key, i), function->counters[i], .place = NULL};
		if (prefix) {
			snprintf(place, sizeof(place), "%scounter %zu", prefix, i);
			site.place = place;
		}
		TRY(visitor->site(visitor->self, &site));
	}
	return NULL;
}

static struct error *visit_value(const struct instr_profile *profile,
				 const struct instr_shape *shape, const struct instr_value *value,
				 const char *prefix, const struct site_visitor *visitor)
{
	static const char *const titles[VALUE_KINDS] = {"call", "memory operation", "vtable load"};
	enum instr_value_kind kind = instr_kind_of_site(shape, value->site);
	uint32_t index = value->site;
	for (size_t earlier = 0; earlier < kind; earlier++)
		index -= shape->site_counts[earlier];

	char place[PLACE_SIZE], number[PLACE_SIZE];
	snprintf(place, sizeof(place), "%s%s %" PRIu32, prefix, titles[kind], index);
	snprintf(number, sizeof(number), kind == MEMOP_SIZE ? "size %" PRIu64 : "MD5 0x%" PRIx64,
		 value->value);
	const char *name = NULL;
	if (kind != MEMOP_SIZE)
		name = value->value ? instr_name_of(profile, value->value) : "(not instrumented)";
	uint64_t key = site_key(site_key(~shape_key(shape), value->site), value->value);
	return visitor->site(visitor->self, &(struct site){SITE_VALUE, key, value->count, place,
							   name ? name : number, 0});
}

static struct error *visit_details(const struct instr_profile *profile,
				   const struct instr_function *function, const char *prefix,
				   const struct site_visitor *visitor)
{
	SCOPED(vec_deinit) instr_values values = {0};
	TRY(instr_list_values(function, &values));
	vec_each(value, &values)
		TRY(visit_value(profile, &function->key, value, prefix, visitor));

	for (size_t bit = 0; bit < function->key.bitmap_size * (size_t)8; bit++) {
		if (!(function->bitmap[bit / 8] >> bit % 8 & 1))
			continue;
		char place[PLACE_SIZE];
		snprintf(place, sizeof(place), "%sMC/DC test vector %zu", prefix, bit);
		uint64_t key = site_key(shape_key(&function->key), ~bit);
		TRY(visitor->site(visitor->self,
				  &(struct site){SITE_VALUE, key, 1, .place = place}));
	}
	return NULL;
}

/* The records of one name. Unless `counts_contexts`, the context-sensitive ones are only shown. */
static struct error *visit_name(const struct instr_profile *profile,
				const struct instr_function *const *records, size_t count,
				bool counts_contexts, const struct site_visitor *visitor)
{
	bool wants_details = false;
	for (size_t i = 0; i < count; i++) {
		const struct instr_function *function = records[i];
		if (instr_is_context_sensitive(profile, function) != counts_contexts)
			continue;
		const char *symbol = instr_symbol(function->name);
		struct function_view view = {.name = function->name,
					     .symbol = symbol == function->name ? NULL : symbol,
					     .hash = function->key.hash};
		view.has_entry_count = instr_entry_count(profile, function, &view.entry_count);
		wants_details = false;
		TRY(visitor->function(visitor->self, &view, &wants_details));
		TRY(visit_counters(function, SITE_COUNT, wants_details ? "" : NULL, visitor));
		if (wants_details)
			TRY(visit_details(profile, function, "", visitor));
	}
	for (size_t i = 0; i < count && wants_details && !counts_contexts; i++) {
		if (!instr_is_context_sensitive(profile, records[i]))
			continue;
		TRY(visit_counters(records[i], SITE_VALUE, "context-sensitive ", visitor));
		TRY(visit_details(profile, records[i], "context-sensitive ", visitor));
	}
	return NULL;
}

struct error *instr_visit(const void *model, const struct site_visitor *visitor)
{
	const struct instr_profile *profile = model;
	/* The two sorts count the same executions, so only one can make up the total. */
	bool counts_contexts = count_context_sensitive(profile) == profile->functions.count;
	SCOPED(vec_deinit) instr_listing listing = {0};
	TRY(instr_list(profile, &listing));
	for (size_t start = 0, end; start < listing.count; start = end) {
		end = instr_end_of_name(&listing, start);
		TRY(visit_name(profile, listing.items + start, end - start, counts_contexts,
			       visitor));
	}
	return NULL;
}

void instr_take_census(const void *model, size_t *functions, uint64_t *total)
{
	const struct instr_profile *profile = model;
	bool counts_contexts = count_context_sensitive(profile) == profile->functions.count;
	*functions = *total = 0;
	vec_each(function, &profile->functions) {
		if (instr_is_context_sensitive(profile, function) != counts_contexts)
			continue;
		++*functions;
		add_to(total, instr_total(function));
	}
}

struct error *instr_list_calls(const void *model, struct call_list *list)
{
	const struct instr_profile *profile = model;
	bool counts_contexts = count_context_sensitive(profile) == profile->functions.count;
	vec_each(function, &profile->functions) {
		if (instr_is_context_sensitive(profile, function) != counts_contexts)
			continue;
		vec_each(value, &function->values) {
			if (instr_kind_of_site(&function->key, value->site) != CALL_TARGET)
				continue;
			const char *callee = instr_name_of(profile, value->value);
			TRY(call_list_count(list, function->name, callee ?: UNKNOWN_FUNCTION,
					    value->count));
		}
	}
	return NULL;
}
