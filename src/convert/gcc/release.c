#include "convert/gcc/release.h"

#include "profile/gcc_afdo/afdo.h"

enum { MAX_RELEASE = 999 };

/* Of "12.2.0". */
static unsigned leading_release(const char *text)
{
	char *end;
	unsigned long release = strtoul(text, &end, 10);
	return *end == '.' && release > AFDO_3 && release <= MAX_RELEASE ? (unsigned)release
									 : NOT_GCC;
}

/* A producer reads "GNU C++17 12.2.0 -O2". */
unsigned gcc_release_of(const struct debug_function *function, struct gcc_releases releases)
{
	const char *producer = function->producer;
	if (!producer || starts_with(producer, "GNU AS "))
		return releases.of_binary;
	const char *space = starts_with(producer, "GNU ") ? strchr(producer + 4, ' ') : NULL;
	return space ? leading_release(space + 1) : NOT_GCC;
}

/* Static libraries may be of other compilers, so the code that ran most decides. */
static unsigned busiest_release(const trace_vec *traces, const debug_function_vec *functions,
				struct gcc_releases releases)
{
	uint64_t weights[MAX_RELEASE + 1] = {0};
	unsigned busiest = releases.of_binary;
	vec_each(function, functions) {
		unsigned release = gcc_release_of(function, releases);
		vec_each(part, &function->parts)
			vec_each_within(trace, traces, to, part->start, part->end)
				weights[release] += trace->count;
		if (weights[release] > weights[busiest])
			busiest = release;
	}
	return busiest;
}

bool gcc_discriminators_carry_over(unsigned builder, unsigned reader)
{
	return MIN(builder, reader) >= GCC_WITH_DISCRIMINATORS &&
	       (builder >= GCC_WITH_COPIES) == (reader >= GCC_WITH_COPIES);
}

/* The option may name a version of the file, in place of a release. */
static unsigned reader_for(unsigned option, unsigned builder)
{
	static const unsigned first_readers[] = {[AFDO_1] = 5, [AFDO_2] = 12, [AFDO_3] = 16};
	if (option > AFDO_3)
		return option;
	return builder && afdo_version_for(builder) == option ? builder : first_readers[option];
}

static struct error *say_what_was_chosen(struct conversion *conversion, unsigned builder)
{
	const char *path = conversion->image->elf.path;
	if (builder == NOT_GCC)
		return error_fix(error_new(FINDING_NOT_GCC,
					   "the sampled code of %s was not built by GCC, or does "
					   "not say by which",
					   path),
				 "build it with the GCC that is to read the profile, and record "
				 "again; or name that GCC, as in --gcc-version 14");
	return conversion_warn(
		conversion,
		error_fix(note_new(FINDING_GCC_VERSION, "the profile is for GCC %u, which built %s",
				   builder, path),
			  "for another release, add --gcc-version"));
}

static struct error *warn_of_other_builder(struct conversion *conversion, unsigned builder,
					   unsigned reader)
{
	bool suits = reader < GCC_WITH_DISCRIMINATORS
			     ? builder != NOT_GCC
			     : gcc_discriminators_carry_over(builder, reader);
	if (suits)
		return NULL;
	return conversion_warn(
		conversion,
		error_fix(error_new(FINDING_OTHER_COMPILER,
				    "%s was not built by GCC %u, which tells the blocks of a "
				    "line apart in its own way: some will get no count",
				    conversion->image->elf.path, reader),
			  "build it with GCC %u, and record again", reader));
}

struct error *choose_gcc_releases(struct conversion *conversion,
				  const debug_function_vec *functions,
				  struct gcc_releases *releases)
{
	/* The C library's start-up files name a GCC in every program, whatever built it. */
	struct compilers named;
	TRY(image_find_compilers(conversion->image, &named));
	bool is_gcc = !named.clang && !named.rust && named.gcc > AFDO_3 && named.gcc <= MAX_RELEASE;
	releases->of_binary = is_gcc ? (unsigned)named.gcc : NOT_GCC;
	unsigned builder = busiest_release(&conversion->counts.traces, functions, *releases);
	unsigned option = (unsigned)MIN(conversion->options->gcc_version, MAX_RELEASE);
	releases->reader = option ? reader_for(option, builder) : builder;
	/* Without a function, the lack of debug information is the thing to be told. */
	if (functions->count == 0)
		return NULL;
	return option ? warn_of_other_builder(conversion, builder, releases->reader)
		      : say_what_was_chosen(conversion, builder);
}
