#include "convert/layout/layout.h"

const struct format layout_formats[] = {
	{"propeller", "_cc_profile.txt", "ld-profile module-names", WITH_SYMBOLS, make_propeller,
	 .second_extension = "_ld_profile.txt", .takes_points = true},
	{"symbol-order", ".order", "linker ignore-call-chains", WITH_SYMBOLS, make_symbol_order,
	 .takes_points = true, .wants_stacks = true},
	{"call-graph", ".calls", NULL, WITH_SYMBOLS, make_call_graph, .takes_points = true,
	 .wants_stacks = true},
	{0},
};
