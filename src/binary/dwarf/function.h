/*
 * What DWARF says about one function: its code, its lines, and what was inlined into it. Where
 * files or columns of lines are asked for, they take the place of discriminators: nothing needs
 * two.
 */
#pragma once

#include "binary/code.h"

/* A function as the source has it. */
struct source_function {
	const char *name; /* the linkage name if there is one; NULL if it could not be read */
	uint32_t line;	  /* where it starts */
	uint32_t file;
	bool is_trampoline;    /* made only to pass a call on; known along with files */
	bool is_of_other_unit; /* than the code is, as after LTO */
};

/* The function itself, which is scope 0, or one inlined call. Parents come before children. */
struct scope {
	const struct source_function *function;
	uint32_t parent;
	uint32_t call_line;
	union {
		uint32_t call_discriminator, call_file, call_column;
	};
};

struct scope_range {
	uint64_t start;
	uint32_t size, scope;
};

/* The line of the code from `address` up to the next row. */
struct line_row {
	uint64_t address;
	uint32_t line;
	union {
		uint32_t discriminator, file, column;
	};
};

/* One stretch of a function's code. A function that was split into hot and cold has several. */
struct function_part {
	uint64_t start, end;
	VEC(struct line_row) rows; /* in order of address */
};

struct debug_function {
	uint64_t entry;
	uint64_t unit;	  /* the offset of the one that describes it */
	bool is_outlined; /* it is only some blocks of scope 0, which calls it */
	const char *producer,
		*unit_name; /* known along with files, except in split DWARF; or NULL */
	VEC(struct function_part) parts; /* in order of address, without overlaps */
	VEC(struct scope) scopes;
	VEC(struct scope_range) scope_ranges; /* outer before inner */
};

typedef VEC(struct debug_function) debug_function_vec;

struct source_location {
	uint32_t scope, line;
	union {
		uint32_t discriminator, file, column;
	};
};

typedef VEC(struct source_location) source_location_vec;

static inline const char *debug_function_name(const struct debug_function *function)
{
	return function->scopes.items[0].function->name;
}

static inline bool debug_function_holds(const struct debug_function *function, uint64_t address)
{
	size_t after = vec_upper_bound(&function->parts, start, address);
	return after > 0 && address < function->parts.items[after - 1].end;
}

/* Where an inlined scope was called. */
static inline struct source_location scope_call(const struct scope *scope)
{
	return (struct source_location){
		scope->parent, scope->call_line, {scope->call_discriminator}};
}

/*
 * Gives the location of each instruction of `code`, by its address alone. Code from a function
 * without a name is put at that function's call.
 */
MUST_CHECK struct error *debug_function_locate(const struct debug_function *function,
					       const struct code *code,
					       source_location_vec *locations);
/* Gives every location that its code has, in order of address, without decoding it. */
MUST_CHECK struct error *debug_function_list_locations(const struct debug_function *function,
						       source_location_vec *locations);
void debug_function_deinit(struct debug_function *function);
