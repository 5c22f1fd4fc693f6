/*
 * Plain samples or traces to a pprof profile. Go's compiler weighs a call by the time that was
 * spent under it, so from traces each instruction that ran counts as a sample.
 */
#include "convert/pprof/chains.h"
#include "convert/pprof/locations.h"
#include "convert/pprof/stacks.h"
#include "convert/range_usage.h"
#include "profile/pprof/go.h"

/* A percentage. */
static const double sourceless_worth_a_warning = 10;

struct generator {
	struct conversion *conversion;
	struct profile description;
	struct pprof *profile; /* its model, which gets no samples: they go straight to the file */
	struct debug_info debug;
	struct call_map call_map;
	struct places places;
	struct callers callers;
	pprof_strings strings;
	uint64_t mean_period;
};

static void generator_deinit(struct generator *generator)
{
	debug_info_deinit(&generator->debug);
	call_map_deinit(&generator->call_map);
	places_deinit(&generator->places);
	callers_deinit(&generator->callers);
	map_deinit(&generator->strings);
	profile_close(&generator->description);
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

static struct error *read_places(struct generator *generator)
{
	struct conversion *conversion = generator->conversion;
	const struct image *image = conversion->image;
	generator->call_map =
		(struct call_map){.symbols = &image->symbols, .code.elf = &image->elf};
	generator->places = (struct places){conversion, .pool = &generator->profile->pool};

	number_vec *addresses = &generator->places.addresses;
	TRY(list_sampled_addresses(&conversion->counts, addresses));
	if (conversion->counts.contexts.count > 1) {
		TRY(renumber_contexts(&conversion->counts));
		TRY(list_skipped_calls(&conversion->counts, &generator->call_map, addresses));
	}
	if (image->dwarf_file)
		TRY(debug_info_read(&generator->debug, image,
				    (struct debug_request){addresses, &generator->profile->pool,
							   FILES_OF_LINES,
							   .lambdas_start_at_class = true}));
	end_phase(conversion, "read debug information");
	if (!numbers_include(addresses, 0))
		TRY_ALLOC(vec_insert(addresses, 0));
	return places_read(&generator->places, &generator->debug);
}

static struct error *explain_nameless_code(const struct generator *generator)
{
	const struct conversion *conversion = generator->conversion;
	double share = range_usage_unplaced(conversion, &generator->places.usage);
	return error_fix(error_new(FINDING_NO_SYMBOLS,
				   "%.1f%% of the code that ran is left out: it is in no function "
				   "of %s",
				   share, conversion->image->elf.path),
			 "give the binary from before stripping, or add %s",
			 debug_option(conversion));
}

/* Of the samples in the binary. */
static double sourceless_share(const struct places *places)
{
	struct share sourceless = {0};
	vec_each(group, &places->groups) {
		uint64_t count = 0;
		vec_each(leaf, &group->leaves.list)
			if (group->entry || group->places.items[leaf->place].address)
				add_to(&count, leaf->count);
		add_to(&sourceless.whole, count);
		add_to(&sourceless.part, group->has_source ? 0 : count);
	}
	return percent(sourceless.part, sourceless.whole);
}

static struct error *warn_of_sourceless_code(struct generator *generator)
{
	struct conversion *conversion = generator->conversion;
	const struct debug_info *debug = &generator->debug;
	const struct error *fault =
		debug->missing_dwo.first ? debug->missing_dwo.first : debug->damaged.first;
	double share = sourceless_share(&generator->places);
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

static struct error *put_file(struct generator *generator, struct writer *out)
{
	struct pprof *profile = generator->profile;
	SCOPED(writer_deinit) struct writer description = {0};
	const void *empty = intern(&profile->pool, "");
	TRY_ALLOC(empty && map_insert(&generator->strings, &empty));
	TRY(pprof_put_description(&description, &generator->strings, profile));
	struct gzip_writer gzip = {.out = out};
	gzip_begin(&gzip);
	TRY(gzip_put(&gzip, &description));
	TRY(put_stacks(&gzip, &generator->callers,
		       (struct stack_options){generator->mean_period, profile->types.count > 1}));
	TRY(put_locations(&gzip, &generator->strings, &generator->places,
			  generator->debug.parts.count > 0));
	TRY(pprof_put_strings(&gzip, &generator->strings));
	gzip_end(&gzip);
	return NULL;
}

static struct error *write_pprof(struct conversion *conversion, struct writer *out)
{
	SCOPED(generator_deinit) struct generator generator = {.conversion = conversion};
	TRY_ALLOC(generator.profile = profile_create(&generator.description, &pprof_kind));
	TRY(start_profile(&generator));
	TRY(read_places(&generator));
	generator.callers =
		(struct callers){.places = &generator.places, .call_map = &generator.call_map};
	TRY(callers_read(&generator.callers, conversion));
	if (!has_plain_samples(conversion))
		TRY(check_range_usage(conversion, &generator.places.usage,
				      explain_nameless_code(&generator), false));
	TRY(warn_of_sourceless_code(&generator));
	TRY(note_lack_of_calls(conversion));
	vec_deinit(&conversion->counts.traces);
	vec_deinit(&conversion->counts.points);
	end_phase(conversion, "build profile");
	return put_file(&generator, out);
}

const struct format pprof_formats[] = {
	{"pprof", ".pprof", "ignore-call-chains chain-depth", WITH_SYMBOLS | WITH_DWARF,
	 .list_counts = write_pprof, .symbols_will_do = true, .unwinds = true, .takes_points = true,
	 .wants_stacks = true},
	{0},
};
