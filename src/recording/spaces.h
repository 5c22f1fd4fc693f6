/*
 * Where the targets are mapped in each process, and in the kernel, over time.
 *
 * Changes are queued in any order and applied in order of time. Each process keeps the history of
 * its address space, so samples need no sorting: each looks up the space of its time.
 */
#pragma once

#include "recording/files.h"
#include "recording/space_tree.h"

struct space_change {
	uint64_t time;
	enum { SPACE_MAP, SPACE_FORK, SPACE_EXEC } kind;
	uint32_t pid, parent;
	bool is_at_stext; /* of the kernel's symbols, the mapping starts at _stext, not at _text */
	struct mapping mapping; /* executable ones only */
	struct mapped_file *file;
	uint64_t number; /* in order of arrival */
};

struct dated_space {
	uint64_t since;
	struct space_node *root;
};

struct process {
	uint32_t key;	  /* its pid */
	uint32_t edition; /* of its latest space */
	VEC(struct dated_space) history;
	struct {
		uint64_t start, end;
	} latest_anonymous;
};

struct address_spaces {
	bool follows_every_file;	/* follow every file, not only the targets */
	VEC(struct space_change) queue; /* a heap, with the earliest first */
	uint64_t arrivals;
	MAP(struct process) processes;
	struct arena arena;
	uint64_t chance;
	uint32_t editions, shared_editions; /* those up to the latter no longer change */
	uint64_t settled_until;		    /* times below this have been looked up */
	uint64_t late_changes;		    /* those that came too late for their samples */
};

MUST_CHECK struct error *address_spaces_queue(struct address_spaces *spaces,
					      const struct space_change *change);
/* Completes and queues the change of a mapping record, whose file is set. */
MUST_CHECK struct error *address_spaces_queue_mapping(struct address_spaces *spaces,
						      const char *path,
						      struct space_change *change);

/* Whether settling until then would change anything. */
static inline bool address_spaces_are_due(const struct address_spaces *spaces, uint64_t time)
{
	return spaces->queue.count > 0 && spaces->queue.items[0].time <= time;
}

/* Applies the queued changes up to and including `time`. */
MUST_CHECK struct error *address_spaces_settle(struct address_spaces *spaces, uint64_t time);
/* Applies the earliest until `count` are left, though no sample has asked for them. */
MUST_CHECK struct error *address_spaces_shorten_queue(struct address_spaces *spaces, size_t count);
/* Keeps the spaces that were looked up as they are, for other threads that still use them. */
void address_spaces_share(struct address_spaces *spaces);
/* Empty for a process that has nothing of interest mapped. */
struct address_space address_spaces_at(const struct address_spaces *spaces, uint32_t pid,
				       uint64_t time);
/* The last answer, and the times for which it holds until the next settling. Zero it first. */
struct known_space {
	uint32_t pid;
	uint64_t since, duration;
	const struct space_node *root;
};

struct known_space address_spaces_look_up(const struct address_spaces *spaces, uint32_t pid,
					  uint64_t time);

/* As address_spaces_at, for one sample after another. */
static inline struct address_space address_spaces_recall(const struct address_spaces *spaces,
							 struct known_space *known, uint32_t pid,
							 uint64_t time)
{
	if (known->pid != pid || time - known->since >= known->duration)
		*known = address_spaces_look_up(spaces, pid, time);
	return (struct address_space){known->root, time};
}

void address_spaces_deinit(struct address_spaces *spaces);
