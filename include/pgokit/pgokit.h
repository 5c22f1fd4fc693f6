/*
 * libpgokit: convert recordings into profiles, and read, merge and compare profiles.
 * Build with `pkg-config --cflags --libs pgokit`.
 *
 * The library never prints, exits or keeps global state, so threads may call it at once, each with
 * its own findings. It keeps no pointer that it is given. As for the command, an input is known by
 * its content, "-" is standard input or output, and an output appears whole or not at all.
 *
 * `options` may be NULL. If not, zero the struct and set `size` to its sizeof: zero is always the
 * default, and later releases only add fields at the end. A field or flag that this release does
 * not know is refused unless it is zero, with the id "unknown-option".
 */
#ifndef PGOKIT_H
#define PGOKIT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Of the library that is running, such as "0.1.0". */
const char *pgokit_version(void);

/* Errors. A function that can fail returns NULL for success, or an error for you to destroy. */
struct pgokit_error;

enum pgokit_severity { PGOKIT_NOTE, PGOKIT_WARNING, PGOKIT_ERROR };

/* Stable, for programs: "io", "build-id-mismatch" and the others of docs/messages.md. */
const char *pgokit_error_id(const struct pgokit_error *error);
/* The file, the place and the cause. It may quote any byte of a file. */
const char *pgokit_error_message(const struct pgokit_error *error);
/* The remedy, or NULL. It names options as the command spells them. */
const char *pgokit_error_fix(const struct pgokit_error *error);
/* PGOKIT_ERROR for every error that is returned. */
enum pgokit_severity pgokit_error_severity(const struct pgokit_error *error);
/* Takes NULL too. */
void pgokit_error_destroy(struct pgokit_error *error);

/*
 * Findings: the errors that a call survived, worst first, and one for each id. A call that is given
 * a list replaces its content, even if it fails. Pass NULL to discard them.
 */
struct pgokit_findings;

/* NULL without memory. */
struct pgokit_findings *pgokit_findings_create(void);
/* NULL past the last. It lasts until the list is filled again or destroyed. */
const struct pgokit_error *pgokit_findings_at(const struct pgokit_findings *findings, size_t index);
/* Takes NULL too. */
void pgokit_findings_destroy(struct pgokit_findings *findings);

/* Each does what the option of `pgokit convert` with that name does. */
enum {
	PGOKIT_CONVERT_IGNORE_BUILD_ID = 1 << 0,
	PGOKIT_CONVERT_IP_SAMPLES = 1 << 1,
	PGOKIT_CONVERT_IGNORE_CALL_CHAINS = 1 << 2,
	PGOKIT_CONVERT_MD5 = 1 << 3,
	PGOKIT_CONVERT_SYMBOL_LIST = 1 << 4
};

struct pgokit_convert_options {
	size_t size;
	uint64_t flags;		/* PGOKIT_CONVERT_* */
	uint64_t jobs;		/* threads; 0 for one on each processor */
	uint64_t pid;		/* count only this process */
	uint64_t gcc_version;	/* the release that is to read "gcc"; 0 for the binary's */
	const char *debug_file; /* the binary's separate debug file */
	const char *debug_dir;	/* where to search for one, in place of /usr/lib/debug */
	const char *original;	/* if BOLT rewrote the binary: the file that it was given */
	const char *linker;	/* that is to read "symbol-order": "lld", "gold" or "bfd" */
};

/*
 * Writes the profile of `binary` in `count` recordings. `format` is one of `pgokit convert -f`. For
 * "counts", `binary` may be NULL, to count every file that was sampled.
 */
struct pgokit_error *pgokit_convert(const char *binary, const char *const *recordings, size_t count,
				    const char *format, const char *output,
				    const struct pgokit_convert_options *options,
				    struct pgokit_findings *findings);

/* A profile of any kind, as its functions and their totals. Threads may share one. */
struct pgokit_profile;
struct pgokit_function;

struct pgokit_open_options {
	size_t size;
	const char *binary; /* for MemProf: the profiled program */
};

/* Sets `*profile`, to NULL after a failure. All that a profile gives lasts until it is closed. */
struct pgokit_error *pgokit_profile_open(const char *path, struct pgokit_profile **profile,
					 const struct pgokit_open_options *options,
					 struct pgokit_findings *findings);
/* Takes NULL too. */
void pgokit_profile_close(struct pgokit_profile *profile);
/* How it was stored, such as "llvm" or "pprof". */
const char *pgokit_profile_format(const struct pgokit_profile *profile);
/* The sum of its functions' totals. */
uint64_t pgokit_profile_total(const struct pgokit_profile *profile);
/* From the hottest down; NULL past the last. */
const struct pgokit_function *pgokit_profile_function_at(const struct pgokit_profile *profile,
							 size_t index);
/* As the compiler matches it: not demangled, and with any file prefix. */
const char *pgokit_function_name(const struct pgokit_function *function);
/* Of its shape, as the compiler checks it, or 0. It tells functions of one name apart. */
uint64_t pgokit_function_hash(const struct pgokit_function *function);
/* The sum of its counts. */
uint64_t pgokit_function_total(const struct pgokit_function *function);

enum {
	PGOKIT_MERGE_NORMALIZE = 1 << 0 /* first scale every input to the largest one's total */
};

struct pgokit_merge_options {
	size_t size;
	uint64_t flags;		 /* PGOKIT_MERGE_* */
	uint64_t jobs;		 /* threads; 0 for one on each processor, up to 8 */
	const char *format;	 /* another encoding of the same kind */
	const uint64_t *weights; /* how many times each input counts, from 1 up */
	uint64_t llvm_version;	 /* the release that is to read the output */
	uint64_t gcc_version;	 /* likewise */
	const char *binary;	 /* for MemProf: the profiled program */
};

/* Adds up profiles of one kind. Each input is a file, a folder, or "@" and a file that lists them.
 */
struct pgokit_error *pgokit_merge(const char *const *inputs, size_t count, const char *output,
				  const struct pgokit_merge_options *options,
				  struct pgokit_findings *findings);

enum {
	PGOKIT_OVERLAP_BY_FUNCTION = 1 << 0 /* compare the totals of functions, not each count */
};

struct pgokit_overlap_options {
	size_t size;
	uint64_t flags;	    /* PGOKIT_OVERLAP_* */
	const char *binary; /* for MemProf: the profiled program */
};

/* Sets `*percent` to how alike the profiles at two paths are, from 0 to 100. */
struct pgokit_error *pgokit_overlap(const char *a, const char *b, double *percent,
				    const struct pgokit_overlap_options *options,
				    struct pgokit_findings *findings);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
