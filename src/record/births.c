#include "record/births.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "record/timer.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* A ring holds about 700 records. Each event takes a descriptor, and a few KiB in the kernel. */
enum { RING_PAGES = 8, MAX_EVENTS = 8192, MAX_RECORD_SIZE = 128 };

#define TIME_TO_KEEP_BIRTHS (60 * NANOSECONDS_PER_SECOND)

static size_t mapped_size(void)
{
	return (1 + RING_PAGES) * (size_t)getpagesize();
}

/* An event that threads inherit can have a ring only if it keeps to one processor. */
static int open_event(pid_t tid, size_t cpu, int signal)
{
	struct perf_event_attr attr = {
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.inherit = 1,
		.task = 1,
		.comm = 1,
		.sample_id_all = 1,
		.watermark = 1,
		.wakeup_watermark = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	return software_event_open(attr, tid, (int)cpu, gettid(), signal);
}

static bool join_ring(struct ring *ring, int event)
{
	if (ring->page)
		return ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0;
	void *page = mmap(NULL, mapped_size(), PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
	if (page != MAP_FAILED)
		*ring = (struct ring){event, page};
	return page != MAP_FAILED;
}

void births_follow(struct births *births, pid_t tid, int signal)
{
	size_t cpus =
		births->rings.count ? births->rings.count : (size_t)sysconf(_SC_NPROCESSORS_CONF);
	/* Half of the descriptors are kept for timers. */
	size_t limit = MIN((size_t)MAX_EVENTS, (size_t)sysconf(_SC_OPEN_MAX) / 2);
	if ((!births->rings.count && !vec_reset(&births->rings, cpus)) ||
	    births->events.count + cpus > limit || !vec_reserve(&births->events, cpus))
		return;
	for (size_t cpu = 0; cpu < cpus; cpu++) {
		int event = open_event(tid, cpu, signal);
		if (event >= 0 && join_ring(&births->rings.items[cpu], event))
			births->events.items[births->events.count++] = event;
		else if (event >= 0)
			close(event);
	}
}

static void copy_from_ring(const struct perf_event_mmap_page *page, uint64_t at, void *to,
			   size_t size)
{
	const uint8_t *data = (const uint8_t *)page + page->data_offset;
	size_t start = at % page->data_size, first = MIN(size, page->data_size - start);
	memcpy(to, data + start, first);
	memcpy((uint8_t *)to + first, data, size - first);
}

static struct error *read_ring(struct births *births, struct perf_event_mmap_page *page,
			       bool *has_gap)
{
	uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), at = page->data_tail;
	for (struct perf_event_header header; at < head; at += header.size) {
		uint8_t body[MAX_RECORD_SIZE];
		copy_from_ring(page, at, &header, sizeof(header));
		size_t size = MIN(header.size - sizeof(header), sizeof(body));
		copy_from_ring(page, at + sizeof(header), body, size);
		*has_gap |= header.type == PERF_RECORD_LOST;
		if (header.type != PERF_RECORD_FORK && header.type != PERF_RECORD_EXIT &&
		    !(header.type == PERF_RECORD_COMM &&
		      (header.misc & PERF_RECORD_MISC_COMM_EXEC)))
			continue;
		struct cursor in = cursor_over(body, size, 0);
		struct task_event event = {
			load_number(body + size - sizeof(uint64_t), sizeof(uint64_t)), header.type,
			.pid = (pid_t)cursor_u32(&in)};
		event.parent = (pid_t)cursor_u32(&in);
		event.tid = (pid_t)cursor_u32(&in);
		event.parent_tid = (pid_t)cursor_u32(&in);
		TRY_ALLOC(vec_push(&births->news, event));
	}
	__atomic_store_n(&page->data_tail, at, __ATOMIC_RELEASE);
	return NULL;
}

/* An exec in any other thread than the first ends that one, and takes over its id. */
static struct error *follow_exec(struct family *family, pid_t pid)
{
	if (family_find_thread(family, pid))
		return NULL;
	TRY(family_scan_threads(family, pid));
	struct thread *first = family_find_thread(family, pid);
	if (first)
		first->is_new = false;
	return NULL;
}

static struct error *apply(struct family *family, const struct task_event *event)
{
	if (event->type == PERF_RECORD_FORK) {
		struct thread *starter = family_find_thread(family, event->parent_tid);
		if (starter)
			starter->has_started_others = true;
		return family_add(family, event->parent, event->pid, event->tid, event->time);
	}
	if (event->type == PERF_RECORD_COMM)
		return follow_exec(family, event->pid);
	struct thread *thread = family_find_thread(family, event->tid);
	if (!thread)
		return NULL;
	thread->ended_at = event->time;
	return family_end_thread(family, thread);
}

struct error *births_apply(struct births *births, struct family *family, bool *has_gap)
{
	births->news.count = 0;
	vec_each(ring, &births->rings)
		if (ring->page)
			TRY(read_ring(births, ring->page, has_gap));
	TRY_ALLOC(vec_sort_by(&births->news, time));
	vec_each(event, &births->news)
		TRY(apply(family, event));
	return NULL;
}

bool births_meet(const struct births *births, struct family *family, struct thread *thread)
{
	thread->is_unheard = births->has_unheard && !thread->born_at;
	struct traced_process *starter = family_find_starter(family, thread);
	if (thread->is_unheard && starter)
		starter->keeps_births_until = clock_nanoseconds() + TIME_TO_KEEP_BIRTHS;
	return thread->is_unheard;
}

static bool may_go_unheard(const struct thread *thread, uint64_t now)
{
	return thread->switches_often && !thread->has_started_others &&
	       now >= thread->process->keeps_births_until;
}

/* An inherited event cannot be taken off one thread, so all are replaced. */
static struct error *replace_events(struct births *births, struct family *family, int signal,
				    uint64_t now)
{
	SCOPED(births_deinit) struct births old = *births;
	*births = (struct births){.has_unheard = true};
	/* These come first, in case the limit is reached. */
	vec_each(member, &family->threads)
		if (member->thread->has_started_others)
			births_follow(births, member->thread->tid, signal);
	vec_each(member, &family->threads) {
		struct thread *thread = member->thread;
		thread->is_unheard = may_go_unheard(thread, now);
		if (!thread->is_unheard && !thread->has_started_others)
			births_follow(births, thread->tid, signal);
	}
	/* What was born meanwhile may have inherited only the old events. */
	bool has_gap = false;
	size_t known = family->born.count;
	TRY(births_apply(&old, family, &has_gap));
	for (size_t i = known; i < family->born.count; i++)
		births_follow(births, family->born.items[i]->tid, signal);
	return NULL;
}

struct error *births_review(struct births *births, struct family *family, int signal)
{
	uint64_t now = clock_nanoseconds();
	vec_each(member, &family->threads)
		if (member->thread->is_unheard != may_go_unheard(member->thread, now))
			return replace_events(births, family, signal, now);
	return NULL;
}

void births_deinit(struct births *births)
{
	vec_each(ring, &births->rings)
		if (ring->page)
			munmap(ring->page, mapped_size());
	vec_each(event, &births->events)
		close(*event);
	vec_deinit(&births->rings);
	vec_deinit(&births->events);
	vec_deinit(&births->news);
}
