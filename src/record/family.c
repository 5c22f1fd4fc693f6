#include "record/family.h"

#include "base/clock.h"

#include <unistd.h>

static size_t place_of(const member_vec *members, pid_t id)
{
	return vec_lower_bound(members, id, (uint64_t)id);
}

static struct family_member find(const member_vec *members, pid_t id)
{
	size_t at = place_of(members, id);
	return at < members->count && members->items[at].id == (uint64_t)id
		       ? members->items[at]
		       : (struct family_member){0};
}

struct traced_process *family_find_process(const struct family *family, pid_t pid)
{
	return find(&family->processes, pid).process;
}

struct thread *family_find_thread(const struct family *family, pid_t tid)
{
	return find(&family->threads, tid).thread;
}

struct traced_process *family_find_starter(const struct family *family, const struct thread *thread)
{
	const struct traced_process *process = thread->process;
	return family_find_process(family,
				   thread->tid == process->pid ? process->parent : process->pid);
}

bool family_awaits_children(const struct traced_process *process)
{
	return process->live_children > 0 ||
	       (process->child_ended_at &&
		clock_nanoseconds() - process->child_ended_at < NANOSECONDS_PER_SECOND);
}

/* Room was reserved. */
static void insert(member_vec *members, struct family_member member)
{
	struct family_member *place = vec_insert(members, place_of(members, (pid_t)member.id));
	if (place)
		*place = member;
}

struct error *family_add(struct family *family, pid_t parent, pid_t pid, pid_t tid,
			 uint64_t born_at)
{
	if (family_find_thread(family, tid))
		return NULL;
	TRY_ALLOC(vec_reserve(&family->processes, 1) && vec_reserve(&family->threads, 1) &&
		  vec_reserve(&family->born, 1));
	struct thread *thread = malloc(sizeof(*thread));
	struct traced_process *process = family_find_process(family, pid);
	if (thread && !process && (process = malloc(sizeof(*process)))) {
		*process = (struct traced_process){
			.pid = pid,
			.parent = parent == family->keeper ? 0 : parent,
			.found_at = family->has_begun ? clock_nanoseconds() : 0};
		insert(&family->processes,
		       (struct family_member){(uint64_t)pid, .process = process});
		struct traced_process *its_parent = family_find_process(family, process->parent);
		if (its_parent)
			its_parent->live_children++;
	}
	if (!thread || !process) {
		free(thread);
		return error_no_memory();
	}
	*thread = (struct thread){.tid = tid,
				  .process = process,
				  .is_new = family->has_begun,
				  .born_at = born_at,
				  .timer = -1};
	process->live_threads++;
	process->references++;
	insert(&family->threads, (struct family_member){(uint64_t)tid, .thread = thread});
	family->born.items[family->born.count++] = thread;
	return NULL;
}

struct error *family_end_thread(struct family *family, struct thread *thread)
{
	TRY_ALLOC(vec_push(&family->ended, thread));
	thread->has_ended = true;
	vec_remove(&family->threads, place_of(&family->threads, thread->tid), 1);
	if (--thread->process->live_threads > 0)
		return NULL;
	vec_remove(&family->processes, place_of(&family->processes, thread->process->pid), 1);
	struct traced_process *parent = family_find_process(family, thread->process->parent);
	if (parent && parent->live_children > 0) {
		parent->live_children--;
		parent->child_ended_at = clock_nanoseconds();
	}
	return NULL;
}

void family_free_thread(struct thread *thread)
{
	if (thread->timer >= 0)
		close(thread->timer);
	if (--thread->process->references == 0) {
		proc_maps_deinit(&thread->process->maps);
		free(thread->process);
	}
	free(thread);
}

void family_deinit(struct family *family)
{
	vec_each(member, &family->threads)
		family_free_thread(member->thread);
	vec_each(thread, &family->ended)
		family_free_thread(*thread);
	vec_deinit(&family->processes);
	vec_deinit(&family->threads);
	vec_deinit(&family->born);
	vec_deinit(&family->ended);
	map_deinit(&family->everyone);
}

/* Appends the live threads of a process to `live`, and adds those that are new. */
static struct error *find_threads(struct family *family, pid_t parent, pid_t pid, number_vec *live)
{
	struct traced_process *process = family_find_process(family, pid);
	struct proc_stat first;
	if (!proc_read_stat(pid, &first) ||
	    (process && process->start_time && process->start_time != first.start_time))
		return NULL;
	SCOPED(vec_deinit) id_vec tids = {0};
	TRY(proc_list_threads(pid, &tids));
	vec_each(tid, &tids) {
		/* A first thread that has ended stays as a zombie while the others run on. */
		if (*tid == pid && proc_has_ended(&first))
			continue;
		TRY(family_add(family, parent, pid, *tid, 0));
		TRY_ALLOC(vec_push(live, (uint64_t)*tid));
	}
	if ((process = family_find_process(family, pid)))
		process->start_time = first.start_time;
	return NULL;
}

/* Those of `pid`, or of any process for 0. */
static struct error *end_others(struct family *family, pid_t pid, number_vec *live)
{
	TRY_ALLOC(numbers_sort_unique(live));
	for (size_t i = family->threads.count; i-- > 0;) {
		struct family_member member = family->threads.items[i];
		if ((!pid || member.thread->process->pid == pid) &&
		    !numbers_include(live, member.id))
			TRY(family_end_thread(family, member.thread));
	}
	return NULL;
}

struct error *family_scan_threads(struct family *family, pid_t pid)
{
	SCOPED(vec_deinit) number_vec live = {0};
	TRY(find_threads(family, 0, pid, &live));
	return end_others(family, pid, &live);
}

static bool has_family_children(const struct family *family, pid_t pid)
{
	return pid && (pid == family->keeper || family_find_process(family, pid));
}

/* Not every kernel has /proc/PID/task/TID/children, so each new process names its parent. */
static struct error *find_children(struct family *family, number_vec *live)
{
	SCOPED(map_deinit) MAP(struct known_process) before = {.map = family->everyone.map};
	SCOPED(vec_deinit) id_vec pids = {0};
	family->everyone.map = (struct map){0};
	TRY(proc_list_processes(&pids));
	pid_t self = getpid();
	vec_each(pid, &pids) {
		const struct known_process *old = map_find(&before, pid);
		struct proc_stat stat = {.parent = old ? old->parent : 0};
		if (*pid == self || family_find_process(family, *pid))
			continue;
		/* The recorded parent may have ended, and its id been reused in the family. */
		if ((!old || has_family_children(family, old->parent)) &&
		    !proc_read_stat(*pid, &stat))
			continue;
		struct known_process *known = map_insert(&family->everyone, pid);
		TRY_ALLOC(known);
		known->parent = stat.parent;
		if (has_family_children(family, stat.parent))
			TRY(find_threads(family, stat.parent, *pid, live));
	}
	return NULL;
}

struct error *family_scan(struct family *family)
{
	SCOPED(vec_deinit) number_vec live = {0};
	for (size_t i = 0; i < family->processes.count; i++)
		TRY(find_threads(family, 0, (pid_t)family->processes.items[i].id, &live));
	TRY(find_children(family, &live));
	return end_others(family, 0, &live);
}
