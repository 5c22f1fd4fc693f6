/*
 * BOLT's pre-aggregated profile, in the three kinds of line that every release reads:
 *
 *     B from to count mispredicted     a taken branch
 *     F start end count                a range
 *     f start end count                the same, entered by a return or from outside
 *
 * Plain samples are "S address count", after "E event".
 */
#include "convert/bolt/bolt.h"
#include "flow/edges.h"

enum line_kind { BRANCH, RANGE, RANGE_AFTER_RETURN, LINE_KINDS };

struct lines {
	edge_vec of_kind[LINE_KINDS];
};

static void lines_deinit(struct lines *lines)
{
	for (size_t kind = 0; kind < LINE_KINDS; kind++)
		vec_deinit(&lines->of_kind[kind]);
}

static struct error *add_trace(struct lines *lines, const struct trace *trace)
{
	if (trace_has_branch(trace))
		TRY_ALLOC(vec_push(
			&lines->of_kind[BRANCH],
			(struct edge){trace->from, trace->to, trace->count, trace->mispredicted}));
	if (trace_has_range(trace) && trace->to <= trace->end)
		TRY_ALLOC(vec_push(
			&lines->of_kind[trace_follows_return(trace) ? RANGE_AFTER_RETURN : RANGE],
			(struct edge){trace_follows_untaken(trace) ? trace->from : trace->to,
				      trace->end, trace->count, 0}));
	return NULL;
}

static void put_line(struct writer *out, enum line_kind kind, const struct edge *edge)
{
	static const char *const letters[LINE_KINDS] = {"B ", "F ", "f "};
	put_text(out, letters[kind]);
	put_hex(out, edge->from);
	put_char(out, ' ');
	put_hex(out, edge->to);
	put_char(out, ' ');
	put_decimal(out, edge->count);
	if (kind == BRANCH) {
		put_char(out, ' ');
		put_decimal(out, edge->mispredicted);
	}
	put_char(out, '\n');
}

static void put_points(const struct conversion *conversion, struct writer *out)
{
	vec_each(name, conversion->event_names) {
		put_text(out, "E ");
		put_event_name(out, *name);
		put_char(out, '\n');
	}
	vec_each(point, &conversion->counts.points)
		put_format(out, "S %" PRIx64 " %" PRIu64 "\n", point->address, point->count);
}

struct error *list_preaggregated(struct conversion *conversion, struct writer *out)
{
	if (conversion->image->elf.is_module)
		return error_fix(error_new(FINDING_USAGE,
					   "%s is a kernel module, which has no addresses to list",
					   conversion->image->elf.path),
				 "choose another format");
	if (conversion->counts.points.count > 0) {
		put_points(conversion, out);
		return NULL;
	}
	SCOPED(lines_deinit) struct lines lines = {0};
	vec_each(trace, &conversion->counts.traces)
		TRY(add_trace(&lines, trace));
	if (lines.of_kind[BRANCH].count == 0 && conversion->counts.fitting.whole > 0)
		return error_fix(error_new(FINDING_CODE_MISMATCH,
					   "no recorded branch is a branch in %s",
					   conversion->image->elf.path),
				 "give the binary that was recorded");

	for (enum line_kind kind = 0; kind < LINE_KINDS; kind++) {
		TRY(edges_combine(&lines.of_kind[kind]));
		vec_each(edge, &lines.of_kind[kind])
			put_line(out, kind, edge);
	}
	return NULL;
}
