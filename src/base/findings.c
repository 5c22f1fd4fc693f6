#include "base/findings.h"

enum worst { NOTE, WARNING, ERROR, FAILURE };

/* Arrays rather than pointers, which the dynamic linker would have to relocate at every start. */
static const struct {
	char name[32];
	enum worst worst;
} findings[] = {
#define FINDING(constant, id, worst, meaning) {id, worst},
#include "base/findings.def"
#undef FINDING
};

const char *finding_name(enum finding_id id)
{
	return findings[id].name;
}

bool finding_is_failure(enum finding_id id)
{
	return findings[id].worst == FAILURE;
}
