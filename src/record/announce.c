#include "record/announce.h"

#include <sys/mman.h>

static bool has_mapping(const struct proc_maps *maps, const struct proc_mapping *mapping)
{
	const struct proc_mapping *old = proc_maps_find(maps, mapping->start);
	return old && old->start == mapping->start && old->end == mapping->end &&
	       old->offset == mapping->offset && old->inode == mapping->inode &&
	       old->major == mapping->major && old->minor == mapping->minor;
}

bool is_image_announced(const struct traced_process *process, const struct proc_stat *stat)
{
	return process->is_announced &&
	       memcmp(&process->image, &stat->image, sizeof(stat->image)) == 0;
}

bool is_announced(const struct thread *thread, const struct proc_stat *stat,
		  const struct proc_maps *used)
{
	vec_each(mapping, &used->list)
		if ((mapping->protection & PROT_EXEC) &&
		    !has_mapping(&thread->process->maps, mapping))
			return false;
	return thread->is_announced && strcmp(thread->announced_name, stat->name) == 0 &&
	       is_image_announced(thread->process, stat);
}

/* Swaps `maps` with those that the process had. */
static void announce_mappings(struct sink *sink, struct modules *modules, struct thread *thread,
			      struct proc_maps *maps)
{
	struct traced_process *process = thread->process;
	struct proc_maps before = process->maps;
	process->maps = *maps;
	*maps = before;
	vec_each(mapping, &process->maps.list) {
		if (has_mapping(&before, mapping) &&
		    strcmp(proc_maps_find(&before, mapping->start)->path, mapping->path) == 0)
			continue;
		struct module_facts facts = modules_identify(modules, thread->tid, mapping);
		process->checks_for_leaks |= facts.checks_for_leaks;
		sink->add_mapping(sink, process->pid, mapping, &facts.build_id, facts.fingerprint);
	}
}

static void announce_process(struct sink *sink, struct thread *thread, const struct proc_stat *stat)
{
	struct traced_process *process = thread->process;
	if (is_image_announced(process, stat))
		return;
	if (!process->is_announced && process->parent)
		sink->add_thread(sink, process->parent, process->pid, process->pid);
	struct proc_stat first;
	if (thread->tid == process->pid || !proc_read_stat(process->pid, &first))
		first = *stat;
	sink->name_thread(sink, process->pid, process->pid, first.name, first.has_execed);
	if (thread->tid == process->pid)
		memcpy(thread->announced_name, first.name, sizeof(first.name));
	process->is_announced = true;
	process->checks_for_leaks = false;
	process->image = stat->image;
	process->maps.list.count = 0;
}

static void announce_thread(struct sink *sink, struct thread *thread, const struct proc_stat *stat)
{
	pid_t pid = thread->process->pid;
	if (!thread->is_announced && thread->tid != pid)
		sink->add_thread(sink, pid, pid, thread->tid);
	thread->is_announced = true;
	if (strcmp(thread->announced_name, stat->name) != 0)
		sink->name_thread(sink, pid, thread->tid, stat->name, false);
	memcpy(thread->announced_name, stat->name, sizeof(stat->name));
}

struct error *announce(struct sink *sink, struct modules *modules, struct thread *thread,
		       bool *found)
{
	/* Read afresh every time: after dlclose, dlopen may put another library at one address. */
	SCOPED(proc_maps_deinit) struct proc_maps maps = {0};
	struct proc_stat stat;
	TRY(proc_read_maps(thread->tid, PROT_EXEC, &maps));
	*found = maps.list.count > 0 && proc_read_stat(thread->tid, &stat) && stat.image.code_end;
	if (!*found)
		return NULL;
	announce_process(sink, thread, &stat);
	announce_thread(sink, thread, &stat);
	announce_mappings(sink, modules, thread, &maps);
	return NULL;
}
