/* What /proc/cpuinfo says of the first processor. */
#pragma once

#include "base/common.h"

enum { FACT_SIZE = 96 };

enum cpu_flag { CPU_64_BIT, CPU_HYPERVISOR, CPU_ARCH_LBR, CPU_BRS, CPU_AMD_LBR_V2, CPU_FLAG_COUNT };

/* As the kernel spells them. */
extern const char *const cpu_flag_names[CPU_FLAG_COUNT];

/* What the file lacks is zero or empty. Texts are cut to fit, and may hold any byte. */
struct cpuinfo {
	char name[FACT_SIZE], vendor[FACT_SIZE];
	uint64_t family, model;
	uint64_t arm_version, arm_implementer, arm_part;
	bool has[CPU_FLAG_COUNT];
};

/* Passes over whatever it does not understand. */
struct cpuinfo cpuinfo_parse(const char *text);
