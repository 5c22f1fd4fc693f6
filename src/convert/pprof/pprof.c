/*
 * Plain samples or traces to a pprof profile. Go's compiler weighs a call by the time that was
 * spent under it, so from traces each instruction that ran counts as a sample.
 */
#include "convert/pprof/stacks.h"
#include "convert/range_usage.h"
#include "profile/pprof/go.h"

/* A percentage. */
static const double sourceless_worth_a_warning = 10;

/* Instructions in a row that have one place in the source, under one context. */
struct stretch {
	struct stretch_key {
		uint64_t address, context;
	} key;
	uint64_t count;
};

struct generator {
	struct conversion *conversion;
	struct pprof *profile;
	struct debug_info debug;
	struct call_map call_map;
	struct places places;
	struct callers callers;
	struct stacks stacks;
	MAP(struct stretch) stretches;
	struct range_usage usage;
	struct share sourceless;
	uint64_t mean_period;
};

static void generator_deinit(struct generator *generator)
{
	debug_info_deinit(&generator->debug);
	call_map_deinit(&generator->call_map);
	places_deinit(&generator->places);
	callers_deinit(&generator->callers);
	stacks_deinit(&generator->stacks);
	map_deinit(&generator->stretches);
}

static bool has_plain_samples(const struct conversion *conversion)
{
	return conversion->counts.traces.count == 0;
}

static struct error *add_type(struct pprof *profile, const char *name, const char *unit,
			      uint64_t period)
{
	struct pprof_type type = {intern(&profile->pool, name), intern(&profile->pool, unit)};
	TRY_ALLOC(type.name && type.unit && vec_push(&profile->types, type));
	profile->period_type = type;
	profile->period = period;
	return NULL;
}

/* With a clock, the types are those of Go's own profiles, so that the two can be merged. */
static struct error *start_profile(struct generator *generator)
{
	struct pprof *profile = generator->profile;
	for (size_t i = 0; i < PPROF_NOTE_COUNT; i++)
		TRY_ALLOC(profile->notes[i] = intern(&profile->pool, ""));
	TRY(add_type(profile, "samples", "count", 1));
	uint64_t period = generator->mean_period = mean_period(&generator->conversion->counts);
	if (period && generator->conversion->counts.period_unit == MEASURE_TIME)
		TRY(add_type(profile, "cpu", "nanoseconds", MIN(period, PPROF_MAX_VALUE)));
	if (has_plain_samples(generator->conversion))
		return NULL;
	const char *comment = intern(&profile->pool, PPROF_FROM_BRANCHES);
	TRY_ALLOC(comment);
	return pprof_add_comment(profile, comment, 0);
}

/* Adds the calls that a chain may have skipped, which lie in functions that it calls. */
static struct error *list_skipped_calls(struct generator *generator, number_vec *addresses)
{
	struct call_map *call_map = &generator->call_map;
	vec_each(address, addresses)
		TRY(call_map_learn(call_map, *address));
	if (!has_plain_samples(generator->conversion))
		return NULL;
	vec_each(context, &generator->conversion->counts.contexts)
		TRY(call_map_learn(call_map, call_map_target(call_map, context->call)));

	SCOPED(vec_deinit) number_vec leaves = {0};
	vec_each(point, &generator->conversion->counts.points) {
		const struct function_calls *calls = call_map_at(call_map, point->address);
		uint64_t call = generator->conversion->counts.contexts.items[point->context].call;
		if (calls && (range_at(&calls->frameless, point->address) ||
			      call_map_misses(call_map, call, point->address)))
			TRY_ALLOC(vec_push(&leaves, calls->key));
	}
	TRY_ALLOC(numbers_sort_unique(&leaves));
	vec_each(calls, &call_map->known) {
		vec_each(site, &calls->sites) {
			size_t at = numbers_below(&leaves, site->target);
			if (at < leaves.count &&
			    (!site->target || leaves.items[at] == site->target))
				TRY_ALLOC(vec_push(addresses, site->last_byte));
		}
	}
	TRY_ALLOC(numbers_sort_unique(addresses));
	return NULL;
}

static struct error *read_places(struct generator *generator)
{
	struct conversion *conversion = generator->conversion;
	const struct image *image = conversion->image;
	generator->call_map =
		(struct call_map){.symbols = &image->symbols, .code.elf = &image->elf};

	SCOPED(vec_deinit) number_vec addresses = {0};
	TRY(list_sampled_addresses(&conversion->counts, &addresses));
	if (conversion->counts.contexts.count > 1)
		TRY(list_skipped_calls(generator, &addresses));
	if (conversion->image->dwarf_file)
		TRY(debug_info_read(&generator->debug, image,
				    (struct debug_request){&addresses, &generator->profile->pool,
							   FILES_OF_LINES,
							   .lambdas_start_at_class = true}));

	generator->places =
		(struct places){image, &generator->debug, generator->profile,
				.strings.section = &image->symbols.names, .function.image = image};
	TRY(places_learn(&generator->places, 0));
	vec_each(address, &addresses)
		TRY(places_learn(&generator->places, *address));
	end_phase(conversion, "read debug information");
	return NULL;
}

static bool starts_stretch(const struct flow_function *function, size_t instruction)
{
	const struct source_location *locations = function->locations.items;
	return is_branch(function->code.instructions.items[instruction - 1].kind) ||
	       (function->debug && memcmp(&locations[instruction], &locations[instruction - 1],
					  sizeof(*locations)) != 0);
}

static struct error *split_range(struct generator *generator, const struct trace *trace)
{
	struct places *places = &generator->places;
	size_t first, last;
	TRY(places_turn_to(places, trace->to));
	if (places->function.code.instructions.count == 0 ||
	    !use_range(&generator->usage, &places->function.code, trace, &first, &last))
		return NULL;
	struct stretch *stretch = NULL;
	for (size_t i = first; i <= last; i++) {
		if (!stretch || starts_stretch(&places->function, i)) {
			struct stretch_key key = {
				places->function.code.instructions.items[i].address,
				trace->context};
			TRY(places_learn_in_hand(places, key.address));
			TRY_ALLOC(stretch = map_insert(&generator->stretches, &key));
		}
		add_to(&stretch->count, trace->count);
	}
	return NULL;
}

static struct error *add_samples(struct generator *generator, uint64_t address, uint32_t context,
				 struct amount amount)
{
	uint64_t count = amount.samples;
	struct share *sourceless = &generator->sourceless;
	if (address)
		add_to(&sourceless->whole, count);
	if (address && !place_at(&generator->places, address)->has_source)
		add_to(&sourceless->part, count);
	return stacks_add(&generator->stacks, address, context, amount);
}

static struct error *add_points(struct generator *generator)
{
	vec_each(point, &generator->conversion->counts.points)
		TRY(add_samples(generator, point->address, point->context,
				(struct amount){point->count, point->periods}));
	return NULL;
}

static struct error *explain_nameless_code(const struct generator *generator)
{
	const struct conversion *conversion = generator->conversion;
	double share = range_usage_unplaced(conversion, &generator->usage);
	return error_fix(error_new(FINDING_NO_SYMBOLS,
				   "%.1f%% of the code that ran is left out: it is in no function "
				   "of %s",
				   share, conversion->image->elf.path),
			 "give the binary from before stripping, or add %s",
			 debug_option(conversion));
}

static struct error *add_traces(struct generator *generator)
{
	struct conversion *conversion = generator->conversion;
	vec_each(trace, &conversion->counts.traces)
		if (trace_has_range(trace))
			TRY(split_range(generator, trace));
	TRY(check_range_usage(conversion, &generator->usage, explain_nameless_code(generator),
			      false));
	vec_each(stretch, &generator->stretches)
		TRY(add_samples(generator, stretch->key.address, (uint32_t)stretch->key.context,
				(struct amount){.samples = stretch->count}));
	return NULL;
}

/* More addresses were looked up than came to be in a stack. */
static struct error *drop_unused_places(struct pprof *profile)
{
	map_clear(&profile->locations);
	map_clear(&profile->functions);
	vec_each(entry, &profile->stacks) {
		const struct pprof_stack *stack = entry->key;
		for (size_t i = 0; i < stack->depth; i++) {
			const void *location = stack->locations[i];
			TRY_ALLOC(map_insert(&profile->locations, &location));
		}
	}
	vec_each(entry, &profile->locations) {
		const struct pprof_location *location = entry->key;
		for (size_t i = 0; i < location->line_count; i++) {
			const void *function = location->lines[i].function;
			TRY_ALLOC(map_insert(&profile->functions, &function));
		}
	}
	return NULL;
}

static struct error *warn_of_sourceless_code(struct generator *generator)
{
	struct conversion *conversion = generator->conversion;
	const struct debug_info *debug = &generator->debug;
	const struct error *fault =
		debug->missing_dwo.first ? debug->missing_dwo.first : debug->damaged.first;
	double share = percent(generator->sourceless.part, generator->sourceless.whole);
	if (share < sourceless_worth_a_warning && !fault)
		return NULL;
	return conversion_warn(
		conversion,
		error_fix(error_new(FINDING_SYMBOLS_ONLY,
				    "%s has no usable debug information for %.1f%% of the "
				    "samples, which get no lines: pprof shows them, but Go's "
				    "compiler cannot use them%s%s",
				    conversion->image->elf.path, share, fault ? "; " : "",
				    fault ? fault->message : ""),
			  "build with -g (for Go: without -ldflags=-w or -s), or add %s",
			  debug_option(conversion)));
}

static struct error *note_lack_of_calls(struct conversion *conversion)
{
	if (!has_plain_samples(conversion) || conversion->counts.contexts.count > 1)
		return NULL;
	return conversion_warn(
		conversion,
		error_fix(error_new(FINDING_NO_CALL_CHAINS,
				    "the samples have no callers, so Go's compiler would learn "
				    "only of calls that are inlined already"),
			  "record call chains (-g) or branch stacks"));
}

static struct error *generate(struct generator *generator)
{
	struct conversion *conversion = generator->conversion;
	TRY(start_profile(generator));
	TRY(read_places(generator));
	generator->callers =
		(struct callers){.places = &generator->places, .call_map = &generator->call_map};
	TRY(callers_read(&generator->callers, conversion));
	generator->stacks = (struct stacks){.conversion = conversion,
					    .callers = &generator->callers,
					    .profile = generator->profile,
					    .mean_period = generator->mean_period};
	TRY(has_plain_samples(conversion) ? add_points(generator) : add_traces(generator));
	TRY(drop_unused_places(generator->profile));
	conversion->report->functions = generator->profile->functions.count;
	TRY(warn_of_sourceless_code(generator));
	return note_lack_of_calls(conversion);
}

static struct error *make_pprof(struct conversion *conversion, struct converted *result)
{
	SCOPED(generator_deinit) struct generator generator = {.conversion = conversion};
	TRY_ALLOC(generator.profile = profile_create(&result->profile, &pprof_kind));
	return generate(&generator);
}

const struct format pprof_formats[] = {
	{"pprof", ".pprof", "ignore-call-chains chain-depth", WITH_SYMBOLS | WITH_DWARF, make_pprof,
	 .symbols_will_do = true, .unwinds = true, .takes_points = true, .wants_stacks = true},
	{0},
};
