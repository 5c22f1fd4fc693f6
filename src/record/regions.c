#include "record/regions.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

/* struct procmap_query, which the headers of older systems lack. */
struct query {
	uint64_t size, wanted, address;
	uint64_t start, end, flags, page_size, offset, inode;
	uint32_t major, minor, name_size, build_id_size;
	uint64_t name, build_id;
};

#define QUERY_REQUEST _IOWR('f', 17, struct query)

/* The other flags equal PROT_READ, PROT_WRITE and PROT_EXEC. */
enum { QUERY_SHARED = 8 };

void regions_open(struct regions *regions, pid_t pid, pid_t tid)
{
	struct proc_path path = proc_path(tid, "maps");
	regions->pid = pid;
	regions->tid = tid;
	regions->fd = open(path.text, O_RDONLY | O_CLOEXEC);
	regions_forget(regions);
}

void regions_forget(struct regions *regions)
{
	regions->is_complete = false;
	regions->known.list.count = 0;
}

void regions_close(struct regions *regions)
{
	if (regions->fd >= 0)
		close(regions->fd);
	regions->fd = -1;
}

void regions_deinit(struct regions *regions)
{
	proc_maps_deinit(&regions->known);
	string_pool_deinit(&regions->paths);
}

static void learn(struct regions *regions, uint64_t address)
{
	char name[PATH_MAX];
	struct query query = {.size = sizeof(query),
			      .address = address,
			      .name_size = sizeof(name),
			      .name = (uintptr_t)name};
	if (ioctl(regions->fd, QUERY_REQUEST, &query) != 0) {
		if (errno == ENOENT)
			return;
		regions->is_complete = true;
		error_destroy(proc_read_maps(regions->tid, PROT_NONE, &regions->known));
		return;
	}
	size_t index = vec_lower_bound(&regions->known.list, start, query.start);
	const char *path = query.name_size ? intern(&regions->paths, name) : "";
	struct proc_mapping *mapping = path ? vec_insert(&regions->known.list, index) : NULL;
	if (mapping)
		*mapping = (struct proc_mapping){
			.start = query.start,
			.end = query.end,
			.offset = query.offset,
			.inode = query.inode,
			.major = query.major,
			.minor = query.minor,
			.protection = query.flags & (PROT_READ | PROT_WRITE | PROT_EXEC),
			.flags = query.flags & QUERY_SHARED ? MAP_SHARED : MAP_PRIVATE,
			.path = path,
		};
}

const struct proc_mapping *regions_find(struct regions *regions, uint64_t address)
{
	if (!regions->is_complete && !proc_maps_find(&regions->known, address))
		learn(regions, address);
	return proc_maps_find(&regions->known, address);
}
