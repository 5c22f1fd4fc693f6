#include "record/permission.h"

#include "record/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <unistd.h>

#define YAMA_SETTING "kernel.yama.ptrace_scope"
#define refusal(tid, fix, format, ...)                                                           \
	error_fix(error_new(FINDING_PTRACE_FORBIDDEN, "cannot trace process %d: " format, (tid), \
			    ##__VA_ARGS__),                                                      \
		  fix)

enum { YAMA_DESCENDANTS_ONLY = 1, YAMA_ADMIN_ONLY = 2, YAMA_NOBODY = 3 };

struct error *permission_error(pid_t tid, bool is_descendant)
{
	struct proc_status target = {.user = geteuid()}, self = {0};
	uint64_t scope = 0;
	(void)proc_read_status(tid, &target);
	(void)proc_read_status(getpid(), &self);
	(void)proc_read_number("/proc/sys/kernel/yama/ptrace_scope", &scope);
	bool is_root = geteuid() == 0;

	if (target.tracer)
		return refusal(tid, "run it without the debugger or strace",
			       "process %d is tracing it already", target.tracer);
	if (scope >= YAMA_NOBODY)
		return refusal(tid, "set it to 0 or 1 in /etc/sysctl.d and reboot",
			       YAMA_SETTING " is %" PRIu64, scope);
	if (!is_root && target.user != geteuid())
		return refusal(tid, "run pgokit as that user, or as root", "it belongs to user %u",
			       target.user);
	if (!is_root && scope == YAMA_ADMIN_ONLY)
		return refusal(tid, "run pgokit as root, or `sudo sysctl " YAMA_SETTING "=1`",
			       YAMA_SETTING " is %" PRIu64, scope);
	if (!is_root && scope == YAMA_DESCENDANTS_ONLY && !is_descendant)
		return refusal(tid,
			       "let pgokit start the program, or `sudo sysctl " YAMA_SETTING "=0`",
			       YAMA_SETTING " is %" PRIu64, scope);
	if (self.has_seccomp_filter)
		return refusal(tid,
			       "allow ptrace in the seccomp profile; in Docker, use "
			       "--cap-add=SYS_PTRACE",
			       "ptrace is refused, and a seccomp filter is in force");
	return refusal(tid,
		       "give pgokit CAP_SYS_PTRACE; under SELinux, check the deny_ptrace boolean",
		       "it is setuid or not dumpable, or a security module forbids ptrace");
}

struct error *permission_check(pid_t pid, bool is_descendant)
{
	struct proc_status status;
	if (proc_read_status(pid, &status) && status.tracer)
		return permission_error(pid, is_descendant);

	/* The kernel says that it is not being traced, unless a filter refuses the call itself. */
	if (ptrace(PTRACE_INTERRUPT, pid, NULL, NULL) != 0 && errno != ESRCH)
		return permission_error(pid, is_descendant);

	/* Opening this file takes the same rights as attaching. */
	char path[32];
	(void)snprintf(path, sizeof(path), "/proc/%d/mem", pid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0)
		close(fd);
	else if (errno == EACCES || errno == EPERM)
		return permission_error(pid, is_descendant);
	return NULL;
}
