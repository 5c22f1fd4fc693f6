/* The parts of a file, in its order, for the model's writer and for the converter. */
#pragma once

#include "profile/gcc_afdo/afdo.h"
#include "profile/llvm_sample/name_table.h"

/* As name_table_number, for names in the profile's pool. */
MUST_CHECK struct error *afdo_number_names(struct afdo_profile *profile, struct name_table *names);
/* All that comes before the functions. Only version 3 needs `summary`. */
MUST_CHECK struct error *afdo_put_start(struct writer *out, struct afdo_profile *profile,
					enum afdo_version version, const struct name_table *names,
					const struct sample_summary *summary);
/* `size` is that of their records. They follow in order of name. */
void afdo_begin_functions(struct writer *out, size_t count, size_t size);

static inline void afdo_put_count(struct writer *out, uint64_t count)
{
	put_u64(out, MIN(count, AFDO_MAX_COUNT));
}

/* Starts a function. Its instance follows. */
static inline void afdo_put_head(struct writer *out, enum afdo_version version, uint64_t head,
				 uint64_t time)
{
	afdo_put_count(out, head);
	if (version >= AFDO_3)
		put_u64(out, time);
}

/* Its lines follow, and then each callee's location and instance. */
static inline void afdo_put_instance(struct writer *out, uint32_t name, size_t lines,
				     size_t callees)
{
	put_u32(out, name);
	put_u32(out, (uint32_t)lines);
	put_u32(out, (uint32_t)callees);
}

/* Its targets follow, the hottest first. */
static inline void afdo_put_line(struct writer *out, uint32_t location, size_t targets,
				 uint64_t count)
{
	put_u32(out, location);
	put_u32(out, (uint32_t)targets);
	afdo_put_count(out, count);
}

static inline void afdo_put_target(struct writer *out, uint32_t name, uint64_t count)
{
	put_u32(out, AFDO_INDIRECT_CALL);
	put_u64(out, name);
	afdo_put_count(out, count);
}

MUST_CHECK struct error *afdo_put_end(struct writer *out, const struct afdo_profile *profile);
