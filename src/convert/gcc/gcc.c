/*
 * Traces to GCC's AutoFDO profile. GCC reads it before it clones, splits or unrolls anything, so
 * the pieces of each function are put together again.
 */
#include "base/symbol_names.h"
#include "convert/gcc/piece.h"
#include "convert/gcc/release.h"
#include "convert/range_usage.h"
#include "flow/walk.h"
#include "profile/gcc_afdo/afdo.h"
#include "profile/sample_kinds.h"

#include <math.h>

/* GCC may split a tail (f.part.0) again. Chains of them are followed this far. */
enum { MAX_TAIL_DEPTH = 8 };

struct generator {
	struct conversion *conversion;
	struct afdo_profile *profile;
	struct debug_info debug;
	struct gcc_releases releases;
	struct gcc_names names;
	VEC(struct piece) pieces;     /* for each function */
	entering_branch_vec branches; /* in order of `from` */
};

static void generator_deinit(struct generator *generator)
{
	debug_info_deinit(&generator->debug);
	gcc_names_deinit(&generator->names);
	vec_each(piece, &generator->pieces)
		piece_deinit(piece);
	vec_deinit(&generator->pieces);
	vec_deinit(&generator->branches);
}

static struct piece *piece_of(const struct generator *generator,
			      const struct debug_function *function)
{
	return &generator->pieces.items[function - generator->debug.functions.items];
}

static struct error *read_symbols(struct generator *generator)
{
	const struct symbols *symbols = &generator->conversion->image->symbols;
	SCOPED(window_deinit) struct window strings = {.section = &symbols->names};
	vec_each(function, &generator->debug.functions) {
		const struct symbol *symbol = symbols_function_at(symbols, function->entry);
		const char *name;
		if (!symbol || symbol->address != function->entry)
			continue;
		TRY(window_string(&strings, symbol->name, &name));
		piece_of(generator, function)->is_tail = has_suffix(name, SUFFIX_TAIL);
		TRY(gcc_names_add_symbol(&generator->names, function, name));
	}
	return NULL;
}

static struct error *list_entering_branches(struct generator *generator,
					    const struct debug_function *function)
{
	const trace_vec *traces = &generator->conversion->counts.traces;
	struct piece *piece = piece_of(generator, function);
	vec_each_with(trace, traces, to, function->entry) {
		if (!trace_enters(trace, debug_function_holds(function, trace->from)))
			continue;
		add_to(&piece->entries, trace->count);
		if (generator->branches.count && vec_last(&generator->branches).callee == piece &&
		    vec_last(&generator->branches).from == trace->from) {
			vec_last(&generator->branches).count += trace->count;
			continue;
		}
		bool is_direct = is_direct_branch(trace->kind);
		TRY_ALLOC(vec_push(
			&generator->branches,
			(struct entering_branch){trace->from, trace->count, piece, is_direct}));
	}
	return NULL;
}

static struct error *describe_pieces(struct generator *generator)
{
	TRY_ALLOC(vec_reset(&generator->pieces, generator->debug.functions.count));
	TRY(read_symbols(generator));
	vec_each(function, &generator->debug.functions) {
		struct piece *piece = piece_of(generator, function);
		unsigned builder = gcc_release_of(function, generator->releases);
		piece->has_copies = builder >= GCC_WITH_COPIES;
		piece->has_discriminators =
			gcc_discriminators_carry_over(builder, generator->releases.reader);
		piece->name = gcc_name(&generator->names, function->scopes.items[0].function);
		TRY_ALLOC(piece->name);
		TRY(list_entering_branches(generator, function));
	}
	TRY_ALLOC(vec_sort_by(&generator->branches, from));
	return NULL;
}

static bool leads_to_own_tail(const struct piece *piece, const struct piece_call *call)
{
	const struct piece *callee = call->branch->callee;
	return callee->is_tail && callee != piece && call->branch->is_direct &&
	       callee->name == piece->instances.items[call->place.instance].key.name;
}

static struct error *count_piece(void *self, struct flow_function *function)
{
	struct generator *generator = self;
	struct piece *piece = &generator->pieces.items[function->index];
	TRY(weigh_ranges(function, &generator->conversion->counts.traces));
	if (function->has_run) {
		TRY(piece_count(piece, function, &generator->branches, &generator->names));
		/* Whatever ran was called, and GCC scales by that count. */
		piece->entries = MAX(piece->entries, 1);
	}
	debug_function_deinit(function->debug);
	return NULL;
}

static struct error *count_pieces(struct generator *generator, struct range_usage *usage)
{
	TRY(walk_debug_functions(generator->conversion->image, &generator->debug.functions,
				 (struct visitor){generator, count_piece, .usage = usage}));
	vec_each(piece, &generator->pieces)
		vec_each(call, &piece->calls)
			if (leads_to_own_tail(piece, call))
				call->branch->callee->entries_from_own_head += call->branch->count;
	return NULL;
}

/* Never rounds to zero, which would say that the line never runs. */
static uint64_t share_of(uint64_t count, double share)
{
	double exact = (double)count * share;
	return exact >= (double)count ? count : MAX((uint64_t)round(exact), 1);
}

static uint64_t location_of(struct piece_place place)
{
	return sample_location(place.line, place.discriminator);
}

/* Adds `share` of the piece's counts to `samples`. Clones and copies add up. */
static struct error *add_piece(const struct piece *piece, double share, unsigned depth,
			       struct function_samples *samples)
{
	SCOPED(vec_deinit) function_samples_vec instances = {0};
	vec_each(instance, &piece->instances) {
		const struct instance_key *key = &instance->key;
		if (key->is_inlined)
			samples = samples_callee(instances.items[key->call.instance],
						 location_of(key->call), key->name);
		TRY_ALLOC(samples && vec_push(&instances, samples));
	}
	vec_each(line, &piece->lines) {
		struct body_sample *sum =
			samples_body(instances.items[line->key.instance], location_of(line->key));
		TRY_ALLOC(sum);
		add_to(&sum->count, share_of(line->count, share));
	}
	vec_each(call, &piece->calls) {
		const struct piece *callee = call->branch->callee;
		struct function_samples *caller = instances.items[call->place.instance];
		double calls = (double)call->branch->count * share;
		if (leads_to_own_tail(piece, call)) {
			/* Where GCC inlines the head again, it will inline the tail with it. */
			if (depth < MAX_TAIL_DEPTH && calls >= 0.5)
				TRY(add_piece(callee, calls / (double)callee->entries, depth + 1,
					      caller));
		} else if (!call->branch->is_direct || piece->has_discriminators) {
			/*
			 * A direct call may be indirect in the source. But without discriminators,
			 * its target would pass for that of another call on its line.
			 */
			TRY(samples_add_call(caller, location_of(call->place), callee->name,
					     share_of(call->branch->count, share)));
		}
	}
	return NULL;
}

static struct error *add_outlined(struct generator *generator, const struct piece *piece)
{
	uint64_t entries = piece->entries - MIN(piece->entries_from_own_head, piece->entries);
	if (piece->lines.count == 0 || entries == 0)
		return NULL;
	struct function_samples *samples =
		profile_function(&generator->profile->samples, piece->name);
	TRY_ALLOC(samples);
	add_to(&samples->head, entries);
	return add_piece(piece, (double)entries / (double)piece->entries, 0, samples);
}

/* That of the first line that ran. */
static uint64_t estimate_entries(const struct function_samples *samples)
{
	vec_each(line, &samples->body)
		if (line->count)
			return line->count;
	vec_each(callee, &samples->callees) {
		uint64_t entries = estimate_entries(callee->samples);
		if (entries)
			return entries;
	}
	return 0;
}

static struct error *outline_callees(const struct function_samples *caller,
				     struct sample_profile *outlined)
{
	vec_each(callee, &caller->callees) {
		uint64_t entries = estimate_entries(callee->samples);
		if (entries == 0)
			continue;
		struct function_samples *sum = profile_function(outlined, callee->samples->name);
		TRY_ALLOC(sum);
		TRY(samples_merge(sum, callee->samples, LINES_ADD));
		add_to(&sum->head, entries);
		TRY(outline_callees(callee->samples, outlined));
	}
	return NULL;
}

/*
 * Before release 16, GCC loses the counts of any call that it does not inline again early. It does
 * that one level at a time, by each callee's own profile, and never for a callee that is known only
 * by its unmangled name. So each function's own profile also gets the counts of its inlined copies.
 */
static struct error *repeat_inlined_counts(struct sample_profile *profile)
{
	SCOPED(sample_profile_deinit) struct sample_profile outlined = {0};
	vec_each(function, &profile->functions)
		TRY(outline_callees(function->samples, &outlined));
	vec_each(function, &outlined.functions) {
		struct function_samples *sum = profile_function(profile, function->key);
		TRY_ALLOC(sum);
		TRY(samples_merge(sum, function->samples, LINES_ADD));
	}
	return NULL;
}

static struct error *check_names(const struct gcc_names *names)
{
	if (!names->unwritable)
		return NULL;
	return error_fix(error_new(FINDING_UNWRITABLE_NAME,
				   "a profile for GCC cannot hold the function name '%s'",
				   names->unwritable),
			 "give that function a name without a semicolon");
}

static struct error *generate(struct generator *generator)
{
	struct conversion *conversion = generator->conversion;
	struct sample_profile *samples = &generator->profile->samples;
	SCOPED(vec_deinit) number_vec addresses = {0};
	TRY(list_sampled_addresses(&conversion->counts, &addresses));
	TRY(debug_info_read(&generator->debug, conversion->image,
			    (struct debug_request){&addresses, &samples->names, FILES_OF_FUNCTIONS,
						   .lambdas_start_at_class = true}));
	end_phase(conversion, "read debug information");

	TRY(choose_gcc_releases(conversion, &generator->debug.functions, &generator->releases));
	unsigned reader = generator->releases.reader;
	samples->names_have_files = afdo_version_for(reader) >= AFDO_3;
	generator->names = (struct gcc_names){
		.debug = &generator->debug, .pool = &samples->names, .reader = reader};
	TRY(describe_pieces(generator));
	struct range_usage usage = {0};
	TRY(count_pieces(generator, &usage));
	TRY(check_names(&generator->names));
	TRY(check_debug_info_usage(conversion, &usage, &generator->debug));
	end_phase(conversion, "count lines");
	vec_each(piece, &generator->pieces)
		TRY(add_outlined(generator, piece));
	if (reader < GCC_WITH_COPIES)
		TRY(repeat_inlined_counts(samples));
	/* GCC 16 would add namesakes up under one's file, and then find nothing for the others. */
	if (samples->names_have_files)
		TRY(afdo_join_namesakes(generator->profile, &(struct merging){0}));
	conversion->report->functions = samples->functions.count;
	if (samples->functions.count > 0)
		return NULL;
	return error_fix(error_new(FINDING_EMPTY_PROFILE,
				   "no sampled function of %s has source lines",
				   conversion->image->elf.path),
			 "build with -g, and record again");
}

static struct error *make_afdo(struct conversion *conversion, struct converted *result)
{
	SCOPED(generator_deinit) struct generator generator = {.conversion = conversion};
	TRY_ALLOC(generator.profile = profile_create(&result->profile, &gcc_afdo_kind));
	TRY(generate(&generator));
	generator.profile->versions = 1U << afdo_version_for(generator.releases.reader);
	return NULL;
}

const struct format gcc_formats[] = {
	{"gcc", ".afdo", "gcc-version allow-unsampled", WITH_SYMBOLS | WITH_DWARF,
	 .make_profile = make_afdo},
	{0},
};
