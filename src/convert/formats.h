/* The formats that `convert` writes. */
#pragma once

#include "convert/conversion.h"

MUST_CHECK struct error *find_format(const char *name, const struct format **format);
/* Refuses an option of `convert`, by its long name, that would do nothing for the format. */
MUST_CHECK struct error *check_option_applies(const char *option, const char *format);
/* NULL past the last. */
const char *convert_format_name(size_t index);
