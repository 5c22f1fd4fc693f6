/* Whether a recording goes on after the program's own end, for processes that it has left. */
#pragma once

#include "record/family.h"

/* A zeroed one is for a program that has not ended. */
struct leftovers {
	uint64_t program_ended_at, last_look;
	/* The name of one that is followed; empty until that is decided. */
	char followed[THREAD_NAME_SIZE];
};

/*
 * Call it often, after a scan, from the program's end on. `session` is the program's. A daemon is
 * followed to its end, and others for as long as they are busy.
 */
bool leftovers_are_worth_following(struct leftovers *leftovers, const struct family *family,
				   pid_t session);
