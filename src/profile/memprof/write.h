#pragma once

#include "profile/memprof/profile.h"

/* Writes the section alone, for the place `offset` in an indexed profile; at 0, a whole file. */
MUST_CHECK struct error *memprof_write_section(const struct memprof *profile,
					       const struct write_options *options, uint64_t offset,
					       struct writer *out, struct warnings *warnings);
/* Writes an indexed profile that has only a MemProf section. */
MUST_CHECK struct error *memprof_write(void *model, const struct write_options *options,
				       struct writer *out, struct warnings *warnings);
