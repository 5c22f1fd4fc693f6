/* A profile of the kind FUZZED_KIND: read, viewed, merged, written, and read back. */
#include "profile/profile.h"

#include "harness.h"

extern const struct profile_kind FUZZED_KIND;

static struct error *check_function(void *self, const struct function_view *function,
				    bool *wants_details)
{
	*(size_t *)self +=
		strlen(function->name) + (function->symbol ? strlen(function->symbol) : 0);
	*wants_details = true;
	return NULL;
}

static struct error *check_site(void *self, const struct site *site)
{
	*(size_t *)self += strlen(site->place) + (site->name ? strlen(site->name) : 0);
	return NULL;
}

static bool open_bytes(struct profile *profile, const void *data, size_t size,
		       struct addition addition, struct warnings *warnings)
{
	SCOPED(input_close) struct input file = input_file(data, size);
	return settle(profile_open_addend(profile, file.path, &addition, warnings));
}

static bool reads_back(const struct profile_kind *kind, const struct profile_format *format,
		       const struct writer *out, struct warnings *warnings)
{
	SCOPED(input_close) struct input file = input_file(out->buffer.items, out->buffer.count);
	SCOPED(profile_close) struct profile again = {0};
	/* These start with a function's name, which can spell another kind's signature. */
	if (strcmp(format->name, "llvm-text") == 0 || kind == &call_graph_kind)
		return settle(profile_open_as(&again, kind, file.path, warnings));
	return settle(profile_open(&again, file.path, warnings));
}

static void check_formats(struct profile *profile, struct warnings *warnings)
{
	for (const struct profile_format *format = profile->kind->formats; format->name; format++) {
		SCOPED(writer_deinit) struct writer out = {0};
		if (format->write &&
		    settle(format->write(profile->model, &(struct write_options){0}, &out,
					 warnings)) &&
		    out.buffer.count > 0)
			REQUIRE(reads_back(profile->kind, format, &out, warnings));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct profile_kind *kind = &FUZZED_KIND;
	SCOPED(warnings_deinit) struct warnings warnings = {0};
	SCOPED(merging_deinit) struct merging merging = {0};
	SCOPED(profile_close) struct profile sum = {0};
	SCOPED(profile_close) struct profile copy = {0};
	if (!open_bytes(&sum, data, size, (struct addition){0}, &warnings) || sum.kind != kind)
		return 0;
	SCOPED(tallies_deinit) struct tallies tallies = {0};
	struct addition addition = {
		.tallies = &tallies, .weight = {5, 1 + size % 2}, .merging = &merging};
	REQUIRE(settle(tallies_init(&tallies)));
	REQUIRE(open_bytes(&copy, data, size, addition, &warnings));

	size_t letters = 0;
	struct profile_facts facts = {0};
	kind->describe(sum.model, &facts);
	writer_deinit(&facts.details);
	settle(kind->visit(sum.model,
			   &(struct site_visitor){&letters, check_function, check_site}));
	SCOPED(call_tree_deinit) struct call_tree contexts = {0};
	if (kind->list_contexts)
		settle(kind->list_contexts(sum.model, &contexts));
	SCOPED(call_list_deinit) struct call_list calls = {0};
	settle(call_list_add_tree(&calls, &contexts));
	if (kind->list_calls)
		settle(kind->list_calls(sum.model, &calls));
	if (kind->merge && settle(kind->scale(copy.model, &merging, addition.weight)) &&
	    settle(kind->merge(sum.model, copy.model, &merging)) &&
	    settle(tallies_collect(&tallies, &sum, &merging)) &&
	    settle(kind->finish(sum.model, &merging)))
		check_formats(&sum, &warnings);
	return 0;
}
