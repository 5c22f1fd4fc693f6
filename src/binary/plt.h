/* The stubs through which a binary calls functions that are bound at run time. */
#pragma once

#include "base/string_pool.h"
#include "binary/code.h"

struct plt_stub {
	uint64_t slot; /* of the GOT, through which it jumps; 0 if there is none */
	uint64_t address;
	const struct elf_section *section;
	const char *callee; /* the dynamic symbol, or NULL */
	uint64_t resolver;  /* for a function chosen at run time (IFUNC), or 0 */
};

typedef VEC(struct plt_stub) plt_stub_vec;

bool plt_is_section(const struct elf_section *section);
/* Finds the stub that holds `address`, but not its callee. Its section is NULL if there is none. */
MUST_CHECK struct error *plt_find_stub(struct code *code, uint64_t address, struct plt_stub *stub);
/* Finds the callees, and reorders the stubs. */
MUST_CHECK struct error *plt_find_callees(const struct elf *elf, plt_stub_vec *stubs,
					  struct string_pool *names);
