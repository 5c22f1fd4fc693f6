#include "analysis/memprof/causes.h"
#include "cli/memprof_frames.h"
#include "cli/memprof_report.h"
#include "cli/table.h"

#include <stdio.h>

static const struct {
	const char *key, *label;
} states[SITE_STATES] = {{"exact", "exact"},
			 {"in_pieces", "in pieces"},
			 {"partial", "partial"},
			 {"unmatched", "unmatched"}};

static void put_weights(struct json *json, const struct weight_of_contexts *all,
			const struct weight_of_contexts *matched)
{
	json_count(json, "total", all->contexts);
	json_count(json, "bytes", all->bytes);
	json_count(json, "cold_bytes", all->cold_bytes);
	if (!matched) {
		json_text(json, "matched", NULL);
		return;
	}
	json_count(json, "matched", matched->contexts);
	json_count(json, "matched_bytes", matched->bytes);
	json_count(json, "matched_cold_bytes", matched->cold_bytes);
}

static void put_miss(struct json *json, const struct memprof *profile, const struct miss *miss)
{
	struct frame_list list;
	memprof_expand(profile, miss->stack, &list);
	const struct frame *blamed = frame_at(profile, &list, miss->blamed);
	json_open_object(json, NULL);
	json_text(json, "kind", miss->is_allocation ? "allocation" : "call_site");
	json_text(json, "state", states[miss->is_partial ? SITE_PARTIAL : SITE_UNMATCHED].key);
	json_text(json, "cause", cause_texts[miss->cause].id);
	json_text(json, "fix", cause_texts[miss->cause].fix);
	json_function(json, profile, blamed->key.place.function);
	json_id(json, "stack_id", blamed->id);
	json_count(json, "contexts", miss->weight.contexts);
	json_count(json, "bytes", miss->weight.bytes);
	json_count(json, "cold_bytes", miss->weight.cold_bytes);
	json_frames(json, profile, &list);
	json_close_object(json);
}

static struct error *put_audit(struct json *json, const struct audit *audit,
			       const struct match_logs *logs)
{
	json_open_object(json, "allocations");
	put_weights(json, &audit->all, &audit->allocation_matched);
	json_close_object(json);
	json_open_object(json, "contexts");
	put_weights(json, &audit->all, logs_have_call_sites(logs) ? &audit->context_matched : NULL);
	json_close_object(json);

	json_open_object(json, "call_sites");
	json_count(json, "total", logs->profile->call_sites.count);
	if (logs_have_call_sites(logs))
		json_count(json, "matched", matched_call_sites(audit));
	else
		json_text(json, "matched", NULL);
	for (size_t state = 0; state < SITE_STATES && logs_have_call_sites(logs); state++)
		json_count(json, states[state].key, audit->call_sites[state]);
	json_close_object(json);

	json_number(json, "score", audit_score(audit, logs_have_call_sites(logs)));
	json_count(json, "unknown_contexts", logs->unknown_contexts.count);
	json_count(json, "unknown_call_sites", audit->unknown_call_sites);
	json_count(json, "garbled_lines", logs->lines.garbled);
	json_open_array(json, "unmatched");
	vec_each(miss, &audit->misses) {
		put_miss(json, logs->profile, miss);
		TRY(json_flush(json));
	}
	json_close_array(json);
	return NULL;
}

static void print_share(const char *label, uint64_t part, uint64_t whole)
{
	if (whole == 0) {
		printf("  %-12s none\n", label);
		return;
	}
	printf("  %-12s %6.2f%%  ", label, percent(part, whole));
	print_bar(percent(part, whole));
	printf("  %s of %s\n", with_commas(part).text, with_commas(whole).text);
}

static void print_weights(const struct weight_of_contexts *matched,
			  const struct weight_of_contexts *all)
{
	print_share("contexts", matched->contexts, all->contexts);
	print_share("bytes", matched->bytes, all->bytes);
	print_share("cold bytes", matched->cold_bytes, all->cold_bytes);
}

static void print_totals(const struct audit *audit, const struct match_logs *logs, uint64_t depth)
{
	puts("Allocations matched");
	print_weights(&audit->allocation_matched, &audit->all);
	if (!logs_have_call_sites(logs)) {
		puts("Call sites are not in these logs");
		return;
	}
	puts("Call sites");
	print_share("matched", matched_call_sites(audit), logs->profile->call_sites.count);
	for (size_t state = 0; state < SITE_STATES; state++)
		printf("%s%s %s", state ? ", " : "               ",
		       with_commas(audit->call_sites[state]).text, states[state].label);
	if (depth)
		printf("\nContexts whose first %" PRIu64 " frame%s matched\n", depth,
		       plural(depth));
	else
		puts("\nContexts matched whole");
	print_weights(&audit->context_matched, &audit->all);
}

static struct error *print_misses(const struct audit *audit, const struct memprof *profile,
				  size_t top)
{
	bool is_shown[CAUSES] = {0};
	size_t count = MIN(top, audit->misses.count);
	for (size_t i = 0; i < count; i++) {
		const struct miss *miss = &audit->misses.items[i];
		struct frame_list list;
		memprof_expand(profile, miss->stack, &list);
		printf("%s%s cold bytes of %s, in %s context%s: %s %s; %s%s\n",
		       i ? "" : "\nMisses, the costliest first\n",
		       with_commas(miss->weight.cold_bytes).text,
		       with_commas(miss->weight.bytes).text,
		       with_commas(miss->weight.contexts).text, plural(miss->weight.contexts),
		       miss->is_partial ? "partly matched" : "unmatched",
		       miss->is_allocation ? "allocation" : "call site",
		       miss->cause == CAUSE_UNKNOWN ? "" : "likely ",
		       cause_texts[miss->cause].title);
		TRY(print_frames(profile, &list, miss->blamed));
		is_shown[miss->cause] = true;
	}
	if (count < audit->misses.count)
		printf("and %s more, which --top or --json lists\n",
		       with_commas(audit->misses.count - count).text);
	if (count > 0)
		putchar('\n');
	for (size_t cause = 0; cause < CAUSES; cause++)
		if (is_shown[cause])
			printf("%s: %s\n", cause_texts[cause].title, cause_texts[cause].fix);
	return NULL;
}

struct error *report_audit(const struct audit *audit, const struct match_logs *logs,
			   const struct audit_options *options, size_t top, struct json *json)
{
	if (json)
		return put_audit(json, audit, logs);
	print_totals(audit, logs, options->depth);
	return print_misses(audit, logs->profile, top);
}
