/* The files that a recording names, and which of them are targets. */
#pragma once

#include "base/string_pool.h"
#include "recording/options.h"

enum build_difference {
	SAME_BUILD,
	DIFFERS_IN_BUILD_ID,
	DIFFERS_IN_CODE,
	DIFFERS_IN_INODE, /* the target has taken its place */
	DIFFERS_IN_TIME,  /* the target is in its place, and newer than the recording */
};

struct mapped_file {
	const char *path;
	struct build_id build_id;
	struct file_stamp stamp;
	/* The files that took each other's place at this path. The first tells of them all: */
	struct mapped_file *first_version, *next_version;
	bool has_targets_own; /* that one of them is the very file of its target */
	bool has_several_ids; /* it was replaced during the recording */
	bool is_anonymous;    /* memory that stands for no file on disk */
	enum file_match match;
	struct recording_target *target; /* NULL for MATCH_NONE */
	/* Without a target: the one that has its name, and is another build; and how that shows. */
	const struct recording_target *other_build;
	enum build_difference difference;
	bool was_sought;
	bool is_mapped; /* as code */
	bool is_in_kernel;
	enum place_base base;	   /* of its stand-in */
	struct code_window window; /* the largest that was mapped */
	bool has_ambiguous_window; /* another was as large */
	bool is_hidden;		   /* the kernel gave 0 for its address */
	_Atomic(uint64_t) samples; /* counted if every file is followed, and for another build */
};

struct mapped_file_entry {
	struct mapped_file_key {
		const char *path, *build_id; /* interned */
		struct file_stamp stamp;     /* zero for the first version */
	} key;
	struct mapped_file *file;
};

struct mapped_files {
	const struct recording_options *options;
	struct string_pool strings;
	struct arena arena;
	MAP(struct mapped_file_entry) entries;
	size_t stand_ins;
	struct timespec recorded; /* when the recording was last written; zero if not known */
	bool has_other_builds;
	bool judged_too_early; /* a build id overturned a match that was already in use */
};

/* Whether a mapping of that name stands for no file on disk. */
bool is_anonymous_path(const char *path);
/* The file of a mapping record. `id` is the one in that record, and may be empty or NULL. */
MUST_CHECK struct error *mapped_files_get(struct mapped_files *files, const char *path,
					  const struct build_id *id, struct mapped_file **file);
/* The same, for a record that may have a stamp in place of the id. */
MUST_CHECK struct error *mapped_files_get_version(struct mapped_files *files, const char *path,
						  const struct build_id *id,
						  struct file_stamp stamp,
						  struct mapped_file **file);
/* Whether what is `now` at the file's path is still the one that was mapped. */
bool mapped_file_is_unchanged(const struct mapped_files *files, const struct mapped_file *file,
			      const struct recording_target *now);
/* The file of a binary in a counts file. */
MUST_CHECK struct error *mapped_files_get_stored(struct mapped_files *files,
						 const struct binary_heading *heading,
						 struct mapped_file **file);
/* Takes note of an entry in the recording's list of build ids. */
MUST_CHECK struct error *mapped_files_identify(struct mapped_files *files, const char *path,
					       const struct build_id *id);
void mapped_files_deinit(struct mapped_files *files);
