/*
 * shares MODE: does equal work in `steady` and in `varied`, which runs in a way that a recorder
 * could miss, chosen by the mode.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <poll.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define WORK(name, factor)                                      \
	__attribute__((noinline)) static void name(long rounds) \
	{                                                       \
		uint64_t state = sink;                          \
		for (long i = 0; i < rounds; i++) {             \
			state = state * (factor) + 1;           \
			__asm__ volatile("" : "+r"(state));     \
		}                                               \
		sink = state;                                   \
	}

/* A piece takes about a millisecond. */
enum { PIECES = 320, PIECE = 800000, SLEEPERS = 16 };

static _Thread_local volatile uint64_t sink;
static char *program;

WORK(steady, 6364136223846793005U)
WORK(varied, 2862933555777941757U)
WORK(between, 3202034522624059733U)

static void *piece(void *unused)
{
	varied(PIECE);
	return unused;
}

static void one_piece(void)
{
	piece(NULL);
}

static void short_threads(void)
{
	for (int i = 0; i < PIECES; i++) {
		pthread_t thread;
		if (pthread_create(&thread, NULL, piece, NULL) != 0 ||
		    pthread_join(thread, NULL) != 0)
			exit(1);
		steady(PIECE);
	}
}

static void *sleeper(void *unused)
{
	for (int i = 0; i < 4 * PIECES / SLEEPERS; i++) {
		varied(PIECE / 4);
		usleep(3000 + (unsigned)(sink >> 52));
	}
	return unused;
}

static void sleepy_threads(void)
{
	pthread_t threads[SLEEPERS];
	for (int i = 0; i < SLEEPERS; i++)
		if (pthread_create(&threads[i], NULL, sleeper, NULL) != 0)
			exit(1);
	for (int i = 0; i < SLEEPERS; i++)
		pthread_join(threads[i], NULL);
	steady((long)PIECES * PIECE);
}

static void switching(void)
{
	for (int i = 0; i < 32 * PIECES; i++) {
		varied(PIECE / 8);
		usleep(1);
	}
	steady(4L * PIECES * PIECE);
}

/* The threads come once there is input, and until the program is killed. */
static void switching_then_threads(void)
{
	while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 0) {
		between(PIECE / 50);
		usleep(1);
	}
	for (;;)
		short_threads();
}

static void short_processes(void)
{
	for (int i = 0; i < PIECES; i++) {
		if (fork() == 0) {
			if (i % 2)
				execl(program, program, "piece", NULL);
			one_piece();
			_exit(0);
		}
		wait(NULL);
		steady(PIECE);
	}
}

/* Like a server, it waits for its work for longer than a mere background job is followed. */
static void daemonises(void)
{
	steady((long)PIECES * PIECE);
	if (fork() != 0 || setsid() < 0 || fork() != 0)
		return;
	sleep(1);
	varied((long)PIECES * PIECE);
}

static void in_background(void)
{
	steady((long)PIECES * PIECE);
	if (fork() == 0)
		varied((long)PIECES * PIECE);
}

static void around(void (*obstacle)(void))
{
	for (int i = 0; i < 3000 * PIECES; i++) {
		between(300);
		steady(12);
		obstacle();
		varied(12);
	}
}

static void read_clock(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	if (time.tv_nsec >= 1000000000)
		abort();
}

static void after_clock(void)
{
	around(read_clock);
}

static void call_kernel(void)
{
	sink += (uint64_t)getppid();
}

static void after_call(void)
{
	around(call_kernel);
}

/* Prints its user time, which is about half of its CPU time. */
static void half_in_kernel(void)
{
	static char buffer[1 << 18];
	FILE *random = fopen("/dev/urandom", "rb");
	for (int i = 0; i < 3 * PIECES; i++) {
		varied(PIECE);
		if (!random || fread(buffer, sizeof(buffer), 1, random) != 1)
			exit(1);
	}
	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	printf("%ld.%06ld\n", usage.ru_utime.tv_sec, usage.ru_utime.tv_usec);
}

static const struct {
	const char *name;
	void (*run)(void);
} modes[] = {
	{"piece", one_piece},
	{"short-threads", short_threads},
	{"sleepy-threads", sleepy_threads},
	{"switching", switching},
	{"switching-then-threads", switching_then_threads},
	{"short-processes", short_processes},
	{"daemon", daemonises},
	{"background", in_background},
	{"after-clock", after_clock},
	{"after-call", after_call},
	{"half-in-kernel", half_in_kernel},
};

int main(int argc, char **argv)
{
	program = argv[0];
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++)
		if (strcmp(argv[1], modes[i].name) == 0) {
			modes[i].run();
			return 0;
		}
	return 1;
}
