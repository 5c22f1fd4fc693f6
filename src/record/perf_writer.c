#include "record/perf_writer.h"

#include "base/clock.h"
#include "record/output.h"

#include <errno.h>
#include <limits.h>
#include <sys/utsname.h>
#include <unistd.h>

/* The oldest layout with branch stacks and a clock, which any perf in use can read. */
enum { ATTR_SIZE = PERF_ATTR_SIZE_VER3 };
enum {
	ATTR_OFFSET = sizeof(struct perf_file_header),
	DATA_OFFSET = ATTR_OFFSET + ATTR_SIZE + sizeof(struct perf_section),
};
enum { RECORD_ALIGNMENT = 8, FEATURE_TEXT_ALIGNMENT = 64 };
enum { MISC_MMAP_BUILD_ID = 1 << 14, HOST_PID = -1 };

static size_t padded_size(const char *text, size_t alignment)
{
	return (strnlen(text, PATH_MAX) / alignment + 1) * alignment;
}

static void put_padded(struct writer *out, const char *text, size_t alignment)
{
	static const char zeros[FEATURE_TEXT_ALIGNMENT];
	size_t length = strnlen(text, PATH_MAX);
	put_bytes(out, text, length);
	put_bytes(out, zeros, padded_size(text, alignment) - length);
}

static void put_ids(struct writer *out, pid_t first, pid_t second)
{
	put_u32(out, (uint32_t)first);
	put_u32(out, (uint32_t)second);
}

/* Readers sort by time, so each is later than the last. */
static uint64_t next_time(struct perf_writer *writer)
{
	uint64_t now = clock_nanoseconds();
	writer->time = MAX(now, writer->time + 1);
	return writer->time;
}

static uint64_t begin_record(struct writer *out, uint32_t type, unsigned misc)
{
	uint64_t start = writer_offset(out);
	struct perf_event_header header = {.type = type, .misc = (uint16_t)misc};
	put_bytes(out, &header, sizeof(header));
	return start;
}

static void end_record(struct writer *out, uint64_t start)
{
	uint16_t size = (uint16_t)(writer_offset(out) - start);
	writer_patch(out, start + offsetof(struct perf_event_header, size), &size, sizeof(size));
}

static void end_with_sample_id(struct perf_writer *writer, uint64_t start, pid_t pid, pid_t tid)
{
	put_ids(&writer->out, pid, tid);
	put_u64(&writer->out, next_time(writer));
	end_record(&writer->out, start);
}

static void put_attr(struct perf_writer *writer)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = ATTR_SIZE,
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.sample_period = writer->layout.period,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_PERIOD |
			       (writer->layout.branches ? PERF_SAMPLE_BRANCH_STACK : 0) |
			       (writer->layout.call_chains ? PERF_SAMPLE_CALLCHAIN : 0),
		.branch_sample_type = writer->layout.branches
					      ? PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY
					      : 0,
		.inherit = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	put_bytes(&writer->out, &attr, ATTR_SIZE);
}

static struct perf_writer *enter(struct sink *sink)
{
	struct perf_writer *writer = (struct perf_writer *)sink;
	pthread_mutex_lock(&writer->lock);
	return writer;
}

static void leave(struct perf_writer **writer)
{
	pthread_mutex_unlock(&(*writer)->lock);
}

static void add_thread(struct sink *sink, pid_t parent, pid_t pid, pid_t tid)
{
	SCOPED(leave) struct perf_writer *writer = enter(sink);
	uint64_t start = begin_record(&writer->out, PERF_RECORD_FORK, 0);
	put_ids(&writer->out, pid, parent);
	put_ids(&writer->out, tid, parent);
	put_u64(&writer->out, next_time(writer));
	end_with_sample_id(writer, start, pid, tid);
}

static void name_thread(struct sink *sink, pid_t pid, pid_t tid, const char *name, bool is_exec)
{
	SCOPED(leave) struct perf_writer *writer = enter(sink);
	uint64_t start = begin_record(&writer->out, PERF_RECORD_COMM,
				      is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
	put_ids(&writer->out, pid, tid);
	put_padded(&writer->out, name, RECORD_ALIGNMENT);
	end_with_sample_id(writer, start, pid, tid);
}

static bool list_file(struct perf_writer *writer, const char *path, const struct build_id *id)
{
	vec_each(file, &writer->files)
		if (build_id_matches(&file->id, id) && strcmp(file->path, path) == 0)
			return true;
	struct listed_file *file = vec_add(&writer->files);
	if (file)
		*file = (struct listed_file){strdup(path), *id};
	return file && file->path;
}

static uint8_t stored_size(const struct build_id *id)
{
	return (uint8_t)MIN(id->size, (size_t)PERF_BUILD_ID_SIZE);
}

static void add_mapping(struct sink *sink, pid_t pid, const struct proc_mapping *mapping,
			const struct build_id *id, uint64_t fingerprint)
{
	SCOPED(leave) struct perf_writer *writer = enter(sink);
	struct writer *out = &writer->out;
	uint64_t start = begin_record(out, PERF_RECORD_MMAP2,
				      PERF_RECORD_MISC_USER | (id->size ? MISC_MMAP_BUILD_ID : 0));
	put_ids(out, pid, pid);
	put_u64(out, mapping->start);
	put_u64(out, mapping->end - mapping->start);
	put_u64(out, mapping->offset);
	/* The table of build ids goes by path, so it cannot tell apart two builds at one path. */
	if (id->size) {
		put_u32(out, stored_size(id));
		put_bytes(out, id->bytes, PERF_BUILD_ID_SIZE);
	} else {
		put_u32(out, mapping->major);
		put_u32(out, mapping->minor);
		put_u64(out, mapping->inode);
		put_u64(out, fingerprint); /* in place of the inode's generation */
	}
	put_u32(out, mapping->protection);
	put_u32(out, mapping->flags);
	put_padded(out, *mapping->path ? mapping->path : "//anon", RECORD_ALIGNMENT);
	end_with_sample_id(writer, start, pid, pid);
	if (id->size && !writer->is_pipe && !out->failure && !list_file(writer, mapping->path, id))
		out->failure = ENOMEM;
}

static void put_sample(struct perf_writer *writer, pid_t pid, pid_t tid, uint64_t time,
		       const struct recorded_sample *sample)
{
	struct writer *out = &writer->out;
	uint64_t start = begin_record(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
	put_u64(out, sample->ip);
	put_ids(out, pid, tid);
	put_u64(out, time);
	put_u64(out, sample->period);
	if (writer->layout.call_chains) {
		const uint64_t head[] = {PERF_CONTEXT_USER, sample->ip};
		put_u64(out, ARRAY_SIZE(head) + sample->caller_count);
		put_bytes(out, head, sizeof(head));
		put_bytes(out, sample->callers, sample->caller_count * sizeof(*sample->callers));
	}
	if (writer->layout.branches)
		put_u64(out, sample->branch_count);
	put_bytes(out, sample->branches, sample->branch_count * sizeof(*sample->branches));
	end_record(out, start);
}

/* They share a time, by which a reader knows that they are alike. */
static void add_samples(struct sink *sink, pid_t pid, pid_t tid,
			const struct recorded_sample *samples, size_t count)
{
	SCOPED(leave) struct perf_writer *writer = enter(sink);
	uint64_t time = next_time(writer);
	for (size_t i = 0; i < count; i++)
		put_sample(writer, pid, tid, time, &samples[i]);
	/* Readers need not keep what came before in order to sort it. */
	end_record(&writer->out, begin_record(&writer->out, PERF_RECORD_FINISHED_ROUND, 0));
}

static void put_build_ids(struct perf_writer *writer)
{
	vec_each(file, &writer->files) {
		uint64_t start = begin_record(&writer->out, 0,
					      PERF_RECORD_MISC_USER | PERF_MISC_BUILD_ID_SIZE);
		struct perf_build_id_entry entry = {.pid = HOST_PID,
						    .size = stored_size(&file->id)};
		memcpy(entry.id, file->id.bytes, sizeof(entry.id));
		put_bytes(&writer->out, &entry, sizeof(entry));
		put_padded(&writer->out, file->path, FEATURE_TEXT_ALIGNMENT);
		end_record(&writer->out, start);
	}
}

static void put_feature_text(struct writer *out, const char *text)
{
	put_u32(out, (uint32_t)padded_size(text, FEATURE_TEXT_ALIGNMENT));
	put_padded(out, text, FEATURE_TEXT_ALIGNMENT);
}

static void put_architecture(struct perf_writer *writer)
{
	struct utsname system;
	put_feature_text(&writer->out, uname(&system) == 0 ? system.machine : "");
}

/* A pipe has this as a record, whose size is 16 bits. */
static void put_invocation(struct perf_writer *writer)
{
	const char *const *words = writer->invocation;
	uint32_t count = 0;
	for (size_t size = 0;
	     words && words[count] && !(writer->is_pipe && size > UINT16_MAX - 2 * PATH_MAX);
	     count++)
		size += sizeof(uint32_t) + padded_size(words[count], FEATURE_TEXT_ALIGNMENT);
	put_u32(&writer->out, count);
	for (uint32_t i = 0; i < count; i++)
		put_feature_text(&writer->out, words[i]);
}

static const struct {
	enum perf_feature bit;
	void (*put)(struct perf_writer *writer); /* NULL where the bit says it all */
} features[] = {
	{PERF_FEATURE_BUILD_ID, put_build_ids},
	{PERF_FEATURE_ARCH, put_architecture},
	{PERF_FEATURE_CMDLINE, put_invocation},
	{PERF_FEATURE_BRANCH_STACK, NULL}, /* last, since plain samples go without */
};

static size_t feature_count(const struct perf_writer *writer)
{
	return ARRAY_SIZE(features) - !writer->layout.branches;
}

static void put_pipe_header(struct perf_writer *writer)
{
	struct writer *out = &writer->out;
	put_bytes(out, PERF_MAGIC, PERF_MAGIC_SIZE);
	put_u64(out, PERF_PIPE_HEADER_SIZE);
	uint64_t start = begin_record(out, PERF_RECORD_HEADER_ATTR, 0);
	put_attr(writer);
	end_record(out, start);
	/* The records of mappings have the build ids. */
	for (size_t i = 0; i < feature_count(writer); i++) {
		if (features[i].bit == PERF_FEATURE_BUILD_ID)
			continue;
		start = begin_record(out, PERF_RECORD_HEADER_FEATURE, 0);
		put_u64(out, features[i].bit);
		if (features[i].put)
			features[i].put(writer);
		if (writer_offset(out) % RECORD_ALIGNMENT)
			put_u32(out, 0);
		end_record(out, start);
	}
}

static struct perf_file_header file_header(uint64_t data_end)
{
	struct perf_file_header header = {
		.size = sizeof(header),
		.attr_size = DATA_OFFSET - ATTR_OFFSET,
		.attrs = {ATTR_OFFSET, DATA_OFFSET - ATTR_OFFSET},
		.data = {DATA_OFFSET, data_end - DATA_OFFSET},
	};
	memcpy(header.magic, PERF_MAGIC, sizeof(header.magic));
	return header;
}

/* The header is that of `perf record -o -`, if the output cannot be rewritten. */
static void begin(struct sink *sink, struct sample_layout layout)
{
	SCOPED(leave) struct perf_writer *writer = enter(sink);
	writer->layout = layout;
	if (writer->is_pipe) {
		put_pipe_header(writer);
		return;
	}
	struct perf_file_header header = file_header(DATA_OFFSET);
	struct perf_section no_ids = {0};
	put_bytes(&writer->out, &header, sizeof(header));
	put_attr(writer);
	put_bytes(&writer->out, &no_ids, sizeof(no_ids));
}

struct writer perf_writer_take(struct perf_writer *writer)
{
	pthread_mutex_lock(&writer->lock);
	struct writer records = writer->out;
	writer->out = (struct writer){0};
	pthread_mutex_unlock(&writer->lock);
	return records;
}

static struct error *write_out(struct perf_writer *writer)
{
	SCOPED(writer_deinit) struct writer records = perf_writer_take(writer);
	TRY_ALLOC(!records.failure);
	if (!writer->file.name)
		return output_create(&writer->file, writer->path, &records.buffer);
	put_bytes(&writer->file, records.buffer.items, records.buffer.count);
	return writer_flush(&writer->file);
}

/* The header follows the data, so that the file is whole whenever the recorder may be killed. */
static struct error *flush(struct sink *sink, UNUSED uint64_t missed)
{
	struct perf_writer *writer = (struct perf_writer *)sink;
	TRY(write_out(writer));
	struct perf_file_header header = file_header(writer_offset(&writer->file));
	if (!writer->is_pipe)
		writer_patch(&writer->file, 0, &header, sizeof(header));
	return writer_error(&writer->file);
}

static struct error *add_features(struct perf_writer *writer)
{
	struct writer *out = &writer->out;
	uint64_t data_end = writer_offset(&writer->file);
	struct perf_file_header header = file_header(data_end);
	struct perf_section sections[ARRAY_SIZE(features)] = {0};
	size_t table_size = feature_count(writer) * sizeof(*sections);
	put_bytes(out, sections, table_size);
	for (size_t i = 0; i < feature_count(writer); i++) {
		header.features[0] |= (uint64_t)1 << features[i].bit;
		sections[i].offset = data_end + writer_offset(out);
		if (features[i].put)
			features[i].put(writer);
		sections[i].size = data_end + writer_offset(out) - sections[i].offset;
	}
	writer_patch(out, 0, sections, table_size);
	TRY(write_out(writer));
	writer_patch(&writer->file, 0, &header, sizeof(header));
	return NULL;
}

static struct error *finish(struct sink *sink, uint64_t missed)
{
	struct perf_writer *writer = (struct perf_writer *)sink;
	if (missed > 0) {
		uint64_t start = begin_record(&writer->out, PERF_RECORD_LOST_SAMPLES, 0);
		put_u64(&writer->out, missed);
		end_with_sample_id(writer, start, 0, 0);
	}
	TRY(flush(sink, missed));
	if (!writer->is_pipe)
		TRY(add_features(writer));
	return writer_commit(&writer->file);
}

static void deinit(struct sink *sink)
{
	struct perf_writer *writer = (struct perf_writer *)sink;
	vec_each(file, &writer->files)
		free(file->path);
	vec_deinit(&writer->files);
	writer_deinit(&writer->out);
	writer_deinit(&writer->file);
}

void perf_writer_init(struct perf_writer *writer, const char *const *invocation)
{
	*writer = (struct perf_writer){
		.sink = {begin, add_thread, name_thread, add_mapping, add_samples, flush, finish,
			 deinit, .flush_by = UINT64_MAX},
		.invocation = invocation,
		.is_pipe = true,
	};
}

struct error *perf_writer_open(struct perf_writer *writer, const char *path,
			       const char *const *invocation)
{
	perf_writer_init(writer, invocation);
	writer->path = path;
	TRY(output_prepare(&writer->file, path));
	writer->is_pipe = writer->file.name != NULL;
	if (writer->is_pipe && isatty(writer->file.fd))
		return error_fix(error_new(FINDING_USAGE, "cannot record to %s: it is a terminal",
					   writer->file.name),
				 "give -o the name of a file, or pipe it into another command");
	return NULL;
}
