#include "record/proc.h"

#include "base/clock.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_PARENT = 4,
	STAT_SESSION = 6,
	STAT_FLAGS = 9,
	STAT_USER_TIME = 14,
	STAT_CHILDREN_SYSTEM_TIME = 17,
	STAT_THREAD_COUNT = 20,
	STAT_START_TIME = 22,
	STAT_CODE_START = 26,
	STAT_CODE_END = 27,
	STAT_STACK_START = 28,
	STAT_CPU = 39,
};

enum { FLAG_FORKED_WITHOUT_EXEC = 0x40, SECCOMP_FILTER = 2 };

/* Not /proc/TID, where stat would add up the whole process. */
struct proc_path proc_path(pid_t tid, const char *format, ...)
{
	struct proc_path path;
	size_t length =
		(size_t)snprintf(path.text, sizeof(path.text), "/proc/%d/task/%d/", tid, tid);
	va_list values;
	va_start(values, format);
	(void)vsnprintf(path.text + length, sizeof(path.text) - length, format, values);
	va_end(values);
	return path;
}

static bool read_small_file(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	ssize_t length = read(fd, text, size - 1);
	close(fd);
	text[MAX(length, 0)] = '\0';
	return length > 0;
}

bool proc_read_number(const char *path, uint64_t *number)
{
	char text[32];
	if (!read_small_file(path, text, sizeof(text)))
		return false;
	*number = strtoull(text, NULL, 10);
	return true;
}

bool proc_read_schedstat(pid_t tid, struct proc_schedstat *times)
{
	char text[96], *at = text;
	struct proc_path path = proc_path(tid, "schedstat");
	if (!read_small_file(path.text, text, sizeof(text)))
		return false;
	times->run_time = strtoull(at, &at, 10);
	times->wait_time = strtoull(at, &at, 10);
	times->turns = strtoull(at, &at, 10);
	return true;
}

bool proc_read_system_call(pid_t tid, struct system_call *call)
{
	char text[256], *at = text;
	struct proc_path path = proc_path(tid, "syscall");
	*call = (struct system_call){.number = UINT64_MAX};
	if (!read_small_file(path.text, text, sizeof(text)))
		return true;
	call->number = strtoull(at, &at, 10);
	for (size_t i = 0; i < ARRAY_SIZE(call->arguments); i++)
		call->arguments[i] = strtoull(at, &at, 16);
	return !starts_with(text, "running");
}

uint64_t proc_read_auxiliary(pid_t tid, uint64_t type)
{
	uint64_t entries[64][2] = {0};
	struct proc_path path = proc_path(tid, "auxv");
	read_small_file(path.text, (char *)entries, sizeof(entries));
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		if (entries[i][0] == type)
			return entries[i][1];
	return 0;
}

bool proc_has_same_clocks(pid_t pid)
{
	char own[128] = "", theirs[128] = "";
	struct proc_path path;
	(void)snprintf(path.text, sizeof(path.text), "/proc/%d/timens_offsets", pid);
	read_small_file("/proc/self/timens_offsets", own, sizeof(own));
	read_small_file(path.text, theirs, sizeof(theirs));
	return strcmp(own, theirs) == 0;
}

bool proc_is_gone(pid_t pid)
{
	return pid > 0 && getpgid(pid) < 0 && errno == ESRCH;
}

uint64_t proc_newest_id(void)
{
	char text[128];
	const char *last =
		read_small_file("/proc/loadavg", text, sizeof(text)) ? strrchr(text, ' ') : NULL;
	return last ? strtoull(last, NULL, 10) : 0;
}

struct stat_line {
	char text[2 * KIB];
	const char *name, *name_end;
	uint64_t fields[STAT_CPU + 1];
};

static bool read_stat_line(const char *path, struct stat_line *line)
{
	if (!read_small_file(path, line->text, sizeof(line->text)))
		return false;
	/* The name may itself hold spaces and parentheses. */
	char *open = strchr(line->text, '('), *close = strrchr(line->text, ')');
	if (!open || !close || close < open || strlen(close) < strlen(") R"))
		return false;
	line->name = open + 1;
	line->name_end = close;
	char *at = close + strlen(") R");
	for (size_t i = STAT_PARENT; i < ARRAY_SIZE(line->fields); i++)
		line->fields[i] = strtoull(at, &at, 10);
	return true;
}

bool proc_read_stat(pid_t tid, struct proc_stat *stat)
{
	struct stat_line line;
	struct proc_path path = proc_path(tid, "stat");
	if (!read_stat_line(path.text, &line))
		return false;
	const uint64_t *fields = line.fields;
	*stat = (struct proc_stat){
		.state = line.name_end[2],
		.parent = (pid_t)fields[STAT_PARENT],
		.session = (pid_t)fields[STAT_SESSION],
		.has_execed = !(fields[STAT_FLAGS] & FLAG_FORKED_WITHOUT_EXEC),
		.thread_count = fields[STAT_THREAD_COUNT],
		.cpu = fields[STAT_CPU],
		.start_time = fields[STAT_START_TIME],
		.image = {fields[STAT_CODE_START], fields[STAT_CODE_END], fields[STAT_STACK_START]},
	};
	memcpy(stat->name, line.name,
	       MIN((size_t)(line.name_end - line.name), sizeof(stat->name) - 1));
	return true;
}

uint64_t proc_read_cpu_time(pid_t pid)
{
	struct stat_line line;
	struct proc_path path;
	(void)snprintf(path.text, sizeof(path.text), "/proc/%d/stat", pid);
	if (!read_stat_line(path.text, &line))
		return 0;
	uint64_t ticks = 0;
	for (size_t i = STAT_USER_TIME; i <= STAT_CHILDREN_SYSTEM_TIME; i++)
		ticks += line.fields[i];
	return ticks * (NANOSECONDS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

static bool read_whole_file(const char *path, struct vec *text)
{
	const size_t block = 4 * KIB;
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool has_room;
	text->count = 0;
	while ((has_room = vec_reserve_raw(text, block + 1, 1))) {
		char *end = (char *)text->items + text->count;
		ssize_t length = fd < 0 ? 0 : read(fd, end, block);
		if (length <= 0) {
			*end = '\0';
			break;
		}
		text->count += (size_t)length;
	}
	if (fd >= 0)
		close(fd);
	return has_room;
}

static uint64_t status_field(const char *text, const char *label, int base)
{
	const char *found = strstr(text, label);
	return found ? strtoull(found + strlen(label), NULL, base) : 0;
}

uint64_t proc_read_file_flags(pid_t tid, int fd)
{
	char text[128];
	struct proc_path path = proc_path(tid, "fdinfo/%d", fd);
	return read_small_file(path.text, text, sizeof(text)) ? status_field(text, "\nflags:", 8)
							      : 0;
}

bool proc_read_status(pid_t tid, struct proc_status *status)
{
	SCOPED(vec_deinit) VEC(char) file = {0};
	struct proc_path path = proc_path(tid, "status");
	if (!read_whole_file(path.text, &file.raw) || file.count == 0)
		return false;
	const char *text = file.items;
	*status = (struct proc_status){
		.pid = (pid_t)status_field(text, "\nTgid:", 10),
		.tracer = (pid_t)status_field(text, "\nTracerPid:", 10),
		.user = (uid_t)status_field(text, "\nUid:", 10),
		.is_running = strstr(text, "\nState:\tR") != NULL,
		.has_seccomp_filter = status_field(text, "\nSeccomp:", 10) == SECCOMP_FILTER,
		.thread_count = status_field(text, "\nThreads:", 10),
		.sleeps = status_field(text, "\nvoluntary_ctxt_switches:", 10),
		.preemptions = status_field(text, "\nnonvoluntary_ctxt_switches:", 10),
		.pending_for_thread = status_field(text, "\nSigPnd:", 16),
		.pending_signals = status_field(text, "\nShdPnd:", 16),
		.blocked_signals = status_field(text, "\nSigBlk:", 16),
		.ignored_signals = status_field(text, "\nSigIgn:", 16),
		.caught_signals = status_field(text, "\nSigCgt:", 16),
	};
	status->pending_signals |= status->pending_for_thread;
	return true;
}

uint64_t proc_unheeded_signals(const struct proc_status *status)
{
	const uint64_t by_default = signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) |
				    signal_bit(SIGWINCH);
	return status->ignored_signals | (by_default & ~status->caught_signals);
}

static struct error *list_ids(const char *path, id_vec *ids)
{
	ids->count = 0;
	DIR *folder = opendir(path);
	if (!folder)
		return NULL;
	bool has_room = true;
	for (const struct dirent *entry; has_room && (entry = readdir(folder));)
		if (isdigit((unsigned char)entry->d_name[0]))
			has_room = vec_push(ids, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(folder);
	return has_room ? NULL : error_no_memory();
}

struct error *proc_list_processes(id_vec *ids)
{
	return list_ids("/proc", ids);
}

struct error *proc_list_threads(pid_t pid, id_vec *ids)
{
	struct proc_path path;
	(void)snprintf(path.text, sizeof(path.text), "/proc/%d/task", pid);
	return list_ids(path.text, ids);
}

/* Reads the number at `*at`, and passes over the separator that follows it. */
static uint64_t take_number(char **at, int base)
{
	uint64_t number = strtoull(*at, at, base);
	*at += **at != '\0';
	return number;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH". */
static bool parse_mapping(char *line, struct proc_mapping *mapping)
{
	mapping->start = take_number(&line, 16);
	mapping->end = take_number(&line, 16);
	if (strnlen(line, strlen("rwxp")) < strlen("rwxp"))
		return false;
	mapping->protection = (line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0) |
			      (line[2] == 'x' ? PROT_EXEC : 0);
	mapping->flags = line[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	line += strlen("rwxp");
	mapping->offset = take_number(&line, 16);
	mapping->major = (uint32_t)take_number(&line, 16);
	mapping->minor = (uint32_t)take_number(&line, 16);
	mapping->inode = take_number(&line, 10);
	mapping->path = line + strspn(line, " ");
	return true;
}

struct error *proc_read_maps(pid_t tid, uint32_t protection, struct proc_maps *maps)
{
	struct proc_path path = proc_path(tid, "maps");
	maps->list.count = 0;
	TRY_ALLOC(read_whole_file(path.text, &maps->text.raw));
	char *rest = maps->text.items;
	for (char *line; (line = strsep(&rest, "\n"));) {
		struct proc_mapping mapping;
		if (parse_mapping(line, &mapping) &&
		    (mapping.protection & protection) == protection)
			TRY_ALLOC(vec_push(&maps->list, mapping));
	}
	return NULL;
}

const struct proc_mapping *proc_maps_find(const struct proc_maps *maps, uint64_t address)
{
	size_t above = vec_upper_bound(&maps->list, start, address);
	return above && address < maps->list.items[above - 1].end ? &maps->list.items[above - 1]
								  : NULL;
}

void proc_maps_deinit(struct proc_maps *maps)
{
	vec_deinit(&maps->list);
	vec_deinit(&maps->text);
}
