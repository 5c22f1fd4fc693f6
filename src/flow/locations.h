/* How LLVM's profiles spell DWARF's lines and discriminators. */
#pragma once

#include "binary/dwarf/function.h"
#include "profile/llvm_sample/profile.h"

/* The location of `line` within `function`. A flow-sensitive discriminator is kept whole. */
uint64_t line_location(const struct source_function *function, uint32_t line,
		       uint32_t discriminator, bool is_flow_sensitive);
/* How many turns of a source loop one turn of the unrolled or vectorised code stands for. */
uint32_t duplication_factor(uint32_t discriminator, bool is_flow_sensitive);
/* The probe that the discriminator of a call names, in a binary with pseudo probes. */
uint32_t discriminator_probe(uint32_t discriminator);
