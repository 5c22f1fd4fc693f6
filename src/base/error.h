/*
 * Errors and warnings. A function that can fail returns `struct error *`: NULL for success,
 * else an error that the caller owns. A warning is an error that was survived.
 */
#pragma once

#include "base/findings.h"
#include "base/vec.h"

/* Of a finding that was survived. It makes the verdict good, weak or unusable. */
enum severity { SEVERITY_NOTE = -1, SEVERITY_WARNING, SEVERITY_ERROR };

struct error {
	enum finding_id id;
	char *message; /* the file, the place and the cause */
	char *fix;     /* the remedy, or NULL; see error_fix_from */
	bool fix_has_lines;
	enum severity severity;
	size_t repeats; /* later warnings with the same id, which this one stands for */
};

#define TRY(call)                              \
	do {                                   \
		struct error *error_ = (call); \
		if (error_)                    \
			return error_;         \
	} while (0)

/* For calls whose only failure is a lack of memory, shown by false or NULL. */
#define TRY_ALLOC(call)                           \
	do {                                      \
		if (!(call))                      \
			return error_no_memory(); \
	} while (0)

#define RETURNS_ERROR MUST_CHECK __attribute__((returns_nonnull))

/* None of these fails: without memory they give the shared out-of-memory error. */
RETURNS_ERROR struct error *error_no_memory(void);
RETURNS_ERROR PRINTF_LIKE(2) struct error *error_new(enum finding_id id, const char *format, ...);
/* "cannot `action` `path`: reason", from errno, with a remedy for the usual reasons. */
RETURNS_ERROR struct error *error_from_errno(const char *action, const char *path);
/* Sets the remedy. */
RETURNS_ERROR PRINTF_LIKE(2) struct error *error_fix(struct error *error, const char *format, ...);

RETURNS_ERROR struct error *with_severity(enum severity severity, struct error *error);

#define note_new(...) with_severity(SEVERITY_NOTE, error_new(__VA_ARGS__))

RETURNS_ERROR static inline struct error *note_if(bool is_harmless, struct error *error)
{
	return with_severity(is_harmless ? SEVERITY_NOTE : SEVERITY_WARNING, error);
}

/* Puts "place: " before the message. Passes NULL through. */
MUST_CHECK PRINTF_LIKE(2) struct error *error_at(struct error *error, const char *format, ...);
/* The same for a file's name, which an error of input or output has already. */
MUST_CHECK struct error *error_in_file(struct error *error, const char *path);
void error_destroy(struct error *error);

/* Moves an error out of the place that owns it. */
static inline struct error *take_error(struct error **place)
{
	struct error *error = *place;
	*place = NULL;
	return error;
}

/* Either may be NULL. */
MUST_CHECK static inline struct error *first_error(struct error *first, struct error *second)
{
	if (first)
		error_destroy(second);
	return first ? first : second;
}

/* Whether the error blames the content of a file, so that other parts may still be usable. */
bool error_is_damage(const struct error *error);
/* Gives this remedy to such an error, unless it has one. Passes any other through, and NULL. */
MUST_CHECK struct error *error_fix_damage(struct error *error, const char *fix);

struct warnings {
	VEC(struct error *) list;
};

/* Takes over `warning`; a repeated id is only counted. Fails only without memory. */
MUST_CHECK struct error *warn(struct warnings *warnings, struct error *warning);
/* Takes over each of `more` in the same way, and leaves it empty. */
MUST_CHECK struct error *warnings_absorb(struct warnings *warnings, struct warnings *more);
/* The worst first, and otherwise in order. NULL past the last. */
const struct error *warnings_at(const struct warnings *warnings, size_t index);
/* SEVERITY_NOTE if there are none. */
enum severity warnings_worst(const struct warnings *warnings);
void warnings_deinit(struct warnings *warnings);
