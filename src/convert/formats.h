/* The formats that `convert` writes. */
#pragma once

#include "convert/needs.h"

struct format {
	const char *name, *extension;
	struct error *(*convert)(struct conversion *conversion, struct writer *out);
	enum needs needs;
	bool is_for_bolt;
	bool unwinds;	   /* it gives branches their calling contexts */
	bool takes_points; /* as they are; other formats get traces made of them */
	bool wants_stacks; /* of points; it then takes points unasked, for lack of branches */
};

MUST_CHECK struct error *find_format(const char *name, const struct format **format);
/* Refuses an option of `convert`, by its long name, that would do nothing for the format. */
MUST_CHECK struct error *check_option_applies(const char *option, const char *format);
/* NULL past the last. */
const char *convert_format_name(size_t index);
