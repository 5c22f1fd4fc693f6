// Built with tail calls, as libstdc++ is: std::string allocates in this way.
#include <new>

extern "C" void *no_frames(unsigned long size)
{
	return operator new(size);
}
