/*
 * What one command or library call has read, and is about to write. Many inputs are found on the
 * way (debug files, notes, jars), so only a list of all that were opened can keep an output off
 * them.
 */
#pragma once

#include "base/error.h"
#include "base/map.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

/* One for each worker, and a folder's own. */
enum { MAX_TEMPORARIES = 512 };

struct guarded_file {
	struct {
		uint64_t device, inode;
	} key;
	bool may_be_replaced;
};

struct file_guard {
	pthread_mutex_t lock;
	MAP(struct guarded_file) inputs;
	_Atomic(char *) temporaries[MAX_TEMPORARIES];
	atomic_bool is_removing;
	atomic_bool has_read_pipe; /* or any other input that cannot be read again */
};

/* A zeroed guard serves the calling thread, and the workers that it starts, until it ends. */
void file_guard_begin(struct file_guard *guard);
void file_guard_end(struct file_guard *guard);
/* NULL if there is none; the rest then do nothing. */
struct file_guard *file_guard_current(void);

MUST_CHECK struct error *file_guard_add_input(const struct stat *file);
/* For an input whose content the output will hold. */
MUST_CHECK struct error *file_guard_allow_replacing(const char *path);
bool file_guard_protects(const struct stat *file);

/* A file or a folder. The guard uses `path` until it is dropped. */
void file_guard_add_temporary(char *path);
void file_guard_drop_temporary(char *path);
/* For a signal handler, on any thread. The process must then end. */
void file_guard_remove_temporaries(struct file_guard *guard);
