/* One binary's way from its counts to its profile. */
#pragma once

#include "convert/recordings.h"

struct job {
	struct sampled_binary *binary;
	struct conversion conversion; /* its image is the original, if the user gave one */
	struct image original;
	unsigned parts;
};

/* For the run's target of this index. */
struct job job_start(struct recordings *run, size_t index, struct convert_report *report);
/* Fails if the recordings had nothing for the binary; else measures what they had. */
MUST_CHECK struct error *job_check_samples(struct job *job);
/* Opens the binary, and its original. */
MUST_CHECK struct error *job_open(struct job *job);
/* Fails if the binary lacks what the format needs. */
MUST_CHECK struct error *job_check_binary(struct job *job);
/* Without an `output` it is a trial, which has the same findings and writes nothing. */
MUST_CHECK struct error *job_make_profile(struct job *job, const char *output);
/* Completes the report, and frees the binary's image and counts. */
void job_end(struct job *job);

/* Damage to a binary has the same remedy wherever it is found. Passes NULL through. */
static inline struct error *with_remedy(struct error *error)
{
	return error_fix_damage(error, "restore or rebuild the file");
}
