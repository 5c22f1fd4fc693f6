/* A struct pgokit_error is never defined: it is the public name of a struct error. */
#include "api/call.h"

struct pgokit_findings {
	struct warnings warnings;
};

static const struct error *inner(const struct pgokit_error *error)
{
	return (const struct error *)error;
}

const char *pgokit_error_id(const struct pgokit_error *error)
{
	return finding_name(inner(error)->id);
}

const char *pgokit_error_message(const struct pgokit_error *error)
{
	return inner(error)->message;
}

const char *pgokit_error_fix(const struct pgokit_error *error)
{
	return inner(error)->fix;
}

enum pgokit_severity pgokit_error_severity(const struct pgokit_error *error)
{
	if (inner(error) == error_no_memory() || inner(error)->severity == SEVERITY_ERROR)
		return PGOKIT_ERROR;
	return inner(error)->severity == SEVERITY_NOTE ? PGOKIT_NOTE : PGOKIT_WARNING;
}

void pgokit_error_destroy(struct pgokit_error *error)
{
	error_destroy((struct error *)error);
}

struct pgokit_findings *pgokit_findings_create(void)
{
	return calloc(1, sizeof(struct pgokit_findings));
}

const struct pgokit_error *pgokit_findings_at(const struct pgokit_findings *findings, size_t index)
{
	return findings ? (const struct pgokit_error *)warnings_at(&findings->warnings, index)
			: NULL;
}

void pgokit_findings_destroy(struct pgokit_findings *findings)
{
	if (findings)
		warnings_deinit(&findings->warnings);
	free(findings);
}

struct pgokit_error *finish_call(struct error *error, struct warnings *warnings,
				 struct pgokit_findings *findings)
{
	if (findings) {
		warnings_deinit(&findings->warnings);
		findings->warnings = *warnings;
		*warnings = (struct warnings){0};
	}
	return error ? (struct pgokit_error *)with_severity(SEVERITY_ERROR, error) : NULL;
}
