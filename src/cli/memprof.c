#include "base/lines.h"
#include "base/workers.h"
#include "cli/commands.h"
#include "cli/memprof_report.h"
#include "cli/terminal.h"
#include "profile/memprof/read.h"

enum { DEFAULT_TOP = 10 };

struct settings {
	struct audit_options audit;
	const char *id;
	uint64_t top, workers;
	double minimum;

	/* What `check` makes of the words. */
	bool is_match;
	const char *profile;
	char **logs; /* ends with NULL */
	uint64_t id_number;
};

#define SETTING(field) offsetof(struct settings, field)

// clang-format off
static const struct option options[] = {
	{0, "cold-lifetime", "SECONDS", "a cold context lives at least so long on average (default: 200)",
	 OPTION_DECIMAL, .offset = SETTING(audit.coldness.lifetime)},
	{0, "cold-density", "N", "and has fewer accesses a byte and second (default: 0.05)",
	 OPTION_DECIMAL, .offset = SETTING(audit.coldness.density)},
	{0, "id", "N", "dump: only what has this full stack id, stack id or GUID",
	 OPTION_TEXT, .offset = SETTING(id)},
	{0, "depth", "N", "match: a context counts if N frames from its leaf match (default: all)",
	 OPTION_NUMBER, SETTING(audit.depth), 1, MAX_STACK_DEPTH},
	{0, "top", "N", "match: list the N costliest misses (default: 10)",
	 OPTION_NUMBER, SETTING(top), 0, UINT64_MAX},
	{0, "min", "PERCENT", "match: exit with 1 if less of the cold bytes have their context matched",
	 OPTION_PERCENT, .offset = SETTING(minimum)},
	PROFILED_BINARY_OPTIONS(SETTING(audit.binary)),
	{'j', "jobs", "N", "threads to use (default: one for each processor)",
	 OPTION_NUMBER, SETTING(workers), 1, UINT32_MAX},
	{0, "json", NULL, "report as JSON", .type = OPTION_JSON},
	{0},
};
// clang-format on

/* An option that was given, though it is for the other action; or NULL. */
static const char *stray_option(const struct call *call, bool is_match)
{
	static const char *const for_dump[] = {"id", NULL}, *const for_match[] = {"min", "depth",
										  "top", NULL};
	const char *const *name = is_match ? for_dump : for_match;
	while (*name && !was_given(call, *name))
		name++;
	return *name;
}

static struct error *check(const struct call *call)
{
	struct settings *settings = call->settings;
	char **words = call->operands.items;
	size_t count = call->operands.count;
	const char *action = count ? words[0] : "", *at = settings->id;
	settings->is_match = strcmp(action, "match") == 0;
	if (!settings->is_match && strcmp(action, "dump") != 0)
		return usage_error(call, "the first word must be dump or match");
	if (count < 2 + (size_t)settings->is_match)
		return usage_error(call, count < 2 ? "no profile is given" : "no log is given");
	const char *stray = stray_option(call, settings->is_match);
	if (stray)
		return usage_error(call, "--%s is for %s, and not for %s", stray,
				   settings->is_match ? "dump" : "match", action);
	if (call->json && was_given(call, "top"))
		return usage_error(call, "--top does not apply to --json, which lists every miss");
	TRY(check_debug_paths(&settings->audit.binary));
	if (at &&
	    (!(starts_with(at, "0x") ? scan_hex : scan_decimal)(&at, &settings->id_number) || *at))
		return usage_error(call, "--id takes a number of 64 bits, not '%s'", settings->id);
	settings->profile = words[1];
	settings->logs = words + 2;
	return NULL;
}

static struct error *serve(const struct settings *settings, struct json *json, double *score,
			   struct warnings *warnings)
{
	SCOPED(profile_close) struct profile profile = {0};
	TRY(profile_open_as(&profile, &memprof_kind, settings->profile, warnings));
	TRY(error_at(apply_binary(&profile, &settings->audit.binary, false, warnings), "%s",
		     settings->profile));
	SCOPED(logs_deinit) struct match_logs logs = {.profile = profile.model};
	if (logs.profile->contexts.count + logs.profile->call_sites.count == 0)
		return error_at(no_memprof_data("a MemProf profile without allocations"), "%s",
				settings->profile);
	for (char **log = settings->logs; *log; log++)
		TRY(logs_read(&logs, *log, warnings));
	if (!settings->is_match)
		return report_dump(logs.profile, &settings->audit.coldness,
				   settings->id ? &settings->id_number : NULL, json);

	SCOPED(audit_deinit) struct audit audit = {0};
	TRY(audit_matches(&audit, &logs, &settings->audit, warnings));
	*score = audit_score(&audit, logs_have_call_sites(&logs));
	if (json && settings->minimum >= 0)
		json_bool(json, "reaches_min", *score >= settings->minimum);
	return report_audit(&audit, &logs, &settings->audit, settings->top, json);
}

static int run(const struct call *call)
{
	const struct settings *settings = call->settings;
	SCOPED(warnings_deinit) struct warnings warnings = {0};
	SCOPED(workers_restore) size_t former = workers_limit(settings->workers);
	double score = 0;
	struct error *error = serve(settings, call->json, &score, &warnings);
	int status = finish_report(error, &warnings, call->json);
	if (status != EXIT_DONE || score >= settings->minimum)
		return status;
	print_note("%.9g%% matched, which is below --min %.9g", score, settings->minimum);
	return EXIT_CHECK_FAILED;
}

const struct command memprof_command = {
	.name = "memprof",
	.summary = "List a heap profile's stack ids, or audit what the compiler matched",
	.usage = "dump PROFILE [LOG...] | match PROFILE LOG... [OPTION...]",
	.examples = "  pgokit memprof dump memprof.profraw.1234 -b server\n"
		    "  pgokit memprof dump server.memprofdata --id 4745611964195289084\n"
		    "  pgokit memprof match server.memprofdata build.log -b server --min 95\n",
	.options = options,
	.settings = &(struct settings){.audit.coldness = DEFAULT_COLDNESS,
				       .top = DEFAULT_TOP,
				       .minimum = -1},
	.actions = "dump match",
	.check = check,
	.run = run,
};
