#include "report/data.h"

#include "base/demangle.h"
#include "base/json.h"

#include <stdio.h>

/* JavaScript's numbers are exact up to here. Larger counts are written as strings. */
#define MAX_EXACT_NUMBER ((uint64_t)1 << 53)

struct listed_name {
	const char *key;
};

struct data {
	struct json json;
	/* A name is written once, and its index stands for it. */
	MAP(struct listed_name) names;
	struct string_pool pool;
	struct writer demangled;
};

static void data_deinit(struct data *data)
{
	json_deinit(&data->json);
	map_deinit(&data->names);
	string_pool_deinit(&data->pool);
	writer_deinit(&data->demangled);
}

static void add_count(struct data *data, const char *key, uint64_t count)
{
	char digits[24];
	(void)snprintf(digits, sizeof(digits), "%" PRIu64, count);
	(count > MAX_EXACT_NUMBER ? json_text : json_digits)(&data->json, key, digits);
}

static void add_share(struct data *data, const char *key, double share)
{
	char digits[32];
	(void)snprintf(digits, sizeof(digits), "%.9g", share);
	json_digits(&data->json, key, digits);
}

static void add_written(struct data *data, const char *key, struct writer *text)
{
	json_text(&data->json, key, writer_text(text));
	data->json.failed |= text->failure != 0;
}

static void add_name(struct data *data, const char *name)
{
	const char *key = intern(&data->pool, name);
	const struct listed_name *listed = key ? map_insert(&data->names, &key) : NULL;
	data->json.failed |= !listed;
	add_count(data, NULL, listed ? (size_t)(listed - data->names.items) : 0);
}

static void add_fix(struct data *data, const struct error *finding)
{
	json_open_array(&data->json, "fix");
	for (const char *at = finding->fix; at && *at;) {
		size_t length = finding->fix_has_lines ? strcspn(at, "\n") : strlen(at);
		SCOPED(free_pointer) char *line = strndup(at, length);
		data->json.failed |= !line;
		json_text(&data->json, NULL, line ? line : "");
		at += length + (at[length] != '\0');
	}
	json_close_array(&data->json);
}

static void add_findings(struct data *data, const struct warnings *findings)
{
	json_open_array(&data->json, "findings");
	vec_each(finding, &findings->list) {
		json_open_object(&data->json, NULL);
		json_text(&data->json, "id", finding_name((*finding)->id));
		add_count(data, "level", (uint64_t)((*finding)->severity - SEVERITY_NOTE));
		json_text(&data->json, "message", (*finding)->message);
		add_count(data, "repeats", (*finding)->repeats);
		add_fix(data, *finding);
		json_close_object(&data->json);
	}
	json_close_array(&data->json);
}

static void add_summary(struct data *data, const struct summary *summary)
{
	add_count(data, "sites", summary->sites);
	add_share(data, "hottestSite", percent(summary->max_count, summary->total));
	json_open_array(&data->json, "cutoffs");
	for (size_t i = 0; i < SUMMARY_CUTOFFS; i++) {
		json_open_array(&data->json, NULL);
		add_share(data, NULL, percent(summary->entries[i].cutoff, CUTOFF_SCALE));
		add_count(data, NULL, summary->entries[i].sites);
		json_close_array(&data->json);
	}
	json_close_array(&data->json);
}

static void add_functions(struct data *data, const struct overview *overview)
{
	json_open_array(&data->json, "functions");
	vec_each(function, &overview->functions) {
		json_open_array(&data->json, NULL);
		add_name(data, function->label);
		add_count(data, NULL, function->count);
		if (function->has_entry_count)
			add_count(data, NULL, function->entry_count);
		json_close_array(&data->json);
	}
	json_close_array(&data->json);
}

static void add_icicle(struct data *data, const struct icicle *icicle)
{
	add_count(data, "contexts", icicle->contexts);
	json_open_array(&data->json, "boxes");
	vec_each(box, &icicle->boxes) {
		json_open_array(&data->json, NULL);
		add_name(data, box->node->key.name);
		add_count(data, NULL, box->parent);
		add_count(data, NULL, box->total);
		add_count(data, NULL, box->node->count);
		add_count(data, NULL, box->node->key.is_inlined);
		json_close_array(&data->json);
	}
	json_close_array(&data->json);
}

/* The callers of a function are the same calls, which the page sorts again. */
static void add_calls(struct data *data, const struct calls *calls)
{
	json_text(&data->json, "weightMeaning", calls->weight_meaning);
	json_text(&data->json, "callsMeaning", calls->calls_meaning);
	json_open_array(&data->json, "calls");
	vec_each(function, &calls->list.functions) {
		json_open_array(&data->json, NULL);
		add_name(data, function->key);
		add_count(data, NULL, function->own);
		add_count(data, NULL, function->cumulative);
		struct listed_calls callees = calls_of(calls, function, CALLEES);
		vec_each(call, &callees) {
			json_open_array(&data->json, NULL);
			add_count(data, NULL, call->edge->key.callee);
			add_count(data, NULL, call->edge->weight);
			add_count(data, NULL, call->edge->inlined);
			add_count(data, NULL, call->edge->calls);
			json_close_array(&data->json);
		}
		json_close_array(&data->json);
	}
	json_close_array(&data->json);
}

static void add_excerpts(struct data *data, const struct excerpts *excerpts)
{
	json_text(&data->json, "linesMeaning", excerpts->meaning);
	json_open_array(&data->json, "excerpts");
	vec_each(excerpt, &excerpts->list) {
		json_open_object(&data->json, NULL);
		json_text(&data->json, "file", excerpt->key.file);
		add_count(data, "first", excerpt->key.line);
		add_count(data, "leftOut", excerpt->lines_left_out);
		json_open_array(&data->json, "lines");
		vec_each(line, &excerpt->lines) {
			json_open_array(&data->json, NULL);
			json_text(&data->json, NULL, line->text);
			if (line->has_count)
				add_count(data, NULL, line->count);
			json_close_array(&data->json);
		}
		json_close_array(&data->json);
		json_close_object(&data->json);
	}
	json_close_array(&data->json);
	json_open_array(&data->json, "excerptUses");
	vec_each(use, &excerpts->uses) {
		json_open_array(&data->json, NULL);
		add_name(data, excerpts->labels.items[use->label]);
		add_count(data, NULL, use->excerpt);
		json_close_array(&data->json);
	}
	json_close_array(&data->json);
}

static void add_profile(struct data *data, struct reported_profile *subject)
{
	struct overview *overview = &subject->examined.overview;
	json_open_object(&data->json, NULL);
	json_text(&data->json, "path", input_name(subject->path));
	json_text(&data->json, "kind", subject->kind->title);
	json_text(&data->json, "format", overview->facts.format);
	add_written(data, "details", &overview->facts.details);
	add_written(data, "readers", &subject->examined.readers.text);
	json_text(&data->json, "unit", overview->facts.unit);
	add_count(data, "total", overview->total);
	add_count(data, "functionsRun", overview->functions_run);
	const struct staleness *staleness = &subject->examined.staleness;
	if (subject->examined.has_staleness && staleness_is_known(staleness))
		add_share(data, "stale", stale_share(staleness));
	add_findings(data, &subject->findings);
	add_summary(data, &overview->summary);
	add_functions(data, overview);
	add_icicle(data, &subject->icicle);
	add_calls(data, &subject->calls);
	add_excerpts(data, &subject->excerpts);
	json_close_object(&data->json);
}

static void add_comparison(struct data *data, const struct comparison *comparison,
			   const struct loss *loss)
{
	json_open_object(&data->json, "comparison");
	add_share(data, "overlap", overlap_of(comparison, 0, 1));
	add_share(data, "ignoringRenames", loss->overlap_ignoring_renames);
	add_count(data, "byFunction", compares_by_function(comparison, 0, 1));
	json_open_array(&data->json, "losses");
	for (size_t cause = 0; cause < (loss->has_compared_builds ? ALL_LOSS_CAUSES : LOSS_CAUSES);
	     cause++) {
		json_open_array(&data->json, NULL);
		add_share(data, NULL, loss->shares[cause][0]);
		add_share(data, NULL, loss->shares[cause][1]);
		json_close_array(&data->json);
	}
	json_close_array(&data->json);
	json_open_array(&data->json, "movers");
	vec_each(culprit, &loss->culprits) {
		json_open_array(&data->json, NULL);
		add_name(data, culprit->name);
		add_count(data, NULL, culprit->cause);
		add_share(data, NULL, culprit->shares[0]);
		add_share(data, NULL, culprit->shares[1]);
		add_share(data, NULL, culprit->loss);
		json_close_array(&data->json);
	}
	json_close_array(&data->json);
	json_close_object(&data->json);
}

static void add_names(struct data *data)
{
	json_open_array(&data->json, "names");
	vec_each(name, &data->names) {
		data->demangled.buffer.count = 0;
		put_demangled(&data->demangled, name->key);
		const char *demangled = writer_text(&data->demangled);
		json_open_array(&data->json, NULL);
		json_text(&data->json, NULL, demangled);
		if (strcmp(demangled, name->key) != 0)
			json_text(&data->json, NULL, name->key);
		json_close_array(&data->json);
	}
	json_close_array(&data->json);
}

/* Escapes "<", which only strings hold, so that no text can end the script or hide it. */
static struct error *put_in_script(void *out, const char *text, size_t size)
{
	for (const char *end = text + size; text < end;) {
		size_t plain = strcspn(text, "<");
		put_bytes(out, text, plain);
		put_text(out, text[plain] ? "\\u003c" : "");
		text += plain + (text[plain] != '\0');
	}
	return NULL;
}

struct error *put_page_data(struct writer *out, struct report *report)
{
	SCOPED(data_deinit) struct data data = {0};
	json_init(&data.json, false);
	json_open_array(&data.json, "profiles");
	for (size_t i = 0; i < report->count; i++)
		add_profile(&data, &report->profiles[i]);
	json_close_array(&data.json);
	if (report->count > 1)
		add_comparison(&data, &report->comparison, &report->loss);
	add_names(&data);
	json_close_object(&data.json);
	TRY_ALLOC(!data.demangled.failure);
	return json_take(&data.json, put_in_script, out);
}
