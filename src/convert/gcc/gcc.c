/*
 * Traces to GCC's AutoFDO profile. GCC reads it before it clones, splits or unrolls anything, so
 * the pieces of each function are put together again.
 */
#include "base/symbol_names.h"
#include "base/workers.h"
#include "convert/gcc/output.h"
#include "convert/gcc/release.h"
#include "convert/range_usage.h"
#include "flow/walk.h"

enum { SYMBOLS_PER_BATCH = 128 };

struct generator {
	struct conversion *conversion;
	struct afdo_profile profile; /* gets only names: the functions go straight to the file */
	struct debug_info debug;
	struct gcc_releases releases;
	struct gcc_names names;
	piece_vec pieces;		    /* for each function */
	entering_branch_vec branches;	    /* in order of `from` */
	VEC(struct piece_counter) counters; /* for each worker */
	struct gcc_functions functions;
};

/* Frees what only the counting of pieces needs. */
static void forget_code(struct generator *generator)
{
	debug_info_deinit(&generator->debug);
	vec_deinit(&generator->branches);
	vec_each(counter, &generator->counters)
		piece_counter_deinit(counter);
	vec_deinit(&generator->counters);
}

static void generator_deinit(struct generator *generator)
{
	forget_code(generator);
	gcc_names_deinit(&generator->names);
	vec_each(piece, &generator->pieces)
		count_tree_deinit(&piece->tree);
	vec_deinit(&generator->pieces);
	gcc_functions_deinit(&generator->functions);
	afdo_profile_deinit(&generator->profile);
}

static struct piece *piece_of(const struct generator *generator,
			      const struct debug_function *function)
{
	return &generator->pieces.items[function - generator->debug.functions.items];
}

/* Leaves the name of its symbol in each piece, where that is the better one. */
static struct error *read_symbol_batch(void *self, UNUSED size_t worker, size_t batch)
{
	struct generator *generator = self;
	const struct symbols *symbols = &generator->conversion->image->symbols;
	SCOPED(window_deinit) struct window strings = {.section = &symbols->names};
	size_t start = batch * SYMBOLS_PER_BATCH;
	for (size_t i = start; i < MIN(start + SYMBOLS_PER_BATCH, generator->pieces.count); i++) {
		const struct debug_function *function = &generator->debug.functions.items[i];
		const struct symbol *symbol = symbols_function_at(symbols, function->entry);
		struct piece *piece = &generator->pieces.items[i];
		const char *name;
		if (!symbol || symbol->address != function->entry)
			continue;
		TRY(window_string(&strings, symbol->name, &name));
		piece->is_tail = has_suffix(name, SUFFIX_TAIL);
		TRY(gcc_symbol_number(&generator->names, function, name, &piece->name));
	}
	return NULL;
}

static struct error *read_symbols(struct generator *generator)
{
	size_t batches = (generator->pieces.count + SYMBOLS_PER_BATCH - 1) / SYMBOLS_PER_BATCH;
	TRY(workers_for(workers_available(), batches, read_symbol_batch, generator));
	vec_each(function, &generator->debug.functions)
		TRY(gcc_names_prefer(&generator->names, function,
				     piece_of(generator, function)->name));
	return NULL;
}

static struct error *list_entering_branches(struct generator *generator,
					    const struct debug_function *function)
{
	const trace_vec *traces = &generator->conversion->counts.traces;
	struct piece *piece = piece_of(generator, function);
	uint32_t callee = (uint32_t)(piece - generator->pieces.items);
	vec_each_with(trace, traces, to, function->entry) {
		if (!trace_enters(trace, debug_function_holds(function, trace->from)))
			continue;
		add_to(&piece->entries, trace->count);
		if (generator->branches.count && vec_last(&generator->branches).callee == callee &&
		    vec_last(&generator->branches).from == trace->from) {
			vec_last(&generator->branches).count += trace->count;
			continue;
		}
		bool is_direct = is_direct_branch(trace->kind);
		TRY_ALLOC(vec_push(
			&generator->branches,
			(struct entering_branch){trace->from, trace->count, callee, is_direct}));
	}
	return NULL;
}

static struct error *describe_pieces(struct generator *generator)
{
	TRY_ALLOC(vec_reset(&generator->pieces, generator->debug.functions.count));
	TRY(gcc_names_share(&generator->names));
	TRY(read_symbols(generator));
	vec_each(function, &generator->debug.functions) {
		struct piece *piece = piece_of(generator, function);
		unsigned builder = gcc_release_of(function, generator->releases);
		piece->has_copies = builder >= GCC_WITH_COPIES;
		piece->has_discriminators =
			gcc_discriminators_carry_over(builder, generator->releases.reader);
		TRY(gcc_name_number(&generator->names, 0, function->scopes.items[0].function,
				    &piece->name));
		TRY(list_entering_branches(generator, function));
	}
	TRY_ALLOC(vec_sort_by(&generator->branches, from));
	return NULL;
}

static struct error *count_piece(void *self, struct flow_function *function)
{
	struct generator *generator = self;
	struct piece *piece = &generator->pieces.items[function->index];
	TRY(weigh_ranges(function, &generator->conversion->counts.traces));
	if (function->has_run) {
		TRY(piece_count(&generator->counters.items[function->worker], function));
		/* Whatever ran was called, and GCC scales by that count. */
		piece->entries = MAX(piece->entries, 1);
	}
	debug_function_deinit(function->debug);
	return NULL;
}

static struct error *count_pieces(struct generator *generator, struct range_usage *usage)
{
	TRY_ALLOC(vec_reset(&generator->counters, workers_available()));
	vec_each(counter, &generator->counters)
		*counter = (struct piece_counter){generator->pieces.items, &generator->branches,
						  .names = &generator->names};
	return walk_debug_functions(generator->conversion->image, &generator->debug.functions,
				    (struct visitor){generator, count_piece, .usage = usage});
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

static struct error *read_pieces(struct generator *generator)
{
	struct conversion *conversion = generator->conversion;
	struct sample_profile *samples = &generator->profile.samples;
	SCOPED(vec_deinit) number_vec addresses = {0};
	TRY(list_sampled_addresses(&conversion->counts, &addresses));
	TRY(debug_info_read(&generator->debug, conversion->image,
			    (struct debug_request){&addresses, &samples->names, FILES_OF_FUNCTIONS,
						   .lambdas_start_at_class = true}));
	vec_deinit(&addresses);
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
	forget_code(generator);
	end_phase(conversion, "count lines");
	return NULL;
}

static struct error *write_afdo(struct conversion *conversion, struct writer *out)
{
	SCOPED(generator_deinit) struct generator generator = {.conversion = conversion};
	TRY(read_pieces(&generator));
	vec_deinit(&conversion->counts.traces);
	TRY(gcc_functions_join(&generator.functions, &generator.pieces, &generator.names));
	if (generator.functions.trees.count == 0)
		return error_fix(error_new(FINDING_EMPTY_PROFILE,
					   "no sampled function of %s has source lines",
					   conversion->image->elf.path),
				 "build with -g, and record again");
	end_phase(conversion, "build profile");
	return put_gcc_functions(out, &generator.profile, &generator.functions, &generator.names,
				 &conversion->report->functions);
}

const struct format gcc_formats[] = {
	{"gcc", ".afdo", "gcc-version allow-unsampled", WITH_SYMBOLS | WITH_DWARF,
	 .list_counts = write_afdo},
	{0},
};
