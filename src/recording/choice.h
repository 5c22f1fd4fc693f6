/*
 * Which of a recording's events to use. Unlike events must not be added up: one of mispredictions,
 * sampled a thousand times as often, would drown one of taken branches.
 *
 * Each event is counted on its own, and the choice is made at the end. Only then is it known which
 * have samples, and a pipe brings their names last.
 */
#pragma once

#include "recording/reading.h"

/* Marks the events that give branches and points, and keeps their counts. */
MUST_CHECK struct error *choose_events(struct reading *reading);