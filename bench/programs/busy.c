/* busy calls|threads: a second or two of work, at about 100,000 system calls or 1,000 threads a
 * second. */
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

static volatile uint64_t sink;

/* A round takes one or two nanoseconds. */
static void *work(void *rounds)
{
	uint64_t state = sink;
	for (uintptr_t i = 0; i < (uintptr_t)rounds; i++) {
		state = state * 6364136223846793005U + 1;
		if (state >> 60 == 0)
			sink = state;
	}
	return NULL;
}

int main(int argc, char **argv)
{
	int makes_calls = argc > 1 && strcmp(argv[1], "calls") == 0;
	for (int i = 0; makes_calls && i < 150000; i++) {
		work((void *)5700);
		sink += (uint64_t)getppid();
	}
	for (int i = 0; !makes_calls && i < 1500; i++) {
		pthread_t thread;
		if (pthread_create(&thread, NULL, work, (void *)570000) != 0 ||
		    pthread_join(thread, NULL) != 0)
			return 1;
	}
	return 0;
}
