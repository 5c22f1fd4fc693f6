/* The text of /proc/cpuinfo. */
#include "doctor/cpuinfo.h"

#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(free_pointer) char *text = strndup((const char *)data, size);
	REQUIRE(text);
	struct cpuinfo cpu = cpuinfo_parse(text);
	REQUIRE(strstr(text, cpu.vendor) && !strchr(cpu.name, '\n'));
	for (size_t i = 0; i < CPU_FLAG_COUNT; i++)
		REQUIRE(!cpu.has[i] || strstr(text, cpu_flag_names[i]));
	return 0;
}
