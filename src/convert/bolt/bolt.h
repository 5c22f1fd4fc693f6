/* The formats that BOLT reads. */
#pragma once

#include "convert/conversion.h"

MUST_CHECK struct error *make_fdata(struct conversion *conversion, struct profile *result);
MUST_CHECK struct error *make_yaml(struct conversion *conversion, struct profile *result);
MUST_CHECK struct error *list_preaggregated(struct conversion *conversion, struct writer *out);

/* Writes it as one word. BOLT tells from the name how to weigh the event's samples. */
void put_event_name(struct writer *out, const char *name);
