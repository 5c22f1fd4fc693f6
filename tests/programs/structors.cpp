// Inlined constructors and destructors. Of each pair of marks, the first runs three times as often.
#include <cstdlib>

static volatile int last;

extern "C" __attribute__((noipa)) void mark(int number)
{
	last = number;
}

// Its name looks like a constructor's, once mangled.
template <typename Number> struct AC4E {
	Number turn;
	explicit AC4E(Number turn) : turn(turn)
	{
		if (turn % 4)
			mark(10);
		else
			mark(11);
	}
	~AC4E()
	{
		if (turn % 4)
			mark(20);
		else
			mark(21);
	}
};

__attribute__((noinline)) void use(unsigned turn)
{
	AC4E<unsigned> object(turn);
	last = 0;
}

int main(int, char **words)
{
	for (unsigned turn = 1000 * std::strtoul(words[1], nullptr, 10); turn > 0; turn--)
		use(turn);
}
