#include "doctor/cpuinfo.h"

#include "base/lines.h"

#include <stdio.h>

const char *const cpu_flag_names[CPU_FLAG_COUNT] = {
	[CPU_64_BIT] = "lm", [CPU_HYPERVISOR] = "hypervisor", [CPU_ARCH_LBR] = "arch_lbr",
	[CPU_BRS] = "brs",   [CPU_AMD_LBR_V2] = "amd_lbr_v2",
};

/* The value in the first line "`key` : value", up to the end of the text; "" if there is none. */
static const char *find_value(const char *text, const char *key)
{
	const char *at = text;
	for (; *at; at += strspn(at, "\n")) {
		if (scan_text(&at, key)) {
			scan_blanks(&at);
			if (scan_text(&at, ":")) {
				scan_blanks(&at);
				return at;
			}
		}
		at += strcspn(at, "\n");
	}
	return at;
}

static void copy_line(char copy[FACT_SIZE], const char *value)
{
	(void)snprintf(copy, FACT_SIZE, "%.*s", (int)strcspn(value, "\r\n"), value);
}

static uint64_t number_in(const char *value)
{
	uint64_t number;
	bool is_valid = starts_with(value, "0x") ? scan_hex(&value, &number)
						 : scan_decimal(&value, &number);
	return is_valid ? number : 0;
}

struct cpuinfo cpuinfo_parse(const char *text)
{
	struct cpuinfo cpu = {
		.family = number_in(find_value(text, "cpu family")),
		.model = number_in(find_value(text, "model")),
		.arm_version = number_in(find_value(text, "CPU architecture")),
		.arm_implementer = number_in(find_value(text, "CPU implementer")),
		.arm_part = number_in(find_value(text, "CPU part")),
	};
	copy_line(cpu.vendor, find_value(text, "vendor_id"));
	copy_line(cpu.name, find_value(text, "model name"));
	if (!*cpu.name && cpu.arm_implementer)
		(void)snprintf(cpu.name, sizeof(cpu.name),
			       "Arm implementer %#" PRIx64 ", part %#" PRIx64, cpu.arm_implementer,
			       cpu.arm_part);

	const char *flags = find_value(text, "flags");
	for (size_t i = 0; i < CPU_FLAG_COUNT; i++)
		cpu.has[i] = has_word(flags, cpu_flag_names[i]);
	return cpu;
}
