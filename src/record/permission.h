/* Why the kernel will not let a process be traced. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Checks, without disturbing it, what can be known of whether `pid` may be traced. */
MUST_CHECK struct error *permission_check(pid_t pid, bool is_descendant);
/* Names the setting that is the likely cause of a refusal to attach to `tid`. */
RETURNS_ERROR struct error *permission_error(pid_t tid, bool is_descendant);
