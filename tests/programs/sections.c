/* Branches whose blocks can each have a section, and cold code that can be outlined. */
#include <stdlib.h>

static volatile unsigned sink;

__attribute__((noinline)) void add(unsigned value)
{
	sink += value;
}

static inline void mix(unsigned value)
{
	if (value & 2)
		sink ^= value;
	sink -= value / 3;
}

__attribute__((noinline)) void note(unsigned value)
{
	sink |= value;
}

/* Weak, so that it is not inlined: clang outlines nothing from a noinline function. */
__attribute__((weak)) unsigned step(unsigned value)
{
	if (value & 1)
		add(value);
	mix(value);
	if (__builtin_expect(value % 8 == 0, 0)) {
		note(value);
		note(value + sink);
		note(value * sink);
	}
	return value * 2654435761U >> 7;
}

int main(int count, char **words)
{
	unsigned value = 1;
	for (unsigned long turn = 1000 * strtoul(words[count - 1], NULL, 10); turn > 0; turn--)
		value = step(value + (unsigned)turn);
	return value == 1 && sink == 1;
}
