/* The report of `doctor` without a file. */
#include "base/system_files.h"
#include "base/writer.h"
#include "cli/diagnosis.h"
#include "doctor/method.h"

#include <stdio.h>

enum { MAX_FEATURES = CPU_FLAG_COUNT + 3 };

/* The flags and devices that have to do with branches, as the kernel names them. */
static size_t list_features(const struct machine *machine, const char *names[MAX_FEATURES])
{
	size_t count = 0;
	for (size_t flag = CPU_ARCH_LBR; flag < CPU_FLAG_COUNT; flag++)
		if (machine->cpu.has[flag])
			names[count++] = cpu_flag_names[flag];
	if (machine->has_intel_pt)
		names[count++] = "intel_pt";
	if (machine->has_spe)
		names[count++] = "arm_spe";
	if (machine->has_etm)
		names[count++] = "cs_etm";
	return count;
}

static const char *text_or(const char *text, const char *otherwise)
{
	return *text ? text : otherwise;
}

static struct error *print_hardware(const struct machine *machine)
{
	if (machine->pmus.count == 0)
		TRY(print_fact("pmu", "none"));
	vec_each(pmu, &machine->pmus)
		TRY(pmu->branch_depth ? print_fact("pmu", "%s, %" PRIu64 " branches a sample",
						   pmu->name, pmu->branch_depth)
				      : print_fact("pmu", "%s, no branch stacks", pmu->name));

	const char *names[MAX_FEATURES];
	SCOPED(writer_deinit) struct writer text = {0};
	size_t count = list_features(machine, names);
	for (size_t i = 0; i < count; i++)
		put_format(&text, "%s%s", i ? ", " : "", names[i]);
	TRY(writer_error(&text));
	return count ? print_fact("features", "%s", writer_text(&text)) : NULL;
}

static struct error *print_sysctl(const char *label, const char *name, struct sysctl setting)
{
	return setting.exists ? print_fact(label, "kernel.%s is %d", name, setting.value)
			      : print_fact(label, "there is no kernel.%s", name);
}

static struct error *print_report(const struct machine *machine, const struct method *method)
{
	printf("The machine\n");
	TRY(print_fact("cpu", "%s; %s", text_or(machine->cpu.name, "unknown"),
		       text_or(machine->architecture, "unknown architecture")));
	TRY(print_fact("kernel", "%s", text_or(machine->kernel, "unknown")));
	TRY(print_fact("hypervisor", "%s",
		       machine->is_virtual ? text_or(machine->hypervisor, "yes") : "none seen"));
	TRY(print_hardware(machine));
	TRY(print_sysctl("perf", "perf_event_paranoid", machine->paranoid));
	TRY(print_sysctl("ptrace", "yama.ptrace_scope", machine->ptrace_scope));
	if (method)
		printf("Record with %s\n  %s\n", method->title, method->command);
	if (method && method->fallback)
		printf("or, if perf does not know that event\n  %s\n", method->fallback);
	return NULL;
}

static void put_sysctl(struct json *json, const char *key, struct sysctl setting)
{
	if (setting.exists)
		json_number(json, key, setting.value);
	else
		json_text(json, key, NULL);
}

static void put_report(struct json *json, const struct machine *machine,
		       const struct method *method)
{
	json_text(json, "method", method ? method->id : NULL);
	json_text(json, "command", method ? method->command : NULL);
	json_text(json, "fallback_command", method ? method->fallback : NULL);
	json_text(json, "cpu", text_or(machine->cpu.name, NULL));
	json_text(json, "architecture", text_or(machine->architecture, NULL));
	json_text(json, "kernel", text_or(machine->kernel, NULL));
	json_text(json, "hypervisor",
		  machine->is_virtual ? text_or(machine->hypervisor, "unknown") : NULL);

	json_open_array(json, "pmus");
	vec_each(pmu, &machine->pmus) {
		json_open_object(json, NULL);
		json_text(json, "name", pmu->name);
		json_count(json, "branch_depth", pmu->branch_depth);
		json_close_object(json);
	}
	json_close_array(json);

	const char *names[MAX_FEATURES];
	json_open_array(json, "features");
	for (size_t i = 0, count = list_features(machine, names); i < count; i++)
		json_text(json, NULL, names[i]);
	json_close_array(json);

	put_sysctl(json, "perf_event_paranoid", machine->paranoid);
	put_sysctl(json, "ptrace_scope", machine->ptrace_scope);
}

struct error *diagnose_machine(const struct doctor_request *request, struct json *json,
			       struct warnings *findings)
{
	SCOPED(machine_deinit) struct machine machine = {0};
	const struct method *method;
	if (!request->root)
		TRY(require_proc());
	TRY(machine_probe(&machine, request->root ? request->root : "/"));
	TRY(choose_method(&machine, &method, findings));
	if (!json)
		return print_report(&machine, method);
	put_report(json, &machine, method);
	return NULL;
}
