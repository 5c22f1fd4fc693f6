/* `llvm-profdata show`. Scripts parse it, so every blank counts. */
#include "cli/drop_in/profdata.h"
#include "profile/llvm_instr/summary.h"

struct settings {
	const char *output, *function;
	uint64_t top, cutoff;
	bool all_functions, counts, values[VALUE_KINDS], context_sensitive, covered, only_below;
	bool detailed_summary, binary_ids, version;
};

#define SETTING(field) offsetof(struct settings, field)
#define FLAG(name, field) {0, name, NULL, "", OPTION_FLAG, .offset = SETTING(field)}

static const struct option options[] = {
	{0, "output", "FILE", "", OPTION_TEXT, .offset = SETTING(output)},
	{0, "function", "TEXT", "", OPTION_TEXT, .offset = SETTING(function)},
	{0, "topn", "N", "", OPTION_NUMBER, SETTING(top), 0, UINT32_MAX},
	{0, "value-cutoff", "N", "", OPTION_NUMBER, SETTING(cutoff), 0, UINT64_MAX},
	FLAG("all-functions", all_functions),
	FLAG("counts", counts),
	FLAG("ic-targets", values[CALL_TARGET]),
	FLAG("memop-sizes", values[MEMOP_SIZE]),
	FLAG("show-vtables", values[VTABLE_TARGET]),
	FLAG("showcs", context_sensitive),
	FLAG("covered", covered),
	FLAG("list-below-cutoff", only_below),
	FLAG("detailed-summary", detailed_summary),
	FLAG("binary-ids", binary_ids),
	FLAG("profile-version", version),
	{0},
};

/* In the order of the report. */
static const struct value_kind {
	enum instr_value_kind kind;
	const char *count, *results, *statistics;
} value_kinds[] = {
	{CALL_TARGET, "Indirect Call Site Count", "Indirect Target", "indirect call sites"},
	{VTABLE_TARGET, "Number of instrumented vtables", "VTable", "vtable"},
	{MEMOP_SIZE, "Number of Memory Intrinsics Calls", "Memory Intrinsic Size",
	 "memory intrinsic calls sizes"},
};

struct hot_function {
	uint64_t coldness, max_count;
	const char *name;
};

struct report {
	const struct settings *settings;
	struct instr_profile profile;
	struct writer *out;
	size_t shown, below_cutoff;
	VEC(struct hot_function) hottest;
	number_vec site_sizes[VALUE_KINDS]; /* how many values each site that was shown has */
};

static void report_deinit(struct report *report)
{
	instr_profile_deinit(&report->profile);
	vec_deinit(&report->hottest);
	for (size_t i = 0; i < VALUE_KINDS; i++)
		vec_deinit(&report->site_sizes[i]);
}

static void put_site(const struct report *report, enum instr_value_kind kind, uint32_t site,
		     const struct instr_value *values, size_t count)
{
	uint64_t sum = 0;
	for (size_t i = 0; i < count; i++)
		sum += values[i].count;
	for (size_t i = 0; i < count; i++) {
		put_format(report->out, "\t[ %2" PRIu32 ", ", site);
		if (kind == MEMOP_SIZE)
			put_format(report->out, "%4" PRIu64, values[i].value);
		else
			put_text(report->out,
				 instr_name_of(&report->profile, values[i].value) ?: "");
		put_format(report->out, ", %10" PRId64 " ] (%.2f%%)\n", (int64_t)values[i].count,
			   percent(values[i].count, sum));
	}
}

static struct error *put_sites(struct report *report, const struct instr_function *function,
			       enum instr_value_kind kind)
{
	const instr_values *values = &function->values;
	uint32_t first = 0;
	size_t at = 0;
	for (size_t i = 0; i < kind; i++)
		first += function->key.site_counts[i];
	while (at < values->count && values->items[at].site < first)
		at++;
	for (uint32_t site = 0; site < function->key.site_counts[kind]; site++) {
		size_t count = instr_values_at(values, at, first + site);
		if (count > 0)
			put_site(report, kind, site, values->items + at, count);
		TRY_ALLOC(vec_push(&report->site_sizes[kind], count));
		at += count;
	}
	return NULL;
}

static bool shows_sites(const struct report *report, const struct instr_function *function,
			enum instr_value_kind kind)
{
	return report->settings->values[kind] &&
	       (kind != MEMOP_SIZE || function->key.site_counts[kind] > 0);
}

static struct error *put_function(struct report *report, const struct instr_function *function)
{
	struct writer *out = report->out;
	put_format(out, "%s  %s:\n    Hash: 0x%016" PRIx64 "\n    Counters: %" PRIu32,
		   report->shown++ ? "" : "Counters:\n", function->name, function->key.hash,
		   function->key.counter_count);
	if (function->key.is_marked) {
		put_format(out, "    <Pseudo%s>\n",
			   function->counters[0] == UINT64_MAX ? "Hot" : "Warm");
		return NULL;
	}
	put_char(out, '\n');
	size_t first_block = report->profile.flags & INSTR_IR ? 0 : 1;
	if (first_block)
		put_format(out, "    Function count: %" PRIu64 "\n", function->counters[0]);
	for (const struct value_kind *each = value_kinds; each < value_kinds + VALUE_KINDS; each++)
		if (shows_sites(report, function, each->kind))
			put_format(out, "    %s: %" PRIu32 "\n", each->count,
				   function->key.site_counts[each->kind]);
	if (report->settings->counts) {
		put_text(out, "    Block counts: [");
		for (size_t i = first_block; i < function->key.counter_count; i++) {
			put_text(out, i == first_block ? "" : ", ");
			put_decimal(out, function->counters[i]);
		}
		put_text(out, "]\n");
	}
	for (const struct value_kind *each = value_kinds; each < value_kinds + VALUE_KINDS;
	     each++) {
		if (!shows_sites(report, function, each->kind))
			continue;
		put_format(out, "    %s Results:\n", each->results);
		TRY(put_sites(report, function, each->kind));
	}
	return NULL;
}

static struct error *add_function(struct report *report, const struct instr_function *function)
{
	const struct settings *settings = report->settings;
	uint64_t max = 0;
	for (size_t i = 0; i < function->key.counter_count; i++)
		max = MAX(max, function->counters[i]);
	if (settings->covered) {
		if (max > 0)
			put_format(report->out, "%s\n", function->name);
		return NULL;
	}
	if (!function->key.is_marked) {
		bool is_below = max < settings->cutoff;
		report->below_cutoff += is_below;
		if (is_below && settings->only_below)
			put_format(report->out, "  %s: (Max = %" PRIu64 " Sum = %" PRIu64 ")\n",
				   function->name, max, instr_total(function));
		if (is_below || settings->only_below)
			return NULL;
		TRY_ALLOC(vec_push(&report->hottest,
				   (struct hot_function){~max, max, function->name}));
	}
	bool is_shown = settings->all_functions ||
			(settings->function && strstr(function->name, settings->function));
	return is_shown ? put_function(report, function) : NULL;
}

static struct error *put_totals(struct report *report, const struct instr_summary *summary)
{
	const struct settings *settings = report->settings;
	struct writer *out = report->out;
	uint64_t flags = report->profile.flags;
	if (flags & INSTR_IR)
		put_format(out,
			   "Instrumentation level: IR  entry_first = %d  "
			   "instrument_loop_entries = %d\n",
			   !!(flags & INSTR_ENTRY_FIRST), !!(flags & INSTR_LOOP_ENTRIES));
	else
		put_text(out, "Instrumentation level: Front-end\n");
	if (settings->all_functions || settings->function)
		put_format(out, "Functions shown: %zu\n", report->shown);
	put_format(out,
		   "Total functions: %" PRIu64 "\nMaximum function count: %" PRIu64
		   "\nMaximum internal block count: %" PRIu64 "\nTotal number of blocks: %" PRIu64
		   "\nTotal count: %" PRIu64 "\n",
		   summary->functions, summary->max_first, summary->max_internal,
		   summary->counters.sites, summary->counters.total);
	for (int above = 0; above < 2 && settings->cutoff > 0; above++)
		put_format(out, "Number of functions with maximum count (%s %" PRIu64 "): %zu\n",
			   above ? ">=" : "<", settings->cutoff,
			   above ? summary->functions - report->below_cutoff
				 : report->below_cutoff);
	if (settings->top == 0)
		return NULL;
	TRY_ALLOC(vec_sort_by(&report->hottest, coldness));
	put_format(out, "Top %" PRIu64 " functions with the largest internal block counts: \n",
		   settings->top);
	for (size_t i = 0; i < MIN(settings->top, report->hottest.count); i++)
		put_format(out, "  %s, max count = %" PRIu64 "\n", report->hottest.items[i].name,
			   report->hottest.items[i].max_count);
	return NULL;
}

static struct error *put_statistics(struct writer *out, const char *title, const number_vec *sizes)
{
	SCOPED(map_deinit) histogram sites = {0};
	uint64_t with_values = 0, values = 0;
	vec_each(size, sizes) {
		with_values += *size > 0;
		values += *size;
		if (*size > 0)
			TRY(histogram_add(&sites, *size));
	}
	put_format(out,
		   "Statistics for %s profile:\n  Total number of sites: %zu\n"
		   "  Total number of sites with values: %" PRIu64
		   "\n  Total number of profiled values: %" PRIu64
		   "\n  Value sites histogram:\n\tNumTargets, SiteCount\n",
		   title, sizes->count, with_values, values);
	TRY_ALLOC(vec_sort_by(&sites, key));
	vec_each(each, &sites)
		put_format(out, "\t%" PRIu64 ", %" PRIu64 "\n", each->key, each->sites);
	return NULL;
}

static void put_detailed_summary(struct writer *out, const struct summary *summary)
{
	put_text(out, "Detailed summary:\n");
	for (size_t i = 0; i < SUMMARY_CUTOFFS; i++) {
		const struct summary_entry *entry = &summary->entries[i];
		/* LLVM rounds in single precision. */
		float share = 100 * (float)entry->sites / (float)MAX(summary->sites, 1);
		put_format(out,
			   "%" PRIu64 " blocks (%.2f%%) with count >= %" PRIu64
			   " account for %g%% of the total counts.\n",
			   entry->sites, (double)share, entry->min_count,
			   percent(entry->cutoff, CUTOFF_SCALE));
	}
}

static void put_origin(const struct report *report)
{
	const struct instr_profile *profile = &report->profile;
	if (report->settings->binary_ids &&
	    (profile->binary_ids.count > 0 || profile->storage == STORED_INDEXED)) {
		put_text(report->out, "Binary IDs: \n");
		vec_each(id, &profile->binary_ids)
			put_format(report->out, "%s\n", build_id_text(&id->key).text);
	}
	if (report->settings->version)
		put_format(report->out, "Profile version: %" PRIu64 "\n",
			   profile->storage == STORED_RAW ? profile->flags | profile->raw_version
							  : profile->indexed_version);
}

static struct error *put_report(const struct call *call, struct writer *out,
				struct warnings *warnings)
{
	const struct settings *settings = call->settings;
	SCOPED(report_deinit) struct report report = {.settings = settings, .out = out};
	const struct instr_profile *profile = &report.profile;
	TRY(open_counters(call->operands.items[0], true, &report.profile, warnings));
	bool context_sensitive = settings->context_sensitive && (profile->flags & INSTR_IR);
	if (settings->only_below)
		put_format(out,
			   "The list of functions with the maximum counter less than %" PRIu64
			   ":\n",
			   settings->cutoff);
	vec_each(function, &profile->functions)
		if (instr_is_context_sensitive(profile, function) == context_sensitive)
			TRY(add_function(&report, function));
	if (settings->covered)
		return NULL;

	struct instr_summary summary;
	TRY(instr_summarise(profile, context_sensitive, &summary));
	TRY(put_totals(&report, &summary));
	for (const struct value_kind *each = value_kinds; each < value_kinds + VALUE_KINDS; each++)
		if (report.shown > 0 && settings->values[each->kind])
			TRY(put_statistics(out, each->statistics, &report.site_sizes[each->kind]));
	if (settings->detailed_summary)
		put_detailed_summary(out, &summary.counters);
	put_origin(&report);
	return NULL;
}

static struct error *check(const struct call *call)
{
	return call->operands.count == 1 ? NULL : usage_error(call, "one profile is needed");
}

static int run(const struct call *call)
{
	return run_profdata_report(call, ((struct settings *)call->settings)->output, put_report);
}

const struct command profdata_show_command = {
	.name = "llvm-profdata show",
	.usage = "[OPTION...] FILE",
	.options = options,
	.settings = &(struct settings){.output = NULL},
	.check = check,
	.run = run,
};
