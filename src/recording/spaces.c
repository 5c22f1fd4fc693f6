#include "recording/spaces.h"

#include "recording/format.h"

#define HUGE_PAGE_SIZE (2 * MIB)

/* Far above the mappings of a day on a build machine. So many take 1.1 GiB. */
enum { MAX_QUEUED_CHANGES = 1 << 24 };

static bool is_earlier(const struct space_change *a, const struct space_change *b)
{
	return a->time != b->time ? a->time < b->time : a->number < b->number;
}

struct error *address_spaces_queue(struct address_spaces *spaces, const struct space_change *change)
{
	if (spaces->queue.count == MAX_QUEUED_CHANGES)
		return error_fix(
			error_new(FINDING_LIMIT,
				  "there are more than %d mappings and forks to put in order",
				  MAX_QUEUED_CHANGES),
			"record for a shorter time, or only the processes that you need");
	struct space_change added = *change;
	added.number = spaces->arrivals++;
	added.time = MIN(added.time, UINT64_MAX - 1); /* see vec_upper_bound */
	TRY_ALLOC(vec_add(&spaces->queue));
	struct space_change *heap = spaces->queue.items;
	size_t at = spaces->queue.count - 1;
	for (; at > 0 && is_earlier(&added, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = added;
	return NULL;
}

static struct space_change take_earliest(struct address_spaces *spaces)
{
	struct space_change *heap = spaces->queue.items, earliest = heap[0];
	size_t count = --spaces->queue.count, at = 0;
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && is_earlier(&heap[child + 1], &heap[child]);
		if (is_earlier(&heap[count], &heap[child]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = heap[count];
	return earliest;
}

struct error *address_spaces_queue_mapping(struct address_spaces *spaces, const char *path,
					   struct space_change *change)
{
	change->kind = SPACE_MAP;
	change->is_at_stext = strcmp(path, PERF_KERNEL_NAME "_stext") == 0;
	/* simpleperf and old releases of perf give the kernel to process 0. */
	if (starts_with(path, PERF_KERNEL_NAME))
		change->pid = PERF_KERNEL_PID;
	change->file->is_in_kernel = change->pid == PERF_KERNEL_PID;
	return address_spaces_queue(spaces, change);
}

/* The number of versions of the address space that began at or before `time`. */
static size_t versions_until(const struct process *process, uint64_t time)
{
	return vec_upper_bound(&process->history, since, time);
}

struct known_space address_spaces_look_up(const struct address_spaces *spaces, uint32_t pid,
					  uint64_t time)
{
	const struct process *process = map_find(&spaces->processes, &pid);
	size_t versions = process ? versions_until(process, time) : 0;
	struct dated_space version =
		versions ? process->history.items[versions - 1] : (struct dated_space){0};
	uint64_t end = process && versions < process->history.count
			       ? process->history.items[versions].since
			       : UINT64_MAX;
	return (struct known_space){pid, version.since, end - version.since, version.root};
}

struct address_space address_spaces_at(const struct address_spaces *spaces, uint32_t pid,
				       uint64_t time)
{
	return (struct address_space){address_spaces_look_up(spaces, pid, time).root, time};
}

void address_spaces_share(struct address_spaces *spaces)
{
	spaces->shared_editions = spaces->editions;
}

/* Gives the process a new version of its space, which starts as `root`. */
static struct error *add_version(struct address_spaces *spaces, struct process *process,
				 uint64_t time, const struct space_node *root)
{
	size_t earlier = versions_until(process, time);
	if (earlier == 0 || process->history.items[earlier - 1].since < time)
		TRY_ALLOC(vec_insert(&process->history, earlier++));
	process->history.items[earlier - 1] = (struct dated_space){time, (struct space_node *)root};
	process->edition = 0;
	spaces->late_changes += time < spaces->settled_until;
	return NULL;
}

/*
 * A mapping that covers nothing joins the latest version of the space, since the samples before it
 * can tell it by its time. So a process that loads a thousand libraries has one tree, and no
 * copies.
 */
static struct error *overlay(struct address_spaces *spaces, const struct space_change *change,
			     struct space_node node, bool covers)
{
	struct process *process = map_insert(&spaces->processes, &change->pid);
	TRY_ALLOC(process);
	bool is_latest = versions_until(process, change->time) == process->history.count;
	bool may_change = is_latest && process->edition > spaces->shared_editions &&
			  change->time >= spaces->settled_until;
	if (!may_change || (covers && vec_last(&process->history).since < change->time)) {
		TRY(add_version(spaces, process, change->time,
				address_spaces_at(spaces, change->pid, change->time).root));
		process->edition = ++spaces->editions;
	}
	struct dated_space *version =
		&process->history.items[versions_until(process, change->time) - 1];
	struct space_editor editor = {version->root, process->edition, &spaces->arena,
				      &spaces->chance};
	TRY(space_overlay(&editor, node));
	version->root = editor.root;
	process->edition = is_latest ? process->edition : 0;
	return NULL;
}

/* Whether they show the same file at the same distance from its start. */
static bool is_in_line(const struct space_node *a, const struct space_node *b)
{
	return a->file == b->file && a->mapping.target == b->mapping.target &&
	       a->mapping.start - a->mapping.offset == b->mapping.start - b->mapping.offset;
}

static struct error *put_mapping(struct address_spaces *spaces, const struct space_change *change,
				 struct space_node node)
{
	struct mapping *range = &node.mapping;
	if (range->start >= range->end)
		return NULL;
	if (!range->target && !spaces->follows_every_file && !change->file->other_build)
		node.file = NULL;
	struct address_space space = address_spaces_at(spaces, change->pid, change->time);
	const struct space_node *first = address_space_next(space, range->start);
	bool covers = first && first->mapping.start < range->end;
	bool is_there = covers && is_in_line(first, &node) &&
			first->mapping.start <= range->start && first->mapping.end >= range->end;
	if (is_there || (!covers && !node.file))
		return NULL;

	/* A target's pieces are joined, so that a copy of its text is recognised. */
	const struct space_node *below = address_space_node(space, range->start - 1),
				*above = address_space_node(space, range->end);
	if (range->target && below && is_in_line(below, &node)) {
		range->start = below->mapping.start;
		range->offset = below->mapping.offset;
		covers = true;
	}
	if (range->target && above && is_in_line(above, &node)) {
		range->end = above->mapping.end;
		covers = true;
	}
	node.since = change->time;
	return overlay(spaces, change, node, covers);
}

/*
 * Programs copy their hot text to huge pages and put those in its place; perf then sees anonymous
 * memory over the text or, if it attached later, right after a piece of it. If `range` is such a
 * copy, gives it the offset of the text. A copy is whole huge pages, or exactly the text: other
 * anonymous memory, as of a JIT that moves in after dlclose, replaces the text.
 */
static bool adopt_copied_text(struct address_space space, struct space_node *copy)
{
	struct mapping *range = &copy->mapping;
	bool is_huge = (range->start | range->end) % HUGE_PAGE_SIZE == 0;
	for (const struct space_node *node = address_space_next(space, MAX(range->start, 1) - 1);
	     node && node->mapping.start < range->end;
	     node = address_space_next(space, node->mapping.end)) {
		const struct mapping *text = &node->mapping;
		bool is_same = range->start == text->start && range->end == text->end;
		if (!text->target || !(is_same || is_huge))
			continue;
		uint64_t file_start = text->start - MIN(text->offset, text->start);
		range->start = MAX(range->start, file_start);
		range->offset = text->offset + (range->start - text->start);
		range->target = text->target;
		copy->file = node->file;
		return true;
	}
	return false;
}

/* The same, where the copy is listed just before what is left of the text. */
static void adopt_preceding_copy(const struct process *process, struct mapping *text)
{
	if (process->latest_anonymous.end != text->start)
		return;
	uint64_t size = MIN(text->start - process->latest_anonymous.start, text->offset);
	text->start -= size;
	text->offset -= size;
}

static struct error *add_mapping(struct address_spaces *spaces, const struct space_change *change)
{
	struct space_node node = {.mapping = change->mapping, .file = change->file};
	struct mapping *range = &node.mapping;
	if (!change->file->is_in_kernel && (range->target || change->file->is_anonymous)) {
		struct process *process = map_insert(&spaces->processes, &change->pid);
		TRY_ALLOC(process);
		/* A memfd that is named after the program may be that, or a copy of its text. */
		bool may_be_copy =
			change->file->is_anonymous && change->file->match != MATCH_BY_BUILD_ID;
		if (!range->target) {
			process->latest_anonymous.start = range->start;
			process->latest_anonymous.end = range->end;
		}
		struct address_space space = address_spaces_at(spaces, change->pid, change->time);
		if (!(may_be_copy && adopt_copied_text(space, &node)) && range->target) {
			target_adjust_mapping(range->target, range);
			adopt_preceding_copy(process, range);
		}
	}

	/* What lies too far into the file cannot be the target's code. */
	uint64_t room = MAX_CODE_OFFSET + 1 - MIN(range->offset, MAX_CODE_OFFSET + 1);
	if (range->target && range->end - range->start > room) {
		struct space_node rest = {.mapping = {range->start + room, range->end, 0, NULL},
					  .file = node.file};
		range->end = rest.mapping.start;
		TRY(put_mapping(spaces, change, rest));
	}
	return put_mapping(spaces, change, node);
}

/*
 * Without the file, places count from the anchor, and the code ends where other code starts at the
 * latest: a module's size includes data, which may lie anywhere.
 */
static struct error *add_stand_in_mapping(struct address_spaces *spaces, struct space_change change,
					  uint64_t anchor)
{
	uint64_t end = saturating_add(anchor, GIB);
	if (change.mapping.end > anchor && change.mapping.start == anchor)
		end = MIN(end, change.mapping.end);
	struct address_space space = address_spaces_at(spaces, change.pid, change.time);
	for (const struct space_node *node = address_space_next(space, anchor);
	     node && node->mapping.start < end; node = address_space_next(space, node->mapping.end))
		if (node->mapping.target && node->mapping.start > anchor &&
		    node->mapping.offset == 0)
			end = node->mapping.start;
	change.mapping = (struct mapping){anchor, end, 0, change.file->target};
	change.file->base = change.is_at_stext ? FROM_KERNEL_STEXT : FROM_KERNEL_TEXT;
	return add_mapping(spaces, &change);
}

/*
 * A mapping of the kernel or of a module is no window on its file. It says only where one symbol
 * was, and all of the code has slid along with that.
 */
static struct error *add_kernel_mappings(struct address_spaces *spaces, struct space_change change)
{
	const struct recording_target *target = change.file->target;
	bool offset_is_address =
		target->kind == IMAGE_KERNEL && is_kernel_address(change.mapping.offset);
	uint64_t anchor = offset_is_address ? change.mapping.offset : change.mapping.start;
	change.file->is_hidden = !is_kernel_address(anchor);
	if (change.file->is_hidden)
		return NULL;
	if (target->is_stand_in)
		return add_stand_in_mapping(spaces, change, anchor);

	uint64_t slide =
		anchor - (change.is_at_stext ? target->anchors.stext : target->anchors.text);
	vec_each(code, &target->code) {
		if (target->kind == IMAGE_MODULE && code->start >= MODULE_INIT_ADDRESS)
			continue;
		change.mapping = *code;
		change.mapping.start += slide;
		change.mapping.end += slide;
		if (change.mapping.start < change.mapping.end)
			TRY(add_mapping(spaces, &change));
	}
	return NULL;
}

static void note_window(struct mapped_file *file, const struct mapping *mapping)
{
	struct code_window window = {mapping->offset, mapping->end - mapping->start};
	if (window.size > file->window.size) {
		file->window = window;
		file->has_ambiguous_window = false;
	}
	file->has_ambiguous_window |=
		window.size == file->window.size && window.offset != file->window.offset;
}

static struct error *apply_mapping(struct address_spaces *spaces, struct space_change change)
{
	struct recording_target *target = change.file->target;
	if (target && target->is_stand_in && !change.file->is_mapped && change.file->is_in_kernel)
		target->kind = strcmp(change.file->path, PERF_KERNEL_NAME) == 0 ? IMAGE_KERNEL
										: IMAGE_MODULE;
	change.file->is_mapped = true;
	note_window(change.file, &change.mapping);
	change.mapping.target = target;
	return target && target->kind != IMAGE_PROGRAM ? add_kernel_mappings(spaces, change)
						       : add_mapping(spaces, &change);
}

static struct error *apply(struct address_spaces *spaces, struct space_change change)
{
	if (change.kind == SPACE_MAP)
		return apply_mapping(spaces, change);
	struct process *process = map_find(&spaces->processes, &change.pid);
	if (process)
		process->latest_anonymous.start = process->latest_anonymous.end = 0;
	struct process *parent =
		change.kind == SPACE_FORK ? map_find(&spaces->processes, &change.parent) : NULL;
	const struct space_node *root =
		parent ? address_spaces_at(spaces, change.parent, change.time).root : NULL;
	if (parent)
		parent->edition = 0; /* its nodes are now the child's too */
	if (root == address_spaces_at(spaces, change.pid, change.time).root)
		return NULL;
	TRY_ALLOC(process = map_insert(&spaces->processes, &change.pid));
	return add_version(spaces, process, change.time, root);
}

struct error *address_spaces_settle(struct address_spaces *spaces, uint64_t time)
{
	while (address_spaces_are_due(spaces, time))
		TRY(apply(spaces, take_earliest(spaces)));
	spaces->settled_until = MAX(spaces->settled_until, saturating_add(time, 1));
	return NULL;
}

struct error *address_spaces_shorten_queue(struct address_spaces *spaces, size_t count)
{
	while (spaces->queue.count > count) {
		struct space_change change = take_earliest(spaces);
		TRY(apply(spaces, change));
		spaces->settled_until = MAX(spaces->settled_until, change.time);
	}
	return NULL;
}

void address_spaces_deinit(struct address_spaces *spaces)
{
	vec_each(process, &spaces->processes)
		vec_deinit(&process->history);
	map_deinit(&spaces->processes);
	vec_deinit(&spaces->queue);
	arena_deinit(&spaces->arena);
	*spaces = (struct address_spaces){0};
}
