/* The way that a stopped thread goes on, one instruction at a time, really or in a copy. */
#pragma once

#include "binary/eh_frame.h"
#include "record/ending.h"

/* By DWARF's numbers for x86-64, with the ip as the return address. */
struct registers {
	uint64_t values[DWARF_REGISTER_COUNT];
	uint32_t known; /* a bit for each */
};

/* What an instruction did. From MOVE_JUMP on, it is a taken branch. */
enum move { MOVE_NONE, MOVE_PLAIN, MOVE_JUMP, MOVE_CALL, MOVE_RETURN };

struct path {
	uint64_t ip;
	enum ending ending;
	/* Goes past one instruction. MOVE_NONE leaves `ip` as it was, and sets `ending`. */
	enum move (*advance)(struct path *path);
	bool (*read_word)(struct path *path, uint64_t address, uint64_t *word);
	struct registers (*read_registers)(const struct path *path);
};
