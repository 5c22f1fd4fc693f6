/* Traces or points to BOLT's fdata. */
#include "convert/bolt/events.h"
#include "convert/bolt/fall_throughs.h"
#include "convert/bolt/names.h"
#include "convert/run_ons.h"

/* Makes an address that has no name 0, so that edges to all such places can be combined. */
static struct error *want_name(struct bolt_names *names, uint64_t *address)
{
	size_t index;
	TRY(bolt_names_want(names, *address, &index));
	if (index == NO_NAME)
		*address = 0;
	return NULL;
}

/* BOLT has no use for returns. */
static struct error *add_branches(const trace_vec *traces, struct bolt_names *names,
				  edge_vec *edges)
{
	vec_each(trace, traces) {
		struct edge edge = {trace->from, trace->to, trace->count, trace->mispredicted};
		TRY(want_name(names, &edge.to));
		if (!trace_has_branch(trace) || trace->kind == INSTRUCTION_RETURN)
			continue;
		TRY(want_name(names, &edge.from));
		if (edge.from || edge.to)
			TRY_ALLOC(vec_push(edges, edge));
	}
	return NULL;
}

static struct error *find_place(struct bolt_names *names, uint64_t address,
				struct bolt_place *place)
{
	size_t index;
	TRY(bolt_names_want(names, address, &index));
	const struct named_code *code = index == NO_NAME ? NULL : &names->wanted.items[index];
	*place = code && code->name ? (struct bolt_place){code->name, address - code->origin}
				    : (struct bolt_place){0};
	return NULL;
}

static struct error *write_edges(struct conversion *conversion, struct bolt_names *names,
				 const edge_vec *edges, struct writer *out)
{
	SCOPED(map_deinit) MAP(struct { const char *key; }) functions = {0};
	vec_each(edge, edges) {
		struct bolt_edge line = {.mispredicted = edge->mispredicted, .count = edge->count};
		TRY(find_place(names, edge->from, &line.from));
		TRY(find_place(names, edge->to, &line.to));
		TRY_ALLOC(!line.from.function || map_insert(&functions, &line.from.function));
		TRY_ALLOC(!line.to.function || map_insert(&functions, &line.to.function));
		if (line.from.function || line.to.function)
			bolt_put_edge(out, &line);
	}
	conversion->report->functions = functions.count;
	return NULL;
}

static struct error *check_coverage(struct conversion *conversion, double unplaced)
{
	static const char fix[] = "give the binary with its whole symbol table, or add %s";
	const char *path = conversion->symbol_file->path;
	if (conversion->report->functions == 0)
		return error_fix(error_new(FINDING_NO_SYMBOLS,
					   "nothing that was sampled is in a function of %s", path),
				 fix, debug_option(conversion));

	if (unplaced < UNPLACED_WORTH_A_WARNING)
		return NULL;
	return warn(&conversion->report->warnings,
		    error_fix(error_new(FINDING_NO_SYMBOLS,
					"%s has no symbol for %.1f%% of the code that ran", path,
					unplaced),
			      fix, debug_option(conversion)));
}

static struct error *write_points(struct conversion *conversion, struct bolt_names *names,
				  struct writer *out)
{
	vec_each(point, &conversion->points) {
		size_t index;
		TRY(bolt_names_want(names, point->address, &index));
	}
	TRY(bolt_names_read(names));

	put_text(out, "no_lbr");
	put_event_names(out, conversion->event_names, " ", ":");
	put_char(out, '\n');
	struct share unplaced = {0};
	const char *previous = NULL;
	vec_each(point, &conversion->points) {
		struct bolt_place place;
		TRY(find_place(names, point->address, &place));
		unplaced.whole += point->count;
		unplaced.part += place.function ? 0 : point->count;
		if (!place.function)
			continue;
		bolt_put_sample(out, &place, point->count);
		conversion->report->functions += place.function != previous;
		previous = place.function;
	}
	return check_coverage(conversion, percent(unplaced.part, unplaced.whole));
}

struct error *convert_to_bolt(struct conversion *conversion, struct writer *out)
{
	SCOPED(symbols_deinit) struct symbols symbols;
	TRY(load_functions(conversion, &symbols));
	end_phase(conversion, "read symbols");

	SCOPED(bolt_names_deinit)
	struct bolt_names names = {.symbols = &symbols, .code.elf = &conversion->binary.elf};
	if (conversion->points.count > 0)
		return write_points(conversion, &names, out);
	SCOPED(vec_deinit) edge_vec edges = {0};
	struct range_usage usage = {0};
	TRY(split_run_ons(conversion, &symbols));
	TRY(add_branches(&conversion->traces, &names, &edges));
	TRY(find_fall_throughs(conversion, &symbols, &edges, &usage));
	TRY(edges_combine(&edges));
	end_phase(conversion, "find edges");
	TRY(bolt_names_read(&names));
	end_phase(conversion, "read names");
	TRY(write_edges(conversion, &names, &edges, out));
	if (conversion->report->functions > 0)
		TRY(warn_of_unusable_ranges(conversion, &usage));
	return check_coverage(conversion, range_usage_unplaced(conversion, &usage));
}
