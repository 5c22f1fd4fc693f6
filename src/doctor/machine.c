#include "doctor/machine.h"

#include "base/lines.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#define PMU_FOLDER "sys/bus/event_source/devices"

/* The first processor takes some 3 KiB of cpuinfo, and no machine has more than 3 kinds of core. */
enum { MAX_FILE_SIZE = 64 * KIB, MAX_PMUS = 16 };

/* Bits of CapEff, from capabilities(7); and the mode of Seccomp that means a filter. */
enum { SYS_PTRACE_BIT = 19, SYS_ADMIN_BIT = 21, PERFMON_BIT = 38, SECCOMP_FILTER = 2 };

static void close_folder(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static int open_folder(int parent, const char *path)
{
	return openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* Reads as much of a regular file as fits. On failure, `text` is empty and errno is set. */
static bool read_start(int folder, const char *path, char *text, size_t size)
{
	struct stat file;
	*text = '\0';
	if (fstatat(folder, path, &file, 0) != 0)
		return false;
	if (!S_ISREG(file.st_mode)) {
		errno = S_ISDIR(file.st_mode) ? EISDIR : EINVAL;
		return false;
	}
	int fd = openat(folder, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return false;
	size_t length = 0;
	for (ssize_t got; (got = read(fd, text + length, size - 1 - length)) > 0;)
		length += (size_t)got;
	close(fd);
	text[length] = '\0';
	return true;
}

static bool read_line(int folder, const char *path, char line[FACT_SIZE])
{
	(void)read_start(folder, path, line, FACT_SIZE);
	line[strcspn(line, "\r\n")] = '\0';
	return *line != '\0';
}

static struct sysctl read_number(int folder, const char *path)
{
	char line[FACT_SIZE];
	(void)read_line(folder, path, line);
	const char *at = line;
	int sign = scan_text(&at, "-") ? -1 : 1;
	uint64_t size;
	if (!scan_decimal(&at, &size) || *at || size > INT_MAX)
		return (struct sysctl){0};
	return (struct sysctl){true, sign * (int)size};
}

static void find_architecture(struct machine *machine, int root, bool is_this_machine)
{
	/* Linux 6.1 added this file. */
	if (read_line(root, "proc/sys/kernel/arch", machine->architecture))
		return;
	struct utsname system;
	const char *name = "";
	if (is_this_machine && uname(&system) == 0)
		name = system.machine;
	else if (machine->cpu.has[CPU_64_BIT])
		name = "x86_64";
	else if (machine->cpu.arm_version >= 8)
		name = "aarch64";
	(void)snprintf(machine->architecture, FACT_SIZE, "%s", name);
}

/* Arm has no flag for it, so there the firmware's names are the only sign. */
static void find_hypervisor(struct machine *machine, int root)
{
	char vendor[FACT_SIZE], product[FACT_SIZE];
	(void)read_line(root, "sys/class/dmi/id/sys_vendor", vendor);
	(void)read_line(root, "sys/class/dmi/id/product_name", product);
	bool is_named = read_line(root, "sys/hypervisor/type", machine->hypervisor);
	machine->is_virtual = is_named || machine->cpu.has[CPU_HYPERVISOR] ||
			      strcmp(vendor, "QEMU") == 0 || strstr(product, "Virtual");
	if (machine->is_virtual && !is_named)
		memcpy(machine->hypervisor, vendor, strlen(vendor) + 1);
}

static uint64_t status_field(const char *status, const char *label)
{
	const char *found = strstr(status, label);
	return found ? strtoull(found + strlen(label), NULL, 16) : 0;
}

static void find_privileges(struct machine *machine, int root, char scratch[MAX_FILE_SIZE])
{
	/* perf_event_open heeds only the first user namespace, which maps every id. */
	bool is_nested = read_start(root, "proc/self/uid_map", scratch, MAX_FILE_SIZE) &&
			 !strstr(scratch, " 4294967295");
	(void)read_start(root, "proc/self/status", scratch, MAX_FILE_SIZE);
	uint64_t capabilities = status_field(scratch, "\nCapEff:");
	machine->has_sys_admin = !is_nested && capabilities >> SYS_ADMIN_BIT & 1;
	machine->has_perfmon = !is_nested && capabilities >> PERFMON_BIT & 1;
	machine->has_sys_ptrace = capabilities >> SYS_PTRACE_BIT & 1;
	machine->has_seccomp_filter = status_field(scratch, "\nSeccomp:") == SECCOMP_FILTER;
}

static struct error *add_device(struct machine *machine, int devices, const char *name)
{
	machine->has_intel_pt |= strcmp(name, "intel_pt") == 0;
	machine->has_spe |= starts_with(name, "arm_spe_");
	machine->has_etm |= strcmp(name, "cs_etm") == 0;

	/* Any other PMU of a core lists its processors in "cpus"; those outside have "cpumask". */
	SCOPED(close_folder) int device = open_folder(devices, name);
	if (device < 0 || (strcmp(name, "cpu") != 0 && faccessat(device, "cpus", F_OK, 0) != 0))
		return NULL;
	if (machine->pmus.count == MAX_PMUS)
		return error_new(FINDING_LIMIT, PMU_FOLDER " lists more than %d kinds of core",
				 MAX_PMUS);
	int depth = read_number(device, "caps/branches").value;
	struct pmu pmu = {.branch_depth = (uint64_t)MAX(depth, 0)};
	memcpy(pmu.name, name, strnlen(name, FACT_SIZE - 1));
	TRY_ALLOC(vec_push(&machine->pmus, pmu));
	return NULL;
}

static int compare_pmus(const void *a, const void *b)
{
	return strcmp(((const struct pmu *)a)->name, ((const struct pmu *)b)->name);
}

static struct error *find_pmus(struct machine *machine, int root)
{
	int fd = open_folder(root, PMU_FOLDER);
	if (fd < 0)
		return NULL;
	DIR *devices = fdopendir(fd);
	if (!devices) {
		close(fd);
		return error_no_memory();
	}
	struct error *error = NULL;
	for (const struct dirent *entry; !error && (entry = readdir(devices));)
		if (entry->d_name[0] != '.')
			error = add_device(machine, fd, entry->d_name);
	closedir(devices);
	vec_sort(&machine->pmus, compare_pmus);
	return error;
}

struct error *machine_probe(struct machine *machine, const char *root)
{
	SCOPED(free_pointer) char *text = malloc(MAX_FILE_SIZE);
	TRY_ALLOC(text);
	SCOPED(close_folder) int folder = open_folder(AT_FDCWD, root);
	if (folder < 0)
		return error_from_errno("open", root);
	if (!read_start(folder, "proc/cpuinfo", text, MAX_FILE_SIZE))
		return error_at(error_from_errno("read", "proc/cpuinfo"), "%s", root);

	machine->cpu = cpuinfo_parse(text);
	(void)read_line(folder, "proc/sys/kernel/osrelease", machine->kernel);
	machine->paranoid = read_number(folder, "proc/sys/kernel/perf_event_paranoid");
	machine->ptrace_scope = read_number(folder, "proc/sys/kernel/yama/ptrace_scope");
	find_architecture(machine, folder, strcmp(root, "/") == 0);
	find_hypervisor(machine, folder);
	find_privileges(machine, folder, text);
	return find_pmus(machine, folder);
}

void machine_deinit(struct machine *machine)
{
	vec_deinit(&machine->pmus);
}
