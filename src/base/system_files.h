/* What some commands need of the system, and an empty container lacks. */
#pragma once

#include "base/error.h"

/* For a command that looks at processes. */
MUST_CHECK struct error *require_proc(void);
/* For one that runs the user's commands: /bin/sh, and /dev/null for their input. */
MUST_CHECK struct error *require_shell(void);
