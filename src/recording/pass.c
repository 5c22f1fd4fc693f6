/* The threads of a pass: whose turn it is, and what each does out of turn. */
#include "recording/pass.h"

#include "base/clock.h"
#include "base/workers.h"
#include "recording/sample_runs.h"

/* A file can be read again if too little was held back. A pipe cannot. */
#define MAX_HELD_OF_FILE (6 * MIB)
#define MAX_HELD_OF_PIPE (256 * MIB)

/* Enough to keep the others busy while one thread is descheduled for a moment. */
enum { BLOCKS_AHEAD_FOR_EACH_WORKER = 4 };

/* On its thread's stack, so that it shares no cache line. */
struct pass_worker {
	struct pass *pass;
	struct sample_counter counter;
	struct reading_tally tally;
	/* In hand: a block to read ahead, or one to count. */
	struct record_block *to_read, *to_count;
	bool credits_other_builds;
};

void pass_deinit(struct pass *pass)
{
	records_deinit(&pass->records);
	spe_deinit(&pass->spe);
	deferred_deinit(&pass->deferred);
	data_file_deinit(&pass->file);
	vec_deinit(&pass->held_changes);
	arena_deinit(&pass->held_bytes);
	reading_tally_deinit(&pass->tally);
}

static bool oldest_block_is_ready(const struct pass *pass)
{
	const struct records *records = &pass->records;
	const struct record_block *oldest = records->spent.first;
	size_t limit = pass->reading->stream.seekable ? MAX_HELD_OF_FILE : MAX_HELD_OF_PIPE;
	bool awaits_records = !pass->at_end && pass->counts_samples &&
			      (pass->gathers_mappings || records->gives_traces);
	return oldest && (!awaits_records || (!oldest->samples.count && !oldest->latest_time) ||
			  records->rounds >= oldest->round + 2 ||
			  records->spent.count * RECORD_BLOCK_SIZE > limit);
}

/* Until now, the record that tells whose an SPE sample is may not have come. */
static void find_processes(struct pass *pass, struct record_block *block)
{
	struct sample_stats *stats = &pass->reading->info->samples;
	size_t kept = 0;
	vec_each(sample, &block->samples) {
		if (sample->spe.needs_process) {
			spe_threads_place(&pass->spe.threads, sample);
			sample->is_idle = sample->in_kernel && sample->pid == 0;
			stats->idle += sample->is_idle;
		}
		if (!wants_process(pass->reading->options, sample->pid))
			stats->of_other_processes++;
		else
			block->samples.items[kept++] = *sample;
	}
	block->samples.count = kept;
	stats->of_guessed_processes = pass->spe.threads.guesses;
}

/* Applies the mappings up to the block's last sample. */
static struct error *settle_mappings(struct pass *pass, struct record_block *block)
{
	struct reading *reading = pass->reading;
	if (pass->records.gives_traces)
		find_processes(pass, block);
	vec_each(sample, &block->samples)
		block->latest_time = MAX(block->latest_time, sample->time);
	if (!block->latest_time || !pass->counts_samples || !pass->gathers_mappings)
		return NULL;

	bool is_due = address_spaces_are_due(&reading->spaces, block->latest_time);
	if (is_due)
		pthread_rwlock_wrlock(&pass->spaces_lock);
	struct error *error = address_spaces_settle(&reading->spaces, block->latest_time);
	if (is_due)
		pthread_rwlock_unlock(&pass->spaces_lock);
	address_spaces_share(&reading->spaces);
	if (reading->stream.seekable && mappings_came_late(reading))
		pass->abandoned = true;
	return error;
}

static struct error *take_block_to_count(struct pass_worker *worker)
{
	struct pass *pass = worker->pass;
	const struct recording_options *options = pass->reading->options;
	const struct stream *stream = pass->records.stream;
	if (options->progress && pass->shows_progress)
		options->progress(options->observer, "reading", stream->stored_offset,
				  stream->stored_size);
	worker->to_count = records_take_spent(&pass->records);
	worker->credits_other_builds =
		pass->counts_samples && pass->reading->files.has_other_builds;
	TRY(settle_mappings(pass, worker->to_count));
	/* Taken in turn, so that the samples see the same mappings with any number of threads. */
	pthread_rwlock_rdlock(&pass->spaces_lock);
	return NULL;
}

/* Leaves the worker's hands empty at the end, or if it must wait for a block. */
static struct error *find_work(struct pass_worker *worker)
{
	struct pass *pass = worker->pass;
	while (!pass->abandoned) {
		if (oldest_block_is_ready(pass))
			return take_block_to_count(worker);
		if (pass->at_end)
			break;
		if (!pass_can_advance(pass))
			return records_take_unread(&pass->records, &worker->to_read);
		TRY(pass_advance(pass));
	}
	return NULL;
}

static void give_back(struct pass_worker *worker)
{
	struct pass *pass = worker->pass;
	if (worker->to_count)
		records_recycle(&pass->records, worker->to_count);
	if (worker->to_read) {
		records_have_read(&pass->records, worker->to_read);
		pthread_cond_broadcast(&pass->block_was_read);
	}
	worker->to_count = worker->to_read = NULL;
}

/* Swaps the block in hand for another, or for none at the end. `error` is from the former. */
static struct error *take_turn(struct pass_worker *worker, struct error *error)
{
	struct pass *pass = worker->pass;
	SCOPED(release_lock) pthread_mutex_t *held = take_lock(&pass->turn);
	give_back(worker);
	while (!error) {
		uint64_t start = clock_nanoseconds();
		error = find_work(worker);
		pass->nanoseconds_in_order += clock_nanoseconds() - start;
		if (error || worker->to_read || worker->to_count || pass->at_end || pass->abandoned)
			break;
		pthread_cond_wait(&pass->block_was_read, &pass->turn);
	}
	if (error) {
		give_back(worker);
		pass->abandoned = true;
	}
	return error;
}

static struct error *read_ahead(struct pass *pass, struct record_block *block)
{
	TRY(record_block_read(block));
	pthread_rwlock_rdlock(&pass->events_lock);
	struct error *error = find_sample_runs(block, &pass->reading->info->events);
	pthread_rwlock_unlock(&pass->events_lock);
	return error;
}

/* Leaves only the samples that are to be counted, as reading in order would have. */
static struct error *tally_runs(struct pass_worker *worker, struct record_block *block)
{
	struct perf_sample *samples = block->ahead.samples.items;
	block->ahead.samples.count = 0;
	vec_each(run, &block->ahead.runs)
		for (size_t i = 0; i < run->count && run->is_real; i++) {
			struct perf_sample *sample = &samples[run->first + i];
			if (!run->has_times)
				sample->time = run->latest_time - (run->count - 1 - i);
			TRY(tally_sample(&worker->tally, worker->counter.options, sample));
			if (!pass_wants_sample(worker->pass, sample))
				continue;
			if (sample != &samples[block->ahead.samples.count++])
				vec_last(&block->ahead.samples) = *sample;
		}
	return NULL;
}

static void place_samples(struct pass_worker *worker, perf_sample_vec *samples)
{
	const struct address_spaces *spaces = &worker->pass->reading->spaces;
	struct known_space own = {0}, kernel = {0};
	vec_each(sample, samples) {
		sample->space = address_spaces_recall(spaces, &own, sample->pid, sample->time);
		sample->kernel_space =
			address_spaces_recall(spaces, &kernel, PERF_KERNEL_PID, sample->time);
	}
}

static struct error *count_samples(struct pass_worker *worker, const perf_sample_vec *samples)
{
	bool follows_every_file = worker->pass->reading->spaces.follows_every_file;
	vec_each(sample, samples) {
		if (follows_every_file)
			tally_file(&worker->tally, sample);
		else if (worker->credits_other_builds)
			stats_credit_other_build(sample, 1);
		TRY(counter_sample(&worker->counter, sample, 1));
	}
	return NULL;
}

static struct error *count_block(struct pass_worker *worker, struct record_block *block)
{
	struct error *error = tally_runs(worker, block);
	place_samples(worker, &block->ahead.samples);
	place_samples(worker, &block->samples);
	pthread_rwlock_unlock(&worker->pass->spaces_lock);
	TRY(error);
	TRY(count_samples(worker, &block->ahead.samples));
	return count_samples(worker, &block->samples);
}

/* The folder's lock, since other passes may be at work. */
static void hand_in(struct pass *pass, const struct reading_tally *tally)
{
	SCOPED(release_lock) pthread_mutex_t *held = take_lock(&pass->file.folder->lock);
	tally_hand_in(tally, pass->reading);
}

static struct error *work(void *shared, UNUSED size_t number)
{
	struct pass *pass = shared;
	struct reading *reading = pass->reading;
	struct pass_worker worker = {pass,
				     .counter = {reading->options, .owner = &reading->counter}};
	struct error *error = NULL;
	while (!(error = take_turn(&worker, error)) && (worker.to_read || worker.to_count))
		error = worker.to_read ? read_ahead(pass, worker.to_read)
				       : count_block(&worker, worker.to_count);
	if (!error)
		error = counter_hand_in(&worker.counter);
	counter_deinit(&worker.counter);

	pthread_mutex_lock(&pass->turn);
	hand_in(pass, &worker.tally);
	pthread_mutex_unlock(&pass->turn);
	reading_tally_deinit(&worker.tally);
	return error;
}

struct error *pass_run(struct pass *pass)
{
	struct stream *stream = &pass->reading->stream;
	size_t workers = workers_available();
	if (pass->reads_data_files) {
		TRY(pass_open_data_file(pass));
	} else {
		TRY(stream_seek(stream, pass->layout->data_start));
		records_start(&pass->records, stream, pass->layout->data_end);
		if (stream->seekable && !stream->compression)
			workers = MIN(workers, stream->stored_size / RECORD_BLOCK_SIZE + 1);
	}
	pass->turn = BRIEF_LOCK;
	pass->records.max_ahead = workers * BLOCKS_AHEAD_FOR_EACH_WORKER;
	struct error *error = pass->at_end ? NULL : workers_run(workers, work, pass);
	hand_in(pass, &pass->tally);
	return error;
}
