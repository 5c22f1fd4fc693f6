#include <stdlib.h>

unsigned work(unsigned state, long rounds);

__attribute__((noinline)) static unsigned churn(unsigned state, long rounds)
{
	for (long i = 0; i < rounds; i++) {
		state = state * 22695477 + 1;
		if (state >> 20 == 0)
			state ^= (unsigned)rand();
	}
	return state;
}

unsigned work(unsigned state, long rounds)
{
	return churn(state, rounds) + 1;
}
