/*
 * A kind of profile. Each keeps a lossless model of its own, and offers it through these functions;
 * `show`, `merge`, `overlap` and `coverage` are written once, on them. A new kind is one folder and
 * one row in kinds.def.
 */
#pragma once

#include "base/stream.h"
#include "base/writer.h"
#include "profile/call_list.h"
#include "profile/coverage.h"
#include "profile/merging.h"
#include "profile/sites.h"
#include "profile/tally.h"

struct write_options {
	/* The release that is to read the output; 0 for what suits the inputs. */
	uint64_t llvm_version, gcc_version;
	bool hashes_names; /* for LLVM's binary sample profile: store MD5 hashes in their place */
	bool compresses;   /* likewise: each section, with zlib */
	bool is_converted; /* the converter has already said what the profile lacks, and why */
};

/* A way to store a kind. It has one of the two writers. The same model gives the same bytes. */
struct profile_format {
	const char *name;  /* for -f, and `format` in JSON */
	const char *alias; /* optional: "binary" or "text", for who does not know the kind */
	struct error *(*write)(void *model, const struct write_options *options, struct writer *out,
			       struct warnings *warnings);
	/* Fills `folder`, which exists and is empty. */
	struct error *(*write_folder)(void *model, const struct write_options *options,
				      const char *folder, struct warnings *warnings);
	bool holds_any_profile; /* that a converter makes, so that a trial need not write it */
};

/* A profile's answer to "what is this?". The texts are for people. */
struct profile_facts {
	const char *format; /* as it was stored, which may be one that cannot be written */
	const char *unit;   /* of its counts, such as "samples" or "executions" */
	/* One line: the version and whatever else matters, such as "version 13, IR level". */
	struct writer details;
	/*
	 * For a kind whose sites have several meanings, a constant such as "by pseudo probes".
	 * Profiles that differ in this are compared by function.
	 */
	const char *site_scheme;
	bool has_hashed_names;
};

/* Which compilers can read a profile as it is stored. */
struct readers {
	struct writer text;
	/* Optional: a `merge` that suits it to other readers, and its output's ending. */
	struct rewrite {
		const char *purpose, *options, *ending;
	} rewrite;
};

struct profile_kind {
	const char *title; /* "LLVM sample profile" */

	/*
	 * Whether a file that starts so is of this kind, even a damaged or too new one. `head` is
	 * terminated, and has the whole file or its first STREAM_PEEK_SIZE bytes.
	 */
	bool (*recognise)(const uint8_t *head, size_t size);
	size_t model_size; /* a zeroed model is empty */
	void (*deinit)(void *model);
	/* An error gives the offset or line, and the field; the caller adds the file's name. */
	struct error *(*read)(struct stream *in, void *model, struct warnings *warnings);
	const struct tally_kind *tally; /* optional: a faster way to merge many files */
	/* Optional. Leaves `*model` NULL if the folder is not one profile of this kind. */
	struct error *(*read_folder)(const char *path, void **model, struct warnings *warnings);

	void (*describe)(const void *model, struct profile_facts *facts);
	struct error *(*visit)(const void *model, const struct site_visitor *visitor);
	/* Optional, after `finish`: quicker than `visit`, its number of functions and its total. */
	void (*take_census)(const void *model, size_t *functions, uint64_t *total);
	/* Its SITE_VALUE sites weigh in overlap as counts do, since no count tells of them. */
	bool compares_values;
	/* Optional, for a kind whose native summary is not that of its SITE_COUNT sites. */
	struct error *(*summarise)(const void *model, struct summary *summary);
	/* Optional: adds each SITE_COUNT site's count under its inline or calling context. */
	struct error *(*list_contexts)(const void *model, struct call_tree *tree);
	/* Optional: adds the calls that its contexts do not show. Functions go by their labels. */
	struct error *(*list_calls)(const void *model, struct call_list *list);

	/* Optional: replaces names by their hashes, to compare with a profile of hashes. */
	struct error *(*hash_names)(void *model);

	/* These three are NULL for a layout, which has nothing to add up. */
	/* Passes every count through `weigh`. */
	struct error *(*scale)(void *model, struct merging *merging, struct weight weight);
	/*
	 * Adds `from`, which may be a sum itself, to `into`; `from` is then only fit to be
	 * destroyed. The finished sum must not depend on order or grouping, so both versions of a
	 * function whose hash or shape differs are kept until `finish`. Profiles that must not mix
	 * give the error unlike_profiles.
	 */
	struct error *(*merge)(void *into, void *from, struct merging *merging);
	/* Called once before writing, even for one input: settles and reports every conflict. */
	struct error *(*finish)(void *model, struct merging *merging);
	/* Optional, after `finish`: removes the functions that never ran. */
	struct error *(*make_sparse)(void *model);

	const struct profile_format *formats;	    /* ends with a zeroed entry */
	bool takes_llvm_version, takes_gcc_version; /* of write_options */
	/* Optional: the inputs' own, to write when none is asked for. Otherwise it is the first. */
	const struct profile_format *(*default_format)(const void *model);

	/* Optional, for `doctor`. */
	void (*name_readers)(const void *model, struct readers *readers);
	/* Likewise: adds what a compiler would object to. Counts files not fully checked. */
	struct error *(*check)(const void *model, struct warnings *findings, size_t *unchecked);

	/* Optional: for a kind that knows its source lines, or finds them without the binary. */
	struct error *(*cover)(const void *model, const struct coverage_sources *sources,
			       struct coverage *coverage, struct warnings *warnings);
};

#define KIND(name, folder) extern const struct profile_kind name##_kind;
#include "profile/kinds.def"
#undef KIND

/* Ends with NULL. A file is of the first kind that recognises it. */
extern const struct profile_kind *const profile_kinds[];
/* Goes through the formats of every kind. NULL past the last. */
const char *profile_format_name(size_t index);
