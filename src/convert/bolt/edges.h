/* The edges that fdata and YAML both hold, and the functions that their ends lie in. */
#pragma once

#include "binary/bat.h"
#include "binary/names.h"
#include "convert/conversion.h"
#include "flow/edges.h"
#include "flow/walk.h"

/*
 * Set `conversion`, and zero the rest. An end in a function that BOLT rewrote is not an address,
 * but stands for an offset in the original: see bolt_edges_locate.
 */
struct bolt_edges {
	struct conversion *conversion;
	struct bolt_names names;
	struct bat bat;
	edge_vec list;		    /* a plain sample leads to itself */
	number_vec rewritten_calls; /* the sources that are calls, in rewritten functions */
	struct range_usage usage;
	struct share nameless; /* of plain samples */
};

static inline bool has_plain_samples(const struct bolt_edges *edges)
{
	return edges->conversion->counts.points.count > 0;
}

/* Lists the branches or the plain samples, in no order, and asks for their functions' names. */
MUST_CHECK struct error *bolt_edges_list(struct bolt_edges *edges);
/* For a visitor: sets the blocks as BOLT has them, and weighs them. */
MUST_CHECK struct error *bolt_edges_weigh(const struct bolt_edges *edges,
					  struct flow_function *function);
/* After that: appends the edges that no branch record shows, as control just runs on. */
MUST_CHECK struct error *bolt_edges_list_fall_throughs(const struct bolt_edges *edges,
						       const struct flow_function *function,
						       edge_vec *list);
/* Once the list has those of rewritten functions, and is in order again. */
MUST_CHECK struct error *bolt_edges_restore_deleted_blocks(struct bolt_edges *edges);
void bolt_edges_deinit(struct bolt_edges *edges);

/* The end at offset 0 of a rewritten function. Others follow it. */
uint64_t bolt_edges_origin(const struct bat_function *function);
/* The function or stub that an end lies in, and its offset there; or NULL. */
const struct named_code *bolt_edges_locate(const struct bolt_edges *edges, uint64_t end,
					   uint64_t *offset);

/* Refuses a profile of no functions, and warns of what was left out. */
MUST_CHECK struct error *bolt_edges_judge(const struct bolt_edges *edges, size_t functions);
