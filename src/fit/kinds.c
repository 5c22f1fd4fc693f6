#include "fit/kinds.h"

static const struct fit_kind kinds[] = {
	{&llvm_sample_kind, cover_samples, check_samples},
	{&gcc_afdo_kind, cover_samples, check_samples},
	{&llvm_instr_kind, cover_counters, check_counters},
	{&gcda_kind, NULL, check_gcda},
	{&bolt_fdata_kind, cover_fdata, check_fdata},
	{&bolt_yaml_kind, cover_bolt_yaml, check_bolt_yaml},
	{&propeller_kind, NULL, check_clusters},
	{&symbol_order_kind, NULL, check_link_order},
	{&call_graph_kind, NULL, check_link_order},
	{&pprof_kind, cover_stacks, check_pprof},
};

struct fit_kind fit_kind_of(const struct profile_kind *kind)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].kind == kind)
			return kinds[i];
	return (struct fit_kind){0};
}
