#include "profile/gcda/kind.h"

#include "profile/gcda/cover.h"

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
	.destroy = gcda_destroy,
	.describe = gcda_describe,
	.visit = gcda_visit,
	.scale = gcda_scale,
	.merge = gcda_merge,
	.finish = gcda_finish,
	.formats = formats,
	.takes_gcc_version = true,
	.default_format = default_format,
	.cover = gcda_cover,
};
