#include "recording/header.h"

#include "recording/features.h"
#include "recording/records.h"

/* Hosts with a thousand events on a thousand CPUs stay far below. */
#define MAX_TABLE_SIZE (256 * MIB)
#define MAX_DESCRIPTION_SIZE (16 * MIB)

struct tables {
	struct stream *stream;
	byte_vec start; /* of the file: the tables usually lie here, and a pipe cannot go back */
};

static struct error *read_table(struct tables *tables, struct perf_section place, const char *what,
				byte_vec *storage, struct cursor *out)
{
	if (place.size == 0 || fits(place.offset, place.size, tables->start.count)) {
		*out = cursor_over(place.size ? tables->start.items + place.offset
					      : (const uint8_t *)"",
				   place.size, place.offset);
		return NULL;
	}
	if (place.size > MAX_TABLE_SIZE)
		return error_damaged(place.offset, "%s is larger than the limit of %zu MiB", what,
				     MAX_TABLE_SIZE / MIB);
	storage->count = 0;
	TRY(stream_seek(tables->stream, place.offset));
	TRY(stream_append(tables->stream, place.size, storage));
	if (storage->count < place.size)
		return error_damaged(place.offset, "%s lies past the end of the file", what);
	*out = cursor_over(storage->items, place.size, place.offset);
	return NULL;
}

static struct perf_section cursor_section(struct cursor *in)
{
	uint64_t offset = cursor_u64(in);
	return (struct perf_section){offset, cursor_u64(in)};
}

static struct error *read_events(struct tables *tables, const struct perf_file_header *header,
				 struct perf_events *events)
{
	if (header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct perf_section))
		return error_damaged(offsetof(struct perf_file_header, attr_size),
				     "the size of an event, %" PRIu64 ", is too small",
				     header->attr_size);
	SCOPED(vec_deinit) byte_vec attr_storage = {0};
	SCOPED(vec_deinit) byte_vec id_storage = {0};
	struct cursor table, ids;
	TRY(read_table(tables, header->attrs, "the table of events", &attr_storage, &table));

	for (uint64_t id_bytes = 0; cursor_left(&table) >= header->attr_size;) {
		struct cursor attr =
			cursor_take(&table, header->attr_size - sizeof(struct perf_section));
		TRY(read_table(tables, cursor_section(&table), "an event's list of ids",
			       &id_storage, &ids));
		id_bytes += cursor_left(&ids);
		if (id_bytes > MAX_TABLE_SIZE)
			return error_damaged(cursor_offset(&ids), "the events have too many ids");
		TRY(perf_events_add(events, attr, ids));
	}
	return events->list.count ? NULL
				  : error_damaged(header->attrs.offset, "there are no events");
}

static bool has_feature(const struct perf_file_header *header, enum perf_feature feature)
{
	return header->features[feature / 64] >> feature % 64 & 1;
}

bool is_plain_perf_data(const struct stream *stream)
{
	struct perf_file_header header;
	memcpy(&header, stream->head, sizeof(header));
	return !stream->compression && memcmp(header.magic, PERF_MAGIC, PERF_MAGIC_SIZE) == 0 &&
	       (header.size == PERF_PIPE_HEADER_SIZE ||
		!has_feature(&header, PERF_FEATURE_COMPRESSED));
}

static struct perf_layout file_layout(const struct perf_file_header *header)
{
	bool has_data_files = has_feature(header, PERF_FEATURE_DIR_FORMAT);
	bool is_unfinished = header->data.size == 0;
	return (struct perf_layout){
		.data_start = header->data.offset,
		.data_end = is_unfinished ? RECORDS_UNTIL_END_OF_FILE
					  : saturating_add(header->data.offset, header->data.size),
		.is_unfinished = is_unfinished,
		.has_data_files = has_data_files,
		.features = is_unfinished ? 0 : header->features[0],
	};
}

struct error *perf_read_header(struct reading *reading, struct perf_layout *layout)
{
	struct stream *stream = &reading->stream;
	if (load_number(stream->head + PERF_MAGIC_SIZE, sizeof(uint64_t)) ==
	    PERF_PIPE_HEADER_SIZE) {
		*layout = (struct perf_layout){.data_start = PERF_PIPE_HEADER_SIZE,
					       .data_end = RECORDS_UNTIL_END_OF_FILE,
					       .is_pipe_mode = true};
		return NULL;
	}

	struct perf_file_header header;
	SCOPED(vec_deinit) byte_vec start = {0};
	TRY(stream_append(stream, sizeof(header), &start));
	if (start.count < sizeof(header))
		return error_damaged(start.count, "the header is cut short");
	memcpy(&header, start.items, sizeof(header));
	if (header.size < sizeof(header) || header.data.offset < sizeof(header))
		return error_damaged(offsetof(struct perf_file_header, size),
				     "the header's size or the data's offset is too small");
	*layout = file_layout(&header);
	/* `perf inject` may put the events last, and no sample can be read without them. */
	if (header.attrs.offset > header.data.offset && !stream->seekable)
		TRY(stream_spool(stream, &start));

	TRY(stream_append(stream, MIN(header.data.offset - sizeof(header), MAX_TABLE_SIZE),
			  &start));
	return read_events(&(struct tables){stream, start}, &header, &reading->info->events);
}

struct error *perf_read_build_id(struct mapped_files *files, uint16_t misc, struct cursor body)
{
	struct perf_build_id_entry entry;
	const uint8_t *bytes = cursor_skip(&body, sizeof(entry));
	const char *path = cursor_string(&body);
	if (!bytes || body.failed)
		return cursor_error(&body, "a build id entry");
	memcpy(&entry, bytes, sizeof(entry));

	static const uint8_t unknown[PERF_BUILD_ID_SIZE];
	size_t size = misc & PERF_MISC_BUILD_ID_SIZE ? MIN(entry.size, sizeof(entry.id))
						     : sizeof(entry.id);
	struct build_id id = build_id_from(entry.id, memcmp(entry.id, unknown, size) ? size : 0);
	/* With --vmlinux, perf lists the kernel by that file's name, and still maps it as usual. */
	bool is_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL &&
			 *path != '[' && !strstr(file_name(path), ".ko");
	return mapped_files_identify(files, is_kernel ? PERF_KERNEL_NAME : path, &id);
}

static struct error *read_build_id_list(struct reading *reading, struct cursor in)
{
	while (cursor_left(&in) > 0) {
		cursor_u32(&in);
		uint16_t misc = cursor_u16(&in);
		uint64_t size = cursor_u16(&in) - sizeof(struct perf_event_header);
		TRY(perf_read_build_id(&reading->files, misc, cursor_take(&in, size)));
	}
	return NULL;
}

/* Passes on any error that is no damage. */
static struct error *survive_damage(struct reading *reading, struct error *error,
				    bool loses_build_ids)
{
	if (!error_is_damage(error))
		return error;
	if (!loses_build_ids) {
		error_destroy(error);
		return NULL;
	}
	error->id = FINDING_DAMAGED_BUILD_IDS;
	return warn(
		reading->warnings,
		error_fix(error_at(error, "%s", reading->name),
			  "make sure that the binary is the recorded one: it may only be matched "
			  "by name"));
}

static struct error *read_feature(struct reading *reading, unsigned feature,
				  struct perf_section place)
{
	struct stream *stream = &reading->stream;
	bool is_build_ids = feature == PERF_FEATURE_BUILD_ID;
	if (!is_build_ids &&
	    (!perf_feature_is_descriptive(feature) || place.size > MAX_DESCRIPTION_SIZE ||
	     (!stream->seekable && place.offset < stream->offset)))
		return NULL;
	SCOPED(vec_deinit) byte_vec storage = {0};
	struct cursor in;
	TRY(read_table(&(struct tables){.stream = stream}, place, "the list of build ids", &storage,
		       &in));
	return is_build_ids ? read_build_id_list(reading, in)
			    : perf_read_description(reading->info, feature, in);
}

struct error *perf_read_features(struct reading *reading, const struct perf_layout *layout)
{
	struct stream *stream = &reading->stream;
	/* A file that ends within its data gets one warning, when that end is reached. */
	bool ends_early = stream->seekable
				  ? !stream->compression && stream->stored_size < layout->data_end
				  : stream->offset < layout->data_end;
	uint64_t features = layout->features & ((2U << PERF_FEATURE_EVENT_DESC) - 1);
	if (!features || ends_early)
		return NULL;

	SCOPED(vec_deinit) byte_vec storage = {0};
	struct cursor table;
	struct perf_section place = {layout->data_end,
				     (size_t)__builtin_popcountll(features) * sizeof(place)};
	struct error *error = read_table(&(struct tables){.stream = stream}, place,
					 "the table of features", &storage, &table);
	if (error)
		return survive_damage(reading, error, features >> PERF_FEATURE_BUILD_ID & 1);
	for (; features; features &= features - 1) {
		unsigned feature = (unsigned)__builtin_ctzll(features);
		TRY(survive_damage(reading, read_feature(reading, feature, cursor_section(&table)),
				   feature == PERF_FEATURE_BUILD_ID));
	}
	return NULL;
}
