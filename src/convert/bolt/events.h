/* BOLT weighs plain samples by what their event counts, which it tells from the name. */
#pragma once

#include "base/writer.h"
#include "perf/recording_info.h"

/* Writes each name as one word. */
void put_event_names(struct writer *out, const text_vec *names, const char *before,
		     const char *after);
