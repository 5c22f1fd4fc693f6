#include "cli/diagnosis.h"

#include "cli/table.h"
#include "cli/terminal.h"

#include <stdarg.h>
#include <stdio.h>

struct error *print_fact(const char *label, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	char *formatted;
	int length = vasprintf(&formatted, format, values);
	va_end(values);
	TRY_ALLOC(length >= 0);

	SCOPED(free_pointer) char *text = formatted;
	printf("  %-10s ", label);
	TRY(print_text(text));
	putchar('\n');
	return NULL;
}

struct error *print_concentration(const struct summary *summary, const char *sites)
{
	const struct summary_entry *half = summary_entry_at(summary, CUTOFF_SCALE / 2);
	const struct summary_entry *hot = summary_entry_at(summary, HOT_CUTOFF);
	return print_fact(
		"summary",
		"%s %s; 50%% of the counts are in %s, and 99%% in %s with %s or more each",
		with_commas(summary->sites).text, sites, with_commas(half->sites).text,
		with_commas(hot->sites).text, with_commas(hot->min_count).text);
}

int finish_diagnosis(struct error *error, struct warnings *findings, struct json *json)
{
	if (error && !finding_is_failure(error->id))
		error = warn(findings, with_severity(SEVERITY_ERROR, error));
	if (error)
		return finish_report(error, findings, json);

	enum severity worst = warnings_worst(findings);
	if (json) {
		json_bool(json, "ok", true);
		json_text(json, "verdict", verdict_name(worst));
		json_findings(json, NULL, findings);
	} else {
		print_findings(findings);
		printf("\nVerdict: %s\n", verdict_name(worst));
	}
	int status = finish_json(NULL, json);
	return status == EXIT_DONE && worst == SEVERITY_ERROR ? EXIT_CHECK_FAILED : status;
}
