#include "recording/script_spaces.h"

#include <sys/sysmacros.h>

enum { SHARED_PID = 0 };

static struct error *map(struct reading *reading, const char *path, struct space_change change)
{
	TRY(address_spaces_queue_mapping(&reading->spaces, path, &change));
	return address_spaces_shorten_queue(&reading->spaces, 0);
}

static void note_code(struct script_spaces *spaces, const struct mapping *code)
{
	if (!is_kernel_address(code->start) &&
	    (!spaces->lowest_code || code->start < spaces->lowest_code))
		spaces->lowest_code = code->start;
}

static struct error *map_shared(struct script_spaces *spaces, const char *path,
				struct space_change change)
{
	const struct mapped_file *file = change.file;
	change.file->is_mapped = true;
	return file->target || file->other_build ? map(spaces->reading, path, change) : NULL;
}

/* A process starts with what is shared, since it may have inherited that. */
static struct error *add_process(struct script_spaces *spaces, uint32_t pid)
{
	if (script_knows_process(spaces, pid))
		return NULL;
	TRY_ALLOC(map_insert(&spaces->processes, &pid));
	return address_spaces_queue(
		&spaces->reading->spaces,
		&(struct space_change){.kind = SPACE_FORK, .pid = pid, .parent = SHARED_PID});
}

/* " <0123abcd>", or " 08:01 42 0", or nothing. */
static struct error *find_file(struct reading *reading, const char *path, const char *at,
			       struct mapped_file **file)
{
	struct build_id id = build_id_from_text(scan_text(&at, " <") ? at : "");
	struct file_stamp stamp = {0};
	uint64_t major, minor;
	if (scan_text(&at, " ") && scan_hex(&at, &major) && scan_text(&at, ":") &&
	    scan_hex(&at, &minor) && scan_text(&at, " ") && scan_decimal(&at, &stamp.inode) &&
	    scan_text(&at, " ") && scan_decimal(&at, &stamp.generation))
		stamp.device = makedev((unsigned)major, (unsigned)minor);
	return mapped_files_get_version(&reading->files, path, &id, stamp, file);
}

struct error *script_read_mapping(struct script_spaces *spaces, const struct script_lines *lines,
				  const char *line, const char *record)
{
	const char *at = record + strlen("PERF_RECORD_MMAP");
	scan_text(&at, "2");
	scan_blanks(&at);
	bool is_kernel = scan_text(&at, "-");
	uint64_t pid, size;
	struct space_change change = {.pid = is_kernel ? PERF_KERNEL_PID : SHARED_PID};
	struct mapping *mapping = &change.mapping;
	const char *rest = strstr(at, "]: ");
	if (!scan_decimal(&at, &pid) || !(at = strchr(at, '[')) || !scan_text(&at, "[") ||
	    !scan_hex(&at, &mapping->start) || !scan_text(&at, "(") || !scan_hex(&at, &size) ||
	    !scan_text(&at, ") @ ") || !scan_hex(&at, &mapping->offset) || !rest)
		return script_lines_error(
			lines, "a mapping such as 7/7: [0x1000(0x2000) @ 0]: x /path", record);
	mapping->end = saturating_add(mapping->start, size);
	spaces->has_mappings = true;

	const char *protection = rest + strlen("]: ");
	size_t length = strcspn(protection, " ");
	if (!memchr(protection, 'x', length) || !protection[length] || size == 0)
		return NULL;
	const char *path = protection + length + 1;
	note_code(spaces, mapping);
	bool has_own_space = !is_kernel && pid != SHARED_PID && pid <= INT32_MAX &&
			     strpbrk(line, "0123456789") < record;
	spaces->has_process_alone |= has_own_space && line + strspn(line, " 0123456789") == record;
	if (has_own_space)
		TRY(add_process(spaces, (uint32_t)pid));
	if (!is_kernel && !wants_process(spaces->reading->options, (uint32_t)pid)) {
		spaces->has_other_processes = true;
		return NULL;
	}
	TRY(find_file(spaces->reading, path, at, &change.file));
	TRY(map_shared(spaces, path, change));
	change.pid = (uint32_t)pid;
	return has_own_space ? map(spaces->reading, path, change) : NULL;
}

bool script_knows_process(const struct script_spaces *spaces, uint64_t pid)
{
	return pid <= INT32_MAX && map_find(&spaces->processes, &(uint32_t){(uint32_t)pid});
}

bool script_wants_sample(struct script_spaces *spaces, const struct script_columns *columns)
{
	if (wants_process(spaces->reading->options, columns->process))
		return true;
	bool is_doubtful = !columns->is_pid && !script_knows_process(spaces, columns->process);
	spaces->has_doubtful_samples |= is_doubtful;
	return is_doubtful;
}

/* Only a lone binary that is not position-independent can do without its mappings. */
static struct error *assume_fixed_mappings(struct script_spaces *spaces, size_t line_number)
{
	struct reading *reading = spaces->reading;
	const struct recording_target *target = lone_target(reading->options);
	spaces->has_mappings = true;
	if (target && !target->path)
		return NULL;
	if (!target || target->is_position_independent)
		return error_fix(error_new(FINDING_UNMAPPED,
					   "line %zu: samples come before any mapping, so it is "
					   "unknown where %s was loaded",
					   line_number, target ? target->path : "each binary"),
				 "add --show-mmap-events to `perf script`");
	spaces->are_assumed = true;
	const char *path = target->kind == IMAGE_KERNEL ? PERF_KERNEL_NAME : target->path;
	struct space_change change = {
		.mapping = {.start = target->anchors.text, .end = UINT64_MAX}};
	TRY(mapped_files_get(&reading->files, path, NULL, &change.file));
	if (target->kind == IMAGE_KERNEL)
		return map_shared(spaces, path, change);
	vec_each(code, &target->code) {
		change.mapping = *code;
		note_code(spaces, code);
		TRY(map_shared(spaces, path, change));
	}
	return NULL;
}

static struct address_space space_of(const struct script_spaces *spaces,
				     const struct script_columns *columns)
{
	uint32_t pid =
		script_knows_process(spaces, columns->process) ? columns->process : SHARED_PID;
	return address_spaces_at(&spaces->reading->spaces, pid, 0);
}

struct error *script_place_sample(struct script_spaces *spaces,
				  const struct script_columns *columns, size_t line_number,
				  struct perf_sample *sample)
{
	if (!spaces->has_mappings)
		TRY(assume_fixed_mappings(spaces, line_number));
	sample->space = space_of(spaces, columns);
	sample->kernel_space = address_spaces_at(&spaces->reading->spaces, PERF_KERNEL_PID, 0);
	return NULL;
}

struct error *script_find_space(struct script_spaces *spaces, const struct script_columns *columns,
				struct address_space *space)
{
	const struct recording_target *target = lone_target(spaces->reading->options);
	if (!spaces->has_mappings && target && !target->is_position_independent)
		TRY(assume_fixed_mappings(spaces, 0));
	*space = space_of(spaces, columns);
	return NULL;
}

struct error *script_warn_of_processes(const struct script_spaces *spaces)
{
	if (!spaces->has_other_processes || !spaces->has_doubtful_samples)
		return NULL;
	return warn(spaces->reading->warnings,
		    error_fix(error_new(FINDING_PID_IN_TEXT,
					"%s has several processes, and samples that name none: "
					"--pid cannot leave out those at the same addresses",
					spaces->reading->name),
			      "give perf.data, or add the columns pid,tid to `perf script -F`"));
}

void script_spaces_deinit(struct script_spaces *spaces)
{
	map_deinit(&spaces->processes);
}
