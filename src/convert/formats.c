#include "convert/formats.h"

static const struct format formats[] = {
	{"bolt", ".fdata", convert_to_bolt, NEEDS_SYMBOLS, .is_for_bolt = true,
	 .takes_points = true},
	{"bolt-preagg", ".preagg", convert_to_bolt_preaggregated, NEEDS_CODE, .is_for_bolt = true,
	 .takes_points = true},
	{.name = COUNTS_FORMAT}, /* see reduce.h */
	{"gcc", ".afdo", convert_to_gcc, .needs = NEEDS_LINES},
	{"llvm", ".prof", convert_to_llvm, NEEDS_SOURCE, .unwinds = true},
	{"llvm-text", ".prof", convert_to_llvm_text, NEEDS_SOURCE, .unwinds = true},
	{"llvm-unsymbolized", ".unsymbolized", convert_to_llvm_unsymbolized, NEEDS_CODE,
	 .takes_points = true},
	{"pprof", ".pprof", convert_to_pprof, NEEDS_NAMES, .unwinds = true, .takes_points = true,
	 .wants_stacks = true},
};

struct error *find_format(const char *name, const struct format **format)
{
	SCOPED(writer_deinit) struct writer names = {0};
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		*format = &formats[i];
		if (strcmp(formats[i].name, name) == 0)
			return NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		put_format(&names, i ? ", %s" : "%s", formats[i].name);
	return error_fix(error_new(FINDING_USAGE, "unknown format '%s'", name), "choose one of %s",
			 writer_text(&names));
}

static bool is_listed(const char *list, const char *name)
{
	for (size_t length; *list; list += length + strspn(list + length, ", ")) {
		length = strcspn(list, ", ");
		if (length == strlen(name) && memcmp(list, name, length) == 0)
			return true;
	}
	return false;
}

struct error *check_option_applies(const char *option, const char *format)
{
	/* Any other option is for every format. */
	static const struct {
		const char *options, *formats;
	} scopes[] = {
		{"md5 symbol-list", "llvm"},
		{"trim-cold ignore-probes context-depth compress-recursion no-tail-calls "
		 "no-preinliner merge-cold no-merge-cold cold-frames full-contexts",
		 "llvm, llvm-text"},
		{"chain-depth", "llvm, llvm-text, pprof"},
		{"ignore-call-chains", "counts, llvm, llvm-text, llvm-unsymbolized, pprof"},
		{"gcc-version allow-unsampled", "gcc"},
		{"dwp", "gcc, llvm, llvm-text, pprof"},
		{"debug-file debug-dir symfs text-base",
		 "bolt, bolt-preagg, gcc, llvm, llvm-text, llvm-unsymbolized, pprof"},
	};
	const struct format *known;
	TRY(find_format(format, &known));
	for (size_t i = 0; i < ARRAY_SIZE(scopes); i++)
		if (is_listed(scopes[i].options, option) && !is_listed(scopes[i].formats, format))
			return error_fix(error_new(FINDING_USAGE,
						   "--%s does not apply to the format %s", option,
						   format),
					 "leave it out, or use -f %s", scopes[i].formats);
	return NULL;
}

const char *convert_format_name(size_t index)
{
	return index < ARRAY_SIZE(formats) ? formats[index].name : NULL;
}
