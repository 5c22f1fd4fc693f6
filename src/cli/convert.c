#include "convert/convert.h"

#include "base/lines.h"
#include "cli/commands.h"
#include "cli/convert_report.h"
#include "cli/terminal.h"
#include "convert/formats.h"
#include "convert/gcc/empty.h"
#include "counts/aging.h"

#include <malloc.h>
#include <sys/resource.h>

struct settings {
	struct convert_options convert;
	word_vec binaries;
	const char *text_base;
	uint64_t text_base_address;
	bool stats, allow_unsampled;
};

#define SETTING(field) offsetof(struct settings, convert.field)

// clang-format off
static const struct option options[] = {
	{'b', "binary", "FILE", "the recorded program, library, vmlinux or module; may repeat",
	 OPTION_WORDS, .offset = offsetof(struct settings, binaries)},
	{0, "all", NULL, "convert for every sampled binary that can be found",
	 OPTION_FLAG, .offset = SETTING(all)},
	{0, "symfs", "DIR", "with --all: look for binaries below this folder",
	 OPTION_TEXT, .offset = SETTING(symfs)},
	{'f', "format", "FORMAT", "what to write",
	 OPTION_TEXT, .offset = SETTING(format)},
	{'o', "output", "FILE", "the profile, or - for standard output; for many binaries, a folder",
	 OPTION_TEXT, .offset = SETTING(output)},
	TRIAL_OPTIONS(offsetof(struct settings, convert)),
	{0, "half-life", "SECONDS", "a period of `record --every` counts half for each such age",
	 OPTION_NUMBER, SETTING(half_life), 1, MAX_HALF_LIFE},
	{0, "text-base", "HEX", "aggregated text: the address that its numbers count from",
	 OPTION_TEXT, .offset = offsetof(struct settings, text_base)},
	{0, "gcc-version", "N", "gcc: the release that is to read it (default: the binary's)",
	 OPTION_NUMBER, SETTING(gcc_version), 1, 999},
	{0, "allow-unsampled", NULL, "gcc: write an empty profile if the binary has no samples",
	 OPTION_FLAG, .offset = offsetof(struct settings, allow_unsampled)},
	{0, "yaml", "FILE", "bolt: also write BOLT's YAML", OPTION_TEXT, .offset = SETTING(second_output)},
	{0, "linker", "NAME", "symbol-order: for lld (the default), gold or bfd",
	 OPTION_TEXT, .offset = SETTING(linker)},
	{0, "ld-profile", "FILE", "propeller: the linker's file; -o then names the compiler's",
	 OPTION_TEXT, .offset = SETTING(second_output)},
	{0, "module-names", NULL, "propeller: name the source file of every function",
	 OPTION_FLAG, .offset = SETTING(module_names)},
	{0, "md5", NULL, "llvm: store hashes in place of names",
	 OPTION_FLAG, .offset = SETTING(md5)},
	{0, "symbol-list", NULL, "llvm: list every function, so that the unsampled count as cold",
	 OPTION_FLAG, .offset = SETTING(symbol_list)},
	{0, "trim-cold", NULL, "llvm: leave out the coldest functions and contexts",
	 OPTION_FLAG, .offset = SETTING(trim_cold)},
	{0, "chain-depth", "N", "contexts: use N callers of each call chain (default: 256)",
	 OPTION_NUMBER, SETTING(contexts.chain_depth), 0, MAX_CHAIN_DEPTH},
	{0, "context-depth", "N", "contexts: keep N callers, inlined ones too (default: 1024)",
	 OPTION_NUMBER, SETTING(contexts.max_depth), 0, MAX_CONTEXT_DEPTH},
	{0, "compress-recursion", "N", "contexts: fold cycles of up to N calls (default: all)",
	 OPTION_NUMBER, SETTING(contexts.max_cycle), 0, MAX_CONTEXT_DEPTH},
	{0, "no-tail-calls", NULL, "contexts: do not infer the frames that tail calls removed",
	 OPTION_FLAG, .offset = SETTING(contexts.no_tail_calls)},
	{0, "no-preinliner", NULL, "contexts: leave the choice of what to inline to the compiler",
	 OPTION_FLAG, .offset = SETTING(contexts.no_preinliner)},
	{0, "lto", NULL, "contexts: pre-inline across files (default: if the binary had LTO)",
	 OPTION_FLAG, .offset = SETTING(contexts.lto)},
	{0, "merge-cold", NULL, "contexts: merge the cold ones (default with --no-preinliner)",
	 OPTION_FLAG, .offset = SETTING(contexts.merge_cold)},
	{0, "no-merge-cold", NULL, "contexts: keep the cold ones apart",
	 OPTION_FLAG, .offset = SETTING(contexts.no_merge_cold)},
	{0, "cold-frames", "N", "contexts: frames that a merged one keeps (default: 1)",
	 OPTION_NUMBER, SETTING(contexts.cold_frames), 1, MAX_CONTEXT_DEPTH},
	{0, "full-contexts", NULL, "contexts: write each on its own, in place of nesting them",
	 OPTION_FLAG, .offset = SETTING(contexts.full)},
	{0, "stats", NULL, "report time and memory by phase, and what was dropped",
	 OPTION_FLAG, .offset = offsetof(struct settings, stats)},
	{0, "json", NULL, "report as JSON on standard output", .type = OPTION_JSON},
	{0},
};
// clang-format on

static struct error *parse_text_base(const struct call *call, struct settings *settings)
{
	const char *at = settings->text_base;
	if (!scan_hex(&at, &settings->text_base_address) || *at)
		return usage_error(call, "--text-base takes a hexadecimal address, not '%s'",
				   settings->text_base);
	settings->convert.text_base = &settings->text_base_address;
	return NULL;
}

struct error *check_options_suit_format(const struct call *call, const char *format)
{
	for (const struct option *option = call->command->options; option->name; option++)
		if (was_given(call, option->name))
			TRY(check_option_applies(option->name, format));
	return NULL;
}

static struct error *check(const struct call *call)
{
	struct settings *settings = call->settings;
	struct convert_options *convert = &settings->convert;
	convert->recordings = (const char *const *)call->operands.items;
	convert->recording_count = call->operands.count;
	convert->binaries = settings->binaries.items;
	convert->binary_count = settings->binaries.count;
	if (settings->text_base)
		TRY(parse_text_base(call, settings));

	if (convert->binary_count == 0 && !convert->all && !makes_counts(convert))
		return usage_error(call, "no binary is given (-b or --all)");
	if (convert->symfs && !convert->all)
		return usage_error(call, "--symfs is for --all");
	if (!convert->format)
		return usage_error(call, "no format is given (-f)");
	TRY(check_output(call, convert->output));
	if (convert->second_output)
		TRY(check_output(call, convert->second_output));
	if (convert->recording_count == 0)
		return usage_error(call, "no recording is given");
	TRY(check_options_suit_format(call, convert->format));
	if (settings->allow_unsampled && converts_many(convert))
		return usage_error(call, "--allow-unsampled is for -f gcc and one binary");
	if (convert->contexts.merge_cold && convert->contexts.no_merge_cold)
		return usage_error(call, "--merge-cold and --no-merge-cold contradict each other");
	return NULL;
}

/* Binaries stay open while their call chains are unwound, and the usual limit is only 1,024. */
static void allow_many_open_files(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
		return;
	limit.rlim_cur = limit.rlim_max;
	(void)setrlimit(RLIMIT_NOFILE, &limit);
}

/* Each phase has large tables of its own, and what the last has freed would otherwise stay. */
static void give_back_large_blocks(void)
{
#ifdef __GLIBC__
	mallopt(M_MMAP_THRESHOLD, 512 * KIB);
#endif
}

static int run(const struct call *call)
{
	const struct settings *settings = call->settings;
	struct progress_bar bar = {0};
	struct convert_options request = settings->convert;
	request.progress = progress_bar_update;
	request.observer = &bar;
	if (converts_many(&request))
		allow_many_open_files();
	give_back_large_blocks();

	SCOPED(convert_report_deinit) struct convert_report report = {0};
	struct error *error = convert(&request, &report);
	if (settings->allow_unsampled)
		error = allow_unsampled_binary(error, &request, &report);
	progress_bar_clear(&bar);
	print_conversion(&request, &report, settings->stats, !error);
	if (call->json)
		put_conversion(call->json, &request, &report, error);
	return finish_json(error, call->json);
}

const struct command convert_command = {
	.name = "convert",
	.summary = "Convert recordings into profiles for LLVM, GCC, Go, BOLT or a linker",
	.usage = "-b BINARY -f FORMAT -o OUT [OPTION...] RECORDING...",
	.examples = "  pgokit convert -b server -f llvm -o server.prof perf.data\n"
		    "  pgokit convert -b server -f bolt -o server.fdata monday.data tuesday.data\n"
		    "  perf record -b -o - -- ./server | pgokit convert -b server -f llvm -o "
		    "server.prof -\n"
		    "  pgokit convert -b vmlinux -f llvm -o kernel.prof perf.data\n"
		    "  pgokit convert -f counts -o host17.counts perf.data\n"
		    "  pgokit convert --all --symfs build -f llvm -o profiles perf.data\n",
	.options = options,
	.settings = &(struct settings){.convert.contexts = DEFAULT_CONTEXT_OPTIONS},
	.format_name = convert_format_name,
	.check = check,
	.run = run,
};
