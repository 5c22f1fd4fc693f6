/* The tracing threads. There are as many as there are visits under way. */
#pragma once

#include "record/recorder.h"

/* Call these under the lock. */
void tracers_send(struct recorder *recorder, struct thread *thread);
/* Has one ready for the next visit. */
void tracers_keep_a_spare(struct recorder *recorder);
/* Waits until all have exited, or until `deadline`. False if any is still there. */
bool tracers_end(struct recorder *recorder, uint64_t deadline);
