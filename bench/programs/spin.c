/* spin ROUNDS: work in exact proportion to ROUNDS, since each round waits for the one before. */
#include <stdint.h>
#include <stdlib.h>

static volatile uint64_t sink;

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	uint64_t state = sink;
	for (uint64_t rounds = strtoull(argv[1], NULL, 10); rounds > 0; rounds--)
		state = (state ^ state >> 29) * 6364136223846793005U + 1;
	sink = state;
	return 0;
}
