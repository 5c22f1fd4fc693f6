#include "profile/llvm_instr/correlation.h"
#include "profile/llvm_instr/merge.h"
#include "profile/llvm_instr/read.h"
#include "profile/llvm_instr/release.h"
#include "profile/llvm_instr/view.h"
#include "profile/llvm_instr/write.h"

static void name_readers(const void *model, struct readers *readers)
{
	const struct instr_profile *profile = model;
	if (profile->storage != STORED_INDEXED) {
		put_format(&readers->text, "none: compilers read no %s profile",
			   profile->storage == STORED_RAW ? "raw" : "text");
		readers->rewrite = (struct rewrite){"to index it", "-f llvm-instr", ".profdata"};
		return;
	}
	uint32_t oldest = instr_oldest_reader(profile->indexed_version);
	put_format(&readers->text, "clang and rustc with LLVM %" PRIu32 " or later", oldest);
	if (oldest > instr_oldest_reader(0))
		readers->rewrite =
			(struct rewrite){"for an older LLVM, N", "--llvm-version N", ".new"};
}

static const struct profile_format formats[] = {
	{.name = "llvm-instr", .alias = "binary", .write = instr_write_indexed},
	{.name = "llvm-instr-text", .alias = "text", .write = instr_write_text},
	{0},
};

static uint64_t magic_of(const uint8_t *head, size_t size)
{
	return size >= 8 ? load_number(head, 8) : 0;
}

static bool is_raw(uint64_t magic)
{
	uint64_t swapped = __builtin_bswap64(magic);
	return magic == RAW_MAGIC_64 || magic == RAW_MAGIC_32 || swapped == RAW_MAGIC_64 ||
	       swapped == RAW_MAGIC_32;
}

static bool recognise(const uint8_t *head, size_t size)
{
	uint64_t magic = magic_of(head, size);
	return is_raw(magic) || magic == INDEXED_MAGIC || instr_is_text((const char *)head);
}

static struct error *read_with(struct instr_reader settings)
{
	SCOPED(instr_reader_deinit) struct instr_reader reader = settings;
	const struct stream *in = reader.stream;
	uint64_t magic = magic_of(in->head, in->head_size);
	if (is_raw(magic))
		TRY(instr_read_raw(&reader));
	else if (magic == INDEXED_MAGIC)
		TRY(instr_read_indexed(&reader));
	else
		TRY(instr_read_text(&reader));
	instr_settle_all_values(reader.profile, &reader.merging);
	if (!reader.merging.saturated)
		return NULL;
	return warn(reader.warnings,
		    error_fix(error_new(FINDING_SATURATED,
					"%s: some counts are too large, and were capped", in->name),
			      "check that the program does not overwrite its counters"));
}

static struct error *read_into_tally(struct stream *in, void *tally,
				     const struct addition *addition, void *model,
				     struct warnings *warnings)
{
	/* Only an indexed file has each function once. In others, it is the total that is rounded.
	 */
	bool adds_each_record = addition->weight.denominator == 1 ||
				magic_of(in->head, in->head_size) == INDEXED_MAGIC;
	return read_with((struct instr_reader){
		in, model, warnings,
		.adder = {.tally = adds_each_record ? tally : NULL, .addition = addition},
		.correlation = addition->correlation});
}

static const struct tally_kind tally_kind = {sizeof(struct instr_tally), instr_tally_deinit,
					     read_into_tally, instr_tally_collect};

struct error *instr_read_as_stored(struct stream *in, void *model, struct warnings *warnings)
{
	return read_with((struct instr_reader){in, model, warnings, .as_stored = true});
}

struct error *instr_read_correlated(struct stream *in, const struct instr_correlation *correlation,
				    struct instr_profile *profile, struct warnings *warnings)
{
	return read_with((struct instr_reader){in, profile, warnings, .correlation = correlation});
}

static struct error *read_profile(struct stream *in, void *model, struct warnings *warnings)
{
	return instr_read_correlated(in, NULL, model, warnings);
}

static const struct profile_format *default_format(const void *model)
{
	const struct instr_profile *profile = model;
	return &formats[profile->storage == STORED_AS_TEXT];
}

const struct profile_kind llvm_instr_kind = {
	.title = "LLVM instrumentation profile",
	.recognise = recognise,
	.read = read_profile,
	.tally = &tally_kind,
	.model_size = sizeof(struct instr_profile),
	.deinit = instr_profile_deinit,
	.describe = instr_describe,
	.visit = instr_visit,
	.take_census = instr_take_census,
	.list_calls = instr_list_calls,
	.scale = instr_scale,
	.merge = instr_merge,
	.finish = instr_finish,
	.make_sparse = instr_make_sparse,
	.name_readers = name_readers,
	.formats = formats,
	.takes_llvm_version = true,
	.default_format = default_format,
};
