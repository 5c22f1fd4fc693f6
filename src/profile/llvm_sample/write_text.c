#include "base/lines.h"
#include "profile/llvm_sample/text.h"
#include "profile/llvm_sample/write.h"

enum name_role { AS_FUNCTION, AS_FRAME, AS_INLINEE, AS_TARGET };

/* The format has no escapes. */
static bool is_misread(const char *name, enum name_role role)
{
	if (strpbrk(name, "\r\n") || strchr(" \t#[!", *name) || starts_with(name, BYTE_ORDER_MARK))
		return true;
	switch (role) {
	case AS_FRAME:
		return strstr(name, " @");
	case AS_INLINEE:
		return is_digit(*name) || starts_with(name, VTABLES_PREFIX);
	case AS_TARGET:
		return find_target_count(name);
	default: /* a text instrumentation profile starts with a colon */
		return *name == ':';
	}
}

static struct error *put_name(struct writer *out, const char *name, enum name_role role)
{
	if (is_misread(name, role))
		return error_fix(error_new(FINDING_UNWRITABLE_NAME,
					   "the text format cannot hold the function name '%s'",
					   name),
				 "write the binary format, with -f llvm");
	put_text(out, name);
	return NULL;
}

static void put_count(struct writer *out, uint64_t count)
{
	put_char(out, ':');
	put_decimal(out, count);
}

static void start_line(struct writer *out, size_t depth)
{
	put_char(out, '\n');
	for (size_t i = 0; i < depth; i++)
		put_char(out, ' ');
}

static void put_location(struct writer *out, uint64_t location)
{
	put_decimal(out, location_line(location));
	if (location_discriminator(location)) {
		put_char(out, '.');
		put_decimal(out, location_discriminator(location));
	}
}

static struct error *put_line(struct writer *out, const struct body_sample *line)
{
	put_location(out, line->location);
	put_text(out, ": ");
	put_decimal(out, line->count);
	vec_each(target, &line->targets) {
		put_char(out, ' ');
		TRY(put_name(out, target->name, AS_TARGET));
		put_count(out, target->count);
	}
	return NULL;
}

static struct error *put_vtables(struct writer *out, const struct function_samples *samples,
				 size_t depth)
{
	vec_each(vtable, &samples->vtables) {
		if (vtable == samples->vtables.items || vtable->location != vtable[-1].location) {
			start_line(out, depth);
			put_location(out, vtable->location);
			put_text(out, ": " VTABLES_PREFIX);
		} else {
			put_char(out, ' ');
		}
		TRY(put_name(out, vtable->name, AS_TARGET));
		put_count(out, vtable->count);
	}
	return NULL;
}

static void put_metadata(struct writer *out, size_t depth, const char *key, uint64_t value)
{
	start_line(out, depth);
	put_text(out, key);
	put_decimal(out, value);
}

static struct error *put_contents(struct writer *out, const struct sample_profile *profile,
				  const struct function_samples *samples, size_t depth)
{
	vec_each(line, &samples->body) {
		start_line(out, depth);
		TRY(put_line(out, line));
	}
	if (profile->has_vtables)
		TRY(put_vtables(out, samples, depth));
	for (size_t i = 0; i < inlinee_count(profile, samples); i++) {
		const struct callee *callee = &samples->callees.items[i];
		start_line(out, depth);
		put_location(out, callee->location);
		put_text(out, ": ");
		TRY(put_name(out, callee->samples->name, AS_INLINEE));
		put_count(out, callee->samples->total);
		TRY(put_contents(out, profile, callee->samples, depth + 1));
	}
	/* LLVM 13 has no metadata for inlined functions. */
	if (profile->is_for_llvm_13 && depth > 1)
		return NULL;
	if (profile->is_probe_based)
		put_metadata(out, depth, "!CFGChecksum: ", samples->checksum);
	if (samples->attributes)
		put_metadata(out, depth, "!Attributes: ", samples->attributes);
	return NULL;
}

/* "main:3 @ outer:2.1 @ inner" */
static struct error *put_context(struct writer *out, const struct profile_entry *entry,
				 enum name_role role)
{
	if (entry->caller) {
		TRY(put_context(out, entry->caller, role));
		put_char(out, ':');
		put_location(out, entry->location);
		put_text(out, " @ ");
	}
	return put_name(out, entry->samples->name, role);
}

struct error *sample_profile_write_text(struct sample_profile *profile, struct writer *out)
{
	SCOPED(profile_listing_deinit) struct profile_listing listing = {0};
	TRY(profile_list(profile, &listing));
	vec_each(place, &listing.hottest_first) {
		const struct function_samples *samples = (*place)->samples;
		put_text(out, profile->has_full_contexts ? "[" : "");
		TRY(put_context(out, *place, profile->has_full_contexts ? AS_FRAME : AS_FUNCTION));
		put_text(out, profile->has_full_contexts ? "]" : "");
		put_count(out, samples->total);
		put_count(out, samples->head);
		TRY(put_contents(out, profile, samples, 1));
		put_char(out, '\n');
	}
	return writer_error(out);
}
