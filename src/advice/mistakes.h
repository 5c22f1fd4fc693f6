/*
 * What went wrong while recording. Every remedy ends with the same command: the one that made the
 * recording, with all of its mistakes corrected.
 */
#pragma once

#include "recording/recording_info.h"

struct recording_options;

uint64_t lost_samples(const struct recording_info *info);
bool is_from_software_recorder(const struct recording_info *info);

/* For a recording without usable branch stacks. */
RETURNS_ERROR struct error *explain_lack_of_branches(const struct recording_info *info);
/* NULL if there are no `pids`, or one has samples. */
MUST_CHECK struct error *explain_lack_of_process(const struct recording_info *info,
						 const number_vec *pids);
/* Why the recording could have nothing for any binary, or NULL. */
MUST_CHECK struct error *explain_useless_recording(const struct recording_info *info,
						   const struct recording_options *options);
/* For `pgokit record`, which `missed` some samples that were due. NULL if too few to matter. */
struct error *missed_time_finding(uint64_t samples, uint64_t missed, uint64_t period);
/* Lost samples, throttling, a bad period, an idle machine, and missing mappings. */
MUST_CHECK struct error *warn_of_mistakes(const struct recording_info *info,
					  struct warnings *warnings);
/* Sets the remedy of a finding that asks for `factor` times the samples. */
RETURNS_ERROR struct error *advise_more_samples(struct error *finding,
						const struct recording_info *info, double factor);
