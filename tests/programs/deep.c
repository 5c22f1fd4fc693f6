/* Spends its time in `leaf`, reached through libc, a signal handler and a realigned stack. */
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#define APART __attribute__((noinline))

static volatile unsigned sink;

APART static void leaf(void)
{
	struct timespec time;
	for (unsigned i = 0; i < 20000; i++) {
		sink += i;
		if (i % 64 == 0)
			clock_gettime(CLOCK_MONOTONIC, &time);
	}
}

APART static int compare(const void *a, const void *b)
{
	leaf();
	return *(const char *)a - *(const char *)b;
}

/* NOLINTBEGIN(bugprone-signal-handler): the signal is raised, and so interrupts nothing */
APART static void realigned(size_t size)
{
	_Alignas(64) char aligned[64] = "ba";
	char *grown = __builtin_alloca(size);
	__asm__ volatile("" : : "r"(grown) : "memory");
	qsort(aligned, 2, 1, compare);
	sink += (unsigned)aligned[0];
}

/* NOLINTEND(bugprone-signal-handler) */

APART static void handler(int number)
{
	realigned((size_t)number);
	sink++;
}

APART static void outer(void)
{
	(void)signal(SIGUSR1, handler);
	sink += (unsigned)raise(SIGUSR1);
}

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 4)
		outer();
	return 0;
}
