#include "cli/show_functions.h"

#include "base/demangle.h"
#include "cli/show_calls.h"
#include "cli/table.h"

#include <stdio.h>

/* Deeper sites are still listed, but no further to the right. */
enum { MAX_INDENT = 64 };

struct error *name_pattern_compile(struct name_pattern *pattern, const char *text)
{
	int failure = regcomp(&pattern->regex, text, REG_EXTENDED | REG_NOSUB);
	TRY_ALLOC(failure != REG_ESPACE);
	if (failure) {
		char reason[128];
		(void)regerror(failure, &pattern->regex, reason, sizeof(reason));
		return error_fix(error_new(FINDING_USAGE,
					   "--function '%s' is no regular expression: %s", text,
					   reason),
				 "put a backslash before each ( [ { * + ? that stands for itself");
	}
	pattern->text = text;
	return NULL;
}

void name_pattern_deinit(struct name_pattern *pattern)
{
	if (pattern->text)
		regfree(&pattern->regex);
}

/* A name that is pasted whole matches itself, though it has brackets or a `$`. */
static bool matches(const struct name_pattern *pattern, const char *name)
{
	return strcmp(pattern->text, name) == 0 || regexec(&pattern->regex, name, 0, NULL, 0) == 0;
}

struct listing {
	const struct name_pattern *pattern;
	struct json *json;
	bool is_in_match;
	MAP(struct { const char *key; }) matches; /* their labels */
	struct string_pool labels;
};

static void listing_deinit(struct listing *listing)
{
	map_deinit(&listing->matches);
	string_pool_deinit(&listing->labels);
}

static struct error *note_match(struct listing *listing, const char *label)
{
	const char *key = intern(&listing->labels, label);
	TRY_ALLOC(key && map_insert(&listing->matches, &key));
	return NULL;
}

static void end_function(struct listing *listing)
{
	if (listing->is_in_match && listing->json) {
		json_close_array(listing->json);
		json_close_object(listing->json);
	}
}

static void put_function(struct json *json, const struct function_view *function)
{
	json_open_object(json, NULL);
	json_names(json, function_label(function));
	if (function->hash) {
		char hash[24];
		(void)snprintf(hash, sizeof(hash), "0x%016" PRIx64, function->hash);
		json_text(json, "hash", hash);
	}
	if (function->has_entry_count)
		json_count(json, "entry_count", function->entry_count);
	json_open_array(json, "sites");
}

static struct error *print_function(const struct function_view *function, const char *plain_name)
{
	putchar('\n');
	TRY(print_text(plain_name));
	if (strcmp(plain_name, function->name) != 0) {
		printf("\n  symbol     ");
		TRY(print_text(function->name));
	}
	if (function->hash)
		printf("\n  hash       0x%016" PRIx64, function->hash);
	if (function->has_entry_count)
		printf("\n  entries    %s", with_commas(function->entry_count).text);
	putchar('\n');
	return NULL;
}

static struct error *start_function(void *self, const struct function_view *function,
				    bool *wants_details)
{
	struct listing *listing = self;
	SCOPED(writer_deinit) struct writer plain = {0};
	put_demangled(&plain, function_label(function));
	const char *plain_name = writer_text(&plain);
	TRY_ALLOC(!plain.failure);

	end_function(listing);
	*wants_details = listing->is_in_match =
		matches(listing->pattern, function->name) ||
		matches(listing->pattern, plain_name) ||
		(function->label && matches(listing->pattern, function->label));
	if (!listing->is_in_match)
		return NULL;
	TRY(note_match(listing, function_label(function)));
	if (!listing->json)
		return print_function(function, plain_name);
	put_function(listing->json, function);
	return NULL;
}

static void put_site(struct json *json, const struct site *site)
{
	static const char *const kinds[] = {
		[SITE_COUNT] = "count", [SITE_VALUE] = "value", [SITE_INLINEE] = "inlinee"};
	json_open_object(json, NULL);
	json_text(json, "kind", kinds[site->kind]);
	json_text(json, "place", site->place);
	json_count(json, "count", site->count);
	json_count(json, "depth", site->depth);
	if (site->name)
		json_names(json, site->name);
	json_close_object(json);
}

static struct error *print_site(const struct site *site)
{
	printf("  %15s  %*s", with_commas(site->count).text, 2 * (int)MIN(site->depth, MAX_INDENT),
	       "");
	TRY(print_name(site->place));
	if (site->name) {
		printf(site->kind == SITE_INLINEE ? "  inlined " : "  -> ");
		TRY(print_name(site->name));
	}
	putchar('\n');
	return NULL;
}

static struct error *show_site(void *self, const struct site *site)
{
	struct listing *listing = self;
	if (!listing->is_in_match)
		return NULL;
	if (!listing->json)
		return print_site(site);
	put_site(listing->json, site);
	return NULL;
}

/* Some functions have no sites of their own: they were only inlined, or only called others. */
static struct error *match_calls(struct listing *listing, const struct calls *calls)
{
	SCOPED(writer_deinit) struct writer plain = {0};
	vec_each(function, &calls->list.functions) {
		plain.buffer.count = 0;
		put_demangled(&plain, function->key);
		if (matches(listing->pattern, function->key) ||
		    matches(listing->pattern, writer_text(&plain)))
			TRY(note_match(listing, function->key));
	}
	return writer_error(&plain);
}

struct error *show_functions(struct excerpt_request request, const struct name_pattern *pattern,
			     struct json *json, struct warnings *warnings)
{
	const struct profile *profile = request.profile;
	SCOPED(listing_deinit) struct listing listing = {.pattern = pattern, .json = json};
	if (json)
		json_open_array(json, "matches");
	struct error *error = profile->kind->visit(
		profile->model, &(struct site_visitor){&listing, start_function, show_site});
	end_function(&listing);
	if (json)
		json_close_array(json);
	TRY(error);

	SCOPED(calls_deinit) struct calls calls = {0};
	SCOPED(excerpts_deinit) struct excerpts excerpts = {0};
	TRY(calls_make(&calls, profile, NULL));
	TRY(match_calls(&listing, &calls));
	vec_each(match, &listing.matches)
		TRY_ALLOC(vec_push(&excerpts.labels, match->key));
	if (request.options->folder)
		TRY(excerpts_make(&excerpts, request, warnings));
	TRY(show_calls(&calls, &excerpts, json));
	if (listing.matches.count > 0)
		return NULL;
	return warn(warnings, error_fix(error_new(FINDING_NO_MATCH, "no function matches '%s'",
						  pattern->text),
					"list the names with --top"));
}
