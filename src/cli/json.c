#include "cli/json.h"

#include "base/demangle.h"
#include "cli/terminal.h"

#include <stdio.h>

static struct error *print_json(UNUSED void *self, const char *text, size_t size)
{
	return fwrite(text, 1, size, stdout) == size ? NULL
						     : error_from_errno("write", "standard output");
}

struct error *json_flush(struct json *json)
{
	return json_take(json, print_json, NULL);
}

void json_names(struct json *json, const char *name)
{
	SCOPED(writer_deinit) struct writer plain = {0};
	put_demangled(&plain, name);
	json_text(json, "name", name);
	json_text(json, "demangled", writer_text(&plain));
	json->failed |= plain.failure != 0;
}

static void put_finding(struct json *json, const struct error *finding, enum severity severity)
{
	json_open_object(json, NULL);
	json_text(json, "id", finding_name(finding->id));
	json_text(json, "severity", severity_name(severity));
	json_text(json, "message", finding->message);
	(finding->fix && finding->fix_has_lines ? json_lines : json_text)(json, "fix",
									  finding->fix);
	json_count(json, "count", finding->repeats + 1);
	json_close_object(json);
}

void json_findings(struct json *json, const struct error *error, const struct warnings *warnings)
{
	json_open_array(json, "findings");
	if (error)
		put_finding(json, error, SEVERITY_ERROR);
	const struct error *warning;
	for (size_t i = 0; (warning = warnings_at(warnings, i)); i++)
		put_finding(json, warning, warning->severity);
	json_close_array(json);
}

void json_summary(struct json *json, const struct summary *summary)
{
	json_open_array(json, "summary");
	for (size_t i = 0; i < SUMMARY_CUTOFFS; i++) {
		const struct summary_entry *entry = &summary->entries[i];
		json_open_object(json, NULL);
		json_count(json, "cutoff", entry->cutoff);
		json_count(json, "min_count", entry->min_count);
		json_count(json, "sites", entry->sites);
		json_close_object(json);
	}
	json_close_array(json);
}

int finish_json(struct error *error, struct json *json)
{
	int json_status = EXIT_DONE;
	if (json) {
		json_close_object(json);
		json_status = finish(json_flush(json));
	}
	int status = finish(error);
	return MAX(status, json_status);
}

int finish_report(struct error *error, const struct warnings *warnings, struct json *json)
{
	(void)fflush(stdout);
	print_warnings(warnings);
	if (json) {
		json_bool(json, "ok", !error);
		json_findings(json, error, warnings);
	}
	return finish_json(error, json);
}
