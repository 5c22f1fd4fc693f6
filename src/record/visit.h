/* One visit to a thread that is due: stop it, take its samples, and let it go. */
#pragma once

#include "record/hold.h"
#include "record/recorder.h"

/* What a tracing thread keeps from one visit to the next. */
struct tracer {
	struct recorder *recorder;
	struct alarm alarm;
	struct stop_timer timer;
	struct regions regions;
	struct recorded_sample *samples;
};

/* False on failure, with errno. Call tracer_deinit in any case. */
bool tracer_init(struct tracer *tracer, struct recorder *recorder);
void tracer_deinit(struct tracer *tracer);

/* Call it under the lock, which it lets go of meanwhile. Gives what hold_release gave. */
bool visit(struct tracer *tracer, struct thread *thread);
