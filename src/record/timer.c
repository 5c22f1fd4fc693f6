#include "record/timer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int close_keeping_errno(int fd)
{
	int failure = errno;
	close(fd);
	errno = failure;
	return -1;
}

static bool send_signals(int fd, int signal)
{
	return fcntl(fd, F_SETSIG, signal) == 0 && fcntl(fd, F_SETFL, O_ASYNC) == 0;
}

int software_event_open(struct perf_event_attr attr, pid_t tid, int cpu, pid_t receiver, int signal)
{
	attr.type = PERF_TYPE_SOFTWARE;
	attr.size = PERF_ATTR_SIZE_VER3;
	attr.exclude_kernel = attr.exclude_hv = 1;
	int fd = (int)syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0 || (fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, receiver}) == 0 &&
		       send_signals(fd, signal)))
		return fd;
	return close_keeping_errno(fd);
}

static int open_timer(pid_t tid, uint64_t period, pid_t receiver, int signal)
{
	struct perf_event_attr attr = {
		.config = PERF_COUNT_SW_TASK_CLOCK, .sample_period = period, .disabled = 1};
	return software_event_open(attr, tid, -1, receiver, signal);
}

static bool enable_once(int timer)
{
	return ioctl(timer, PERF_EVENT_IOC_REFRESH, 1) == 0;
}

int timer_start(pid_t tid, uint64_t period, pid_t receiver, int signal)
{
	int fd = open_timer(tid, period, receiver, signal);
	return fd < 0 || enable_once(fd) ? fd : close_keeping_errno(fd);
}

bool timer_is_allowed(void)
{
	int fd = timer_start(0, UINT32_MAX, 0, 0);
	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

uint64_t timer_read(int timer)
{
	uint64_t time;
	return read(timer, &time, sizeof(time)) == sizeof(time) ? time : 0;
}

static bool open_pipe_above(int *ends, int floor)
{
	int anywhere[2];
	if (pipe2(anywhere, O_CLOEXEC) != 0)
		return false;
	for (size_t i = 0; i < 2; i++) {
		ends[i] = fcntl(anywhere[i], F_DUPFD_CLOEXEC, floor + 1);
		close_keeping_errno(anywhere[i]);
	}
	return send_signals(ends[0], SIGCONT) && send_signals(ends[1], SIGCONT);
}

bool stop_timer_init(struct stop_timer *timer)
{
	*timer = (struct stop_timer){{-1, -1}, -1, {-1, -1}, 0};
	if (!open_pipe_above(timer->below, STDERR_FILENO))
		return false;
	timer->slot =
		fcntl(timer->below[0], F_DUPFD_CLOEXEC, MAX(timer->below[0], timer->below[1]));
	return timer->slot >= 0 && open_pipe_above(timer->above, timer->slot);
}

static void guard(struct stop_timer *timer, pid_t tid)
{
	struct f_owner_ex owner = {F_OWNER_TID, tid};
	for (size_t i = 0; i < 2 && tid != timer->guarded; i++) {
		fcntl(timer->below[i], F_SETOWN_EX, &owner);
		fcntl(timer->above[i], F_SETOWN_EX, &owner);
	}
	timer->guarded = tid;
}

void stop_timer_unguard(struct stop_timer *timer)
{
	guard(timer, 0);
}

void stop_timer_deinit(struct stop_timer *timer)
{
	stop_timer_unguard(timer);
	const int all[] = {timer->slot, timer->below[0], timer->below[1], timer->above[0],
			   timer->above[1]};
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (all[i] >= 0)
			close(all[i]);
}

bool stop_timer_start(struct stop_timer *timer, pid_t tid, uint64_t period, int signal)
{
	int fd = open_timer(tid, period, tid, signal);
	if (fd < 0)
		return false;
	guard(timer, signal == SIGSTOP ? tid : 0);
	bool is_in_place = dup3(fd, timer->slot, O_CLOEXEC) >= 0;
	close(fd);
	return is_in_place && enable_once(timer->slot);
}

void stop_timer_cancel(struct stop_timer *timer)
{
	dup3(timer->below[0], timer->slot, O_CLOEXEC);
}
