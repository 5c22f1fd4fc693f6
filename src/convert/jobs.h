/* The binaries of one run, each from the reading of its samples to its profile. */
#pragma once

#include "convert/formats.h"
#include "convert/search.h"
#include "convert/unwind.h"

#include <stdatomic.h>
#include <sys/stat.h>

struct job {
	struct recording_target target;
	struct conversion conversion;
	const struct format *format;
	struct unwinder unwinder;
	ino_t inode;	   /* of the binary */
	char *fuller_copy; /* the path of one that is less stripped than the first found, or NULL */
	/* One that was sought is opened only when its first call chain comes, or at the end. */
	pthread_mutex_t lock;
	atomic_bool is_open;
	struct error *failure; /* to open it then */
};

/* Set `pattern`, of which each job's conversion is a copy, and `format`; zero the rest. */
struct jobs {
	struct conversion pattern;
	const struct format *format;
	VEC(struct job *) list;
	target_vec targets;
	struct binary_search search;
	text_vec event_names;
	struct string_pool texts;
};

/* Adds a binary that the user named, and opens it. NULL stands for a trial without one. */
MUST_CHECK struct error *jobs_add(struct jobs *jobs, const char *path);
/* Reads every recording once, for all of the jobs. */
MUST_CHECK struct error *jobs_read_recordings(struct jobs *jobs);
void jobs_deinit(struct jobs *jobs);

/* Fails if the recordings had nothing for the job; else measures what they had. */
MUST_CHECK struct error *job_check_samples(struct job *job);
MUST_CHECK struct error *job_open(struct job *job);
/* Fails if the binary lacks what the format needs. */
MUST_CHECK struct error *job_check_binary(struct job *job);
MUST_CHECK struct error *job_make_profile(struct job *job);
/* Frees the binary and its counts. */
void job_close(struct job *job);

/* Damage to a binary has the same remedy wherever it is found. Passes NULL through. */
static inline struct error *with_remedy(struct error *error)
{
	return error_fix_damage(error, "restore or rebuild the file");
}
