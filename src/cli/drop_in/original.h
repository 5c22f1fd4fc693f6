/* Handing a command line over to the tool that pgokit stands in for. */
#pragma once

#include "base/error.h"

/*
 * Becomes the program called `name` that is next on PATH and is no pgokit, and says why. `words`
 * ends with NULL. Returns only if there is none, or with the error of starting it.
 */
MUST_CHECK struct error *become_original(const char *name, const char *const *words,
					 const char *reason);
