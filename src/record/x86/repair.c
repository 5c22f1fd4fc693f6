#include "record/repair.h"

#include "base/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <linux/major.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>

/* The kernel's own errnos, which tell it to start a call again. */
enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };
enum { SYSCALL_INSTRUCTION = 0x050f, SYSCALL_SIZE = 2, NONE = -1 };

/* A call that goes on until it has done all, unless a signal comes. */
static const struct transfer {
	uint64_t number;
	enum { WRITES, COPIES, READS_DEVICE, RECEIVES, GENERATES } kind;
	enum { BYTES, VECTOR, MESSAGE, MESSAGES } shape;
	int fd, buffer, count, flags; /* which argument is each; the flags are those of sockets */
} transfers[] = {
	{SYS_write, WRITES, BYTES, 0, 1, 2, NONE},
	{SYS_writev, WRITES, VECTOR, 0, 1, 2, NONE},
	{SYS_pwritev2, WRITES, VECTOR, 0, 1, 2, NONE},
	{SYS_sendto, WRITES, BYTES, 0, 1, 2, 3},
	{SYS_sendmsg, WRITES, MESSAGE, 0, 1, NONE, 2},
	{SYS_sendmmsg, WRITES, MESSAGES, 0, 1, 2, 3},
	{SYS_sendfile, COPIES, BYTES, 0, NONE, 3, NONE},
	{SYS_splice, COPIES, BYTES, 2, NONE, 4, NONE},
	{SYS_copy_file_range, COPIES, BYTES, 2, NONE, 4, NONE},
	{SYS_read, READS_DEVICE, BYTES, 0, 1, 2, NONE},
	{SYS_pread64, READS_DEVICE, BYTES, 0, 1, 2, NONE},
	{SYS_readv, READS_DEVICE, VECTOR, 0, 1, 2, NONE},
	{SYS_preadv, READS_DEVICE, VECTOR, 0, 1, 2, NONE},
	{SYS_preadv2, READS_DEVICE, VECTOR, 0, 1, 2, NONE},
	{SYS_recvfrom, RECEIVES, BYTES, 0, 1, 2, 3},
	{SYS_recvmsg, RECEIVES, MESSAGE, 0, 1, NONE, 2},
	{SYS_recvmmsg, RECEIVES, MESSAGES, 0, 1, 2, 3},
	{SYS_getrandom, GENERATES, BYTES, NONE, 0, 1, NONE},
};

static bool is_stream_socket(const char *link)
{
	char protocol[32] = "";
	return getxattr(link, "system.sockprotoname", protocol, sizeof(protocol) - 1) > 0 &&
	       (strstr(protocol, "TCP") || strcmp(protocol, "UNIX-STREAM") == 0);
}

/* /dev/zero, /dev/full, /dev/random and /dev/urandom. */
static bool is_endless_device(const struct stat *file)
{
	return S_ISCHR(file->st_mode) && major(file->st_rdev) == MEM_MAJOR &&
	       minor(file->st_rdev) >= 5 && minor(file->st_rdev) <= 9;
}

/* Whether this very call does all that it is asked to. Sets `file` to the one that it waits for. */
static bool does_all(pid_t tid, const struct transfer *transfer, const struct system_call *call,
		     struct stat *file)
{
	*file = (struct stat){0};
	if (transfer->kind == GENERATES)
		return true;
	int fd = (int)call->arguments[transfer->fd];
	uint64_t flags = transfer->flags == NONE ? 0 : call->arguments[transfer->flags];
	if (transfer->kind == RECEIVES &&
	    (transfer->shape == MESSAGES ? (flags & MSG_WAITFORONE) || call->arguments[4]
					 : (flags & (MSG_WAITALL | MSG_PEEK)) != MSG_WAITALL))
		return false;
	struct proc_path link = proc_path(tid, "fd/%d", fd);
	if ((flags & MSG_DONTWAIT) || stat(link.text, file) != 0)
		return false;
	if (transfer->kind == READS_DEVICE)
		return is_endless_device(file);
	if (!S_ISREG(file->st_mode) && (proc_read_file_flags(tid, fd) & O_NONBLOCK))
		return false;
	if (transfer->kind == RECEIVES)
		return transfer->shape == MESSAGES || is_stream_socket(link.text);
	/* Only a fatal signal cuts a write to a file. A copy to a pipe ends when that is full. */
	return transfer->kind == WRITES ? !S_ISREG(file->st_mode) : !S_ISFIFO(file->st_mode);
}

static const struct transfer *find_transfer(uint64_t number)
{
	for (size_t i = 0; i < ARRAY_SIZE(transfers); i++)
		if (transfers[i].number == number)
			return &transfers[i];
	return NULL;
}

bool may_be_cut_short(pid_t tid, const struct system_call *call)
{
	const struct transfer *transfer = find_transfer(call->number);
	struct stat file;
	return transfer && does_all(tid, transfer, call, &file);
}

/* The call for what is left of a transfer. That of a vector needs changes to memory for a while. */
struct remainder {
	struct tracee *tracee;
	struct system_call call;
	struct {
		uint64_t address, word;
	} originals[5];
	size_t change_count;
};

static bool change_word(struct remainder *rest, uint64_t address, uint64_t word)
{
	rest->originals[rest->change_count].address = address;
	return tracee_read_word(rest->tracee, address, &rest->originals[rest->change_count].word) &&
	       tracee_write_word(rest->tracee, address, word) && ++rest->change_count;
}

static void undo_changes(struct remainder *rest)
{
	for (; rest->change_count > 0; rest->change_count--)
		tracee_write_word(rest->tracee, rest->originals[rest->change_count - 1].address,
				  rest->originals[rest->change_count - 1].word);
}

/* Leaves `vector` and `count` at the first element that is not done. False if there is none. */
static bool pass_over_vector(struct remainder *rest, uint64_t *vector, uint64_t *count,
			     uint64_t done, bool only_asks)
{
	for (; *count > 0; *vector += sizeof(struct iovec), --*count) {
		uint64_t base, size, size_at = *vector + offsetof(struct iovec, iov_len);
		if (!tracee_read_word(rest->tracee, size_at, &size))
			return false;
		if (done < size)
			return only_asks || (tracee_read_word(rest->tracee, *vector, &base) &&
					     change_word(rest, *vector, base + done) &&
					     change_word(rest, size_at, size - done));
		done -= size;
	}
	return false;
}

/* Control data was sent with the first part, and any that was received must be kept. */
static bool pass_over_message(struct remainder *rest, bool is_sent, uint64_t message, uint64_t done,
			      bool only_asks)
{
	uint64_t vector, count, control;
	uint64_t vector_at = message + offsetof(struct msghdr, msg_iov);
	uint64_t count_at = message + offsetof(struct msghdr, msg_iovlen);
	return tracee_read_word(rest->tracee, vector_at, &vector) &&
	       tracee_read_word(rest->tracee, count_at, &count) &&
	       tracee_read_word(rest->tracee, message + offsetof(struct msghdr, msg_control),
				&control) &&
	       (is_sent || !control) && pass_over_vector(rest, &vector, &count, done, only_asks) &&
	       (only_asks ||
		(change_word(rest, vector_at, vector) && change_word(rest, count_at, count) &&
		 change_word(rest, message + offsetof(struct msghdr, msg_controllen), 0)));
}

/* False if nothing is left. Unless it `only_asks`, call undo_changes afterwards. */
static bool pass_over(struct remainder *rest, const struct transfer *transfer, uint64_t done,
		      bool only_asks)
{
	uint64_t *arguments = rest->call.arguments;
	/* A call that has sent something tells of a closed peer only by its count. */
	if (transfer->kind == WRITES && transfer->flags != NONE)
		arguments[transfer->flags] |= MSG_NOSIGNAL;
	if (transfer->shape == MESSAGE)
		return pass_over_message(rest, transfer->kind == WRITES,
					 arguments[transfer->buffer], done, only_asks);
	if (transfer->shape == VECTOR)
		return pass_over_vector(rest, &arguments[transfer->buffer],
					&arguments[transfer->count], done, only_asks);
	if (done >= arguments[transfer->count])
		return false;
	arguments[transfer->count] -= done;
	if (transfer->buffer != NONE)
		arguments[transfer->buffer] +=
			done * (transfer->shape == MESSAGES ? sizeof(struct mmsghdr) : 1);
	/* Else it would wait for more to come into its pipe. */
	if (transfer->number == SYS_splice)
		arguments[5] |= SPLICE_F_NONBLOCK;
	return true;
}

/* Has the thread make `call` next, by the instruction at `address`. */
static bool arrange_call(struct tracee *tracee, uint64_t address, const struct system_call *call)
{
	struct user_regs_struct *all = &tracee->registers;
	unsigned long long *const arguments[] = {&all->rdi, &all->rsi, &all->rdx,
						 &all->r10, &all->r8,  &all->r9};
	for (size_t i = 0; i < ARRAY_SIZE(arguments); i++)
		*arguments[i] = call->arguments[i];
	all->rip = address;
	all->rax = call->number;
	all->orig_rax = UINT64_MAX;
	return tracee_write_registers(tracee);
}

static bool is_unheeded(pid_t tid, int signal)
{
	struct proc_status status;
	return proc_read_status(tid, &status) &&
	       (proc_unheeded_signals(&status) & signal_bit(signal));
}

/* Whether the program would have gone on undisturbed, had it not been traced. */
static bool is_tracers_doing(const struct tracee *tracee)
{
	if (tracee->stop == STOP_SIGNAL)
		return is_unheeded(tracee->tid, tracee->signal);
	return tracee->stop == STOP_INTERRUPT || tracee->stop == STOP_TIMER;
}

static bool is_to_start_again(int64_t result)
{
	return result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK;
}

/* Gives its result, or 0 if something came first that would have ended the whole call too. */
static int64_t make_call(struct tracee *tracee, uint64_t address, const struct system_call *call)
{
	if (!arrange_call(tracee, address, call))
		return 0;
	do
		tracee_resume(tracee, RESUME_TO_CALL);
	while (tracee_await(tracee) == STOP_CALL_ENTRY || is_tracers_doing(tracee));
	return tracee->stop == STOP_CALL_EXIT ? (int64_t)tracee->registers.rax : 0;
}

static void restore_registers(struct tracee *tracee, const struct user_regs_struct *original)
{
	tracee->registers = *original;
	if (tracee->stop != STOP_GONE)
		tracee_write_registers(tracee);
}

static void finish_transfer(struct tracee *tracee, const struct transfer *transfer,
			    const struct system_call *call)
{
	struct user_regs_struct original = tracee->registers;
	for (bool goes_on = true; goes_on;) {
		struct remainder rest = {tracee, *call, .change_count = 0};
		int64_t result =
			pass_over(&rest, transfer, original.rax, false)
				? make_call(tracee, original.rip - SYSCALL_SIZE, &rest.call)
				: 0;
		undo_changes(&rest);
		original.rax += (uint64_t)MAX(result, 0);
		goes_on = result > 0 || result == -EINTR || is_to_start_again(result);
	}
	restore_registers(tracee, &original);
}

static bool has_ignored_signal_pending(const struct tracee *tracee)
{
	struct proc_status status;
	return proc_read_status(tracee->tid, &status) &&
	       (status.pending_signals & ~status.blocked_signals & proc_unheeded_signals(&status));
}

/* At a call's exit, the signal that ended it is still pending. */
static bool shows_a_disturbance(const struct tracee *tracee)
{
	return tracee->stop != STOP_CALL_EXIT || tracee->was_interrupted ||
	       has_ignored_signal_pending(tracee);
}

/* `int 0x80` has other numbers. */
static bool came_by_syscall(const struct tracee *tracee)
{
	uint64_t code;
	return tracee_read_word(tracee, tracee->registers.rip - SYSCALL_SIZE, &code) &&
	       (uint16_t)code == SYSCALL_INSTRUCTION;
}

/* Makes `call`, which gave `result`, wait only for the completions that may still be lacking. */
static bool pass_over_completions(struct system_call *call, uint64_t result)
{
	uint64_t *arguments = call->arguments;
	if (call->number == SYS_io_uring_enter) {
		/* It gives what it has submitted, and waits only if that was all. */
		bool has_waited = (arguments[3] & IORING_ENTER_GETEVENTS) &&
				  (uint32_t)arguments[2] > 0 && result == (uint32_t)arguments[1];
		arguments[1] = 0;
		return has_waited;
	}
	if ((call->number != SYS_io_getevents && call->number != SYS_io_pgetevents) ||
	    result == 0 || result >= arguments[1])
		return false;
	arguments[1] -= result;
	arguments[2] -= result;
	arguments[3] += result * sizeof(struct io_event);
	return true;
}

/* Once one completion has come, a wait for several ends at a signal with no error. */
static bool repair_completions(struct tracee *tracee, struct system_call call)
{
	struct user_regs_struct original = tracee->registers;
	if (!pass_over_completions(&call, original.rax) || !shows_a_disturbance(tracee) ||
	    !came_by_syscall(tracee))
		return false;
	for (bool goes_on = true; goes_on;) {
		int64_t result = make_call(tracee, original.rip - SYSCALL_SIZE, &call);
		original.rax += (uint64_t)MAX(result, 0);
		goes_on = tracee->stop == STOP_CALL_EXIT &&
			  (result == -EINTR || is_to_start_again(result) ||
			   (result >= 0 && pass_over_completions(&call, (uint64_t)result) &&
			    has_ignored_signal_pending(tracee)));
	}
	restore_registers(tracee, &original);
	return true;
}

static bool repair_count(struct tracee *tracee)
{
	const struct user_regs_struct *all = &tracee->registers;
	const struct system_call call = {
		all->orig_rax, {all->rdi, all->rsi, all->rdx, all->r10, all->r8, all->r9}};
	const struct transfer *transfer = find_transfer(call.number);
	if (!transfer)
		return repair_completions(tracee, call);
	struct stat file;
	if (all->rax == 0 ||
	    !pass_over(&(struct remainder){tracee, call, .change_count = 0}, transfer, all->rax,
		       true) ||
	    !does_all(tracee->tid, transfer, &call, &file))
		return false;
	/* These also stop short by themselves: at a socket's timeout, or at the end of a file. */
	if ((S_ISSOCK(file.st_mode) || transfer->kind == COPIES) && !shows_a_disturbance(tracee))
		return false;
	if (!came_by_syscall(tracee))
		return false;
	finish_transfer(tracee, transfer, &call);
	return true;
}

bool repair_call(struct tracee *tracee)
{
	struct user_regs_struct *all = &tracee->registers;
	int64_t result = (int64_t)all->rax;
	if (!tracee_is_at_call(tracee) ||
	    (tracee->stop != STOP_CALL_EXIT && !is_tracers_doing(tracee)))
		return false;
	/* close has done its work by then. */
	if (result == -EINTR && all->orig_rax != SYS_close) {
		/* The kernel now starts it again, unless it runs a handler. */
		all->rax = (uint64_t)-ERESTARTNOHAND;
		return tracee_write_registers(tracee);
	}
	return is_to_start_again(result) || (result >= 0 && repair_count(tracee));
}

static bool grants_privileges(const char *path, struct stat *file)
{
	return stat(path, file) == 0 && ((file->st_mode & (S_ISUID | S_ISGID)) ||
					 getxattr(path, "security.capability", NULL, 0) > 0);
}

/* Not so for a script, whose arguments have changed, or for a descriptor that exec has closed. */
static bool still_names(const struct tracee *tracee, uint64_t name_at, const struct stat *program)
{
	char name[PATH_MAX] = "", path[sizeof(struct proc_path) + PATH_MAX];
	for (size_t at = 0; at + 2 * sizeof(uint64_t) <= sizeof(name) && strlen(name) == at;
	     at += sizeof(uint64_t)) {
		uint64_t word = 0;
		tracee_read_word(tracee, name_at + at, &word);
		memcpy(name + at, &word, sizeof(word));
	}
	(void)snprintf(path, sizeof(path), "/proc/%d/%s/%s", tracee->tid,
		       *name == '/' ? "root" : "cwd", name);
	struct stat named;
	return !starts_with(name, "/dev/fd/") && !starts_with(name, "/proc/") &&
	       stat(path, &named) == 0 && is_same_file(&named, program);
}

/* The new program has run nothing yet, and its stack holds all that execve was given. */
void repair_exec(struct tracee *tracee)
{
	struct proc_path link = proc_path(tracee->tid, "exe");
	struct stat program;
	if (!tracee_is_64_bit(tracee) || !grants_privileges(link.text, &program))
		return;
	uint64_t name = proc_read_auxiliary(tracee->tid, AT_EXECFN), count;
	uint64_t stack = tracee->registers.rsp, entry = tracee->registers.rip;
	if (!still_names(tracee, name, &program) || !tracee_read_word(tracee, stack, &count))
		return;
	/* Until the call's exit, the kernel would overwrite rax. */
	tracee_resume(tracee, RESUME_TO_CALL);
	uint64_t arguments = stack + sizeof(count),
		 environment = arguments + (count + 1) * sizeof(count);
	if (tracee_await(tracee) == STOP_CALL_EXIT &&
	    tracee_write_word(tracee, entry, SYSCALL_INSTRUCTION))
		arrange_call(tracee, entry,
			     &(struct system_call){SYS_execve, {name, arguments, environment}});
}
