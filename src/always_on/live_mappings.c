#include "always_on/live_mappings.h"

#include "record/proc.h"
#include "recording/files.h"

#include <sys/mman.h>

/* A batch takes at least a round of perf's, and a record may come two rounds late. */
enum { SWEEPS_AFTER_END = 3 };
/* No record tells of munmap, so a list that grows by this much is checked against /proc. */
enum { UNCHECKED_MAPPINGS = 512 };
enum { MMAP2_EXTRA_SIZE = 32 };

/* A fork shares a list until either process changes it, and the mappings in it for good. */
struct live_mapping {
	size_t references;
	uint64_t start, end;
	bool is_anonymous; /* it may be a copy of the text that it replaces */
	bool is_nameless;  /* and else of no use, as a JIT compiler's output */
	size_t size;
	uint8_t record[];
};

struct mapping_list {
	VEC(struct live_mapping *) list; /* oldest first */
	size_t references, checked_count;
};

static void release_mapping(struct live_mapping *mapping)
{
	if (--mapping->references == 0)
		free(mapping);
}

static void release(struct mapping_list **mappings)
{
	struct mapping_list *own = *mappings;
	*mappings = NULL;
	if (!own || --own->references > 0)
		return;
	vec_each(mapping, &own->list)
		release_mapping(*mapping);
	vec_deinit(&own->list);
	free(own);
}

static void drop(struct mapping_list *mappings, size_t index)
{
	release_mapping(mappings->list.items[index]);
	vec_remove(&mappings->list, index, 1);
}

static struct error *unshare_mappings(struct live_process *process)
{
	if (process->mappings && process->mappings->references == 1)
		return NULL;
	SCOPED(release) struct mapping_list *shared = process->mappings;
	struct mapping_list *own = process->mappings = calloc(1, sizeof(*own));
	TRY_ALLOC(own);
	own->references = 1;
	if (!shared)
		return NULL;
	own->checked_count = shared->checked_count;
	TRY_ALLOC(vec_append(&own->list, (const void *)shared->list.items, shared->list.count));
	vec_each(mapping, &own->list)
		(*mapping)->references++;
	return NULL;
}

/* Of a damaged record, which the reader reports, the range is empty. NULL without memory. */
static struct live_mapping *make_mapping(struct cursor in)
{
	struct live_mapping *mapping = calloc(1, sizeof(*mapping) + cursor_left(&in));
	if (!mapping)
		return NULL;
	mapping->references = 1;
	mapping->size = cursor_left(&in);
	memcpy(mapping->record, in.at, mapping->size);
	uint32_t type = cursor_u32(&in);
	cursor_skip(&in, sizeof(uint32_t) + sizeof(uint64_t));
	uint64_t start = cursor_u64(&in), size = cursor_u64(&in);
	cursor_skip(&in, sizeof(uint64_t) + (type == PERF_RECORD_MMAP2 ? MMAP2_EXTRA_SIZE : 0));
	const char *path = cursor_string(&in);
	if (in.failed)
		return mapping;
	mapping->start = start;
	mapping->end = saturating_add(start, size);
	mapping->is_anonymous = is_anonymous_path(path);
	mapping->is_nameless = starts_with(path, "//anon") || starts_with(path, "[anon");
	return mapping;
}

static bool touches_a_file(const struct mapping_list *mappings, const struct live_mapping *mapping)
{
	vec_each(other, &mappings->list)
		if (!(*other)->is_nameless && (*other)->start <= mapping->end &&
		    (*other)->end >= mapping->start)
			return true;
	return false;
}

static void drop_outdated(struct mapping_list *mappings)
{
	const struct live_mapping *newest = vec_last(&mappings->list);
	for (size_t last = mappings->list.count - 1, i = last; i-- > 0;) {
		const struct live_mapping *older = mappings->list.items[i];
		bool is_replaced = older->start >= newest->start && older->end <= newest->end &&
				   (older->is_nameless || !newest->is_anonymous);
		/* A copy of the text may be listed just before the rest, so it waits one turn. */
		if (is_replaced ||
		    (i + 1 == last && older->is_nameless && !touches_a_file(mappings, older)))
			drop(mappings, i);
	}
}

static bool is_still_mapped(const struct proc_maps *maps, const struct live_mapping *mapping)
{
	vec_each(now, &maps->list)
		if (now->start < mapping->end && now->end > mapping->start)
			return true;
	return false;
}

static bool is_repeated(const struct mapping_list *mappings, size_t index)
{
	struct live_mapping *const *all = mappings->list.items;
	for (size_t i = index + 1; i < mappings->list.count; i++)
		if (all[index]->is_anonymous && all[i]->start == all[index]->start &&
		    all[i]->end == all[index]->end)
			return true;
	return false;
}

static struct error *drop_unmapped(struct mapping_list *mappings, uint32_t pid)
{
	SCOPED(proc_maps_deinit) struct proc_maps maps = {0};
	TRY(proc_read_maps((pid_t)pid, PROT_EXEC, &maps));
	for (size_t i = mappings->list.count; maps.list.count > 0 && i-- > 0;)
		if (!is_still_mapped(&maps, mappings->list.items[i]) || is_repeated(mappings, i))
			drop(mappings, i);
	mappings->checked_count = mappings->list.count;
	return NULL;
}

struct error *live_mappings_add(struct live_mappings *live, uint32_t pid, struct cursor record)
{
	struct live_process *process = map_insert(&live->processes, &pid);
	TRY_ALLOC(process);
	TRY(unshare_mappings(process));
	struct mapping_list *mappings = process->mappings;
	TRY_ALLOC(vec_reserve(&mappings->list, 1));
	struct live_mapping *mapping = make_mapping(record);
	TRY_ALLOC(mapping);
	if (mapping->start == mapping->end) {
		free(mapping);
		return NULL;
	}
	mappings->list.items[mappings->list.count++] = mapping;
	/* The ranges of the kernel and its modules overlap, and replace nothing. */
	if (pid == PERF_KERNEL_PID)
		return NULL;
	drop_outdated(mappings);
	return mappings->list.count > mappings->checked_count + UNCHECKED_MAPPINGS
		       ? drop_unmapped(mappings, pid)
		       : NULL;
}

struct error *live_mappings_fork(struct live_mappings *live, uint32_t pid, uint32_t parent)
{
	struct live_process *child = map_insert(&live->processes, &pid);
	TRY_ALLOC(child);
	const struct live_process *source = map_find(&live->processes, &parent);
	struct mapping_list *inherited = source ? source->mappings : NULL;
	if (inherited)
		inherited->references++;
	release(&child->mappings);
	*child = (struct live_process){pid, .mappings = inherited};
	return NULL;
}

void live_mappings_exec(struct live_mappings *live, uint32_t pid)
{
	struct live_process *process = map_find(&live->processes, &pid);
	if (process)
		release(&process->mappings);
}

void live_mappings_put(const struct live_mappings *live, uint32_t pid, struct writer *out)
{
	const struct live_process *process = map_find(&live->processes, &pid);
	if (!process || !process->mappings)
		return;
	vec_each(mapping, &process->mappings->list) {
		uint64_t start = writer_offset(out);
		put_bytes(out, (*mapping)->record, (*mapping)->size);
		/* It may have been a parent's. */
		writer_patch(out, start + sizeof(struct perf_event_header), &pid, sizeof(pid));
	}
}

/* Records of exits would not do: they are of threads, and perf may lose them. */
struct error *live_mappings_sweep(struct live_mappings *live)
{
	SCOPED(live_mappings_deinit) struct live_mappings before = *live;
	*live = (struct live_mappings){0};
	vec_each(process, &before.processes) {
		unsigned sweeps =
			proc_is_gone((pid_t)process->key) ? process->sweeps_since_end + 1 : 0;
		if (sweeps > SWEEPS_AFTER_END)
			continue;
		struct live_process *kept = map_insert(&live->processes, &process->key);
		TRY_ALLOC(kept);
		*kept = (struct live_process){process->key, process->mappings, sweeps};
		process->mappings = NULL;
	}
	return NULL;
}

void live_mappings_deinit(struct live_mappings *live)
{
	vec_each(process, &live->processes)
		release(&process->mappings);
	map_deinit(&live->processes);
}
