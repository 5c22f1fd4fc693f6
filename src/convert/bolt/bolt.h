/* The formats that BOLT reads. */
#pragma once

#include "convert/conversion.h"

MUST_CHECK struct error *make_fdata(struct conversion *conversion, struct converted *result);
MUST_CHECK struct error *list_preaggregated(struct conversion *conversion, struct writer *out);

/* As one word. BOLT weighs plain samples by what their event counts, which it tells from the name.
 */
void put_event_name(struct writer *out, const char *name);
