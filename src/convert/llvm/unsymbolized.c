/* What `llvm-profgen --skip-symbolization` writes. recording/counted_ranges.c has the layout. */
#include "convert/llvm/generator.h"
#include "flow/edges.h"

/* llvm-profgen's address for all that is not in the binary. */
enum { EXTERNAL_ADDRESS = 1 };

static uint64_t base_address(const struct conversion *conversion)
{
	if (conversion->options->text_base)
		return *conversion->options->text_base;
	vec_each(segment, &conversion->image->elf.segments)
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
			return segment->p_vaddr & ~(4 * KIB - 1);
	return 0;
}

static struct error *put_list(struct writer *out, edge_vec *edges, const char *joint, uint64_t base)
{
	TRY(edges_combine(edges));
	put_format(out, "%zu\n", edges->count);
	vec_each(edge, edges)
		put_format(out, "%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n", edge->from - base, joint,
			   edge->to - base, edge->count);
	return NULL;
}

static struct error *warn_of_contexts(struct conversion *conversion)
{
	bool has_chains = conversion->info->text_has_chains;
	vec_each(event, &conversion->info->events.list)
		has_chains |=
			event->samples > 0 && (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN);
	if (!has_chains || conversion->options->contexts.ignore_chains)
		return NULL;
	return conversion_warn(
		conversion,
		error_fix(error_new(FINDING_CONTEXTS_LEFT_OUT,
				    "the recording has call chains, but llvm-unsymbolized is "
				    "written without calling contexts"),
			  "for a context-sensitive profile, use -f llvm; for a flat one, add "
			  "--ignore-call-chains"));
}

struct error *list_unsymbolized(struct conversion *conversion, struct writer *out)
{
	const char *path = conversion->image->elf.path;
	if (conversion->image->elf.is_module || conversion->counts.points.count > 0)
		return error_fix(error_new(FINDING_USAGE, "llvm-unsymbolized cannot hold %s",
					   conversion->counts.points.count > 0 ? "plain samples"
									       : "a kernel module"),
				 "use -f llvm");
	SCOPED(vec_deinit) edge_vec ranges = {0};
	SCOPED(vec_deinit) edge_vec branches = {0};
	vec_each(trace, &conversion->counts.traces) {
		if (trace_has_range(trace) && trace->to <= trace->end)
			TRY_ALLOC(vec_push(&ranges,
					   (struct edge){trace->to, trace->end, trace->count, 0}));
		if (trace_has_branch(trace) && trace->to != 0)
			TRY_ALLOC(vec_push(&branches, (struct edge){trace->from ? trace->from
										: EXTERNAL_ADDRESS,
								    trace->to, trace->count, 0}));
	}
	if (branches.count == 0)
		return error_fix(
			error_new(FINDING_EMPTY_PROFILE, "no recorded branch leads into %s", path),
			"give the binary that was recorded, or record for longer");
	TRY(warn_of_contexts(conversion));
	TRY(put_list(out, &ranges, "-", base_address(conversion)));
	return put_list(out, &branches, "->", base_address(conversion));
}
