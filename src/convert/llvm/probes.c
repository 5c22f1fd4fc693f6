/* The flat probe-based profile. A probe that the compiler copied gets the sum of its copies. */
#include "convert/llvm/generator.h"

struct build {
	struct sample_profile *profile;
	const struct probe_index *index;
	function_samples_vec samples;	      /* for each probe node, made when first needed */
	VEC(uint64_t) counts;		      /* for each probe */
	MAP(struct { const char *key; }) ran; /* functions */
};

static void build_deinit(struct build *build)
{
	vec_deinit(&build->samples);
	vec_deinit(&build->counts);
	map_deinit(&build->ran);
}

/* An inlined call that lost its own probe cannot be found again, so it stands alone. */
static bool is_outermost(const struct probe_node *node)
{
	return node->parent == NO_PROBE_NODE || node->call_index == 0;
}

/* NULL without memory. */
static struct function_samples *samples_of(struct build *build, uint32_t number)
{
	if (build->samples.items[number])
		return build->samples.items[number];

	const struct probe_node *node = &build->index->probes.nodes.items[number];
	const struct probe_descriptor *descriptor = descriptor_of(build->index, node);
	struct function_samples *samples;
	if (is_outermost(node)) {
		samples = profile_function(build->profile, descriptor->name);
	} else {
		struct function_samples *caller = samples_of(build, node->parent);
		samples = caller ? samples_callee(caller, sample_location(node->call_index, 0),
						  descriptor->name)
				 : NULL;
	}
	if (samples)
		samples->checksum = descriptor->checksum;
	build->samples.items[number] = samples;
	return samples;
}

static struct error *add_probe(struct build *build, const struct probe *probe, uint64_t count)
{
	struct function_samples *samples = samples_of(build, probe->node);
	TRY_ALLOC(samples);
	TRY(samples_add_count(samples, sample_location(probe->index, probe->discriminator), count));
	if (probe->index == ENTRY_PROBE)
		add_to(&samples->head, count);

	const struct probe_node *nodes = build->index->probes.nodes.items;
	for (const struct probe_node *node = &nodes[probe->node]; !is_outermost(node);
	     node = &nodes[node->parent]) {
		struct function_samples *caller = build->samples.items[node->parent];
		add_to(&caller->total, count);
	}
	return NULL;
}

/* Probes that never ran get a zero: LLVM infers the count of one that is missing. */
static struct error *add_probes(struct build *build)
{
	const struct probes *probes = &build->index->probes;
	vec_each(code, &build->index->code)
		if (code->ran)
			TRY_ALLOC(map_insert(&build->ran, &code->record->function));

	vec_each(record, &probes->records) {
		size_t end = record->first_probe + record->probe_count;
		bool ran = map_find(&build->ran, &record->function);
		for (size_t i = record->first_probe; i < end && !ran; i++)
			ran = build->counts.items[i] > 0;
		for (size_t i = record->first_probe; i < end && ran; i++)
			TRY(add_probe(build, &probes->list.items[i], build->counts.items[i]));
	}
	return NULL;
}

struct error *generate_from_probes(struct generator *generator)
{
	const struct probe_index *index = &generator->probes;
	SCOPED(build_deinit) struct build build = {.profile = generator->profile, .index = index};
	TRY_ALLOC(vec_reset(&build.samples, index->probes.nodes.count));
	TRY_ALLOC(vec_reset(&build.counts, index->probes.list.count));

	vec_each(trace, &generator->conversion->counts.traces) {
		for (struct probe_span span = probes_in_range(index, trace); span.first != span.end;
		     span.first++)
			build.counts.items[span.first->probe - index->probes.list.items] +=
				trace->count;

		const char *callee =
			trace_has_branch(trace) ? callee_name(generator, trace->to) : NULL;
		const struct probe *call = callee ? call_probe_at(index, trace->from) : NULL;
		if (!call)
			continue;
		struct function_samples *caller = samples_of(&build, call->node);
		TRY_ALLOC(caller);
		TRY(samples_add_call(caller, sample_location(call->index, 0), callee,
				     trace->count));
	}
	TRY(add_probes(&build));
	vec_each(function, &generator->profile->functions)
		samples_raise_lines_to_calls(function->samples);
	return NULL;
}
