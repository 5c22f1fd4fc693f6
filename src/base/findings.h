/* What an error, a warning or a note is about. findings.def lists them. */
#pragma once

#include "base/common.h"

enum finding_id {
#define FINDING(constant, id, worst, meaning) FINDING_##constant,
#include "base/findings.def"
#undef FINDING
};

/* The id that scripts see, such as "build-id-mismatch". */
const char *finding_name(enum finding_id id);
/* Whether it says that the work could not be done, and nothing about the input. */
bool finding_is_failure(enum finding_id id);
