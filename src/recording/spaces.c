#include "recording/spaces.h"

#include "recording/format.h"

#define HUGE_PAGE_SIZE (2 * MIB)

static const struct address_space empty_space;

struct error *address_spaces_queue(struct address_spaces *spaces, const struct space_change *change)
{
	TRY_ALLOC(vec_push(&spaces->queue, *change));
	return NULL;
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

const struct address_space *address_spaces_at(const struct address_spaces *spaces, uint32_t pid,
					      uint64_t time)
{
	const struct process *process = map_find(&spaces->processes, &pid);
	size_t versions = process ? versions_until(process, time) : 0;
	return versions ? process->history.items[versions - 1].space : NULL;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
	struct vec mappings = {.items = (void *)space->mappings, .count = space->count};
	size_t after =
		vec_lower_bound_raw(&mappings, sizeof(struct mapping),
				    offsetof(struct mapping, start), saturating_add(address, 1));
	return after && address < space->mappings[after - 1].end ? &space->mappings[after - 1]
								 : NULL;
}

struct mapped_file *address_spaces_file(struct address_spaces *spaces,
					const struct address_space *space, uint64_t address)
{
	if (!space)
		return NULL;
	uint64_t page = address / (4 * KIB);
	struct known_page *known =
		&spaces->known_pages[hash_mix((uintptr_t)space, page) % KNOWN_PAGES];
	const struct file_mapping *at =
		known->space == space && known->page == page ? known->mapping : space->every_file;
	while (at && (address < at->start || address >= at->end))
		at = at->older;
	if (at)
		*known = (struct known_page){space, page, at};
	return at ? at->file : NULL;
}

/* An address space in the making. One change can split one mapping and add another. */
struct draft {
	size_t count;
	struct mapping mappings[MAX_MAPPINGS + 2];
};

/* Appends the part of `mapping` from `start` up to `end`, joining it to its neighbour. */
static void draft_append(struct draft *draft, const struct mapping *mapping, uint64_t start,
			 uint64_t end)
{
	struct mapping part = {MAX(start, mapping->start), MIN(end, mapping->end), mapping->offset,
			       mapping->target};
	part.offset += part.start - mapping->start;
	if (part.start >= part.end || part.offset > MAX_CODE_OFFSET)
		return;
	part.end = part.start + MIN(part.end - part.start, MAX_CODE_OFFSET + 1 - part.offset);

	struct mapping *last = draft->count ? &draft->mappings[draft->count - 1] : NULL;
	if (last && last->end == part.start && last->target == part.target &&
	    last->offset + (last->end - last->start) == part.offset)
		last->end = part.end;
	else
		draft->mappings[draft->count++] = part;
}

/* `space` with a hole at `range`, which is filled if it shows a target. */
static void draft_overlay(struct draft *draft, const struct address_space *space,
			  const struct mapping *range)
{
	draft->count = 0;
	for (size_t i = 0; i < space->count; i++)
		draft_append(draft, &space->mappings[i], 0, range->start);
	if (range->target)
		draft_append(draft, range, 0, UINT64_MAX);
	for (size_t i = 0; i < space->count; i++)
		draft_append(draft, &space->mappings[i], range->end, UINT64_MAX);
}

/*
 * Programs copy their hot text to huge pages and put those in its place; perf then sees anonymous
 * memory over the text or, if it attached later, right after a piece of it. If `range` is such a
 * copy, gives it the offset of the text. A copy is whole huge pages, or exactly the text: other
 * anonymous memory, as of a JIT that moves in after dlclose, replaces the text.
 */
static bool adopt_copied_text(const struct address_space *space, struct mapping *range)
{
	bool is_huge = (range->start | range->end) % HUGE_PAGE_SIZE == 0;
	for (size_t i = 0; i < space->count; i++) {
		const struct mapping *text = &space->mappings[i];
		bool is_same = range->start == text->start && range->end == text->end;
		bool touches = range->start <= text->end && range->end > text->start;
		if (!is_same && !(is_huge && touches))
			continue;
		uint64_t file_start = text->start - MIN(text->offset, text->start);
		range->start = MAX(range->start, file_start);
		range->offset = text->offset + (range->start - text->start);
		range->target = text->target;
		return true;
	}
	return false;
}

/* The same, where the copy is listed just before what is left of the text. */
static void adopt_preceding_copy(const struct mapping *anonymous, struct mapping *text)
{
	if (anonymous->end != text->start)
		return;
	uint64_t size = MIN(anonymous->end - anonymous->start, text->offset);
	text->start -= size;
	text->offset -= size;
}

static struct error *draft_mapping(struct address_spaces *spaces, const struct space_change *change,
				   const struct address_space *before, struct draft *draft)
{
	struct mapping range = change->mapping;
	if (!change->file->is_in_kernel && (range.target || change->file->is_anonymous)) {
		struct process *process = map_insert(&spaces->processes, &change->pid);
		TRY_ALLOC(process);
		/* A memfd that is named after the program may be that, or a copy of its text. */
		bool may_be_copy =
			change->file->is_anonymous && change->file->match != MATCH_BY_BUILD_ID;
		if (!range.target)
			process->latest_anonymous = range;
		if (!(may_be_copy && adopt_copied_text(before, &range)) && range.target) {
			target_adjust_mapping(range.target, &range);
			adopt_preceding_copy(&process->latest_anonymous, &range);
		}
	}
	draft_overlay(draft, before, &range);
	if (draft->count <= MAX_MAPPINGS)
		return NULL;
	return error_fix(error_new(FINDING_LIMIT,
				   "process %" PRId32
				   " maps the wanted code in more than %d places",
				   (int32_t)change->pid, MAX_MAPPINGS),
			 "pick another process with --pid, or fewer binaries with -b");
}

/* Replaces `*space` with what a new mapping makes of it. */
static struct error *add_mapping(struct address_spaces *spaces, const struct space_change *change,
				 const struct address_space **space)
{
	const struct address_space *before = *space ? *space : &empty_space;
	struct draft draft;
	TRY(draft_mapping(spaces, change, before, &draft));
	size_t size = draft.count * sizeof(*draft.mappings);
	bool follows_files =
		spaces->follows_every_file || change->file->other_build || before->every_file;
	if (!follows_files && draft.count == before->count &&
	    memcmp(draft.mappings, before->mappings, size) == 0)
		return NULL;

	struct address_space *after = arena_alloc(&spaces->arena, sizeof(*after) + size);
	TRY_ALLOC(after);
	after->count = draft.count;
	memcpy(after->mappings, draft.mappings, size);
	if (follows_files) {
		struct file_mapping newest = {before->every_file, change->mapping.start,
					      change->mapping.end, change->file};
		after->every_file = arena_copy(&spaces->arena, &newest, sizeof(newest));
		TRY_ALLOC(after->every_file);
	}
	*space = after;
	return NULL;
}

/*
 * Without the file, places count from the anchor, and the code ends where other code starts at the
 * latest: a module's size includes data, which may lie anywhere.
 */
static struct error *add_stand_in_mapping(struct address_spaces *spaces, struct space_change change,
					  uint64_t anchor, const struct address_space **space)
{
	uint64_t end = saturating_add(anchor, GIB);
	if (change.mapping.end > anchor && change.mapping.start == anchor)
		end = MIN(end, change.mapping.end);
	for (size_t i = 0; *space && i < (*space)->count; i++) {
		const struct mapping *other = &(*space)->mappings[i];
		if (other->start > anchor && other->offset == 0)
			end = MIN(end, other->start);
	}
	change.mapping = (struct mapping){anchor, end, 0, change.file->target};
	change.file->base = change.is_at_stext ? FROM_KERNEL_STEXT : FROM_KERNEL_TEXT;
	return add_mapping(spaces, &change, space);
}

/*
 * A mapping of the kernel or of a module is no window on its file. It says only where one symbol
 * was, and all of the code has slid along with that.
 */
static struct error *add_kernel_mappings(struct address_spaces *spaces, struct space_change change,
					 const struct address_space **space)
{
	const struct recording_target *target = change.file->target;
	bool offset_is_address =
		target->kind == IMAGE_KERNEL && is_kernel_address(change.mapping.offset);
	uint64_t anchor = offset_is_address ? change.mapping.offset : change.mapping.start;
	change.file->is_hidden = !is_kernel_address(anchor);
	if (change.file->is_hidden)
		return NULL;
	if (target->is_stand_in)
		return add_stand_in_mapping(spaces, change, anchor, space);

	uint64_t slide =
		anchor - (change.is_at_stext ? target->anchors.stext : target->anchors.text);
	vec_each(code, &target->code) {
		if (target->kind == IMAGE_MODULE && code->start >= MODULE_INIT_ADDRESS)
			continue;
		change.mapping = *code;
		change.mapping.start += slide;
		change.mapping.end += slide;
		if (change.mapping.start < change.mapping.end)
			TRY(add_mapping(spaces, &change, space));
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

static struct error *apply_mapping(struct address_spaces *spaces, struct space_change change,
				   const struct address_space **space)
{
	struct recording_target *target = change.file->target;
	if (target && target->is_stand_in && !change.file->is_mapped && change.file->is_in_kernel)
		target->kind = strcmp(change.file->path, PERF_KERNEL_NAME) == 0 ? IMAGE_KERNEL
										: IMAGE_MODULE;
	change.file->is_mapped = true;
	note_window(change.file, &change.mapping);
	change.mapping.target = target;
	return target && target->kind != IMAGE_PROGRAM ? add_kernel_mappings(spaces, change, space)
						       : add_mapping(spaces, &change, space);
}

static struct error *apply(struct address_spaces *spaces, const struct space_change *change)
{
	const struct address_space *before = address_spaces_at(spaces, change->pid, change->time);
	const struct address_space *after = NULL;
	if (change->kind == SPACE_MAP) {
		after = before;
		TRY(apply_mapping(spaces, *change, &after));
	} else {
		struct process *process = map_find(&spaces->processes, &change->pid);
		if (process)
			process->latest_anonymous = (struct mapping){0};
		if (change->kind == SPACE_FORK)
			after = address_spaces_at(spaces, change->parent, change->time);
	}
	if (after == before)
		return NULL;

	spaces->late_changes += change->time < spaces->settled_until;
	struct process *process = map_insert(&spaces->processes, &change->pid);
	TRY_ALLOC(process);
	struct dated_space *version =
		vec_insert(&process->history, versions_until(process, change->time));
	TRY_ALLOC(version);
	*version = (struct dated_space){change->time, after};
	return NULL;
}

struct error *address_spaces_settle(struct address_spaces *spaces, uint64_t time)
{
	TRY_ALLOC(vec_sort_by(&spaces->queue, time));
	size_t due = 0;
	for (; due < spaces->queue.count && spaces->queue.items[due].time <= time; due++)
		TRY(apply(spaces, &spaces->queue.items[due]));
	vec_remove(&spaces->queue, 0, due);
	spaces->settled_until = MAX(spaces->settled_until, saturating_add(time, 1));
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
