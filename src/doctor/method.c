#include "doctor/method.h"

#include "base/lines.h"
#include "base/text.h"

#define BRANCH_STACKS(events) "perf record -e " events " -j any,u -c 500009 -- COMMAND"

/* At a few GHz, with a taken branch in every five to ten instructions. */
#define BRANCHES_PER_SECOND 500000000
#define OPERATIONS_PER_SECOND 4000000000

/*
 * The event's number differs from core to core, so it goes by name; perf finds it on each kind.
 * Only with a precise one does a call chain start where the branches end. A guest may have none.
 */
static const struct method intel_lbr = {
	"intel-lbr",
	"Intel LBR",
	BRANCH_STACKS("br_inst_retired.near_taken:u"),
	.fallback = BRANCH_STACKS("branches:u"),
	.with_chains = {BRANCH_STACKS("br_inst_retired.near_taken:upp"),
			BRANCH_STACKS("branches:upp"),
			BRANCH_STACKS("br_inst_retired.near_taken:u"), BRANCH_STACKS("branches:u")},
	.events_per_second = BRANCHES_PER_SECOND,
};
/*
 * 0xc4 counts taken branches. BRS accepts no other event, no frequency and no other filter. On AMD
 * a precise event means IBS, which has no branch stacks.
 */
static const struct method amd_brs = {"amd-brs", "AMD BRS", BRANCH_STACKS("cpu/event=0xc4/u"),
				      .events_per_second = BRANCHES_PER_SECOND};
static const struct method amd_lbr_v2 = {"amd-lbr-v2", "AMD LbrExtV2",
					 BRANCH_STACKS("cpu/event=0xc4/u"),
					 .events_per_second = BRANCHES_PER_SECOND};
static const struct method arm_brbe = {"arm-brbe", "Arm BRBE", BRANCH_STACKS("branches:u"),
				       .events_per_second = BRANCHES_PER_SECOND};
/* Event 2 keeps retired instructions only. */
static const struct method arm_spe = {
	"arm-spe", "Arm SPE",
	.command = "perf record -e arm_spe/branch_filter=1,event_filter=2,jitter=1,ts_enable=1/u "
		   "-c 100003 -- COMMAND",
	.events_per_second = OPERATIONS_PER_SECOND};
static const struct method arm_etm = {"arm-etm", "Arm CoreSight ETM",
				      .command = "perf record -e cs_etm//u -- COMMAND"};
static const struct method software = {"software", "pgokit's software recorder",
				       .command = "pgokit record --software -- COMMAND"};

enum { PARANOID_USER_ONLY = 2, YAMA_ADMIN_ONLY = 2, YAMA_NOBODY = 3 };
enum { FAMILY_ZEN3_AND_4 = 0x19 };

static bool is_x86(const struct machine *machine)
{
	return strcmp(machine->architecture, "x86_64") == 0;
}

static bool is_arm(const struct machine *machine)
{
	return strcmp(machine->architecture, "aarch64") == 0;
}

static bool is_amd(const struct cpuinfo *cpu)
{
	return strcmp(cpu->vendor, "AuthenticAMD") == 0;
}

const struct method *best_hardware(const struct machine *machine)
{
	bool has_stacks = false;
	vec_each(pmu, &machine->pmus)
		has_stacks |= pmu->branch_depth > 0;

	if (is_arm(machine)) {
		if (has_stacks)
			return &arm_brbe;
		if (machine->has_spe)
			return &arm_spe;
		return machine->has_etm ? &arm_etm : NULL;
	}
	if (!is_x86(machine) || !has_stacks)
		return NULL;
	if (machine->cpu.has[CPU_BRS])
		return &amd_brs;
	return is_amd(&machine->cpu) ? &amd_lbr_v2 : &intel_lbr;
}

/* False if the release is unknown. */
static bool is_older_than(const struct machine *machine, uint64_t major, uint64_t minor)
{
	const char *at = machine->kernel;
	uint64_t first, second;
	return scan_decimal(&at, &first) && scan_text(&at, ".") && scan_decimal(&at, &second) &&
	       (first < major || (first == major && second < minor));
}

static bool is_zen4_or_later(const struct cpuinfo *cpu)
{
	if (cpu->family != FAMILY_ZEN3_AND_4)
		return cpu->family > FAMILY_ZEN3_AND_4;
	return (cpu->model >= 0x10 && cpu->model < 0x20) || cpu->model >= 0x60;
}

/* The kernel that would drive this processor's branch hardware, if the running one is to blame. */
static const char *needed_kernel(const struct machine *machine)
{
	const struct cpuinfo *cpu = &machine->cpu;
	/* A kernel without the driver does not show the flag either, so the model has to tell. */
	bool goes_by_model = is_amd(cpu) && !machine->is_virtual;
	bool is_zen3_server = cpu->family == FAMILY_ZEN3_AND_4 && cpu->model < 0x10;
	if (cpu->has[CPU_BRS] || (goes_by_model && is_zen3_server && is_older_than(machine, 5, 19)))
		return "for AMD BRS, boot Linux 5.19 or later, built with "
		       "CONFIG_PERF_EVENTS_AMD_BRS=y";
	if (goes_by_model && is_zen4_or_later(cpu) && is_older_than(machine, 6, 1))
		return "for AMD LbrExtV2, boot Linux 6.1 or later";
	if (cpu->has[CPU_ARCH_LBR] && !machine->is_virtual)
		return "for Intel LBR, boot a Linux that is newer than the processor";
	return NULL;
}

static const char *other_hardware(const struct machine *machine)
{
	if (machine->is_virtual)
		return "record on bare metal, or have the host pass on its PMU with branch records";
	if (is_arm(machine))
		return "BRBE needs Linux 6.17 with CONFIG_ARM64_BRBE; SPE needs `sudo modprobe "
		       "arm_spe_pmu`, and on some cores kpti=off";
	return "branch stacks need Intel LBR, AMD Zen 3 with BRS, Zen 4 or later, or Arm BRBE";
}

static struct error *why_no_hardware(const struct machine *machine)
{
	const char *where = machine->is_virtual ? "this virtual machine" : "this machine";
	if (machine->pmus.count == 0)
		return error_fix(
			error_new(FINDING_NO_PMU, "the kernel lists no performance counters for %s",
				  where),
			"%s",
			machine->is_virtual ? other_hardware(machine)
					    : "mount /sys, or boot a Linux that knows this "
					      "processor and has CONFIG_PERF_EVENTS=y");
	const char *kernel = needed_kernel(machine);
	if (kernel)
		return error_fix(error_new(FINDING_KERNEL_LACKS_BRANCHES,
					   "the processor can record branches, but this kernel "
					   "does not offer them (no caps/branches)"),
				 "%s", kernel);
	return error_fix(error_new(FINDING_NO_BRANCH_HARDWARE,
				   "%s has performance counters, but the kernel lists no branch "
				   "records (no caps/branches)",
				   where),
			 "%s", other_hardware(machine));
}

static struct error *fix_by_sysctl(struct error *finding, const char *setting)
{
	SCOPED(writer_deinit) struct writer lines = {0};
	put_format(&lines, "record as root, or allow it:\nsudo sysctl kernel.%s", setting);
	return error_fix_from(finding, &lines);
}

static struct error *check_perf_access(const struct machine *machine, struct warnings *findings)
{
	if (machine->has_sys_admin)
		return NULL;
	if (machine->paranoid.value > PARANOID_USER_ONLY)
		TRY(warn(findings,
			 fix_by_sysctl(error_new(FINDING_PERF_FORBIDDEN,
						 "kernel.perf_event_paranoid is %d; above 2, some "
						 "distributions' kernels keep perf for root",
						 machine->paranoid.value),
				       "perf_event_paranoid=2")));
	if (!machine->has_seccomp_filter || machine->has_perfmon)
		return NULL;
	return warn(findings, error_fix(error_new(FINDING_SECCOMP,
						  "a seccomp filter is in force, and those of "
						  "containers usually forbid perf_event_open"),
					"if perf is refused, allow that call; in Docker, use "
					"--cap-add=PERFMON"));
}

static struct error *check_hardware(const struct machine *machine, const struct method *method,
				    struct warnings *findings)
{
	TRY(check_perf_access(machine, findings));
	if (method == &arm_etm)
		TRY(warn(findings, error_fix(error_new(FINDING_TRACE_ONLY,
						       "there is no BRBE or SPE, only a full "
						       "trace, which is large and slow to decode"),
					     "record briefly; `pgokit doctor perf.data` then gives "
					     "the command that decodes it")));
	if (!machine->is_virtual)
		return NULL;
	struct error *note = error_new(
		FINDING_VIRTUAL_PMU, "a hypervisor may offer branch records and leave them empty");
	return warn(findings, error_fix(with_severity(SEVERITY_NOTE, note),
					"check a short recording with `pgokit doctor perf.data`"));
}

/* Clears `*method` if the software recorder cannot be made to work. */
static struct error *check_software(const struct machine *machine, const struct method **method,
				    struct warnings *findings)
{
	int scope = machine->ptrace_scope.value;
	if (is_x86(machine) && scope < YAMA_ADMIN_ONLY)
		return NULL;

	struct error *finding;
	if (is_x86(machine)) {
		if (scope < YAMA_NOBODY && machine->has_sys_ptrace)
			return NULL;
		finding = error_new(FINDING_PTRACE_FORBIDDEN,
				    "the software recorder needs ptrace, and "
				    "kernel.yama.ptrace_scope is %d",
				    scope);
		if (scope < YAMA_NOBODY)
			return warn(findings, fix_by_sysctl(finding, "yama.ptrace_scope=1"));
		finding = error_fix(finding, "set it to 0 or 1 in /etc/sysctl.d and reboot");
	} else {
		finding = error_fix(
			error_new(FINDING_UNSUPPORTED_ARCHITECTURE,
				  "the software recorder needs x86-64 for branches, and this "
				  "machine is %s",
				  *machine->architecture ? machine->architecture : "unknown"),
			"record on another machine, or instrument with -fprofile-generate; on "
			"AArch64, `pgokit record` takes plain samples");
	}
	*method = NULL;
	return warn(findings, with_severity(SEVERITY_ERROR, finding));
}

struct error *choose_method(const struct machine *machine, const struct method **method,
			    struct warnings *findings)
{
	*method = best_hardware(machine);
	if (*method)
		return check_hardware(machine, *method, findings);
	*method = &software;
	TRY(warn(findings, why_no_hardware(machine)));
	return check_software(machine, method, findings);
}
