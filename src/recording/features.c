#include "recording/features.h"

/* A size, and then so many bytes, padded with zeros. */
static struct error *read_text(struct recording_info *info, struct cursor *in, const char **text)
{
	uint32_t size = cursor_u32(in);
	const char *bytes = (const char *)cursor_skip(in, size);
	*text = NULL;
	if (!in->failed)
		TRY_ALLOC(*text = intern_bytes(&info->texts, bytes, strnlen(bytes, size)));
	return NULL;
}

/* Event names each follow a copy of the event's attributes, and come before its ids. */
static struct error *read_texts(struct recording_info *info, struct cursor in, bool are_events,
				text_vec *texts)
{
	uint32_t count = cursor_u32(&in), attr_size = are_events ? cursor_u32(&in) : 0;
	for (texts->count = 0; texts->count < count && !in.failed;) {
		cursor_skip(&in, attr_size);
		uint32_t ids = are_events ? cursor_u32(&in) : 0;
		const char *text;
		TRY(read_text(info, &in, &text));
		TRY_ALLOC(vec_push(texts, text));
		cursor_skip_array(&in, ids, sizeof(uint64_t));
	}
	if (in.failed)
		texts->count = 0;
	return NULL;
}

bool perf_feature_is_descriptive(uint64_t feature)
{
	return feature == PERF_FEATURE_VERSION || feature == PERF_FEATURE_ARCH ||
	       feature == PERF_FEATURE_CPUDESC || feature == PERF_FEATURE_CMDLINE ||
	       feature == PERF_FEATURE_EVENT_DESC;
}

struct error *perf_read_description(struct recording_info *info, uint64_t feature, struct cursor in)
{
	switch (feature) {
	case PERF_FEATURE_VERSION:
		return read_text(info, &in, &info->perf_version);
	case PERF_FEATURE_ARCH:
		return read_text(info, &in, &info->architecture);
	case PERF_FEATURE_CPUDESC:
		return read_text(info, &in, &info->cpu);
	case PERF_FEATURE_CMDLINE:
		return read_texts(info, in, false, &info->command);
	case PERF_FEATURE_EVENT_DESC:
		return read_texts(info, in, true, &info->event_names);
	default:
		return NULL;
	}
}
