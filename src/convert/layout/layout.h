/* The formats that tell a compiler or a linker where to put code. */
#pragma once

#include "convert/conversion.h"

MUST_CHECK struct error *make_propeller(struct conversion *conversion, struct converted *result);
MUST_CHECK struct error *make_symbol_order(struct conversion *conversion, struct converted *result);
MUST_CHECK struct error *make_call_graph(struct conversion *conversion, struct converted *result);
