/*
 * blocking MODE SEED ROUNDS [storm]: seeded system calls that a stop could disturb, with a little
 * work between them. It aborts at a wrong count, wrong data or a lost or doubled signal. With
 * `storm`, it gets 500 signals a second that it ignores.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) check((condition), #condition)

enum { MOST = 600000, PATTERN = 251, MILLISECOND = 1000000 };

static uint64_t state;
static volatile unsigned sink;
static uint8_t pattern[MOST + PATTERN], scratch[MOST];

static void check(bool holds, const char *condition)
{
	if (holds)
		return;
	(void)fprintf(stderr, "failed: %s (errno %d)\n", condition, errno);
	abort();
}

static size_t roll(size_t limit)
{
	state = state * 6364136223846793005U + 1442695040888963407U;
	return (state >> 33) % limit;
}

/* Often so little that a sample runs on into the next call. */
static void work(void)
{
	size_t pieces = roll(4) ? roll(20) : roll(400);
	for (size_t i = 0; i < pieces; i++)
		for (unsigned j = 0; j < (pieces < 20 ? 3 : 500); j++)
			sink += j;
}

static pid_t start_child(void)
{
	pid_t child = fork();
	CHECK(child >= 0);
	if (child == 0)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return child;
}

static void finish_child(pid_t child)
{
	int status = -1;
	CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* A pipe or a socket that carries the pattern, over and over. */
struct stream {
	int ends[2];
	size_t at;
	pid_t peer;
};

static const uint8_t *advance(struct stream *stream, size_t size)
{
	stream->at += size;
	return pattern + (stream->at - size) % PATTERN;
}

static void start_peer(struct stream *stream, bool reads)
{
	if ((stream->peer = start_child()) != 0) {
		close(stream->ends[0]);
		return;
	}
	closefrom(stream->ends[1]);
	for (;;) {
		ssize_t size =
			reads ? read(stream->ends[0], scratch, MOST)
			      : send(stream->ends[0], advance(stream, 0), 30000, MSG_NOSIGNAL);
		if (size <= 0)
			_exit(0);
		const uint8_t *expected = advance(stream, (size_t)size);
		CHECK(!reads || memcmp(scratch, expected, (size_t)size) == 0);
		if (roll(8) == 0)
			usleep(300);
	}
}

static void split(struct iovec *parts, const uint8_t *bytes, size_t size)
{
	size_t first = roll(size), second = roll(size - first);
	parts[0] = (struct iovec){(void *)bytes, first};
	parts[1] = (struct iovec){(void *)(bytes + first), second};
	parts[2] = (struct iovec){(void *)(bytes + first + second), size - first - second};
}

struct ends {
	struct stream pipe, out, in;
	int zero, random, file;
};

static ssize_t transfer(struct ends *ends, size_t way, size_t size)
{
	struct iovec parts[3], before[3];
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = 3};
	struct stream *stream = way < 2 ? &ends->pipe : &ends->out;
	const uint8_t *bytes = way < 5 ? advance(stream, size) : scratch;
	split(parts, bytes, size);
	memcpy(before, parts, sizeof(parts));
	int out = stream->ends[1], in = ends->in.ends[1];
	off_t offset = way < 5 ? bytes - pattern : 0;
	ssize_t done = way == 0	  ? write(out, bytes, size)
		       : way == 1 ? writev(out, parts, 3)
		       : way == 2 ? send(out, bytes, size, 0)
		       : way == 3 ? sendmsg(out, &message, 0)
		       : way == 4 ? sendfile(out, ends->file, &offset, size)
		       : way == 5 ? recv(in, scratch, size, MSG_WAITALL)
		       : way == 6 ? recvmsg(in, &message, MSG_WAITALL)
		       : way == 7 ? read(ends->random, scratch, size)
		       : way == 8 ? readv(ends->zero, parts, 3)
				  : getrandom(scratch, size, 0);
	CHECK(memcmp(before, parts, sizeof(parts)) == 0);
	CHECK(message.msg_iov == parts && message.msg_iovlen == 3);
	if (done == (ssize_t)size && (way == 5 || way == 6))
		CHECK(memcmp(scratch, advance(&ends->in, size), size) == 0);
	if (done == (ssize_t)size && way == 8)
		CHECK(scratch[0] == 0 && memcmp(scratch, scratch + 1, size - 1) == 0);
	return done;
}

static void transfers(long rounds)
{
	for (size_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = (uint8_t)(i % PATTERN);
	struct ends ends = {.zero = open("/dev/zero", O_RDONLY),
			    .random = open("/dev/urandom", O_RDONLY),
			    .file = memfd_create("pattern", 0)};
	CHECK(write(ends.file, pattern, sizeof(pattern)) == sizeof(pattern));
	struct stream *streams[] = {&ends.pipe, &ends.out, &ends.in};
	for (size_t i = 0; i < 3; i++) {
		CHECK((i ? socketpair(AF_UNIX, SOCK_STREAM, 0, streams[i]->ends)
			 : pipe(streams[i]->ends)) == 0);
		start_peer(streams[i], i < 2);
	}
	while (rounds-- > 0) {
		size_t way = roll(10), size = 1 + roll(MOST);
		work();
		ssize_t done = transfer(&ends, way, size);
		if (done != (ssize_t)size)
			(void)fprintf(stderr, "way %zu gave %zd of %zu\n", way, done, size);
		CHECK(done == (ssize_t)size);
	}
	for (size_t i = 3; i-- > 0;) {
		close(streams[i]->ends[1]);
		finish_child(streams[i]->peer);
	}
}

static int64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

/* Any stop makes these fail with EINTR. Prints how many did, and how many took twice as long. */
static void timeouts(long rounds)
{
	enum { WAIT = 12, SLACK = 4 }; /* in milliseconds; a socket counts in ticks */
	int poller = epoll_create1(0), ends[2], interrupted = 0, late = 0;
	struct timeval limit = {0, WAIT * 1000L};
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 &&
	      setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)) == 0);
	sigset_t none;
	sigemptyset(&none);
	for (long i = 0; i < rounds; i++) {
		size_t way = roll(3);
		work();
		int64_t start = now();
		errno = EAGAIN;
		ssize_t result =
			way == 0   ? epoll_wait(poller, &(struct epoll_event){0}, 1, WAIT)
			: way == 1 ? read(ends[0], scratch, 1)
				   : sigtimedwait(&none, NULL,
						  &(struct timespec){0, (long)WAIT * MILLISECOND});
		CHECK(errno == EINTR || (errno == EAGAIN && result == (way ? -1 : 0)));
		CHECK(errno == EINTR || now() - start >= (long)(WAIT - SLACK) * MILLISECOND);
		interrupted += errno == EINTR;
		late += now() - start >= 2L * WAIT * MILLISECOND;
	}
	printf("%d %d\n", interrupted, late);
}

/* Each round of the next two waits for a completion that comes at once, and for one after this. */
static const struct timespec soon = {0, 150000};

static void aio(long rounds)
{
	aio_context_t context = 0;
	int timer = timerfd_create(CLOCK_MONOTONIC, 0), ends[2];
	CHECK(syscall(SYS_io_setup, 2, &context) == 0 && pipe(ends) == 0);
	struct iocb polls[] = {
		{1, .aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = (uint32_t)ends[1], POLLOUT},
		{2, .aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = (uint32_t)timer, POLLIN}};
	while (rounds-- > 0) {
		struct io_event events[2] = {0};
		work();
		CHECK(timerfd_settime(timer, 0, &(struct itimerspec){.it_value = soon}, NULL) == 0);
		CHECK(syscall(SYS_io_submit, context, 2, (struct iocb *[]){polls, polls + 1}) == 2);
		CHECK(syscall(SYS_io_getevents, context, 2, 2, events, NULL) == 2);
		CHECK(events[0].data + events[1].data == 3);
	}
}

static void uring(long rounds)
{
	struct io_uring_params layout = {0};
	int ring = (int)syscall(SYS_io_uring_setup, 2, &layout);
	if (ring < 0) {
		puts("forbidden");
		return;
	}
	const int access = PROT_READ | PROT_WRITE;
	unsigned *words = mmap(NULL, 4096, access, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	struct io_uring_sqe *entries = mmap(NULL, 4096, access, MAP_SHARED, ring, IORING_OFF_SQES);
	CHECK(words != MAP_FAILED && entries != MAP_FAILED);
	/* A timeout of the ring's own would also end the wait. */
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);
	entries[1] = (struct io_uring_sqe){IORING_OP_POLL_ADD, .fd = timer, .poll_events = POLLIN};
	words[layout.sq_off.array / 4 + 1] = 1;
	while (rounds-- > 0) {
		work();
		CHECK(timerfd_settime(timer, 0, &(struct itimerspec){.it_value = soon}, NULL) == 0);
		words[layout.sq_off.tail / 4] += 2;
		CHECK(syscall(SYS_io_uring_enter, ring, 2, 2, IORING_ENTER_GETEVENTS, NULL, 0) ==
		      2);
		words[layout.cq_off.head / 4] += 2;
		CHECK(words[layout.cq_off.head / 4] == words[layout.cq_off.tail / 4]);
	}
}

static volatile sig_atomic_t handled[NSIG];

static void count_signal(int number)
{
	handled[number]++;
}

/* A child sends each signal that the recorder might use, one at a time, and each must come once. */
static void signals(long rounds)
{
	const int numbers[] = {SIGCONT, SIGURG, SIGWINCH, SIGUSR1, SIGRTMIN, SIGTRAP};
	/* The seed also chooses which of them the program leaves to their defaults. */
	size_t count = sizeof(numbers) / sizeof(*numbers), kept = 0;
	int chosen[sizeof(numbers) / sizeof(*numbers)], orders[2];
	for (size_t i = 0; i < count; i++)
		if (i > 2 || roll(3))
			CHECK(signal(chosen[kept++] = numbers[i], count_signal) != SIG_ERR);
	CHECK(pipe(orders) == 0);
	pid_t parent = getpid(), child = start_child();
	if (child == 0) {
		close(orders[1]);
		for (int number; read(orders[0], &number, sizeof(number)) > 0;)
			kill(parent, number);
		_exit(0);
	}
	int expected[NSIG] = {0};
	while (rounds-- > 0) {
		int number = chosen[roll(kept)];
		CHECK(write(orders[1], &number, sizeof(number)) == sizeof(number));
		expected[number]++;
		for (int64_t start = now(); handled[number] < expected[number];)
			CHECK(now() - start < 20000L * MILLISECOND);
		CHECK(memcmp(expected, (const void *)handled, sizeof(expected)) == 0);
	}
	close(orders[1]);
	finish_child(child);
}

static void start_storm(void)
{
	const int ignored[] = {SIGCHLD, SIGWINCH, SIGPIPE, SIGCONT};
	CHECK(signal(SIGPIPE, SIG_IGN) != SIG_ERR);
	pid_t parent = getpid();
	if (start_child() != 0)
		return;
	closefrom(STDIN_FILENO);
	for (;;) {
		usleep(2000);
		kill(parent, ignored[roll(4)]);
	}
}

int main(int argc, char **argv)
{
	CHECK(argc >= 4);
	alarm(100);
	(void)prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	state = strtoull(argv[2], NULL, 10);
	if (argc > 4)
		start_storm();
	void (*mode)(long) = strcmp(argv[1], "transfers") == 0	? transfers
			     : strcmp(argv[1], "timeouts") == 0 ? timeouts
			     : strcmp(argv[1], "aio") == 0	? aio
			     : strcmp(argv[1], "uring") == 0	? uring
								: signals;
	/* So that there is something to sample, however busy the machine is. */
	while (clock() < CLOCKS_PER_SEC / 20)
		work();
	state = strtoull(argv[2], NULL, 10);
	mode(strtol(argv[3], NULL, 10));
	return 0;
}
