/* AutoFDO's tools, and Propeller's, which grew out of them. */
#include "base/writer.h"
#include "cli/commands.h"
#include "cli/drop_in/tool.h"
#include "profile/word_lists.h"

// clang-format off
static const struct tool_option shared_options[] = {
	{"binary", .value_name = "FILE", .prefix = "--binary="},
	{"profile", .value_name = "FILE", .prefix = OPERAND},
	/* Inputs are recognised by content. */
	{"profiler", .value_name = "OTHER", .prefix = REFUSED,
	 CHOICES({.value = "perf"}, {.value = "text"})},
	{"use_lbr", .off = "--ip-samples"},
	{"ignore_build_id", .on = "--ignore-build-id"},
	{.names = "logtostderr alsologtostderr"},
	{"v minloglevel stderrthreshold", .value_name = "LEVEL"},
	{"log_dir", .value_name = "DIR"},
	{0},
};

static const struct tool_option llvm_options[] = {
	{"out gcov", .value_name = "FILE", .prefix = "--output=", .is_required = true},
	{"format", .value_name = "OTHER", .prefix = REFUSED,
	 CHOICES(SAMPLE_FORMATS, {"propeller", .native = "--format=propeller"})},
	{"propeller_symorder", .value_name = "FILE", .prefix = "--ld-profile="},
	{"propeller_output_module_name", .on = "--module-names"},
	{"propeller_call_chain_clustering propeller_chain_split", .off = REFUSED},
	{"prof_sym_list", .on = "--symbol-list"},
	{0},
};

#define GCOV_VERSION \
	{"gcov_version", .value_name = "OTHER", .prefix = REFUSED, \
	 CHOICES({"1", .native = "--gcc-version=1"}, {"0x1", .native = "--gcc-version=1"}, \
		 {"2", .native = "--gcc-version=2"}, {"0x2", .native = "--gcc-version=2"}, \
		 {"3", .native = "--gcc-version=3"}, {"0x3", .native = "--gcc-version=3"}, \
		 {"0x3430372a", .native = "--gcc-version=4"})}

static const struct tool_option merger_options[] = {
	{"output_file", .value_name = "FILE", .prefix = "--output="},
	GCOV_VERSION,
	{0},
};

static const struct tool_option gcov_options[] = {
	{"gcov", .value_name = "FILE", .prefix = "--output="},
	GCOV_VERSION,
	{0},
};

static const struct tool_option propeller_options[] = {
	{"binary", .value_name = "FILE", .prefix = "--binary=", .is_required = true},
	{"profile", .value_name = "FILE[,FILE]", .prefix = OPERAND, .splits_at_commas = true,
	 .is_required = true},
	{"profile_type", .value_name = "OTHER", .prefix = REFUSED,
	 CHOICES({.value = "PERF_LBR"}, {.value = "PERF_SPE"})},
	{"cc_profile", .value_name = "FILE", .prefix = "--output=", .is_required = true},
	{"ld_profile", .value_name = "FILE", .prefix = "--ld-profile=", .is_required = true},
	{"v minloglevel stderrthreshold", .value_name = "LEVEL"},
	{0},
};
// clang-format on

static struct error *add_listed_recordings(struct translation *translation, const char *path)
{
	vec_each(word, &translation->words)
		if (starts_with(word->text, "--output=") ||
		    starts_with(word->text, "--ld-profile="))
			TRY(writer_check_is_not_input(strchr(word->text, '=') + 1, path));
	SCOPED(stream_close) struct stream in;
	SCOPED(lines_deinit) struct lines lines = {.stream = &in};
	TRY(stream_open(&in, path));
	for (;;) {
		const char *line;
		TRY(error_in_file(error_fix_damage(next_listed_line(&lines, &line),
						   "list one recording on each line"),
				  path));
		if (!line)
			return NULL;
		TRY(translation_add_operand(translation, line, strlen(line)));
	}
}

/* For Propeller, --profile is "FILE;FILE" or "@LIST". */
static struct error *settle_propeller(struct translation *translation)
{
	if (!translation_has(translation, "--format=propeller"))
		return NULL;
	translation_drop(translation, "--ignore-call-chains");
	translation_drop(translation, "--ignore-probes");
	const char *at = "";
	bool has_order = false;
	for (size_t i = translation->words.count; i-- > 0;) {
		const struct native_word *word = &translation->words.items[i];
		has_order |= starts_with(word->text, "--ld-profile=");
		if (word->is_operand) {
			at = word->text;
			vec_remove(&translation->words, i, 1);
		}
	}
	if (!has_order)
		return error_fix(error_new(FINDING_USAGE, "--propeller_symorder is not given"),
				 "name the linker's file with it");
	if (*at == '@')
		return add_listed_recordings(translation, at + 1);
	for (; *at; at += strcspn(at, ";"), at += *at == ';')
		TRY(translation_add_operand(translation, at, strcspn(at, ";")));
	return NULL;
}

const struct tool create_llvm_prof_tool = {
	.name = "create_llvm_prof",
	.usage = "--binary=FILE --profile=FILE --out=FILE [OPTION...]",
	.command = &convert_command,
	.options = llvm_options,
	.shared_options = shared_options,
	.uses_gflags = true,
	.defaults = WORDS("--binary=a.out", "--profile=perf.data", "--format=text"),
	/* Its profiles are always flat, and by line. */
	.implied = WORDS("--ignore-call-chains", "--ignore-probes"),
	.settle = settle_propeller,
};

const struct tool create_gcov_tool = {
	.name = "create_gcov",
	.usage = "--binary=FILE --profile=FILE --gcov=FILE [OPTION...]",
	.command = &convert_command,
	.options = gcov_options,
	.shared_options = shared_options,
	.uses_gflags = true,
	.defaults = WORDS("--binary=data.binary", "--profile=perf.data", "--gcov=fbdata.afdo"),
	/* GCC's bootstrap tries each compiler on every recording, and stops at a failure. */
	.implied = WORDS("--format=gcc", "--allow-unsampled"),
};

const struct tool profile_merger_tool = {
	.name = "profile_merger",
	.usage = "--output_file=FILE [OPTION...] FILE...",
	.command = &merge_command,
	.options = merger_options,
	.operands = INPUT_FILES,
	.uses_gflags = true,
	.defaults = WORDS("--output_file=fbdata.afdo"),
	.implied = WORDS("--format=gcc", "--allow-empty"),
};

const struct tool generate_propeller_profiles_tool = {
	.name = "generate_propeller_profiles",
	.usage = "--binary=FILE --profile=FILE --cc_profile=FILE --ld_profile=FILE",
	.command = &convert_command,
	.options = propeller_options,
	.uses_gflags = true,
	.implied = WORDS("--format=propeller"),
};
