/* The techniques that need no interpreter. */
#include "record/technique.h"

#include "record/step.h"

static enum ending follow_by_stepping(UNUSED void *state, struct stop *stop)
{
	struct stepper stepper = stepper_on(stop->tracee);
	enum ending ending = stepper_begin(&stepper, &stop->ignores_sigtrap)
				     ? burst_follow(stop->burst, &stepper.path)
				     : ENDING_INSTRUCTION;
	stepper_end(&stepper);
	stop->last = tracee_registers(stop->tracee);
	return ending;
}

const struct technique stepping = {
	.name = "step",
	.has_branches = true,
	.runs_the_thread = true,
	.usual_samples_per_stop = 1,
	.most_samples_per_stop = 8,
	.follow = follow_by_stepping,
};

static enum ending take_plain(UNUSED void *state, struct stop *stop)
{
	struct stepper stepper = stepper_on(stop->tracee);
	burst_take_plain(stop->burst, &stepper.path);
	return ENDING_NONE;
}

const struct technique plain_sampling = {
	.name = "plain",
	.usual_samples_per_stop = 1,
	.most_samples_per_stop = MAX_SAMPLES_PER_STOP,
	.follow = take_plain,
};
