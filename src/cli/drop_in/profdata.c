#include "cli/drop_in/profdata.h"

#include "cli/terminal.h"
#include "profile/reading.h"

static struct error *read_counters(struct stream *in, bool as_stored, struct instr_profile *profile,
				   struct warnings *warnings)
{
	if (!llvm_instr_kind.recognise(in->head, in->head_size))
		return error_fix(error_new(FINDING_UNSUPPORTED,
					   "this is not an LLVM instrumentation profile"),
				 "`pgokit show` and `pgokit overlap` take any kind of profile");
	TRY((as_stored ? instr_read_as_stored : llvm_instr_kind.read)(in, profile, warnings));
	return check_is_whole(in);
}

struct error *open_counters(const char *path, bool as_stored, struct instr_profile *profile,
			    struct warnings *warnings)
{
	SCOPED(stream_close) struct stream in;
	struct error *error =
		stream_open(&in, path) ?: read_counters(&in, as_stored, profile, warnings);
	return error_in_file(error_fix_damage(error, "copy or make the profile again"), in.name);
}

static struct error *save(const char *output, const struct writer *text)
{
	SCOPED(writer_deinit) struct writer out = {0};
	TRY(writer_error(text));
	TRY(writer_open(&out, output));
	put_bytes(&out, text->buffer.items, text->buffer.count);
	return writer_commit(&out);
}

int run_profdata_report(const struct call *call, const char *output,
			struct error *(*put)(const struct call *call, struct writer *out,
					     struct warnings *warnings))
{
	SCOPED(warnings_deinit) struct warnings warnings = {0};
	SCOPED(writer_deinit) struct writer text = {0};
	struct error *error = put(call, &text, &warnings) ?: save(output, &text);
	print_warnings(&warnings);
	return finish(error);
}
