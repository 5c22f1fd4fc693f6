/*
 * The path that a stopped thread is about to take, worked out on a copy of its registers and a view
 * of its memory. Nothing is guessed: a value that cannot be known is marked so, as is all that is
 * computed from it, and the path ends where a branch or an address depends on one.
 */
#pragma once

#include "base/map.h"
#include "record/view.h"
#include "record/x86/operation.h"

/* A process, and how many operations were decoded while following it. */
struct code_owner {
	pid_t key;
	size_t operations;
};

struct interpreter {
	struct path path;
	uint64_t stack; /* before the instruction that ended the path */

	struct cpu *cpu;  /* in `native` */
	uint64_t unknown; /* parts of it */
	struct cpu start;
	uint64_t steps, first_cycle; /* since the stop; the time stamp counter at it, or 0 */
	struct view view;
	struct native native;

	/* Kept from stop to stop, for all processes. Each use compares the bytes. */
	MAP(struct operation) operations;
	MAP(struct code_owner) owners;
	size_t next_operation; /* a guess: they lie in the order in which they first ran */
	struct chunk *code;
};

/* Call interpreter_deinit even after a failure. */
MUST_CHECK struct error *interpreter_init(struct interpreter *interpreter);
void interpreter_deinit(struct interpreter *interpreter);

/* Takes the state of a stopped thread. False if it was killed. */
bool interpreter_load(struct interpreter *interpreter, const struct tracee *tracee,
		      struct regions *regions);
/* Puts the path at the thread's stop, as often as needed. Use no floats until interpreter_end. */
void interpreter_begin(struct interpreter *interpreter);
void interpreter_end(struct interpreter *interpreter);

/* For movs, stos, cmps and scas. */
enum ending interpret_string(struct interpreter *interpreter, const struct operation *operation);
