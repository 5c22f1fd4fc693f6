#pragma once

/* Why a thread could not be followed any further. */
enum ending {
	ENDING_NONE,
	ENDING_SYSTEM_CALL,
	ENDING_UNKNOWN_VALUE,
	ENDING_MEMORY,	    /* that cannot be read, or that the program would fault on */
	ENDING_INSTRUCTION, /* that is not supported, or that faults */
	ENDING_COUNT,
};
