#include "recording/spe_threads.h"

/* Of one CPU, while its buffer is not flushed. Past this, the older half is forgotten. */
enum { MAX_TURNS = 1 << 18 };

static struct error *add_thread(struct spe_threads *threads, uint32_t pid, uint32_t tid)
{
	struct spe_thread *thread = map_insert(&threads->threads, &tid);
	TRY_ALLOC(thread);
	thread->pid = pid;
	return NULL;
}

static struct error *add_turn(struct spe_threads *threads, uint32_t number, struct spe_turn turn)
{
	struct spe_cpu *cpu = map_insert(&threads->cpus, &number);
	TRY_ALLOC(cpu);
	if (cpu->turns.count > 0 &&
	    (vec_last(&cpu->turns).pid == turn.pid || vec_last(&cpu->turns).since > turn.since))
		return NULL;
	if (cpu->turns.count == MAX_TURNS)
		vec_remove(&cpu->turns, 0, MAX_TURNS / 2);
	TRY_ALLOC(vec_push(&cpu->turns, turn));
	return NULL;
}

struct error *spe_threads_note(struct spe_threads *threads, const struct perf_events *events,
			       const struct record *record, uint64_t time)
{
	struct cursor in = record->body;
	struct record_origin origin = perf_record_origin(events, in);
	bool is_switch =
		record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
	bool is_leaving = is_switch && (record->misc & PERF_RECORD_MISC_SWITCH_OUT);
	if (is_leaving && record->type == PERF_RECORD_SWITCH)
		return NULL;
	if (!is_switch || is_leaving) {
		origin.pid = cursor_u32(&in);
		if (record->type == PERF_RECORD_FORK)
			cursor_u32(&in);
		origin.tid = cursor_u32(&in);
		TRY(cursor_error(&in, "a thread's record"));
	}
	if (origin.pid == SPE_ANY)
		return NULL;
	TRY(add_thread(threads, origin.pid, origin.tid));
	if (origin.cpu == SPE_ANY || !(is_switch || record->type == PERF_RECORD_ITRACE_START))
		return NULL;
	return add_turn(threads, origin.cpu, (struct spe_turn){time, origin.pid});
}

static uint32_t process_on_cpu(struct spe_threads *threads, const struct perf_sample *sample,
			       bool is_needed)
{
	struct spe_cpu *cpu = map_find(&threads->cpus, &sample->spe.cpu);
	size_t begun = cpu ? vec_upper_bound(&cpu->turns, since, sample->time) : 0;
	if (begun == 0)
		return SPE_NO_PROCESS;
	uint32_t pid = cpu->turns.items[begun - 1].pid;
	if (!sample->has_time)
		threads->guesses += is_needed && cpu->turns.count > 1;
	else if (begun > cpu->turns.count / 2)
		vec_remove(&cpu->turns, 0, begun - 1);
	return pid;
}

/* In a container, the ids in the packets are not those that perf knows. */
void spe_threads_place(struct spe_threads *threads, struct perf_sample *sample)
{
	const struct spe_origin *origin = &sample->spe;
	const struct spe_thread *named =
		origin->context == SPE_ANY ? NULL : map_find(&threads->threads, &origin->context);
	uint32_t running = process_on_cpu(threads, sample, !named);
	if (named) {
		sample->pid = named->pid;
	} else if (running != SPE_NO_PROCESS || origin->owner == SPE_ANY) {
		sample->pid = running;
	} else {
		const struct spe_thread *owner = map_find(&threads->threads, &origin->owner);
		sample->pid = owner ? owner->pid : origin->owner;
	}
}

void spe_threads_deinit(struct spe_threads *threads)
{
	vec_each(cpu, &threads->cpus)
		vec_deinit(&cpu->turns);
	map_deinit(&threads->cpus);
	map_deinit(&threads->threads);
}
