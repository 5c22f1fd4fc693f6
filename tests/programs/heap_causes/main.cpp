// A miss of each cause, and places to edit: see test_memprof_causes.py.
#include <cstdio>
#include <cstdlib>
#include <new>

#define APART __attribute__((noinline))

extern "C" void *no_frames(unsigned long size);
void *elsewhere();

void *volatile kept;
void *(*volatile pointer)(size_t) = std::malloc;
volatile bool flag;

APART void from_malloc()
{
	kept = std::malloc(10);
}
APART void from_libc()
{
	kept = std::fopen("/dev/null", "w");
}
APART void by_tail_call()
{
	kept = no_frames(20);
}
APART void by_pointer()
{
	kept = pointer(30);
}
APART void leaf(int size)
{
	kept = new char[size];
}

APART void merged()
{
	if (flag)
		leaf(40);
	else
		leaf(41);
}

APART void far_line()
{
#line 70000
	leaf(50);
#line 49
}

// wrapper() is small when clang matches, and is inlined. In the profiled build it has grown first.
APART void other()
{
	flag = flag;
}
#define FOUR other(), other(), other(), other()
static void middling(int size)
{
	leaf(size), FOUR, FOUR;
}
static void wrapper(int size)
{
	middling(size), middling(size);
}

APART void direct()
{
	kept = new (std::nothrow) char[60]; // edit: allocation
}

APART void caller()
{
	leaf(70);
	leaf(71); // edit: call
}

inline char *inlined()
{
	return new char[80];
}

APART void inliner()
{
	kept = inlined(); // edit: inliner
}

int main()
{
	from_malloc(), from_libc(), by_tail_call(), by_pointer(), merged(), far_line();
	wrapper(1), wrapper(2);
	direct(), caller(), inliner();
	kept = elsewhere();
}
