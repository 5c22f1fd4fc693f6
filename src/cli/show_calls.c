#include "cli/show_calls.h"

#include "cli/table.h"

#include <stdio.h>

static const char *const side_names[CALL_SIDES] = {"callers", "callees"};

static void put_side(struct json *json, const struct calls *calls, const struct call_end *function,
		     enum call_side side)
{
	struct listed_calls listed =
		function ? calls_of(calls, function, side) : (struct listed_calls){0};
	json_open_array(json, side_names[side]);
	vec_each(call, &listed) {
		json_open_object(json, NULL);
		json_names(json, call->other);
		if (calls->weight_meaning) {
			json_count(json, "weight", call->edge->weight);
			json_count(json, "inlined", call->edge->inlined);
		}
		if (calls->calls_meaning)
			json_count(json, "calls", call->edge->calls);
		json_close_object(json);
	}
	json_close_array(json);
}

static void put_excerpt(struct json *json, const struct excerpt *excerpt)
{
	json_open_object(json, NULL);
	json_text(json, "file", excerpt->key.file);
	json_count(json, "lines_left_out", excerpt->lines_left_out);
	json_open_array(json, "lines");
	uint64_t number = excerpt->key.line;
	vec_each(line, &excerpt->lines) {
		json_open_object(json, NULL);
		json_count(json, "line", number++);
		if (line->has_count)
			json_count(json, "count", line->count);
		json_text(json, "text", line->text);
		json_close_object(json);
	}
	json_close_array(json);
	json_close_object(json);
}

static void put_calls(struct json *json, struct calls *calls, const struct excerpts *excerpts)
{
	json_open_object(json, "meanings");
	if (calls->weight_meaning)
		json_text(json, "weight", calls->weight_meaning);
	if (calls->calls_meaning)
		json_text(json, "calls", calls->calls_meaning);
	if (excerpts->meaning)
		json_text(json, "count", excerpts->meaning);
	json_close_object(json);
	json_open_array(json, "calls");
	for (size_t i = 0; i < excerpts->labels.count; i++) {
		const struct call_end *function = calls_find(calls, excerpts->labels.items[i]);
		json_open_object(json, NULL);
		json_names(json, excerpts->labels.items[i]);
		if (calls->weight_meaning) {
			json_count(json, "own", function ? function->own : 0);
			json_count(json, "cumulative", function ? function->cumulative : 0);
		}
		put_side(json, calls, function, CALLERS);
		put_side(json, calls, function, CALLEES);
		json_open_array(json, "source");
		vec_each_with(use, &excerpts->uses, label, i)
			put_excerpt(json, &excerpts->list.items[use->excerpt]);
		json_close_array(json);
		json_close_object(json);
	}
	json_close_array(json);
}

static void print_measures(const struct calls *calls, const char *weight, const char *count)
{
	if (calls->weight_meaning)
		printf("  %15s", weight);
	if (calls->calls_meaning)
		printf("  %15s", count);
	printf("  ");
}

static struct error *print_side(const struct calls *calls, const struct call_end *function,
				enum call_side side)
{
	struct listed_calls listed = calls_of(calls, function, side);
	if (listed.count == 0)
		return NULL;
	print_measures(calls, "weight", "calls");
	puts(side_names[side]);
	vec_each(call, &listed) {
		const struct weighed_call *edge = call->edge;
		print_measures(calls, edge->weight ? with_commas(edge->weight).text : "-",
			       edge->calls ? with_commas(edge->calls).text : "-");
		printf("  ");
		TRY(print_name(call->other));
		if (edge->inlined)
			printf(edge->inlined == edge->weight && !edge->calls
				       ? "  (inlined)"
				       : "  (partly inlined)");
		putchar('\n');
	}
	return NULL;
}

static struct error *print_excerpt(const struct excerpt *excerpt)
{
	printf("  %15s  %6s  ", "count", "line");
	TRY(print_text(excerpt->key.file));
	putchar('\n');
	uint64_t number = excerpt->key.line;
	vec_each(line, &excerpt->lines) {
		printf("  %15s  %6" PRIu64 "  ",
		       line->has_count ? with_commas(line->count).text : "", number++);
		TRY(print_text(line->text));
		putchar('\n');
	}
	return NULL;
}

static struct error *print_function(struct calls *calls, const struct excerpts *excerpts,
				    size_t label)
{
	const struct call_end *function = calls_find(calls, excerpts->labels.items[label]);
	if (function) {
		printf("\nCalls of ");
		TRY(print_name(function->key));
		putchar('\n');
		if (calls->weight_meaning)
			printf("  %15s  in itself\n  %15s  with what is below it\n",
			       with_commas(function->own).text,
			       with_commas(function->cumulative).text);
		TRY(print_side(calls, function, CALLERS));
		TRY(print_side(calls, function, CALLEES));
	}
	vec_each_with(use, &excerpts->uses, label, label) {
		printf("\nLines of ");
		TRY(print_name(excerpts->labels.items[label]));
		putchar('\n');
		TRY(print_excerpt(&excerpts->list.items[use->excerpt]));
	}
	return NULL;
}

struct error *show_calls(struct calls *calls, const struct excerpts *excerpts, struct json *json)
{
	if (json) {
		put_calls(json, calls, excerpts);
		return NULL;
	}
	bool has_calls = false;
	for (size_t i = 0; i < excerpts->labels.count; i++) {
		TRY(print_function(calls, excerpts, i));
		has_calls |= calls_find(calls, excerpts->labels.items[i]) != NULL;
	}
	if (has_calls || excerpts->uses.count > 0)
		putchar('\n');
	if (has_calls && calls->weight_meaning)
		printf("Weight: %s. Recursion counts once.\n", calls->weight_meaning);
	if (has_calls && calls->calls_meaning)
		printf("Calls: %s.\n", calls->calls_meaning);
	if (excerpts->uses.count > 0)
		printf("Count: %s.\n", excerpts->meaning);
	return NULL;
}
