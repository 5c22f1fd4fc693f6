/* The edges between basic blocks that no branch record shows, as control just runs on. */
#pragma once

#include "binary/symbols.h"
#include "convert/edges.h"
#include "convert/range_usage.h"

/* Appends the edges, in no fixed order. */
MUST_CHECK struct error *find_fall_throughs(const struct conversion *conversion,
					    const struct symbols *symbols, edge_vec *edges,
					    struct range_usage *usage);
