#include "base/workers.h"
#include "cli/commands.h"
#include "cli/diagnosis.h"
#include "convert/formats.h"
#include "doctor/profile.h"

#define SETTING(field) offsetof(struct doctor_request, field)

// clang-format off
static const struct option options[] = {
	{'b', "binary", "FILE", "the program or library that the recording or profile is for",
	 OPTION_TEXT, .offset = SETTING(binary)},
	{'f', "format", "FORMAT", "judge a recording for this format of `convert` only",
	 OPTION_TEXT, .offset = SETTING(trial.format)},
	TRIAL_OPTIONS(SETTING(trial)),
	{0, "max-stale", "PERCENT", "a profile is unusable if more than this does not fit (default: 50)",
	 OPTION_PERCENT, .offset = SETTING(max_stale)},
	{0, "root", "DIR", "without a file: read DIR/proc and DIR/sys, such as a copy of them",
	 OPTION_TEXT, .offset = SETTING(root)},
	{0, "json", NULL, "report as JSON", .type = OPTION_JSON},
	{0},
};
// clang-format on

static struct error *check(const struct call *call)
{
	struct doctor_request *request = call->settings;
	request->path = call->operands.items[0];
	if (call->operands.count > 1)
		return usage_error(call, "only one file can be examined");
	if (!request->path && (request->binary || request->trial.format))
		return usage_error(call, "-b and -f need a recording or a profile");
	if (request->trial.format)
		TRY(check_options_suit_format(call, request->trial.format));
	if (request->path && request->root)
		return usage_error(call, "--root is for examining a machine, not a file");
	if (!request->path)
		return check_takes_only(call, "root json", "examining a machine");
	request->is_profile = looks_like_profile(request->path);
	request->has_max_stale = was_given(call, "max-stale");
	if (request->has_max_stale && (!request->is_profile || !request->binary))
		return usage_error(call, "--max-stale needs a profile and -b");
	return request->is_profile
		       ? check_takes_only(call,
					  "binary max-stale jobs debug-file debug-dir dwp json",
					  "a profile, but for a recording")
		       : NULL;
}

static struct error *diagnose(const struct doctor_request *request, struct json *json,
			      struct warnings *findings)
{
	SCOPED(workers_restore) size_t former = workers_limit(request->trial.workers);
	if (!request->path)
		return diagnose_machine(request, json, findings);
	if (request->is_profile)
		return diagnose_profile(request, json, findings);
	return diagnose_recording(request, json, findings);
}

static int run(const struct call *call)
{
	SCOPED(warnings_deinit) struct warnings findings = {0};
	struct error *error = diagnose(call->settings, call->json, &findings);
	return finish_diagnosis(error, &findings, call->json);
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Say why a recording or profile is no good, and what to type instead",
	.usage = "[RECORDING | PROFILE] [-b BINARY]",
	.examples = "  pgokit doctor                          # how to record on this machine\n"
		    "  pgokit doctor perf.data -b server\n"
		    "  pgokit doctor server.prof -b server    # how much of it is stale\n",
	.options = options,
	.settings = &(struct doctor_request){.trial.contexts = DEFAULT_CONTEXT_OPTIONS},
	.format_name = convert_format_name,
	.check = check,
	.run = run,
};
