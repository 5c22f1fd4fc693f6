#include "cli/convert_report.h"

#include "base/clock.h"
#include "base/writer.h"
#include "cli/terminal.h"

static const struct {
	const char *key, *label;
} chain_outcomes[CHAIN_OUTCOMES] = {
	[CHAINS_SEEN] = {"seen", "samples with a call chain"},
	[CHAINS_AT_FRAME_EDGE] = {"in_prologue_or_epilogue",
				  "  dropped: in a prologue or epilogue"},
	[CHAINS_INCONSISTENT] = {"inconsistent", "  chain dropped: not where the branches end"},
	[CHAINS_TRUNCATED] = {"truncated", "  chain cut short: too deep, or after no call"},
	[CHAINS_DERAILED] = {"derailed", "  callers lost at an impossible branch"},
	[CHAINS_CHECKED] = {"checked", "  nearest caller checked against the branches"},
	[CHAINS_MISSING_CALLER] = {"missing_caller", "    and missing"},
	[CHAINS_WITHOUT_FRAME] = {"no_frame_pointer", "      in a function with no frame pointer"},
};

static void put_share(struct json *json, const char *key, struct share share)
{
	json_open_object(json, key);
	json_count(json, "decoded", share.part);
	json_count(json, "total", share.whole);
	json_close_object(json);
}

static void put_outcome(struct json *json, const struct convert_report *report,
			const struct error *error)
{
	json_bool(json, "ok", !error);
	json_text(json, "verdict",
		  verdict_name(error ? SEVERITY_ERROR : warnings_worst(&report->warnings)));
	json_findings(json, error, &report->warnings);
}

static void put_profile(struct json *json, const struct convert_report *report)
{
	json_count(json, "samples_in_binary", report->samples_in_binary);
	json_count(json, "functions", report->functions);
	json_count(json, "distinct_branches", report->distinct_traces);
	json_count(json, "distinct_contexts", report->distinct_contexts);
	if (report->decoded_probes.whole) {
		put_share(json, "probes", report->decoded_probes);
		put_share(json, "symbols", report->decoded_functions);
	}
	if (report->chains[CHAINS_SEEN]) {
		json_open_object(json, "call_chains");
		for (size_t outcome = 0; outcome < CHAIN_OUTCOMES; outcome++)
			json_count(json, chain_outcomes[outcome].key, report->chains[outcome]);
		json_close_object(json);
	}
}

static void put_binaries(struct json *json, const struct convert_report *report)
{
	json_open_array(json, "binaries");
	vec_each(each, &report->binaries) {
		const struct binary_report *own = *each;
		if (!own->error && !own->output)
			continue;
		json_open_object(json, NULL);
		json_text(json, "binary", own->binary);
		json_text(json, "output", own->error ? NULL : own->output);
		put_profile(json, &own->report);
		put_outcome(json, &own->report, own->error);
		json_close_object(json);
	}
	json_close_array(json);
}

void put_conversion(struct json *json, const struct convert_options *options,
		    const struct convert_report *report, const struct error *error)
{
	json_count(json, "samples", report->totals.samples);
	json_count(json, "branch_entries", report->totals.branch_entries);
	if (converts_many(options))
		put_binaries(json, report);
	else
		put_profile(json, report);
	put_outcome(json, report, error);
}

static void print_summary(const char *output, const struct convert_report *report, uint64_t samples)
{
	SCOPED(writer_deinit) struct writer functions = {0};
	if (report->functions)
		put_format(&functions, "%zu function%s, ", report->functions,
			   plural(report->functions));
	output = report->outputs[0] ?: output;
	print_note("wrote %s%s%s: %sfrom %" PRIu64 " of %" PRIu64 " samples; verdict: %s",
		   strcmp(output, "-") == 0 ? "the profile" : output,
		   report->outputs[1] ? " and " : "", report->outputs[1] ?: "",
		   writer_text(&functions), report->samples_in_binary, samples,
		   verdict_name(warnings_worst(&report->warnings)));
}

static void print_stats(const struct convert_report *report)
{
	for (size_t i = 0; i < report->phases.count; i++) {
		const struct phase *phase = &report->phases.list[i];
		print_note("%-24s %8.3f s %8.1f MiB at the peak so far", phase->name,
			   phase->seconds, (double)phase->peak_bytes / MIB);
	}
	if (report->totals.nanoseconds_in_order)
		print_note("%.3f s of the reading were in order, on one thread at a time",
			   (double)report->totals.nanoseconds_in_order / NANOSECONDS_PER_SECOND);
	if (report->distinct_traces)
		print_note("%zu distinct branches in %zu calling contexts", report->distinct_traces,
			   report->distinct_contexts);
	struct share functions = report->decoded_functions, probes = report->decoded_probes;
	if (probes.whole)
		print_note("decoded %" PRIu64 " of %" PRIu64 " functions and %" PRIu64
			   " of %" PRIu64 " probes",
			   functions.part, functions.whole, probes.part, probes.whole);
	for (size_t outcome = 0; outcome < CHAIN_OUTCOMES && report->chains[CHAINS_SEEN]; outcome++)
		print_note("%-48s %10" PRIu64, chain_outcomes[outcome].label,
			   report->chains[outcome]);
}

void print_conversion(const struct convert_options *options, const struct convert_report *report,
		      bool with_stats, bool succeeded)
{
	print_warnings(&report->warnings);
	vec_each(each, &report->binaries) {
		const struct binary_report *own = *each;
		print_warnings(&own->report.warnings);
		if (with_stats)
			print_stats(&own->report);
		if (own->error)
			print_finding(own->error);
		else if (own->output)
			print_summary(own->output, &own->report, report->totals.samples);
	}
	if (with_stats)
		print_stats(report);
	if (succeeded && !converts_many(options))
		print_summary(options->output, report, report->totals.samples);
}
