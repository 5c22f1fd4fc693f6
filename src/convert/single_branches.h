/*
 * Arm SPE samples single branches, taken or not, each execution with the same chance. Every run of
 * code from one branch instruction up to the next follows exactly one of them, so crediting that
 * run to each sample is unbiased.
 */
#pragma once

#include "convert/conversion.h"

/* Gives the traces of single branches their ranges. They are classified, and in order of `to`. */
MUST_CHECK struct error *infer_ranges(struct conversion *conversion);
