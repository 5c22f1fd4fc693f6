/* The records that give a sample its meaning: whose it is, and what was mapped where. */
#pragma once

#include "record/family.h"
#include "record/modules.h"
#include "record/sink.h"

/*
 * Tells the sink what has changed since the thread's process was last announced. Call it while the
 * thread is stopped. `found` is false if it was killed meanwhile.
 */
MUST_CHECK struct error *announce(struct sink *sink, struct modules *modules, struct thread *thread,
				  bool *found);
/* Whether announce has nothing to add on a thread, and on the code among `used`. It is quicker. */
bool is_announced(const struct thread *thread, const struct proc_stat *stat,
		  const struct proc_maps *used);
/* False once the process has called exec. */
bool is_image_announced(const struct traced_process *process, const struct proc_stat *stat);
