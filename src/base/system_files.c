#include "base/system_files.h"

#include <unistd.h>

static struct error *require(const char *path, const char *lack, const char *remedy)
{
	return access(path, F_OK) == 0 ? NULL
				       : error_fix(error_new(FINDING_IO, "%s", lack), "%s", remedy);
}

struct error *require_proc(void)
{
	return require("/proc/self/exe", "this command needs /proc, which is not mounted",
		       "mount it: mount -t proc proc /proc");
}

struct error *require_shell(void)
{
	TRY(require("/bin/sh", "this command needs /bin/sh, which is missing",
		    "install a shell there; a static one such as busybox will do"));
	return require("/dev/null", "this command needs /dev/null, which is missing",
		       "mount /dev, or make it: mknod -m 666 /dev/null c 1 3");
}
