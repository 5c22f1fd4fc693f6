/* With work.c: a project for `optimize`. Each file has about half of the hot code. */
#include <stdio.h>
#include <stdlib.h>

unsigned work(unsigned state, long rounds);

__attribute__((noinline)) static unsigned stir(unsigned state, long rounds)
{
	for (long i = 0; i < rounds; i++) {
		state = state * 1664525 + 1013904223;
		if (state >> 20 == 0)
			state += (unsigned)rand();
	}
	return state;
}

int main(int count, char **words)
{
	unsigned state = 1;
	for (long i = count > 1 ? strtol(words[1], NULL, 10) : 0; i > 0; i--)
		state = work(stir(state, 1000), 1000);
	printf("%u\n", state);
	return 0;
}
