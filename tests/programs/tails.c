/* A switch without a bounds check, whose later cases are only ever run into. */
#include <stdlib.h>

static volatile unsigned sink;

#define CASE(number)              \
	case number:              \
		sink += (number); \
		__attribute__((fallthrough))

__attribute__((noinline)) static void add_tail(unsigned size)
{
	/* NOLINTNEXTLINE(bugprone-switch-missing-default-case): so there is no bounds check */
	switch (size % 8) {
		CASE(7);
		CASE(6);
		CASE(5);
		CASE(4);
		CASE(3);
		CASE(2);
		CASE(1);
	case 0:
		sink ^= size;
	}
}

int main(int argc, char **argv)
{
	for (long i = argc > 1 ? strtol(argv[1], NULL, 10) * 1000 : 0; i > 0; i--)
		add_tail(sink | 6);
	return 0;
}
