/*
 * The line-based profile (AutoFDO). A line's count is that of its hottest instruction, and a
 * function's total is the sum over its bytes of code, as the compiler's thresholds expect.
 */
#include "base/workers.h"
#include "convert/executions.h"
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

/* One thread's. */
struct builder {
	struct generator *generator;
	const struct debug_function *function;
	struct executions executions;
	VEC(struct scope_state) scopes;
	function_samples_vec coroutine_parts; /* that were inlined, in any function */
};

struct build {
	struct generator *generator;
	VEC(struct call) calls; /* in order of `from` */
	VEC(struct builder) builders;
	function_samples_vec results; /* for each function */
};

static void build_deinit(struct build *build)
{
	vec_each(builder, &build->builders) {
		executions_deinit(&builder->executions);
		vec_deinit(&builder->scopes);
		vec_each(part, &builder->coroutine_parts)
			samples_destroy(*part);
		vec_deinit(&builder->coroutine_parts);
	}
	vec_each(result, &build->results)
		samples_destroy(*result);
	vec_deinit(&build->calls);
	vec_deinit(&build->builders);
	vec_deinit(&build->results);
}

static uint64_t location_in(const struct builder *builder, struct source_location place)
{
	return line_location(builder->function->scopes.items[place.scope].function, place.line,
			     place.discriminator, builder->generator->profile.is_flow_sensitive);
}

/* NULL without memory. */
static struct function_samples *samples_of(struct builder *builder, uint32_t index)
{
	struct scope_state *state = &builder->scopes.items[index];
	if (state->samples)
		return state->samples;

	const struct scope *scope = &builder->function->scopes.items[index];
	const char *name =
		llvm_canonical_name(&builder->generator->profile.names, scope->function->name);
	if (!name)
		return NULL;
	if (index == 0) {
		state->samples = samples_create(name);
		return state->samples;
	}
	if (is_coroutine_part(scope->function->name)) {
		state->stands_alone = true;
		if (vec_add(&builder->coroutine_parts))
			state->samples = vec_last(&builder->coroutine_parts) = samples_create(name);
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
	bool is_flow_sensitive = builder->generator->profile.is_flow_sensitive;
	struct body_sample *line = NULL;
	for (size_t i = 0; i < builder->executions.code.instructions.count; i++) {
		const struct source_location *place = &builder->executions.locations.items[i];
		if (!line || memcmp(place, place - 1, sizeof(*place)) != 0) {
			struct function_samples *samples = samples_of(builder, place->scope);
			line = samples ? samples_body(samples, location_in(builder, *place)) : NULL;
			TRY_ALLOC(line);
		}
		uint64_t count = builder->executions.counts.items[i];
		if (count == 0)
			continue;
		uint64_t turns = saturating_multiply(
			count, duplication_factor(place->discriminator, is_flow_sensitive));
		line->count = MAX(line->count, turns);
		builder->scopes.items[place->scope].total +=
			count * builder->executions.code.instructions.items[i].size;
	}

	for (size_t i = builder->scopes.count; i-- > 0;) {
		const struct scope_state *state = &builder->scopes.items[i];
		if (state->samples)
			state->samples->total += state->total;
		if (i > 0 && !state->stands_alone)
			builder->scopes.items[builder->function->scopes.items[i].parent].total +=
				state->total;
	}
	return NULL;
}

static struct error *add_calls(const struct build *build, struct builder *builder,
			       const struct function_part *part)
{
	size_t at = vec_lower_bound(&build->calls, from, part->start);
	for (; at < build->calls.count && build->calls.items[at].from < part->end; at++) {
		const struct call *call = &build->calls.items[at];
		size_t index = code_find(&builder->executions.code, call->from);
		if (index == NO_INSTRUCTION)
			continue;
		struct source_location place = builder->executions.locations.items[index];
		struct function_samples *samples = samples_of(builder, place.scope);
		TRY_ALLOC(samples);
		TRY(samples_add_call(samples, location_in(builder, place), call->callee,
				     call->count));
	}
	return NULL;
}

static struct error *fill_function(const struct build *build, struct builder *builder)
{
	const struct debug_function *function = builder->function;
	TRY(executions_count(&builder->executions, &builder->generator->conversion->traces,
			     function));
	if (builder->executions.has_run)
		TRY(count_instructions(builder));
	vec_each(part, &function->parts)
		TRY(add_calls(build, builder, part));
	return NULL;
}

static struct error *build_function(void *shared, size_t worker, size_t index)
{
	struct build *build = shared;
	struct builder *builder = &build->builders.items[worker];
	struct debug_function *function = &build->generator->debug.functions.items[index];
	builder->function = function;
	TRY_ALLOC(vec_reset(&builder->scopes, function->scopes.count));
	struct error *error = fill_function(build, builder);
	build->results.items[index] = builder->scopes.items[0].samples;
	debug_function_deinit(function);
	return error;
}

/* Any branch to a function's entry counts as a call, so that tail calls do. */
static struct error *list_calls(struct build *build)
{
	vec_each(trace, &build->generator->conversion->traces) {
		const char *callee = callee_name(build->generator, trace->to);
		if (callee && trace_has_branch(trace))
			TRY_ALLOC(vec_push(&build->calls,
					   (struct call){trace->from, trace->count, callee}));
	}
	TRY_ALLOC(vec_sort_by(&build->calls, from));
	return NULL;
}

static struct error *adopt_all(struct sample_profile *profile, function_samples_vec *all,
			       enum line_merge rule)
{
	vec_each(slot, all) {
		struct function_samples *samples = *slot;
		*slot = NULL;
		if (samples)
			TRY(profile_adopt(profile, samples, rule));
	}
	return NULL;
}

static struct error *gather(struct build *build)
{
	struct sample_profile *profile = &build->generator->profile;
	vec_each(builder, &build->builders)
		range_usage_add(&build->generator->usage, &builder->executions.usage);
	TRY(adopt_all(profile, &build->results, LINES_MAXIMUM));
	vec_each(builder, &build->builders)
		TRY(adopt_all(profile, &builder->coroutine_parts, LINES_ADD));
	vec_each(call, &build->calls) {
		struct function_samples *callee = profile_function(profile, call->callee);
		TRY_ALLOC(callee);
		callee->head = saturating_add(callee->head, call->count);
	}
	vec_each(function, &profile->functions)
		samples_raise_lines_to_calls(function->samples);
	return NULL;
}

struct error *generate_from_lines(struct generator *generator)
{
	const struct conversion *conversion = generator->conversion;
	SCOPED(build_deinit) struct build build = {.generator = generator};
	TRY(list_calls(&build));
	TRY_ALLOC(vec_reset(&build.results, generator->debug.functions.count));
	TRY_ALLOC(vec_reset(&build.builders, conversion->workers));
	vec_each(builder, &build.builders)
		*builder = (struct builder){.generator = generator,
					    .executions.code.elf = &conversion->binary.elf};
	TRY(workers_for(conversion->workers, build.results.count, build_function, &build));
	return gather(&build);
}
