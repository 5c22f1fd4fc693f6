/* A profile of any kind: opening it by content, and saving it. */
#pragma once

#include "base/folder.h"
#include "profile/kind.h"

/* A zeroed profile is closed. */
struct profile {
	const struct profile_kind *kind;
	void *model;
};

/* Starts a profile that is empty, and gives its model. NULL without memory. */
MUST_CHECK static inline void *profile_create(struct profile *profile,
					      const struct profile_kind *kind)
{
	*profile = (struct profile){kind, calloc(1, kind->model_size)};
	return profile->model;
}

/* `path` is a file, "-" or a folder of one profile. Call profile_close even after a failure. */
MUST_CHECK struct error *profile_open(struct profile *profile, const char *path,
				      struct warnings *warnings);
/* The same, for a profile that is only to be scaled and merged. */
MUST_CHECK struct error *profile_open_addend(struct profile *profile, const char *path,
					     struct addition *addition, struct warnings *warnings);
/* Opens a file as `kind`, though another kind might claim it. */
MUST_CHECK struct error *profile_open_as(struct profile *profile, const struct profile_kind *kind,
					 const char *path, struct warnings *warnings);
/* Whether a folder with this file in it, at any depth, is one profile and not many. */
bool is_part_of_folder_profile(const char *path);
/* For such a folder: those of its runs if it holds several, and else itself. */
MUST_CHECK struct error *list_folder_profiles(const char *path, path_vec *folders);
/* Refuses `option`, which is for `its_kinds`, such as "MemProf profiles". */
RETURNS_ERROR struct error *option_of_other_kinds(const char *option, const char *its_kinds,
						  const struct profile_kind *kind);
void profile_close(struct profile *profile);

/* `name` may be NULL, for the profile's own. */
MUST_CHECK struct error *profile_find_format(const struct profile *profile, const char *name,
					     const struct profile_format **found);
/* So may `format_name`. The output appears whole or not at all. */
MUST_CHECK struct error *profile_save(struct profile *profile, const char *format_name,
				      const struct write_options *options, const char *path,
				      struct warnings *warnings);
