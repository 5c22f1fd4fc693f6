/* Writing LLVM sample profiles. The same profile always gives the same bytes. */
#pragma once

#include "base/writer.h"
#include "profile/kind.h"
#include "profile/llvm_sample/listing.h"

MUST_CHECK struct error *sample_profile_write_text(struct sample_profile *profile,
						   struct writer *out);
MUST_CHECK struct error *sample_profile_write_extbinary(struct sample_profile *profile,
							const struct write_options *options,
							struct writer *out);
