/* Samples of what a stopped thread is about to do, from the interpreter. */
#include "record/technique.h"
#include "record/x86/interpreter.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/*
 * A timer stops a thread where it spends its time, such as at a load that misses the cache. A
 * random way further on, that shows less. docs/performance.md has the measurements behind these
 * two.
 */
enum { SAMPLES_PER_STOP = 8, LONGEST_SKIP = 128 };
enum { MAX_SNAPSHOTS = 3 };

static struct error *check_reading(void)
{
	char from = 0, to;
	if (process_vm_readv(getpid(), &(struct iovec){&to, 1}, 1, &(struct iovec){&from, 1}, 1,
			     0) == 1)
		return NULL;
	return error_fix(error_new(FINDING_CANNOT_INTERPRET, "cannot use process_vm_readv: %s",
				   strerror(errno)),
			 "allow it in the seccomp profile, or use --method step");
}

static struct error *create(void **state)
{
	TRY(check_reading());
	TRY_ALLOC(*state = aligned_alloc(alignof(struct interpreter), sizeof(struct interpreter)));
	return interpreter_init(*state);
}

static void destroy(void *state)
{
	if (state)
		interpreter_deinit(state);
	free(state);
}

static enum ending follow_from(struct interpreter *interpreter, struct stop *stop,
			       const struct burst *start)
{
	*stop->burst = *start;
	interpreter_begin(interpreter);
	enum ending ending = burst_follow(stop->burst, &interpreter->path);
	stop->last = interpreter->path.read_registers(&interpreter->path);
	interpreter_end(interpreter);
	return ending;
}

/*
 * Requests pile up while a server is stopped, so its next epoll_wait gives far more events than is
 * usual, and its loop over them would look hot. Had it not been stopped, there might have been just
 * the first. Only the copy is told so.
 */
static void overlook_backlog(struct interpreter *interpreter, const struct tracee *tracee)
{
	uint64_t call = tracee->registers.orig_rax, *result = &interpreter->start.general[RAX];
	if ((call == SYS_epoll_wait || call == SYS_epoll_pwait || call == SYS_epoll_pwait2) &&
	    (int64_t)*result > 1)
		*result = 1;
}

static enum ending follow(void *state, struct stop *stop)
{
	struct interpreter *interpreter = state;
	struct burst start = *stop->burst;
	enum ending ending = ENDING_UNKNOWN_VALUE;
	/* What other threads were changing may have settled by the next try. */
	bool is_contested = true;
	for (size_t i = 0; i < MAX_SNAPSHOTS && is_contested && ending == ENDING_UNKNOWN_VALUE;
	     i++) {
		if (!interpreter_load(interpreter, stop->tracee, stop->regions))
			return ENDING_MEMORY;
		overlook_backlog(interpreter, stop->tracee);
		ending = follow_from(interpreter, stop, &start);
		is_contested = view_find_contested(&interpreter->view, stop->has_other_threads);
		if (is_contested)
			ending = follow_from(interpreter, stop, &start);
	}
	/* Between obstacles that come close together, there is no room to skip. */
	if (ending != ENDING_NONE && ending != ENDING_SYSTEM_CALL && start.branches_to_skip > 0) {
		start.branches_to_skip = 0;
		ending = follow_from(interpreter, stop, &start);
	}
	return ending;
}

const struct technique interpreting = {
	.name = "interpret",
	.has_branches = true,
	.usual_samples_per_stop = SAMPLES_PER_STOP,
	.most_samples_per_stop = MAX_SAMPLES_PER_STOP,
	.longest_skip = LONGEST_SKIP,
	.create = create,
	.destroy = destroy,
	.follow = follow,
};
