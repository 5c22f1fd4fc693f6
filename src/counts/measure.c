#include "counts/measure.h"

enum measure measure_of_name(const char *name)
{
	/* The first that fits decides: "branch-misses" counts no branches. */
	static const struct {
		enum measure measure;
		const char *words[20];
	} table[] = {
		{MEASURE_INCIDENTS,
		 {"miss", "misp", "mis_pred", "fault", "refill", "stall", "cache", "tlb", "load",
		  "store", "switch", "migration", "clear", "call", "return", "indirect", "far"}},
		{MEASURE_BRANCHES, {"branch", "br_inst_retired", "br_retired", "ex_ret_brn"}},
		{MEASURE_INSTRUCTIONS, {"instructions", "inst_retired", "ex_ret_instr"}},
		{MEASURE_CYCLES, {"cycles", "clk_unhalted", "not_halted_cyc"}},
		{MEASURE_TIME, {"cpu-clock", "task-clock"}},
	};
	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		for (const char *const *word = table[i].words; *word; word++)
			if (strcasestr(name, *word))
				return table[i].measure;
	return MEASURE_UNKNOWN;
}
