#include "record/visit.h"

#include "base/clock.h"
#include "base/workers.h"
#include "record/announce.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHORTEST_DELAY (10 * MICROSECOND)
#define DELAY_SPREAD (200 * MICROSECOND)
#define TIME_TO_SETTLE (150 * MICROSECOND)
/* What being traced through a system call adds to a thread's CPU time, at most. */
#define COST_OF_CALL (50 * MICROSECOND)
/* A debugger's child asks to be traced well within this. */
#define TIME_TO_ASK_FOR_TRACER (10 * MILLISECOND)
enum { MAX_CALLS_PER_SAMPLE = 8, MAX_STATES = 16, DWARF_RAX = 0, DWARF_RDX = 1 };

struct visit {
	struct tracer *tracer;
	struct recorder *recorder;
	struct thread *thread;
	struct proc_stat stat; /* from just before the stop */
	struct hold hold;
	struct burst burst;
	size_t calls;
	uint64_t held; /* in nanoseconds, apart from system calls */
};

bool tracer_init(struct tracer *tracer, struct recorder *recorder)
{
	*tracer = (struct tracer){
		recorder, .samples = malloc(MAX_SAMPLES_PER_STOP * sizeof(struct recorded_sample))};
	return stop_timer_init(&tracer->timer) && alarm_init(&tracer->alarm) && tracer->samples;
}

void tracer_deinit(struct tracer *tracer)
{
	stop_timer_deinit(&tracer->timer);
	alarm_deinit(&tracer->alarm);
	regions_deinit(&tracer->regions);
	free(tracer->samples);
}

static void exempt(struct visit *visit, enum exemption reason)
{
	memcpy(visit->recorder->exempt_names[reason], visit->stat.name, THREAD_NAME_SIZE);
	pace_forfeit(&visit->recorder->pace, &visit->thread->account);
}

/* Ctrl-Z does not reach the recorder, but is meant for it. */
static bool is_suspended(struct recorder *recorder)
{
	uint64_t now = clock_nanoseconds();
	if (now >= recorder->next_look_at_user) {
		struct proc_stat user;
		recorder->is_suspended = proc_read_stat(getppid(), &user) && user.state == 'T';
		recorder->next_look_at_user = now + 10 * MILLISECOND;
	}
	return recorder->is_suspended;
}

/* False for a program that cannot bear a tracer, or not yet. */
static bool may_attach(struct visit *visit)
{
	struct recorder *recorder = visit->recorder;
	struct thread *thread = visit->thread;
	if (is_suspended(recorder)) {
		pace_forfeit(&recorder->pace, &thread->account);
		return false;
	}
	struct module_facts program = {.checks_for_leaks = thread->process->checks_for_leaks};
	if (!is_image_announced(thread->process, &visit->stat))
		program = modules_identify_program(&recorder->modules, thread->tid);
	if (program.checks_for_leaks || program.is_32_bit) {
		exempt(visit, program.checks_for_leaks ? EXEMPT_LEAK_CHECK : EXEMPT_32_BIT);
		return false;
	}
	return !program.uses_ptrace || visit->stat.has_execed ||
	       thread->account.run_time >= TIME_TO_ASK_FOR_TRACER;
}

/* Under the lock. More states than processors would only take turns. */
static void *borrow_state(struct recorder *recorder)
{
	const struct technique *technique = recorder->technique;
	if (!technique->create)
		return NULL;
	if (recorder->spare_states.count == 0 &&
	    recorder->state_count < MIN(workers_available(), (size_t)MAX_STATES) &&
	    vec_reserve(&recorder->spare_states, recorder->state_count + 1)) {
		void *state = NULL;
		struct error *error = technique->create(&state);
		if (!error) {
			recorder->state_count++;
			return state;
		}
		error_destroy(error);
		technique->destroy(state);
	}
	while (recorder->spare_states.count == 0)
		pthread_cond_wait(&recorder->has_changed, &recorder->lock);
	return recorder->spare_states.items[--recorder->spare_states.count];
}

static void return_state(struct recorder *recorder, void *state)
{
	if (!state)
		return;
	recorder->spare_states.items[recorder->spare_states.count++] = state;
	pthread_cond_broadcast(&recorder->has_changed);
}

/* Under the lock. False if the samples cannot be used. */
static bool announce_if_needed(struct visit *visit)
{
	struct recorder *recorder = visit->recorder;
	/* Only the interpreter looks up all the code that it runs. */
	bool found = recorder->technique->create &&
		     is_announced(visit->thread, &visit->stat, &visit->tracer->regions.known);
	if (!found)
		recorder_fail(recorder,
			      announce(recorder->sink, &recorder->modules, visit->thread, &found));
	return found;
}

/* Up to the next system call, at most. Call it under the lock. */
static enum ending follow_path(struct visit *visit, struct stop *stop)
{
	struct recorder *recorder = visit->recorder;
	void *state = borrow_state(recorder);
	struct burst before = visit->burst;
	pthread_mutex_unlock(&recorder->lock);
	regions_forget(stop->regions);
	enum ending ending = recorder->technique->follow(state, stop);
	if (visit->burst.count > before.count)
		regions_find(stop->regions, visit->burst.samples[visit->burst.count - 1].ip);
	pthread_mutex_lock(&recorder->lock);
	return_state(recorder, state);
	if (announce_if_needed(visit))
		return ending;
	visit->burst.count = before.count;
	visit->burst.all_steps = before.all_steps;
	visit->burst.branch_count = 0;
	return ENDING_MEMORY;
}

/*
 * Not those that a tracer changes the outcome of, or that could put other code where the samples so
 * far are.
 */
static bool may_run_through(const struct registers *at_call)
{
	uint64_t number = at_call->values[DWARF_RAX];
	return (at_call->known >> DWARF_RAX & 1) && number != SYS_execve &&
	       number != SYS_execveat && number != SYS_ptrace && number != SYS_exit &&
	       number != SYS_exit_group &&
	       !(number == SYS_mmap && (at_call->values[DWARF_RDX] & PROT_EXEC));
}

/* The thread really runs the path that was foreseen, and the call, and stops again after it. */
static bool run_through_call(struct visit *visit, const struct registers *at_call)
{
	const uint64_t size_of_syscall = 2;
	struct recorder *recorder = visit->recorder;
	if (!may_run_through(at_call) || recorder->must_end ||
	    visit->calls == (visit->burst.wanted + 2) * MAX_CALLS_PER_SAMPLE)
		return false;
	visit->calls++;
	pthread_mutex_unlock(&recorder->lock);
	bool is_back = hold_run_through_call(&visit->hold);
	pthread_mutex_lock(&recorder->lock);
	/* Another thread or the clock may have sent it another way. */
	struct registers now = tracee_registers(&visit->hold.tracee);
	if (now.values[DWARF_RETURN_ADDRESS] !=
		    at_call->values[DWARF_RETURN_ADDRESS] + size_of_syscall ||
	    now.values[DWARF_STACK_POINTER] != at_call->values[DWARF_STACK_POINTER])
		burst_cut(&visit->burst);
	return is_back;
}

static enum ending take_burst(struct visit *visit, size_t wanted)
{
	struct recorder *recorder = visit->recorder;
	struct traced_process *process = visit->thread->process;
	struct regions *regions = &visit->tracer->regions;
	struct chain_source chains = {&recorder->modules, regions};
	/* The kernel leaves the caches cold, and so makes more of the code after it slow. */
	uint64_t longest_skip = recorder->technique->longest_skip *
				(pace_spends_time_in_kernel(&visit->thread->account) ? 3 : 1);
	visit->burst = (struct burst){
		.chains = recorder->options->call_chains ? &chains : NULL,
		.wanted = wanted,
		.usual_steps = process->sampled_steps / MAX(process->sample_count, 1),
		.branches_to_skip =
			longest_skip ? pace_random_below(&recorder->pace, longest_skip) : 0,
		.samples = visit->tracer->samples,
	};
	struct stop stop = {&visit->hold.tracee, regions, &visit->burst,
			    .has_other_threads = visit->stat.thread_count > 1};
	regions_open(regions, visit->thread->process->pid, visit->thread->tid);
	enum ending ending;
	do {
		uint64_t start = clock_nanoseconds();
		ending = follow_path(visit, &stop);
		visit->held += clock_nanoseconds() - start;
	} while (ending == ENDING_SYSTEM_CALL && run_through_call(visit, &stop.last) &&
		 burst_left(&visit->burst) > 0);
	regions_close(regions);
	burst_cut(&visit->burst);
	visit->burst.chains = NULL;
	process->sampled_steps += visit->burst.all_steps;
	process->sample_count += visit->burst.count + visit->burst.empty_count;
	if (stop.ignores_sigtrap)
		exempt(visit, EXEMPT_IGNORES_SIGTRAP);
	return burst_left(&visit->burst) > 0 ? ending : ENDING_NONE;
}

/* A young thread also pays what its short-lived siblings, which are likely alike, were owed. */
static void inherit_credit(struct visit *visit)
{
	struct thread *thread = visit->thread;
	struct traced_process *debtor = family_find_starter(&visit->recorder->family, thread);
	if (!debtor || !thread->is_new || thread->is_announced)
		return;
	int64_t part = MIN(debtor->unpaid, 2 * MAX(thread->account.credit, 0));
	debtor->unpaid -= part;
	thread->account.credit += part;
}

static void sample(struct visit *visit, uint64_t run_time)
{
	struct recorder *recorder = visit->recorder;
	struct record_result *result = &recorder->result;
	struct pace_account *account = &visit->thread->account;
	inherit_credit(visit);
	size_t wanted = MAX(pace_samples_due(&recorder->pace, account), result->samples == 0);
	wanted = MIN(wanted, recorder->technique->most_samples_per_stop);
	if (wanted == 0)
		return;
	result->endings[take_burst(visit, wanted)]++;
	result->stops++;
	result->calls += visit->calls;
	result->nanoseconds_held += visit->held;
	size_t given = wanted - burst_left(&visit->burst);
	pace_charge(&recorder->pace, account, wanted, given * recorder->pace.period);
	size_t taken = visit->burst.count + visit->burst.empty_count;
	for (size_t i = 0; i < visit->burst.count; i++)
		visit->burst.samples[i].period = MAX(given, 1) * recorder->pace.period / taken;

	struct proc_schedstat after;
	if (recorder->technique->runs_the_thread && proc_read_schedstat(visit->thread->tid, &after))
		account->run_time = after.run_time;
	else if (visit->calls && proc_read_schedstat(visit->thread->tid, &after))
		account->run_time += MIN(after.run_time - run_time, visit->calls * COST_OF_CALL);
}

static void account_and_sample(struct visit *visit, enum catch_result caught, uint64_t run_time)
{
	struct recorder *recorder = visit->recorder;
	struct thread *thread = visit->thread;
	thread->was_missed = caught == CATCH_MISSED;
	if (caught == CATCH_REFUSED)
		recorder_refused(recorder, thread);
	if (caught != CATCH_IN_OWN_CODE && caught != CATCH_IN_KERNEL)
		return;
	thread->refusals = 0;
	if (visit->hold.timer)
		pace_catch_up(&thread->account, run_time);
	else
		pace_probed(&recorder->pace, &thread->account, run_time,
			    caught == CATCH_IN_OWN_CODE);
	if (!tracee_is_64_bit(&visit->hold.tracee))
		exempt(visit, EXEMPT_32_BIT);
	else if (caught == CATCH_IN_OWN_CODE)
		sample(visit, run_time);
}

static void deliver(struct visit *visit)
{
	struct recorder *recorder = visit->recorder;
	struct traced_process *process = visit->thread->process;
	const struct burst *burst = &visit->burst;
	if (burst->count == 0 || recorder->is_finished)
		return;
	recorder->result.samples += burst->count;
	for (size_t i = 0; i < burst->count; i++)
		recorder->result.branches += burst->samples[i].branch_count;
	recorder->result.processes += !process->has_samples;
	process->has_samples = true;
	recorder->sink->add_samples(recorder->sink, process->pid, visit->thread->tid,
				    burst->samples, burst->count);
}

/*
 * From attaching to the stop, in the thread's CPU time. It varies, or a thread that has fallen
 * asleep since it was due would always be caught just as it wakes.
 */
static uint64_t choose_delay(struct recorder *recorder, const struct thread *thread)
{
	const struct pace_account *account = &thread->account;
	if (recorder->result.samples == 0) /* the program may have little time left */
		return SHORTEST_DELAY;
	/* The recorder's waking has held up a server's requests, and so changed what it does. */
	bool must_settle = pace_spends_time_in_kernel(account) &&
			   account->run_time > 32 * TIME_TO_SETTLE && !thread->was_missed &&
			   !thread->process->gets_ignored_signals;
	return (must_settle ? TIME_TO_SETTLE : SHORTEST_DELAY) +
	       pace_random_below(&recorder->pace, MIN(DELAY_SPREAD, recorder->pace.interval / 4));
}

bool visit(struct tracer *tracer, struct thread *thread)
{
	struct recorder *recorder = tracer->recorder;
	struct visit visit = {
		tracer,
		recorder,
		thread,
		.hold = {.tracee = {.alarm = &tracer->alarm, .tid = thread->tid},
			 .timer = recorder->watch == &watch_by_timers ? &tracer->timer : NULL,
			 .must_end = &recorder->must_end,
			 .gets_ignored_signals = thread->process->gets_ignored_signals,
			 .awaits_children = family_awaits_children(thread->process)},
	};
	if (thread->has_ended || !proc_read_stat(thread->tid, &visit.stat) || !may_attach(&visit))
		return true;
	uint64_t delay = choose_delay(recorder, thread);

	pthread_mutex_unlock(&recorder->lock);
	enum catch_result caught = hold_catch(&visit.hold, delay);
	struct proc_schedstat times;
	if (caught != CATCH_REFUSED && !proc_read_schedstat(thread->tid, &times))
		caught = CATCH_MISSED;
	pthread_mutex_lock(&recorder->lock);
	account_and_sample(&visit, caught, caught == CATCH_REFUSED ? 0 : times.run_time);
	pthread_mutex_unlock(&recorder->lock);
	bool is_detached = hold_release(&visit.hold);
	pthread_mutex_lock(&recorder->lock);

	thread->process->gets_ignored_signals |= visit.hold.gets_ignored_signals;
	deliver(&visit);
	return is_detached;
}
