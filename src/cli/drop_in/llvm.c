/* LLVM's tools. */
#include "cli/commands.h"
#include "cli/drop_in/tool.h"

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
	{"use-md5 compress-all-sections", .on = REFUSED},
	{"gen-partial-profile", .on = REFUSED},
	{"drop-profile-symbol-list", .on = REFUSED},
	{0},
};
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

/* llvm-profdata takes --sparse with any sample profile, and changes nothing. */
static struct error *settle_profdata(struct translation *translation)
{
	if (translation_has(translation, "--sample"))
		translation_drop(translation, "--sparse");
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

const struct tool llvm_profdata_tool = {
	.name = "llvm-profdata",
	.usage = "merge -o OUT [OPTION...] [FILE | DIRECTORY]...",
	.subcommand = "merge",
	.command = &merge_command,
	.options = profdata_options,
	.operands = INPUT_FILES,
	.defaults = WORDS("--output=-", "--extbinary"),
	.implied = WORDS("--allow-empty"),
	.settle = settle_profdata,
};
