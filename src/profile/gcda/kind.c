#include "profile/kind.h"

#include "profile/gcda/cover.h"
#include "profile/gcda/races.h"

static bool recognise(const uint8_t *head, size_t size)
{
	uint32_t magic = size >= sizeof(magic) ? (uint32_t)load_number(head, sizeof(magic)) : 0;
	/* The two share their magic number, but AutoFDO's versions are small numbers or "*704". */
	if (magic == GCDA_MAGIC)
		return size < 8 || (head[7] != 0 && memcmp(head + 4, "*704", 4) != 0);
	/* Text may start with these letters too. */
	return magic == __builtin_bswap32(GCDA_MAGIC) && size >= 8 &&
	       gcov_release(__builtin_bswap32((uint32_t)load_number(head + 4, 4))).major > 0;
}

static void name_readers(const void *model, struct readers *readers)
{
	const struct gcda_profile *profile = model;
	if (profile->version & GCOV_BY_CLANG)
		put_text(&readers->text, "llvm-cov gcov; clang optimises by no .gcda file");
	else
		put_format(&readers->text, "only %s, which made it",
			   gcov_release(profile->version).text);
}

static struct error *check(const void *model, struct warnings *findings, size_t *unchecked)
{
	SCOPED(gcda_races_deinit) struct gcda_races races = {0};
	TRY(gcda_find_races(&races, model));
	*unchecked = races.unchecked_files;
	struct error *finding = gcda_race_finding(&races);
	enum severity severity = races.stops_gcc ? SEVERITY_ERROR : SEVERITY_WARNING;
	return finding ? warn(findings, with_severity(severity, finding)) : NULL;
}

static const struct profile_format formats[] = {
	{"gcda", .write_folder = gcda_write_folder},
	{0},
};

static const struct profile_format *default_format(const void *model)
{
	static const struct profile_format one_file = {"gcda", .write = gcda_write};
	const struct gcda_profile *profile = model;
	return profile->is_tree || profile->objects.count > 1 ? formats : &one_file;
}

const struct profile_kind gcda_kind = {
	.title = "GCC instrumentation profile",
	.recognise = recognise,
	.read = gcda_read,
	.read_folder = gcda_read_folder,
	.model_size = sizeof(struct gcda_profile),
	.deinit = gcda_deinit,
	.describe = gcda_describe,
	.visit = gcda_visit,
	.list_calls = gcda_list_calls,
	.scale = gcda_scale,
	.merge = gcda_merge,
	.finish = gcda_finish,
	.name_readers = name_readers,
	.check = check,
	.formats = formats,
	.takes_gcc_version = true,
	.default_format = default_format,
	.cover = gcda_cover,
};
