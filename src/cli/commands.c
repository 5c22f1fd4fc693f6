#include "cli/commands.h"

// clang-format off
const struct command *const commands[] = {
	&optimize_command,
	&compare_command,
	&record_command,
	&convert_command,
	&doctor_command,
	&show_command,
	&merge_command,
	&overlap_command,
	&rebase_command, &coverage_command,
	&report_command,
	&memprof_command,
	NULL,
};
// clang-format on
