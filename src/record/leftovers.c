#include "record/leftovers.h"

#include "base/clock.h"

/*
 * A program that daemonises ends soon after. One that started a helper long before, as a build
 * starts a compiler cache, had work of its own, and the helper may never end.
 */
#define TIME_TO_DAEMONISE (2 * NANOSECONDS_PER_SECOND)
#define TIME_BETWEEN_LOOKS (400 * MILLISECOND)
enum { BUSY_PERCENT = 5 };

static bool is_daemon(const struct leftovers *leftovers, const struct family *family,
		      const struct traced_process *process, pid_t session, struct proc_stat *stat)
{
	if (!proc_read_stat(process->pid, stat) || stat->session == session)
		return false;
	/* An old daemon's new child is no new daemon. */
	for (const struct traced_process *parent;
	     (parent = family_find_process(family, process->parent)) &&
	     parent->found_at < process->found_at;)
		process = parent;
	return process->found_at + TIME_TO_DAEMONISE > leftovers->program_ended_at;
}

bool leftovers_are_worth_following(struct leftovers *leftovers, const struct family *family,
				   pid_t session)
{
	uint64_t now = clock_nanoseconds(), elapsed = now - leftovers->last_look;
	bool is_first_look = !leftovers->program_ended_at;
	if (is_first_look)
		leftovers->program_ended_at = now;
	if (family->processes.count == 0 || (!is_first_look && elapsed < TIME_BETWEEN_LOOKS))
		return family->processes.count > 0;

	leftovers->last_look = now;
	bool goes_on = is_first_look;
	uint64_t used = 0;
	vec_each(member, &family->processes) {
		struct traced_process *process = member->process;
		uint64_t cpu_time = proc_read_cpu_time(process->pid);
		used += cpu_time - MIN(cpu_time, process->cpu_time);
		process->cpu_time = cpu_time;
		struct proc_stat stat = {0};
		if (!goes_on && (is_daemon(leftovers, family, process, session, &stat) ||
				 used * 100 >= elapsed * BUSY_PERCENT)) {
			memcpy(leftovers->followed, stat.name, sizeof(stat.name));
			goes_on = true;
		}
	}
	return goes_on;
}
