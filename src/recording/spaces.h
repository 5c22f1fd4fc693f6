/*
 * Where the targets are mapped in each process, and in the kernel, over time.
 *
 * Changes are queued in any order and applied in order of time. Each gives the process a new,
 * immutable address space, so samples need no sorting: each looks up the space of its time.
 */
#pragma once

#include "recording/files.h"

/* Of targets, in one process. A target has a handful. */
enum { MAX_MAPPINGS = 4096 };

struct file_mapping {
	const struct file_mapping *older;
	uint64_t start, end;
	struct mapped_file *file;
};

struct address_space {
	const struct file_mapping *every_file; /* if all are followed, or from another build on */
	size_t count;
	struct mapping mappings[]; /* sorted, and within MAX_CODE_OFFSET */
};

struct space_change {
	uint64_t time;
	enum { SPACE_MAP, SPACE_FORK, SPACE_EXEC } kind;
	uint32_t pid, parent;
	struct mapping mapping; /* executable ones only */
	struct mapped_file *file;
	bool is_at_stext; /* of the kernel's symbols, the mapping starts at _stext, not at _text */
};

struct dated_space {
	uint64_t since;
	const struct address_space *space;
};

struct process {
	uint32_t key; /* its pid */
	VEC(struct dated_space) history;
	struct mapping latest_anonymous;
};

/* Following every file would otherwise search thousands of mappings for each sample of a JIT. */
enum { KNOWN_PAGES = 512 };

struct known_page {
	const struct address_space *space;
	uint64_t page;
	const struct file_mapping *mapping;
};

struct address_spaces {
	bool follows_every_file; /* follow every file, not only the targets */
	VEC(struct space_change) queue;
	MAP(struct process) processes;
	struct arena arena;
	uint64_t settled_until; /* times below this have been looked up */
	uint64_t late_changes;	/* those that came too late for their samples */
	struct known_page known_pages[KNOWN_PAGES];
};

MUST_CHECK struct error *address_spaces_queue(struct address_spaces *spaces,
					      const struct space_change *change);
/* Completes and queues the change of a mapping record, whose file is set. */
MUST_CHECK struct error *address_spaces_queue_mapping(struct address_spaces *spaces,
						      const char *path,
						      struct space_change *change);
/* Applies the queued changes up to and including `time`. */
MUST_CHECK struct error *address_spaces_settle(struct address_spaces *spaces, uint64_t time);
/* NULL for a process that has nothing of interest mapped. */
const struct address_space *address_spaces_at(const struct address_spaces *spaces, uint32_t pid,
					      uint64_t time);
void address_spaces_deinit(struct address_spaces *spaces);

const struct mapping *address_space_find(const struct address_space *space, uint64_t address);
/* Where every file is followed: the file at `address`, or NULL. */
struct mapped_file *address_spaces_file(struct address_spaces *spaces,
					const struct address_space *space, uint64_t address);
