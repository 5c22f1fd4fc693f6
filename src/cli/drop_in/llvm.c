/* LLVM's tools. */
#include "cli/commands.h"
#include "cli/drop_in/profdata.h"
#include "cli/drop_in/tool.h"
#include "cli/terminal.h"

#define SKIP_SYMBOLIZATION "--format=llvm-unsymbolized"
#define NO_LIMIT CHOICES({.value = "-1"})

// clang-format off
static const struct tool_option profgen_options[] = {
	{"binary", .value_name = "FILE", .prefix = "--binary=", .is_required = true},
	{"perfdata pd", .value_name = "FILE", .prefix = OPERAND},
	{"perfscript ps", .value_name = "FILE", .prefix = OPERAND},
	{"unsymbolized-profile up", .value_name = "FILE", .prefix = OPERAND},
	{"output o", .value_name = "FILE", .prefix = "--output=", .is_required = true},
	{"format", .value_name = "OTHER", .prefix = REFUSED, CHOICES(SAMPLE_FORMATS)},
	{"skip-symbolization", .on = SKIP_SYMBOLIZATION, .overrules = true},
	{"use-offset", .off = "--text-base=0"},
	{"pid", .value_name = "PID", .prefix = "--pid="},
	{"debug-binary", .value_name = "FILE", .prefix = "--debug-file="},
	{"dwp", .value_name = "FILE", .prefix = "--dwp="},
	{"use-md5", .on = "--md5"},
	{"populate-profile-symbol-list", .on = "--symbol-list"},
	{"trim-cold-profile", .on = "--trim-cold"},
	{"use-dwarf-correlation", .on = "--ignore-probes"},
	{"ignore-stack-samples", .on = "--ignore-call-chains"},
	{"infer-missing-frames", .off = "--no-tail-calls"},
	{"csspgo-preinliner", .off = "--no-preinliner"},
	{"gen-cs-nested-profile", .off = "--full-contexts"},
	{"csprof-merge-cold-context", .on = "--merge-cold", .off = "--no-merge-cold"},
	{"csprof-max-cold-context-depth", .value_name = "N", .prefix = "--cold-frames="},
	{"csprof-max-context-depth", .value_name = "N", .prefix = "--context-depth=", NO_LIMIT},
	{"csprof-max-unsymbolized-context-depth", .value_name = "N", .prefix = REFUSED, NO_LIMIT},
	{"compress-recursion", .value_name = "N", .prefix = "--compress-recursion=", NO_LIMIT},
	/* A kernel is recognised by content. */
	{.names = "kernel"},
	{.names = "show-density show-detailed-warning"},
	{.names = "show-mmap-events color"},
	{"profile-density-threshold", .value_name = "N"},
	{"profile-density-cutoff-hot", .value_name = "N"},
	{"load-function-from-symbol", .off = REFUSED},
	{"update-total-samples", .on = REFUSED},
	{"use-first-loadable-segment-as-base", .on = REFUSED},
	{0},
};

static const struct tool_option profdata_options[] = {
	{"output o", .value_name = "FILE", .prefix = "--output="},
	{"weighted-input", .value_name = "WEIGHT,FILE", .prefix = "--weighted=", .repeats = true},
	{"input-files f", .value_name = "LIST", .prefix = OPERAND "@"},
	{"text", .on = "--format=text"},
	{"binary extbinary", .on = "--format=binary"},
	{"gcc", .on = "--format=gcc"},
	{"sparse", .on = "--sparse"},
	{"num-threads j", .value_name = "N", .prefix = "--jobs=", CHOICES({.value = "0"})},
	{"failure-mode", .value_name = "OTHER", .prefix = REFUSED,
	 CHOICES({.value = "any"}, {"all", .native = "--keep-going"},
		 {"warn", .native = "--keep-going"})},
	{"profiled-binary", .value_name = "FILE", .prefix = "--binary="},
	{"instr", .on = "--instr"},
	{"sample", .on = "--sample"},
	{"use-md5", .on = "--md5"},
	{"compress-all-sections", .on = "--compress"},
	{"debug-info binary-file", .value_name = "FILE", .prefix = "--correlate="},
	{"max-debug-info-correlation-warnings", .value_name = "N"},
	{"temporal-profile-max-trace-length", .value_name = "N", .prefix = "--trace-length=",
	 CHOICES({"0", .native = REFUSED})},
	{"gen-partial-profile", .on = REFUSED},
	{"drop-profile-symbol-list", .on = REFUSED},
	{0},
};

#define SAME_FLAG(name) {name, .on = "--" name}
#define SAME_VALUE(name, value) {name, .value_name = (value), .prefix = "--" name "="}

static const struct tool_option report_options[] = {
	{"output o", .value_name = "FILE", .prefix = "--output="},
	{.names = "instr"},
	{0},
};

static const struct tool_option show_options[] = {
	SAME_FLAG("all-functions"), SAME_VALUE("function", "TEXT"), SAME_FLAG("counts"),
	SAME_FLAG("ic-targets"), SAME_FLAG("memop-sizes"), SAME_FLAG("show-vtables"),
	SAME_FLAG("showcs"), SAME_FLAG("covered"), SAME_VALUE("topn", "N"),
	SAME_VALUE("value-cutoff", "N"), SAME_FLAG("list-below-cutoff"),
	SAME_FLAG("detailed-summary"), SAME_FLAG("binary-ids"), SAME_FLAG("profile-version"),
	{"show-format", .value_name = "OTHER", .prefix = REFUSED, CHOICES({.value = "text"})},
	{0},
};

static const struct tool_option overlap_options[] = {SAME_FLAG("cs"), {0}};
// clang-format on

static struct error *settle_profgen(struct translation *translation)
{
	/* llvm-profgen too ignores these where the format has no use for them. */
	static const char *const for_symbolization[] = {"--format",
							"--dwp",
							"--trim-cold",
							"--ignore-probes",
							"--no-tail-calls",
							"--no-preinliner",
							"--full-contexts",
							"--merge-cold",
							"--no-merge-cold",
							"--cold-frames",
							"--context-depth",
							"--compress-recursion",
							"--lto"};
	for (size_t i = 0; i < ARRAY_SIZE(for_symbolization); i++)
		if (translation_has(translation, SKIP_SYMBOLIZATION))
			translation_drop(translation, for_symbolization[i]);
	if (!translation_has(translation, "--format=llvm")) {
		translation_drop(translation, "--md5");
		translation_drop(translation, "--symbol-list");
	}
	return NULL;
}

/* llvm-profdata takes these options with any profile, and ignores those that do not suit it. */
static struct error *settle_profdata(struct translation *translation)
{
	bool is_sample = translation_has(translation, "--sample");
	if (is_sample) {
		translation_drop(translation, "--sparse");
		translation_drop(translation, "--trace-length");
	}
	if (is_sample && translation_has(translation, "--format=binary"))
		return NULL;
	if (translation_has(translation, "--md5") || translation_has(translation, "--compress"))
		print_note("--use-md5 and --compress-all-sections are ignored without --sample "
			   "--extbinary");
	translation_drop(translation, "--md5");
	translation_drop(translation, "--compress");
	return NULL;
}

const struct tool llvm_profgen_tool = {
	.name = "llvm-profgen",
	.usage = "--binary=FILE --perfdata=FILE --output=FILE [OPTION...]",
	.command = &convert_command,
	.options = profgen_options,
	.defaults = WORDS("--format=extbinary"),
	.implied = WORDS("--lto"),
	.settle = settle_profgen,
};

static const struct tool show_tool = {
	.name = "llvm-profdata",
	.usage = "show [OPTION...] FILE",
	.subcommand = "show",
	.command = &profdata_show_command,
	.options = show_options,
	.shared_options = report_options,
	.operands = INPUT_FILES,
	.defaults = WORDS("--output=-"),
};

static const struct tool overlap_tool = {
	.name = "llvm-profdata",
	.usage = "overlap [OPTION...] BASE TEST",
	.subcommand = "overlap",
	.command = &profdata_overlap_command,
	.options = overlap_options,
	.shared_options = report_options,
	.operands = INPUT_FILES,
	.defaults = WORDS("--output=-"),
};

static const struct tool order_tool = {
	.name = "llvm-profdata",
	.usage = "order [-o OUT] FILE",
	.subcommand = "order",
	.command = &merge_command,
	.options = report_options,
	.operands = INPUT_FILES,
	.defaults = WORDS("--output=-"),
	.implied = WORDS("--order", "--allow-empty"),
};

const struct tool llvm_profdata_tool = {
	.name = "llvm-profdata",
	.usage = "merge -o OUT [OPTION...] [FILE | DIRECTORY]...",
	.subcommand = "merge",
	.other_subcommands =
		(const struct tool *const[]){&show_tool, &overlap_tool, &order_tool, NULL},
	.command = &merge_command,
	.options = profdata_options,
	.operands = INPUT_FILES,
	.defaults = WORDS("--output=-", "--extbinary"),
	.implied = WORDS("--allow-empty"),
	.settle = settle_profdata,
};
