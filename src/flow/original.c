#include "flow/original.h"

#include "binary/names.h"
#include "flow/retrace.h"
#include "flow/walk.h"

/* A percentage of the table's entries. */
static const double misfits_of_wrong_binary = 1;

struct mover {
	struct placed_counts *counts;
	struct bat bat;
	symbol_vec originals; /* for each of the table's functions */
	struct code old_code;
	trace_vec traces;
	VEC(struct point) points;
	struct share misfits;
};

static void mover_deinit(struct mover *mover)
{
	bat_deinit(&mover->bat);
	vec_deinit(&mover->originals);
	code_deinit(&mover->old_code);
	vec_deinit(&mover->traces);
	vec_deinit(&mover->points);
}

static struct error *with_remedy(struct error *error)
{
	return error_fix(error, "give --original the file that llvm-bolt was given");
}

/* BOLT flips the lowest bit of the last byte. */
struct build_id original_build_id(const struct image *image)
{
	struct build_id id = image->elf.build_id;
	if (id.size)
		id.bytes[id.size - 1] ^= image->is_rewritten;
	return id;
}

struct error *check_is_original(const struct image *rewritten, const struct image *original)
{
	struct build_id wanted = original_build_id(rewritten);
	const struct build_id *given = &original->elf.build_id;
	if (!original->is_rewritten &&
	    (!wanted.size || !given->size || build_id_matches(&wanted, given)))
		return NULL;
	return with_remedy(original->is_rewritten
				   ? error_new(FINDING_BOLTED_BINARY,
					       "%s was itself rewritten by BOLT",
					       original->elf.path)
				   : error_new(FINDING_BUILD_ID_MISMATCH,
					       "%s was made from build %s, but %s is build %s",
					       rewritten->elf.path, build_id_text(&wanted).text,
					       original->elf.path, build_id_text(given).text));
}

static struct error *find_originals(struct mover *mover, const struct image *rewritten,
				    const struct image *original)
{
	SCOPED(vec_deinit) number_vec addresses = {0};
	TRY(list_sampled_addresses(mover->counts, &addresses));
	vec_each(address, &addresses)
		TRY(bat_want(&mover->bat, *address));
	TRY_ALLOC(vec_reset(&mover->originals, mover->bat.functions.count));
	for (size_t i = 0; i < mover->originals.count; i++) {
		const struct symbol *hot = symbols_function_at(
			&rewritten->symbols, mover->bat.functions.items[i]->address);
		if (hot)
			mover->originals.items[i] = *hot;
	}
	return find_namesakes(rewritten, original, &mover->originals);
}

/* Code that BOLT left alone is where it was. What it added, such as its run-time, gives 0. */
static uint64_t unmoved(const struct mover *mover, uint64_t address)
{
	return elf_segment_at_address(mover->old_code.elf, address, PF_X) ? address : 0;
}

/* Gives the original of the branch or call at `address`; or one at 0, if BOLT added it. */
static struct error *find_branch(struct mover *mover, uint64_t address, struct instruction *found)
{
	const struct bat_function *function = bat_function_at(&mover->bat, address);
	const struct bat_entry *entry = function ? bat_entry_at(function, address) : NULL;
	uint64_t start = function ? mover->originals.items[function->index].address : 0;
	address = !function					? unmoved(mover, address)
		  : start && entry && entry->address == address ? start + entry->input
								: 0;
	/* BOLT removes padding, and a branch that then starts its block has no entry of its own. */
	*found = (struct instruction){address, .kind = INSTRUCTION_NOP};
	while (address && found->kind == INSTRUCTION_NOP && (function || !found->size))
		TRY(code_peek(&mover->old_code, found->address + found->size, found));
	if (!is_branch(found->kind))
		*found = (struct instruction){0};
	return NULL;
}

/* For a branch from another function. BOLT leaves a jump at an old entry: that is no new call. */
static struct error *move_source(struct mover *mover, struct trace *trace)
{
	if (!trace->from)
		return NULL;
	struct instruction source = {0};
	bool is_believed = is_branch(trace->kind);
	bool is_in_table = bat_function_at(&mover->bat, trace->from);
	if (is_believed)
		TRY(find_branch(mover, trace->from, &source));
	trace->is_only_range |= !source.address && (!is_believed || !is_in_table);
	trace->from = source.address;
	if (trace->kind != INSTRUCTION_RETURN)
		trace->kind = source.kind;
	return NULL;
}

static struct error *move_unmoved(struct mover *mover)
{
	vec_each(each, &mover->counts->traces) {
		if (bat_function_at(&mover->bat, each->to))
			continue;
		struct trace trace = *each;
		struct instruction end;
		TRY(move_source(mover, &trace));
		TRY(find_branch(mover, trace.end, &end));
		trace.to = unmoved(mover, trace.to);
		trace.end = trace.is_single ? unmoved(mover, trace.end) : end.address;
		TRY_ALLOC(!(trace.from || trace.to) || vec_push(&mover->traces, trace));
	}
	vec_each(each, &mover->counts->points) {
		struct point point = *each;
		point.address = unmoved(mover, point.address);
		if (!bat_function_at(&mover->bat, each->address) &&
		    (point.address || point.context))
			TRY_ALLOC(vec_push(&mover->points, point));
	}
	vec_each(context, &mover->counts->contexts) {
		struct instruction call;
		TRY(find_branch(mover, context->call, &call));
		context->call = call.address;
	}
	return NULL;
}

/* A range that cannot have run is left with its end before its start, so that it stays so. */
static struct error *mark_impossible_ranges(void *self, struct flow_function *function)
{
	trace_vec *traces = self;
	size_t first, last;
	vec_each_within(trace, traces, to, function->entry, function->parts.items->end)
		if (trace->end && flow_holds(function, trace->end) &&
		    !code_find_range(&function->code, trace->to, trace->end, &first, &last))
			trace->end = trace->to - 1;
	return NULL;
}

static struct error *move_function(void *self, struct flow_function *function)
{
	struct mover *mover = self;
	struct retracer retracer = {function, mover->bat.functions.items[function->index],
				    &mover->bat, .traces = &mover->traces};
	retracer_start(&retracer, &mover->misfits);
	vec_each(part, &retracer.table->parts) {
		vec_each_within(trace, &mover->counts->traces, to, part->start, part->end) {
			struct trace branch = *trace;
			TRY(move_source(mover, &branch));
			TRY(retrace(&retracer, trace, branch));
		}
		vec_each_within(each, &mover->counts->points, address, part->start, part->end) {
			struct point point = *each;
			point.address = retrace_point(&retracer, point.address);
			TRY_ALLOC(vec_push(&mover->points, point));
		}
	}
	return NULL;
}

/* Functions were visited in no fixed order. */
static struct error *replace_counts(struct mover *mover)
{
	struct placed_counts *counts = mover->counts;
	struct vec traces = counts->traces.raw, points = counts->points.raw;
	counts->traces.raw = mover->traces.raw;
	counts->points.raw = mover->points.raw;
	mover->traces.raw = traces;
	mover->points.raw = points;
	TRY_ALLOC(sort_traces(&counts->traces) && vec_sort_by(&counts->points, address));
	return NULL;
}

struct error *move_to_original(struct placed_counts *counts, struct image *rewritten,
			       struct image *original)
{
	SCOPED(mover_deinit)
	struct mover mover = {counts, .old_code.elf = &original->elf};
	TRY(image_load_symbols(rewritten));
	TRY(image_load_symbols(original));
	TRY(bat_read(&mover.bat, rewritten));
	TRY(find_originals(&mover, rewritten, original));
	TRY(walk_sampled_symbols(
		rewritten, counts,
		(struct visitor){&counts->traces, .visit = mark_impossible_ranges}));
	TRY(walk_symbols(original, &mover.originals,
			 (struct visitor){&mover, .gather = move_function}));
	double misfits = percent(mover.misfits.part, mover.misfits.whole);
	if (misfits >= misfits_of_wrong_binary)
		return with_remedy(error_new(FINDING_CODE_MISMATCH,
					     "%.1f%% of the blocks and branches that %s lists are "
					     "not in %s",
					     misfits, rewritten->elf.path, original->elf.path));
	TRY(move_unmoved(&mover));
	return replace_counts(&mover);
}
