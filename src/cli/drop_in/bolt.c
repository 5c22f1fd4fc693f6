/* BOLT's tools. */
#include "cli/commands.h"
#include "cli/drop_in/tool.h"

// clang-format off
static const struct tool_option perf2bolt_options[] = {
	{"perfdata p", .value_name = "FILE[,FILE]", .prefix = OPERAND,
	 .repeats = true, .splits_at_commas = true, .is_required = true},
	{"o", .value_name = "FILE", .prefix = "--output=", .is_required = true},
	{"basic-events ba nl", .on = "--ip-samples"},
	{"pid", .value_name = "PID[,PID]", .prefix = "--pid=", CHOICES({.value = "0"}),
	 .repeats = true},
	{"ignore-build-id", .on = "--ignore-build-id"},
	{"thread-count", .value_name = "N", .prefix = "--jobs="},
	{"no-threads", .on = "--jobs=1"},
	/* Inputs are recognised by content. */
	{.names = "pa spe"},
	{.names = "aggregate-only strict lite"},
	{.names = "show-density time-aggr q"},
	{"v", .value_name = "LEVEL"},
	{"profile-format", .value_name = "OTHER", .prefix = REFUSED,
	 CHOICES({"fdata", .native = "--format=bolt"}, {"yaml", .native = "--format=bolt-yaml"})},
	{"ignore-interrupt-lbr", .off = REFUSED},
	{"parse-mem-profile", .on = REFUSED},
	{"impute-trace-fall-through", .on = REFUSED},
	{"w", .value_name = "FILE", .prefix = "--yaml="},
	{0},
};

static const struct tool_option merge_fdata_options[] = {
	{"o", .value_name = "FILE", .prefix = "--output="},
	{.names = "q"},
	{"print", .value_name = "OTHER", .prefix = REFUSED, CHOICES({.value = "none"})},
	{0},
};
// clang-format on

const struct tool perf2bolt_tool = {
	.name = "perf2bolt",
	.usage = "BINARY -p RECORDING -o OUT [OPTION...]",
	.command = &convert_command,
	.options = perf2bolt_options,
	.operands = ONE_BINARY,
	.implied = WORDS("--format=bolt"),
};

const struct tool merge_fdata_tool = {
	.name = "merge-fdata",
	.usage = "[-o OUT] FILE...",
	.command = &merge_command,
	.options = merge_fdata_options,
	.operands = INPUT_FILES,
	.defaults = WORDS("-o=-"),
};
