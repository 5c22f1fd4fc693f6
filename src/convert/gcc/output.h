/* Adds up the instances of each function, and writes the file, on all cores. */
#pragma once

#include "convert/gcc/functions.h"
#include "profile/gcc_afdo/afdo.h"

/* `profile` has only the pool of the names. Gives the number of functions in the file. */
MUST_CHECK struct error *put_gcc_functions(struct writer *out, struct afdo_profile *profile,
					   struct gcc_functions *functions,
					   const struct gcc_names *names, size_t *count);
