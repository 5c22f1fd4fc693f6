/* A sink that writes a perf.data file of one event. Records get the time of writing. */
#pragma once

#include "base/writer.h"
#include "record/sink.h"

#include <pthread.h>

struct listed_file {
	char *path;
	struct build_id id;
};

struct perf_writer {
	struct sink sink;
	const char *path;
	const char *const *invocation; /* optional; ends with NULL */
	struct sample_layout layout;
	bool is_pipe;
	struct writer file; /* has no name until it is made */

	pthread_mutex_t lock; /* over the rest */
	struct writer out;    /* in memory, so that a full pipe never holds up a stopped thread */
	uint64_t time;
	VEC(struct listed_file) files;
};

/* The first flush makes the file, and each leaves it valid. Always call the sink's deinit. */
MUST_CHECK struct error *perf_writer_open(struct perf_writer *writer, const char *path,
					  const char *const *invocation);

/* For one without a file, whose owner replaces `flush` and `finish`, and takes a pipe's bytes. */
void perf_writer_init(struct perf_writer *writer, const char *const *invocation);
struct writer perf_writer_take(struct perf_writer *writer);
