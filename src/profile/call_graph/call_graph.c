/* Each line is "CALLER CALLEE COUNT". */
#include "profile/call_graph/call_graph.h"

#include "profile/reading.h"
#include "profile/word_lists.h"

static void deinit(void *model)
{
	struct call_graph *graph = model;
	map_deinit(&graph->calls);
	string_pool_deinit(&graph->texts);
}

struct error *call_graph_add(struct call_graph *graph, struct call_pair pair, uint64_t count,
			     struct merging *merging)
{
	struct counted_call *call =
		pair.caller && pair.callee ? map_insert(&graph->calls, &pair) : NULL;
	TRY_ALLOC(call);
	call->count = add_counts_up_to(merging, call->count, count, UINT64_MAX);
	return NULL;
}

/* "S ADDRESS COUNT" is a sample in BOLT's pre-aggregated text. */
static bool recognise(const uint8_t *head, UNUSED size_t size)
{
	const char *at = skip_comments((const char *)head);
	uint64_t count;
	return !starts_with(at, "S ") && scan_symbol(&at) && scan_text(&at, " ") &&
	       scan_symbol(&at) && scan_text(&at, " ") && scan_decimal(&at, &count) &&
	       strspn(at, " \t") == strcspn(at, "\r\n");
}

static const char *take_name(struct call_graph *graph, const char **at)
{
	size_t length = strcspn(*at, " \t");
	const char *name = intern_bytes(&graph->texts, *at, length);
	*at += length;
	scan_blanks(at);
	return name;
}

static struct error *read_graph(struct stream *in, void *model, struct warnings *warnings)
{
	SCOPED(lines_deinit) struct lines lines = {.stream = in};
	SCOPED(merging_deinit) struct merging repeats = {0};
	for (;;) {
		const char *line;
		TRY(next_listed_line(&lines, &line));
		if (!line)
			return warn_if_saturated(&repeats, FINDING_SATURATED_INPUT, in, warnings);
		const char *at = line, *caller = take_name(model, &at),
			   *callee = take_name(model, &at);
		uint64_t count;
		if (!scan_decimal(&at, &count) || *at)
			return lines_error(&lines, "a caller, a callee and a count", line);
		TRY(call_graph_add(model, (struct call_pair){caller, callee}, count, &repeats));
	}
}

static int compare_calls(const void *left, const void *right)
{
	const struct call_pair *a = left, *b = right;
	return strcmp(a->caller, b->caller) ?: strcmp(a->callee, b->callee);
}

static struct error *write_graph(void *model, UNUSED const struct write_options *options,
				 struct writer *out, UNUSED struct warnings *warnings)
{
	const struct call_graph *graph = model;
	SCOPED(vec_deinit) VEC(struct counted_call) calls = {0};
	TRY_ALLOC(vec_append(&calls, graph->calls.items, graph->calls.count));
	vec_sort(&calls, compare_calls);
	vec_each(call, &calls) {
		TRY(check_listed_name(call->key.caller, " \t\r\n"));
		TRY(check_listed_name(call->key.callee, " \t\r\n"));
		put_format(out, "%s %s %" PRIu64 "\n", call->key.caller, call->key.callee,
			   call->count);
	}
	return NULL;
}

static void describe(const void *model, struct profile_facts *facts)
{
	size_t count = ((const struct call_graph *)model)->calls.count;
	facts->format = "call-graph";
	facts->unit = "calls";
	put_format(&facts->details, "%zu pair%s of caller and callee", count, plural(count));
}

/* A function weighs as much as it is called, as in lld. */
static struct error *visit(const void *model, const struct site_visitor *visitor)
{
	vec_each(call, &((const struct call_graph *)model)->calls) {
		bool wants_details = false;
		TRY(visitor->function(visitor->self,
				      &(struct function_view){.name = call->key.callee},
				      &wants_details));
		TRY(visitor->site(visitor->self,
				  &(struct site){SITE_COUNT, site_key_name(0, call->key.caller),
						 call->count, .place = "called by",
						 .name = call->key.caller}));
	}
	return NULL;
}

static struct error *list_calls(const void *model, struct call_list *list)
{
	vec_each(call, &((const struct call_graph *)model)->calls)
		TRY(call_list_count(list, call->key.caller, call->key.callee, call->count));
	return NULL;
}

static struct error *scale(void *model, struct merging *merging, struct weight weight)
{
	vec_each(call, &((struct call_graph *)model)->calls)
		call->count = weigh(merging, call->count, weight, UINT64_MAX);
	return NULL;
}

static struct error *merge(void *into, void *from, struct merging *merging)
{
	struct call_graph *sum = into;
	vec_each(call, &((struct call_graph *)from)->calls)
		TRY(call_graph_add(sum,
				   (struct call_pair){intern(&sum->texts, call->key.caller),
						      intern(&sum->texts, call->key.callee)},
				   call->count, merging));
	return NULL;
}

/* It has no versions of functions to settle. */
static struct error *finish(UNUSED void *model, UNUSED struct merging *merging)
{
	return NULL;
}

static void name_readers(UNUSED const void *model, struct readers *readers)
{
	put_text(&readers->text, "lld, with --call-graph-ordering-file");
}

static const struct profile_format formats[] = {{"call-graph", .write = write_graph}, {0}};

const struct profile_kind call_graph_kind = {
	.title = "call graph",
	.recognise = recognise,
	.read = read_graph,
	.model_size = sizeof(struct call_graph),
	.deinit = deinit,
	.describe = describe,
	.visit = visit,
	.list_calls = list_calls,
	.scale = scale,
	.merge = merge,
	.finish = finish,
	.name_readers = name_readers,
	.formats = formats,
};
