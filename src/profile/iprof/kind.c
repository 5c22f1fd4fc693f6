#include "profile/iprof/iprof.h"

static struct error *read_model(struct stream *in, void *model, struct warnings *warnings)
{
	return iprof_read(in, model, warnings);
}

static void name_readers(const void *model, struct readers *readers)
{
	const struct iprof *profile = model;
	put_format(&readers->text, "a GraalVM that writes version %" PRIu32 ".%" PRIu32 "%s",
		   profile->version.major, profile->version.minor,
		   profile->version.major ? ", or another of that major version" : "");
}

static const struct profile_format formats[] = {{.name = "iprof", .write = iprof_write}, {0}};

const struct profile_kind iprof_kind = {
	.title = "GraalVM profile",
	.recognise = iprof_recognise,
	.read = read_model,
	.model_size = sizeof(struct iprof),
	.deinit = iprof_deinit,
	.describe = iprof_describe,
	.visit = iprof_visit,
	.compares_values = true,
	.summarise = iprof_summarise,
	.list_contexts = iprof_list_contexts,
	.scale = iprof_scale,
	.merge = iprof_merge,
	.finish = iprof_finish,
	.name_readers = name_readers,
	.formats = formats,
	.cover = iprof_cover,
};
