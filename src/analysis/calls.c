#include "analysis/calls.h"

static const char sampled_weight[] =
	"the samples in the callee and below it, where it was inlined into the caller or has a "
	"calling context under it. Other calls have no weight";
static const char sampled_calls[] =
	"how often the call was sampled where it was not inlined: in proportion to executions";
static const char indirect_calls[] =
	"how often an indirect call reached the callee. The profile keeps only a call's commonest "
	"targets, and no direct calls";

static const struct {
	const struct profile_kind *kind;
	const char *weight, *calls;
} meanings[] = {
	{&pprof_kind, "the value of the samples whose stacks hold the call", NULL},
	{&memprof_kind, "the bytes of the allocations whose stacks hold the call", NULL},
	{&iprof_kind,
	 "the counts in the callee and below it, where it was inlined into the caller or sampled "
	 "under it. Other calls are not known",
	 NULL},
	{&llvm_sample_kind, sampled_weight, sampled_calls},
	{&gcc_afdo_kind, sampled_weight, sampled_calls},
	{&llvm_instr_kind, NULL, indirect_calls},
	{&gcda_kind, NULL, indirect_calls},
	{&bolt_fdata_kind, NULL,
	 "the recorded branches to the callee's first instruction: calls, tail calls and, from "
	 "itself, any loop that starts there. Inlined calls are not known"},
	{&bolt_yaml_kind, NULL, "the recorded calls and tail calls. Inlined calls are not known"},
	{&call_graph_kind, NULL, "the count that the file gives the linker for the pair"},
};

static int compare_listed(const void *left, const void *right)
{
	const struct listed_call *a = left, *b = right;
	int order = COMPARE(a->function, b->function) ?: COMPARE(b->edge->weight, a->edge->weight);
	order = order ?: COMPARE(b->edge->calls, a->edge->calls);
	return order ?: strcmp(a->other, b->other);
}

static struct error *list_sides(struct calls *calls)
{
	const struct call_end *functions = calls->list.functions.items;
	vec_each(edge, &calls->list.edges) {
		uint32_t caller = edge->key.caller, callee = edge->key.callee;
		if (edge->weight == 0 && edge->calls == 0)
			continue;
		TRY_ALLOC(vec_push(&calls->sides[CALLERS],
				   (struct listed_call){callee, functions[caller].key, edge}) &&
			  vec_push(&calls->sides[CALLEES],
				   (struct listed_call){caller, functions[callee].key, edge}));
	}
	vec_sort(&calls->sides[CALLERS], compare_listed);
	vec_sort(&calls->sides[CALLEES], compare_listed);
	return NULL;
}

struct error *calls_make(struct calls *calls, const struct profile *profile,
			 const struct call_tree *contexts)
{
	const struct profile_kind *kind = profile->kind;
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (meanings[i].kind == kind) {
			calls->weight_meaning = meanings[i].weight;
			calls->calls_meaning = meanings[i].calls;
		}
	if (kind->list_contexts) {
		SCOPED(call_tree_deinit) struct call_tree tree = {0};
		if (!contexts)
			TRY(kind->list_contexts(profile->model, &tree));
		TRY(call_list_add_tree(&calls->list, contexts ? contexts : &tree));
	}
	if (kind->list_calls)
		TRY(kind->list_calls(profile->model, &calls->list));
	return list_sides(calls);
}

const struct call_end *calls_find(struct calls *calls, const char *label)
{
	const char *key = string_pool_find(&calls->list.names, label, strlen(label));
	return map_find(&calls->list.functions, &key);
}

struct listed_calls calls_of(const struct calls *calls, const struct call_end *function,
			     enum call_side side)
{
	uint64_t index = (uint64_t)(function - calls->list.functions.items);
	size_t first = vec_lower_bound(&calls->sides[side], function, index),
	       end = vec_upper_bound(&calls->sides[side], function, index);
	return (struct listed_calls){first < end ? &calls->sides[side].items[first] : NULL,
				     end - first};
}

void calls_deinit(struct calls *calls)
{
	call_list_deinit(&calls->list);
	vec_deinit(&calls->sides[CALLERS]);
	vec_deinit(&calls->sides[CALLEES]);
}
