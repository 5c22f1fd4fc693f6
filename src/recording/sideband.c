#include "recording/sideband.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

/* In MMAP2, the same 24 bytes hold either the device and inode or the build id. */
static void read_file_identity(struct cursor *in, uint16_t misc, struct build_id *id,
			       struct file_stamp *stamp)
{
	uint32_t first = cursor_u32(in);
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		const uint8_t *bytes = cursor_skip(in, PERF_BUILD_ID_SIZE);
		*id = build_id_from(bytes, bytes ? MIN(first & UINT8_MAX, PERF_BUILD_ID_SIZE) : 0);
		return;
	}
	stamp->device = makedev(first, cursor_u32(in));
	stamp->inode = cursor_u64(in);
	stamp->generation = cursor_u64(in);
}

static struct error *queue_mmap(struct address_spaces *spaces, struct mapped_files *files,
				const struct record *record, struct space_change *change)
{
	struct cursor in = record->body;
	change->pid = (uint32_t)cursor_u64(&in);
	change->mapping.start = cursor_u64(&in);
	change->mapping.end = saturating_add(change->mapping.start, cursor_u64(&in));
	change->mapping.offset = cursor_u64(&in);

	struct build_id id = {0};
	struct file_stamp stamp = {0};
	bool is_code = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
	if (record->type == PERF_RECORD_MMAP2) {
		read_file_identity(&in, record->misc, &id, &stamp);
		uint32_t protection = cursor_u32(&in);
		cursor_u32(&in);
		/* Some old versions of perf leave the protection blank. */
		is_code &= protection == 0 || (protection & PROT_EXEC);
	}
	const char *path = cursor_string(&in);
	TRY(cursor_error(&in, "a mapping record"));
	uint32_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (!is_code || change->mapping.start == change->mapping.end ||
	    mode == PERF_RECORD_MISC_GUEST_KERNEL)
		return NULL;
	if (mode == PERF_RECORD_MISC_KERNEL && is_kernel_address(change->mapping.start))
		change->pid = PERF_KERNEL_PID;

	TRY(mapped_files_get_version(files, path, &id, stamp, &change->file));
	return address_spaces_queue_mapping(spaces, path, change);
}

struct error *queue_sideband(struct address_spaces *spaces, struct mapped_files *files,
			     const struct record *record, uint64_t time)
{
	struct space_change change = {.time = time};
	if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
		return queue_mmap(spaces, files, record, &change);

	struct cursor in = record->body;
	bool matters;
	change.pid = cursor_u32(&in);
	if (record->type == PERF_RECORD_COMM) {
		change.kind = SPACE_EXEC;
		matters = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	} else {
		change.kind = SPACE_FORK;
		change.parent = cursor_u32(&in);
		/* A thread shares its space. perf lists all of that of a running process. */
		matters =
			change.pid != change.parent && !(record->misc & PERF_RECORD_MISC_FORK_EXEC);
	}
	TRY(cursor_error(&in, "a process record"));
	return matters ? address_spaces_queue(spaces, &change) : NULL;
}
