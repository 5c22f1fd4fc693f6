/* Writes the places that samples used as a pprof file's locations, functions and mappings. */
#pragma once

#include "convert/pprof/places.h"
#include "profile/pprof/encode.h"

/* Also sets the report's number of functions. */
MUST_CHECK struct error *put_locations(struct gzip_writer *gzip, pprof_strings *strings,
				       struct places *places, bool has_lines);
