#include "api/call.h"

/* A larger size was never set. */
enum { MAX_OPTIONS_SIZE = 4096 };

/* Every field has this size, so that no struct has padding for a later field to hide in. */
#define FIELD_SIZE sizeof(uint64_t)

static struct error *unknown_option(const char *what)
{
	return error_fix(error_new(FINDING_UNKNOWN_OPTION, "libpgokit %s does not know %s",
				   PGOKIT_VERSION, what),
			 "leave it zero, or install the release that the program was built for");
}

struct error *read_options(void *ours, size_t our_size, const void *given)
{
	if (!given)
		return NULL;
	size_t size = *(const size_t *)given;
	if (size == 0 || size > MAX_OPTIONS_SIZE || size % FIELD_SIZE != 0)
		return error_fix(error_new(FINDING_USAGE, "the options have a size of %zu", size),
				 "zero the struct, and set its `size` to its sizeof");
	for (size_t at = our_size; at < size; at++)
		if (((const uint8_t *)given)[at] != 0)
			return unknown_option("a field of the options");
	memcpy(ours, given, MIN(size, our_size));
	return NULL;
}

struct error *check_flags(uint64_t flags, uint64_t known)
{
	return flags & ~known ? unknown_option("one of the flags") : NULL;
}

struct error *missing_argument(const char *name)
{
	return error_fix(error_new(FINDING_USAGE, "the argument `%s` is missing", name),
			 "pass one that is neither NULL nor empty");
}

struct error *require_text(const char *text, const char *name)
{
	return text && *text ? NULL : missing_argument(name);
}

struct error *require_texts(const char *const *texts, size_t count, const char *name)
{
	if (!texts || count == 0)
		return missing_argument(name);
	for (size_t i = 0; i < count; i++)
		TRY(require_text(texts[i], name));
	return NULL;
}

const char *pgokit_version(void)
{
	return PGOKIT_VERSION;
}
