#include "always_on/periods.h"

#include "base/clock.h"
#include "base/folder.h"
#include "counts/file.h"
#include "record/output.h"

#include <malloc.h>

/* Counts that wait for room are dropped past this. Only call chains grow so far. */
#define MAX_WAITING_BYTES (64 * MIB)

struct error *periods_open(struct periods *periods, struct period_options options)
{
	*periods = (struct periods){options, .next_end = UINT64_MAX, .folder.lock = -1};
	if (options.seconds)
		return period_folder_open(&periods->folder, options.output, options.keep);
	if (is_folder(options.output))
		return error_fix(error_new(FINDING_USAGE, "%s is a folder", options.output),
				 "name a file, or add --every SECONDS");
	return output_prepare(&periods->file, options.output);
}

void periods_begin(struct periods *periods)
{
	if (periods->options.seconds)
		periods->next_end =
			clock_nanoseconds() + periods->options.seconds * NANOSECONDS_PER_SECOND;
}

/* Only when the trouble starts, since the log may be on the disk that is full. */
static void tell_once(const struct periods *periods, bool *lasts, struct error *error,
		      const char *consequence)
{
	bool is_new = error && !*lasts;
	*lasts = error != NULL;
	if (is_new) {
		error = with_severity(SEVERITY_WARNING, error_at(error, "%s", consequence));
		periods->options.tell(error);
	}
	error_destroy(error);
}

void periods_survive(struct periods *periods, struct error *error)
{
	if (error)
		tell_once(periods, &periods->cannot_count, error, "some samples are left out");
}

static void empty_store(struct periods *periods)
{
	store_deinit(&periods->tally.store);
	periods->tally.store = (struct counts_store){0};
	periods->samples_by_then = 0;
}

static size_t size_of_store(const struct counts_store *store)
{
	size_t size = 0;
	vec_each(binary, &store->binaries)
		vec_each(item, &binary->table.items)
			size += 2 * sizeof(*item) + item->size; /* with the tables' slots */
	return size;
}

static struct error *write_period(struct periods *periods)
{
	struct counts_store *store = &periods->tally.store;
	if (store->binaries.count == 0)
		return NULL;
	if (store->totals.samples > periods->samples_by_then) {
		uint64_t now = clock_read(CLOCK_REALTIME) / MILLISECOND;
		periods->last_sampled = now + (now == periods->last_sampled);
		periods->samples_by_then = store->totals.samples;
	}
	store->totals.recordings = 1;
	SCOPED(writer_deinit) struct writer content = {0};
	TRY(counts_file_write(store, &content));
	TRY_ALLOC(!content.failure);
	TRY(period_folder_add(&periods->folder, periods->last_sampled, &content.buffer));
	empty_store(periods);
	tell_once(periods, &periods->cannot_trim,
		  period_folder_trim(&periods->folder, periods->last_sampled),
		  "old periods are left in place");
	return NULL;
}

static void write_or_keep(struct periods *periods)
{
	struct error *error = write_period(periods);
	if (!error && periods->cannot_write) {
		struct error *note =
			note_new(FINDING_IO, "%s can be written again", periods->options.output);
		periods->options.tell(note);
		error_destroy(note);
	}
	tell_once(periods, &periods->cannot_write, error, "counts are kept in memory for now");
	periods->has_dropped &= periods->cannot_write;
	if (size_of_store(&periods->tally.store) > MAX_WAITING_BYTES) {
		empty_store(periods);
		tell_once(periods, &periods->has_dropped,
			  error_fix(error_new(FINDING_LIMIT, "they take over 64 MiB"),
				    "make room in %s", periods->options.output),
			  "the counts that wait in memory are dropped");
	}
}

void periods_end_one(struct periods *periods, uint64_t time)
{
	periods_survive(periods, tally_count(&periods->tally, time));
	if (periods->tally.store.binaries.count > 0)
		write_or_keep(periods);
	/* Else the largest period so far would set the size of the process. */
	malloc_trim(0);
	uint64_t length = periods->options.seconds * NANOSECONDS_PER_SECOND;
	periods->next_end += ((clock_nanoseconds() - periods->next_end) / length + 1) * length;
}

static struct error *write_single_file(struct periods *periods)
{
	struct counts_store *store = &periods->tally.store;
	if (store->binaries.count == 0)
		return error_fix(error_new(FINDING_EMPTY_PROFILE, "no sample fell in a known file"),
				 "record without -f counts, and run `pgokit doctor` on that");
	store->totals.recordings = 1;
	SCOPED(writer_deinit) struct writer content = {0};
	TRY(counts_file_write(store, &content));
	TRY_ALLOC(!content.failure);
	if (periods->file.name)
		put_bytes(&periods->file, content.buffer.items, content.buffer.count);
	else
		TRY(output_create(&periods->file, periods->options.output, &content.buffer));
	return writer_commit(&periods->file);
}

struct error *periods_finish(struct periods *periods)
{
	periods_survive(periods, tally_count(&periods->tally, UINT64_MAX));
	struct error *error =
		periods->options.seconds ? write_period(periods) : write_single_file(periods);
	period_folder_close(&periods->folder);
	return error;
}

void periods_deinit(struct periods *periods)
{
	tally_deinit(&periods->tally);
	period_folder_close(&periods->folder);
	writer_deinit(&periods->file);
}
