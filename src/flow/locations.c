/*
 * A discriminator packs a base, a duplication factor and a copy id, from the low bits up. Each is a
 * set bit for zero; or a clear bit, five bits of value, and a bit that says seven more follow.
 */
#include "flow/locations.h"

enum {
	IS_ZERO = 1 << 0,
	IS_LONG = 1 << 6,
	/* Three zeros, which no compiler writes, mark the probe of a call instead. */
	PROBE_MARK = 7,
	PROBE_HAS_BASE = 1 << 28,
};

static uint32_t first_component(uint32_t packed)
{
	if (packed & IS_ZERO)
		return 0;
	uint32_t low = packed >> 1 & 0x1f, high = packed >> 7 & 0x7f;
	return packed & IS_LONG ? high << 5 | low : low;
}

static uint32_t drop_component(uint32_t packed)
{
	return packed >> (packed & IS_ZERO ? 1 : packed & IS_LONG ? 14 : 7);
}

uint32_t discriminator_probe(uint32_t discriminator)
{
	return discriminator >> 3 & (discriminator & PROBE_HAS_BASE ? 0x1fff : 0xffff);
}

static uint32_t base_discriminator(uint32_t discriminator)
{
	if ((discriminator & PROBE_MARK) != PROBE_MARK)
		return first_component(discriminator);
	return discriminator & PROBE_HAS_BASE ? discriminator >> 16 & 7
					      : discriminator_probe(discriminator);
}

uint64_t line_location(const struct source_function *function, uint32_t line,
		       uint32_t discriminator, bool is_flow_sensitive)
{
	return sample_location((line - function->line) & UINT16_MAX,
			       is_flow_sensitive ? discriminator
						 : base_discriminator(discriminator));
}

uint32_t duplication_factor(uint32_t discriminator, bool is_flow_sensitive)
{
	uint32_t factor = is_flow_sensitive ? 0 : first_component(drop_component(discriminator));
	return MAX(factor, 1);
}
