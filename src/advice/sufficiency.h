/* Whether a recording has samples enough. docs/doctor.md gives the method and its calibration. */
#pragma once

#include "profile/summary.h"
#include "recording/recording_info.h"

struct counts;

enum { WANTED_SAMPLES = 300, WANTED_STABILITY = 90 };

/* Starts zeroed. */
struct sufficiency {
	bool is_measured;
	uint64_t samples;
	/* The overlap, in percent, between two halves into which the samples were dealt. */
	double stability;
	/* Set for an LLVM profile only. */
	bool has_density;
	double density;
	/* Of that profile's lines or probes, or else of the branches. */
	struct summary summary;
};

MUST_CHECK struct error *sufficiency_measure(struct sufficiency *sufficiency,
					     const struct counts *counts, uint64_t samples);
/* How many times the samples each measure asks for; below 1 if it has more than it needs. */
double needed_for_stability(const struct sufficiency *sufficiency);
double needed_for_all(const struct sufficiency *sufficiency);
MUST_CHECK struct error *warn_of_too_few_samples(const struct sufficiency *sufficiency,
						 const struct recording_info *info,
						 struct warnings *warnings);
