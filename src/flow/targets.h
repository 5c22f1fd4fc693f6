/* The binaries of one run as a recording's targets: those that the user named, and those found. */
#pragma once

#include "binary/search.h"
#include "flow/unwind.h"

#include <pthread.h>
#include <stdatomic.h>

struct sampled_binary {
	struct recording_target target;
	struct image image;
	struct unwinder unwinder;
	struct warnings warnings; /* from opening it, unless the set names another place */
	unsigned parts;		  /* enum image_part */
	char *fuller_copy; /* the path of one that is less stripped than the first found, or NULL */

	/* One that was found is opened only when its first call chain comes, or at the end. */
	pthread_mutex_t lock;
	bool is_open;
	atomic_bool is_prepared; /* for call chains */
	struct error *failure;	 /* to open it then */
};

/* Zero `targets`, and set the rest. */
struct sampled_binaries {
	struct target_set targets; /* each is the start of a struct sampled_binary */
	struct binary_search search;
	unsigned parts;		   /* that each needs */
	struct warnings *warnings; /* or NULL, for each to keep its own */
	bool unwinds, keeps_frame_edges;
	size_t chain_depth; /* these two are the unwinder's */
};

static inline struct sampled_binary *binary_of(struct recording_target *target)
{
	return (struct sampled_binary *)target;
}

/* Adds a binary that the user named, and opens it. NULL adds a target that stands for any code. */
MUST_CHECK struct error *sampled_binaries_add(struct sampled_binaries *set, const char *path);
/* From now on, each file that a recording names is looked for, and added. */
void sampled_binaries_seek_all(struct sampled_binaries *set);
/* Whether call chains were lost, since a copy without symbols was mapped before a fuller one. */
bool sampled_binaries_lost_chains(const struct sampled_binaries *set);
/* After reading: ends the unwinding, and puts each fuller copy in place of the first. */
MUST_CHECK struct error *sampled_binaries_settle(struct sampled_binaries *set, bool reads_again);
/* Leaves the set empty, and fit for use. */
void sampled_binaries_deinit(struct sampled_binaries *set);

/* Opens its image, or gives what went wrong when that was tried. */
MUST_CHECK struct error *sampled_binary_open(struct sampled_binary *binary);

/* Fills in what `elf` says. Call target_deinit even after a failure. */
MUST_CHECK struct error *target_describe(struct recording_target *target, const struct elf *elf);
