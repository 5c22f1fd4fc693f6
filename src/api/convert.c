#include "convert/convert.h"

#include "api/call.h"
#include "convert/formats.h"

enum {
	KNOWN_FLAGS = PGOKIT_CONVERT_IGNORE_BUILD_ID | PGOKIT_CONVERT_IP_SAMPLES |
		      PGOKIT_CONVERT_IGNORE_CALL_CHAINS | PGOKIT_CONVERT_MD5 |
		      PGOKIT_CONVERT_SYMBOL_LIST
};

static struct error *check_options_apply(const struct convert_options *request)
{
	const struct {
		const char *name;
		bool is_given;
	} options[] = {
		{"ignore-call-chains", request->contexts.ignore_chains},
		{"md5", request->md5},
		{"symbol-list", request->symbol_list},
		{"gcc-version", request->gcc_version},
		{"debug-file", request->debug.file},
		{"original", request->original},
		{"linker", request->linker},
		{"debug-dir", request->debug.folder},
	};
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i].is_given)
			TRY(check_option_applies(options[i].name, request->format));
	return NULL;
}

static struct error *run(struct convert_options *request,
			 const struct pgokit_convert_options *given, struct convert_report *report)
{
	struct pgokit_convert_options options = {0};
	TRY(read_options(&options, sizeof(options), given));
	TRY(check_flags(options.flags, KNOWN_FLAGS));
	if (request->binary_count > 0 || !makes_counts(request))
		TRY(require_texts(request->binaries, request->binary_count, "binary"));
	TRY(require_texts(request->recordings, request->recording_count, "recordings"));
	TRY(require_text(request->format, "format"));
	TRY(require_text(request->output, "output"));
	if (options.pid > INT32_MAX)
		return error_fix(
			error_new(FINDING_USAGE, "%" PRIu64 " is no process id", options.pid),
			"leave `pid` zero to count every process");

	request->ignore_build_id = options.flags & PGOKIT_CONVERT_IGNORE_BUILD_ID;
	request->ip_samples = options.flags & PGOKIT_CONVERT_IP_SAMPLES;
	request->contexts.ignore_chains = options.flags & PGOKIT_CONVERT_IGNORE_CALL_CHAINS;
	request->md5 = options.flags & PGOKIT_CONVERT_MD5;
	request->symbol_list = options.flags & PGOKIT_CONVERT_SYMBOL_LIST;
	request->workers = options.jobs;
	request->pids = (number_vec){.items = &options.pid, .count = options.pid != 0};
	request->gcc_version = options.gcc_version;
	request->original = options.original;
	request->linker = options.linker;
	request->debug.file = options.debug_file;
	request->debug.folder = options.debug_dir;
	TRY(check_options_apply(request));
	return convert(request, report);
}

struct pgokit_error *pgokit_convert(const char *binary, const char *const *recordings, size_t count,
				    const char *format, const char *output,
				    const struct pgokit_convert_options *options,
				    struct pgokit_findings *findings)
{
	struct convert_options request = {
		.binaries = &binary,
		.binary_count = binary ? 1 : 0,
		.recordings = recordings,
		.recording_count = count,
		.format = format,
		.output = output,
		.contexts = DEFAULT_CONTEXT_OPTIONS,
	};
	SCOPED(file_guard_end) struct file_guard guard = {0};
	file_guard_begin(&guard);
	SCOPED(convert_report_deinit) struct convert_report report = {0};
	return finish_call(run(&request, options, &report), &report.warnings, findings);
}
