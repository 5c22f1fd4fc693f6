/* A struct pgokit_function is never defined: it is the public name of a struct function_total. */
#include "analysis/memprof/symbolize.h"
#include "analysis/overview.h"
#include "api/call.h"

/* The model is not kept: all that can be asked for is in the overview. */
struct pgokit_profile {
	struct overview overview;
	const char *format;
};

static struct error *read_overview(struct pgokit_profile *result, const char *path,
				   const char *binary, struct warnings *warnings)
{
	SCOPED(profile_close) struct profile profile = {0};
	TRY(profile_open(&profile, path, warnings));
	struct profiled_binary given = {.path = binary};
	TRY(check_binary_applies(&given, profile.kind));
	TRY(apply_binary(&profile, &given, true, warnings));
	TRY(overview_make(&result->overview, &profile));
	result->format = intern(&result->overview.names, result->overview.facts.format);
	TRY_ALLOC(result->format);
	return NULL;
}

static struct error *run(const char *path, struct pgokit_profile **profile,
			 const struct pgokit_open_options *given, struct warnings *warnings)
{
	if (!profile)
		return missing_argument("profile");
	*profile = NULL;
	struct pgokit_open_options options = {0};
	TRY(read_options(&options, sizeof(options), given));
	TRY(require_text(path, "path"));

	struct pgokit_profile *result = calloc(1, sizeof(*result));
	TRY_ALLOC(result);
	struct error *error = read_overview(result, path, options.binary, warnings);
	if (error)
		pgokit_profile_close(result);
	else
		*profile = result;
	return error;
}

struct pgokit_error *pgokit_profile_open(const char *path, struct pgokit_profile **profile,
					 const struct pgokit_open_options *options,
					 struct pgokit_findings *findings)
{
	SCOPED(warnings_deinit) struct warnings warnings = {0};
	return finish_call(run(path, profile, options, &warnings), &warnings, findings);
}

void pgokit_profile_close(struct pgokit_profile *profile)
{
	if (profile)
		overview_deinit(&profile->overview);
	free(profile);
}

const char *pgokit_profile_format(const struct pgokit_profile *profile)
{
	return profile->format;
}

uint64_t pgokit_profile_total(const struct pgokit_profile *profile)
{
	return profile->overview.total;
}

const struct pgokit_function *pgokit_profile_function_at(const struct pgokit_profile *profile,
							 size_t index)
{
	if (index >= profile->overview.functions.count)
		return NULL;
	return (const struct pgokit_function *)&profile->overview.functions.items[index];
}

static const struct function_total *inner(const struct pgokit_function *function)
{
	return (const struct function_total *)function;
}

const char *pgokit_function_name(const struct pgokit_function *function)
{
	return inner(function)->key.name;
}

uint64_t pgokit_function_hash(const struct pgokit_function *function)
{
	return inner(function)->key.hash;
}

uint64_t pgokit_function_total(const struct pgokit_function *function)
{
	return inner(function)->count;
}
