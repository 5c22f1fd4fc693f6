#pragma once

#include "binary/image.h"
#include "profile/memprof/profile.h"

/* Names those of the profile's functions whose GUID is the hash of a name in the binary. */
MUST_CHECK struct error *name_functions(struct memprof *profile, struct image *image);
