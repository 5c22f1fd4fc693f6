/* What a converter starts from, and what it gives. docs/architecture.md says how to add one. */
#pragma once

#include "convert/convert.h"
#include "flow/place.h"
#include "profile/profile.h"

/* One binary's. */
struct conversion {
	const struct convert_options *options;
	const struct format *format;
	struct image *image; /* with the format's parts; if it has any, symbols are loaded */
	struct placed_counts counts; /* a converter may empty them */
	uint64_t range_weight;	     /* see total_range_weight */
	struct sufficiency sufficiency;
	const struct recording_info *info; /* of the last recording */
	const text_vec *event_names;	   /* those with samples in any recording, in order */
	struct convert_report *report;
};

/* A profile, and how it is to be written. */
struct converted {
	struct profile profile; /* the caller closes it, even after a failure */
	struct profile second;	/* likewise, for a format of two files */
	const char *format;	/* one of its kind's, or NULL for the usual one */
	struct write_options options;
};

struct format {
	const char *name, *extension;
	const char *options; /* those of `convert` that only some formats take, between spaces */
	unsigned parts;	     /* enum image_part. With probes, DWARF is not needed */
	/* It has one of these. The second writes the file itself, without a kind's model. */
	struct error *(*make_profile)(struct conversion *conversion, struct converted *result);
	struct error *(*list_counts)(struct conversion *conversion, struct writer *out);
	const char
		*second_extension; /* for two files: the output is then the start of both names */
	bool symbols_will_do;	   /* where there is no DWARF */
	bool is_post_link;	   /* its reader sees veneers, and wants relocations */
	bool reads_bat;		   /* so it needs no original of a binary that BOLT rewrote */
	bool unwinds;		   /* it gives branches their calling contexts */
	bool takes_points;	   /* as they are; other formats get traces made of them */
	bool wants_stacks; /* of points; it then takes points unasked, for lack of branches */
};

/* Each folder defines FOLDER_formats, which ends with a zeroed entry. */
#define CONVERTER(folder) extern const struct format folder##_formats[];
#include "convert/converters.def"
#undef CONVERTER

static inline void end_phase(const struct conversion *conversion, const char *name)
{
	phases_end(&conversion->report->phases, name);
}

MUST_CHECK static inline struct error *conversion_warn(const struct conversion *conversion,
						       struct error *warning)
{
	return warn(&conversion->report->warnings, warning);
}

/* For remedies: with several binaries, --debug-file is refused. */
static inline const char *debug_option(const struct conversion *conversion)
{
	return converts_many(conversion->options) ? "--debug-dir" : "--debug-file";
}
