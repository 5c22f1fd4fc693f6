/*
 * Pseudo probes: marks that clang puts on each block and call before it optimises.
 *
 * .pseudo_probe is a row of records, one for each function or part of a split one, with no table of
 * contents. A record is a tree of inlined functions, each with its probes. All are skimmed, and
 * only the wanted ones kept.
 *
 * From clang 16 on, a record's addresses count from a symbol. Before, an object file's first probe
 * has an absolute address, the rest follow on across records, and one record holds all the probes
 * of its function, whichever symbols they lie in.
 */
#pragma once

#include "base/string_pool.h"
#include "binary/code.h"

enum { MAX_PROBE_DEPTH = 1024, ENTRY_PROBE = 1 };
#define NO_PROBE_NODE UINT32_MAX

struct probe {
	uint64_t address; /* from the start of its record's symbol, unless that is absolute */
	uint32_t index, discriminator;
	uint32_t node;
	bool is_call;
};

/* A function, or one inlined copy. A parent comes before its children. */
struct probe_node {
	uint64_t guid;
	uint32_t parent, call_index;
	uint32_t first_probe, probe_count;
};

struct probe_record {
	uint64_t symbol;      /* the hash of its name */
	const char *function; /* as it was asked for */
	uint32_t first_node, node_count, first_probe, probe_count;
	bool is_absolute; /* then it has no symbol, and its function is not set */
};

struct placed_probe {
	uint64_t address;
	const struct probe *probe;
};

struct probe_descriptor {
	uint64_t key; /* a GUID: the hash of the function's name */
	uint64_t checksum;
	const char *name; /* NULL if the binary has no descriptor for it */
};

struct wanted_symbol {
	uint64_t key;	      /* the hash of its name */
	const char *function; /* that it is part of */
};

struct wanted_probes {
	MAP(struct wanted_symbol) symbols;
	range_vec code; /* for absolute records; in order of address */
};

static inline void wanted_probes_deinit(struct wanted_probes *wanted)
{
	map_deinit(&wanted->symbols);
	vec_deinit(&wanted->code);
}

struct probes {
	VEC(struct probe_record) records;
	VEC(struct probe_node) nodes;
	VEC(struct probe) list;
	MAP(struct probe_descriptor) descriptors; /* of every node */
	uint64_t records_in_section, probes_in_section;
};

/*
 * Keeps the records that are `wanted`. `probes` starts zeroed, except that it may have the keys of
 * more descriptors to read.
 */
MUST_CHECK struct error *probes_read(struct probes *probes, const struct elf *elf,
				     const struct wanted_probes *wanted, struct string_pool *names);
/* Removes the nodes whose descriptor has no name, with all below them. Counts their probes. */
MUST_CHECK struct error *probes_drop_nameless(struct probes *probes, size_t *dropped);
void probes_deinit(struct probes *probes);

/*
 * Static functions of different files may share a name, so a record has to prove itself: its probes
 * lie on instructions of `code`, within `size` bytes from `start`.
 */
bool probe_record_fits(const struct probes *probes, const struct probe_record *record,
		       const struct code *code, uint64_t start, uint64_t size);

typedef VEC(struct probe_descriptor) probe_descriptor_vec;

/* Appends every descriptor, without its name. Static functions may share a GUID. */
MUST_CHECK struct error *probes_list_descriptors(const struct elf *elf, probe_descriptor_vec *all);
