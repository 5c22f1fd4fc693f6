#include "convert/each_recording.h"

#include "base/workers.h"
#include "recording/header.h"

/* Less would be over before the threads had warmed their caches. */
#define SIZE_WORTH_A_WORKER (8 * MIB)
/* So that a thread that is done early finds another. Each holds its counts until its turn. */
enum { RECORDINGS_FOR_EACH_WORKER = 2 };

struct read_recording {
	struct recording_options options;
	struct warnings warnings;
	struct recording_info info;
	struct reading reading;
	struct error *error;
};

/* Those that are read at once. */
struct batch {
	const struct recording_inputs *inputs;
	size_t first;
	VEC(struct read_recording) list;
};

static void batch_deinit(struct batch *batch)
{
	vec_each(each, &batch->list) {
		reading_deinit(&each->reading);
		recording_info_deinit(&each->info);
		warnings_deinit(&each->warnings);
		error_destroy(each->error);
	}
	vec_deinit(&batch->list);
}

/* A pipe may last for hours, and would hold up the others. What is wrong is told on reading. */
static bool is_read_alone(const char *path)
{
	struct stat status;
	if (!can_be_read_again(path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return true;
	if ((uint64_t)status.st_size < workers_available() * SIZE_WORTH_A_WORKER)
		return false;
	SCOPED(stream_close) struct stream stream;
	struct error *error = stream_open(&stream, path);
	bool is_plain = error || is_plain_perf_data(&stream);
	error_destroy(error);
	return is_plain;
}

static size_t size_of_batch(const struct batch *batch, const struct recording_options *options)
{
	const path_vec *paths = &batch->inputs->paths;
	size_t workers = workers_available(), count = 0;
	/* The search for binaries depends on what the recordings before have found. */
	size_t limit =
		workers == 1 || options->targets->seek ? 0 : workers * RECORDINGS_FOR_EACH_WORKER;
	while (count < MIN(limit, paths->count - batch->first) &&
	       !is_read_alone(paths->items[batch->first + count]))
		count++;
	return MAX(count, 1);
}

static struct error *read_one(void *shared, UNUSED size_t worker, size_t index)
{
	const struct batch *batch = shared;
	struct read_recording *own = &batch->list.items[index];
	own->error = recording_read_memory(
		&own->reading, batch->inputs->paths.items[batch->first + index],
		recording_input_bytes(batch->inputs, batch->first + index));
	return NULL;
}

static struct error *take_one(struct read_recording *own, size_t index,
			      const struct recording_visitor *visitor)
{
	recording_info_deinit(visitor->info);
	*visitor->info = own->info;
	own->info = (struct recording_info){0};
	own->reading.info = visitor->info;
	own->reading.warnings = visitor->warnings;
	TRY(warnings_absorb(visitor->warnings, &own->warnings));
	TRY(take_error(&own->error));
	TRY(visitor->take(visitor->self, &own->reading, index));
	counter_deinit(&own->reading.counter);
	return NULL;
}

struct error *read_each_recording(const struct recording_inputs *inputs,
				  const struct recording_options *options,
				  struct recording_visitor visitor)
{
	for (size_t first = 0, count; first < inputs->paths.count; first += count) {
		SCOPED(batch_deinit) struct batch batch = {inputs, .first = first};
		count = size_of_batch(&batch, options);
		TRY_ALLOC(vec_reset(&batch.list, count));
		vec_each(own, &batch.list) {
			own->options = *options;
			own->options.progress = own == batch.list.items ? options->progress : NULL;
			own->reading.options = &own->options;
			own->reading.warnings = &own->warnings;
			own->reading.info = &own->info;
		}
		TRY(workers_for(workers_available(), count, read_one, &batch));
		for (size_t i = 0; i < count; i++) {
			if (count > 1)
				batch.list.items[i].reading.nanoseconds_in_order =
					0; /* none waited */
			TRY(take_one(&batch.list.items[i], first + i, &visitor));
		}
	}
	return NULL;
}
