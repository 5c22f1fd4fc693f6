/*
 * The line-based profile (AutoFDO). A line's count is that of its hottest instruction, and a
 * function's total is the sum over its bytes of code, as the compiler's thresholds expect.
 */
#include "convert/llvm/generator.h"
#include "flow/locations.h"
#include "profile/llvm_names.h"

struct call {
	uint64_t from, count;
	const char *callee;
};

/* What is known of one scope of the function in hand. */
struct scope_state {
	struct function_samples *samples; /* made when first needed */
	uint64_t total;
	bool stands_alone; /* though it is inlined */
};

/* What one function of the binary adds to the profile. */
struct function_result {
	struct function_samples *samples;
	function_samples_vec coroutine_parts; /* that were inlined into it */
};

struct build {
	struct generator *generator;
	VEC(struct call) calls; /* in order of `from` */
	VEC(struct function_result) results;
};

struct builder {
	struct sample_profile *profile;
	const struct flow_function *function;
	struct function_result *result;
	struct scope_state *scopes;
};

static void build_deinit(struct build *build)
{
	vec_each(result, &build->results) {
		samples_destroy(result->samples);
		vec_each(part, &result->coroutine_parts)
			samples_destroy(*part);
		vec_deinit(&result->coroutine_parts);
	}
	vec_deinit(&build->calls);
	vec_deinit(&build->results);
}

static uint64_t location_in(const struct builder *builder, struct source_location place)
{
	return line_location(builder->function->debug->scopes.items[place.scope].function,
			     place.line, place.discriminator, builder->profile->is_flow_sensitive);
}

/* NULL without memory. */
static struct function_samples *samples_of(struct builder *builder, uint32_t index)
{
	struct scope_state *state = &builder->scopes[index];
	if (state->samples)
		return state->samples;

	const struct scope *scope = &builder->function->debug->scopes.items[index];
	const char *name = llvm_canonical_name(&builder->profile->names, scope->function->name);
	if (!name)
		return NULL;
	if (index == 0) {
		state->samples = builder->result->samples = samples_create(name);
		return state->samples;
	}
	if (is_coroutine_part(scope->function->name)) {
		state->stands_alone = true;
		if (vec_add(&builder->result->coroutine_parts))
			state->samples = vec_last(&builder->result->coroutine_parts) =
				samples_create(name);
		return state->samples;
	}
	struct function_samples *caller = samples_of(builder, scope->parent);
	if (caller)
		state->samples =
			samples_callee(caller, location_in(builder, scope_call(scope)), name);
	return state->samples;
}

/* Lines that never ran get a zero, which the compiler tells apart from no count. */
static struct error *count_instructions(struct builder *builder)
{
	bool is_flow_sensitive = builder->profile->is_flow_sensitive;
	struct body_sample *line = NULL;
	for (size_t i = 0; i < builder->function->code.instructions.count; i++) {
		const struct source_location *place = &builder->function->locations.items[i];
		if (!line || memcmp(place, place - 1, sizeof(*place)) != 0) {
			struct function_samples *samples = samples_of(builder, place->scope);
			line = samples ? samples_body(samples, location_in(builder, *place)) : NULL;
			TRY_ALLOC(line);
		}
		uint64_t count = builder->function->counts.items[i];
		if (count == 0)
			continue;
		uint64_t turns = saturating_multiply(
			count, duplication_factor(place->discriminator, is_flow_sensitive));
		line->count = MAX(line->count, turns);
		builder->scopes[place->scope].total +=
			count * builder->function->code.instructions.items[i].size;
	}

	for (size_t i = builder->function->debug->scopes.count; i-- > 0;) {
		const struct scope_state *state = &builder->scopes[i];
		if (state->samples)
			state->samples->total += state->total;
		if (i > 0 && !state->stands_alone)
			builder->scopes[builder->function->debug->scopes.items[i].parent].total +=
				state->total;
	}
	return NULL;
}

static struct error *add_calls(const struct build *build, struct builder *builder,
			       const struct range *part)
{
	vec_each_within(call, &build->calls, from, part->start, part->end) {
		size_t index = code_find(&builder->function->code, call->from);
		if (index == NO_INSTRUCTION)
			continue;
		struct source_location place = builder->function->locations.items[index];
		struct function_samples *samples = samples_of(builder, place.scope);
		TRY_ALLOC(samples);
		TRY(samples_add_call(samples, location_in(builder, place), call->callee,
				     call->count));
	}
	return NULL;
}

static struct error *build_function(void *self, struct flow_function *function)
{
	struct build *build = self;
	SCOPED(vec_deinit) VEC(struct scope_state) scopes = {0};
	TRY_ALLOC(vec_reset(&scopes, function->debug->scopes.count));
	struct builder builder = {build->generator->profile, function,
				  &build->results.items[function->index], scopes.items};
	TRY(weigh_ranges(function, &build->generator->conversion->counts.traces));
	if (function->has_run)
		TRY(count_instructions(&builder));
	vec_each(part, &function->parts)
		TRY(add_calls(build, &builder, part));
	debug_function_deinit(function->debug);
	struct function_samples *loose = builder.result->samples;
	if (!loose)
		return NULL;
	builder.result->samples = samples_pack(loose);
	samples_destroy(loose);
	TRY_ALLOC(builder.result->samples);
	return NULL;
}

/* Any branch to a function's entry counts as a call, so that tail calls do. */
static struct error *list_calls(struct build *build)
{
	vec_each(trace, &build->generator->conversion->counts.traces) {
		const char *callee = callee_name(build->generator, trace->to);
		if (callee && trace_has_branch(trace))
			TRY_ALLOC(vec_push(&build->calls,
					   (struct call){trace->from, trace->count, callee}));
	}
	TRY_ALLOC(vec_sort_by(&build->calls, from));
	return NULL;
}

/* The peak of memory is still to come, and most ranges are entered by several branches. */
static void keep_only_ranges(trace_vec *traces)
{
	enum { SEARCHED = 8 };
	size_t kept = 0;
	vec_each(trace, traces) {
		size_t at = kept;
		while (at > 0 && kept - at < SEARCHED && traces->items[at - 1].to == trace->to &&
		       traces->items[at - 1].end != trace->end)
			at--;
		struct trace *same = at > 0 ? &traces->items[at - 1] : NULL;
		if (same && same->to == trace->to && same->end == trace->end)
			same->count += trace->count;
		else if (trace_has_range(trace))
			traces->items[kept++] = *trace;
	}
	traces->count = kept;
	vec_trim(traces);
}

static struct error *adopt(struct sample_profile *profile, struct function_samples **slot,
			   enum line_merge rule)
{
	struct function_samples *samples = *slot;
	*slot = NULL;
	return samples ? profile_adopt(profile, samples, rule) : NULL;
}

static struct error *gather(struct build *build)
{
	struct sample_profile *profile = build->generator->profile;
	vec_each(result, &build->results)
		TRY(adopt(profile, &result->samples, LINES_MAXIMUM));
	vec_each(result, &build->results)
		vec_each(part, &result->coroutine_parts)
			TRY(adopt(profile, part, LINES_ADD));
	vec_each(call, &build->calls) {
		struct function_samples *callee = profile_function(profile, call->callee);
		TRY_ALLOC(callee);
		add_to(&callee->head, call->count);
	}
	vec_each(function, &profile->functions)
		samples_raise_lines_to_calls(function->samples);
	return NULL;
}

struct error *generate_from_lines(struct generator *generator)
{
	SCOPED(build_deinit) struct build build = {.generator = generator};
	TRY(list_calls(&build));
	keep_only_ranges(&generator->conversion->counts.traces);
	TRY_ALLOC(vec_reset(&build.results, generator->debug.functions.count));
	TRY(walk_debug_functions(
		generator->conversion->image, &generator->debug.functions,
		(struct visitor){&build, build_function, .usage = &generator->usage}));
	return gather(&build);
}
