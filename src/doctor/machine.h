/* What /proc and /sys say of a machine's means to record branches. */
#pragma once

#include "base/error.h"
#include "doctor/cpuinfo.h"

/* The performance monitoring unit of one kind of core. */
struct pmu {
	char name[FACT_SIZE];
	uint64_t branch_depth; /* 0 if the kernel offers no branch stacks */
};

struct sysctl {
	bool exists;
	int value;
};

/* Texts are empty if unknown, and may hold any byte. */
struct machine {
	struct cpuinfo cpu;
	char architecture[FACT_SIZE], kernel[FACT_SIZE], hypervisor[FACT_SIZE];
	bool is_virtual;

	VEC(struct pmu) pmus; /* by name */
	bool has_intel_pt, has_spe, has_etm;

	struct sysctl paranoid, ptrace_scope;
	/* Of the process that asks. */
	bool has_sys_admin, has_perfmon, has_sys_ptrace, has_seccomp_filter;
};

/* `root` holds proc and sys; only proc/cpuinfo must exist. Call machine_deinit even on failure. */
MUST_CHECK struct error *machine_probe(struct machine *machine, const char *root);
void machine_deinit(struct machine *machine);
