/* What the recorder needs of the files that programs map. Each is read once. Any thread may ask. */
#pragma once

#include "base/map.h"
#include "binary/eh_frame.h"
#include "record/proc.h"

#include <pthread.h>

/* All zero for a file that cannot be read. */
struct module_facts {
	struct build_id build_id;
	uint64_t fingerprint;
	bool is_32_bit;
	bool checks_for_leaks; /* has LeakSanitizer, or needs it */
	bool uses_ptrace;
};

struct modules {
	pthread_mutex_t lock;
	MAP(struct module) files;
	size_t unwind_bytes;
};

/* These look at the file anew, since a build may have replaced it. */
struct module_facts modules_identify(struct modules *modules, pid_t tid,
				     const struct proc_mapping *mapping);
struct module_facts modules_identify_program(struct modules *modules, pid_t tid);
/* False if nothing says how to unwind from `address`, which lies in `mapping`. */
bool modules_find_row(struct modules *modules, pid_t tid, const struct proc_mapping *mapping,
		      uint64_t address, struct unwind_row *row);
void modules_deinit(struct modules *modules);

struct cached_row {
	uint64_t key; /* an offset in the file */
	bool exists;
	struct unwind_row row;
};

struct module {
	struct module_key {
		uint64_t device, inode;
	} key;
	uint64_t version; /* from its size and time */
	struct module_facts facts;

	bool has_read_frames;
	struct eh_frame frames;
	VEC(Elf64_Phdr) segments;
	MAP(struct cached_row) rows;
};
