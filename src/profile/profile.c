#include "profile/profile.h"

#include "profile/gcda/runs.h"
#include "profile/llvm_instr/correlation.h"
#include "profile/reading.h"

static struct error *unrecognised(const struct stream *in)
{
	if (in->head_size == 0)
		return error_fix(error_new(FINDING_EMPTY_PROFILE, "the file is empty"),
				 "check that the profiled program ran, and ended normally");
	if (starts_with((const char *)in->head, "PERFILE2"))
		return error_fix(
			error_new(FINDING_NOT_A_PROFILE, "this is a recording, not a profile"),
			"make a profile of it with `pgokit convert`");
	return error_fix(
		error_new(FINDING_NOT_A_PROFILE, "this is no kind of profile that pgokit knows"),
		"give a profile of LLVM, GCC, BOLT, Go or GraalVM; if it is text, save "
		"it as UTF-8, not UTF-16");
}

static struct error *read_stream(struct profile *profile, struct stream *in,
				 struct addition *addition, struct warnings *warnings)
{
	for (size_t i = 0; i < KIND_COUNT && in->head_size > 0; i++) {
		const struct profile_kind *kind = profile_kinds[i];
		if (!kind->recognise(in->head, in->head_size))
			continue;
		TRY_ALLOC(profile_create(profile, kind));
		void *tally = addition->tallies ? addition->tallies->of_kind[i] : NULL;
		addition->is_tallied = tally != NULL;
		if (tally)
			TRY(kind->tally->read(in, tally, addition, profile->model, warnings));
		else if (addition->correlation && kind == &llvm_instr_kind)
			TRY(instr_read_correlated(in, addition->correlation, profile->model,
						  warnings));
		else
			TRY(kind->read(in, profile->model, warnings));
		return check_is_whole(in);
	}
	return unrecognised(in);
}

static struct error *name_file(struct error *error, const char *name)
{
	error = error_fix_damage(error, "copy the file again, or make the profile again");
	return error_in_file(error, name);
}

/* The profile stays closed if the folder is not one. */
static struct error *try_folder(struct profile *profile, const char *path,
				struct warnings *warnings)
{
	for (const struct profile_kind *const *kind = profile_kinds; *kind && !profile->model;
	     kind++) {
		profile->kind = *kind;
		if ((*kind)->read_folder)
			TRY(name_file((*kind)->read_folder(path, &profile->model, warnings), path));
	}
	return NULL;
}

struct error *profile_open(struct profile *profile, const char *path, struct warnings *warnings)
{
	return profile_open_addend(profile, path, &(struct addition){0}, warnings);
}

struct error *profile_open_addend(struct profile *profile, const char *path,
				  struct addition *addition, struct warnings *warnings)
{
	*profile = (struct profile){0};
	if (is_folder(path)) {
		TRY(try_folder(profile, path, warnings));
		return profile->model
			       ? NULL
			       : error_fix(error_new(FINDING_NOT_A_PROFILE,
						     "%s is a folder without .gcda files", path),
					   "name one profile, or `pgokit merge` those in the "
					   "folder first");
	}
	SCOPED(stream_close) struct stream in;
	struct error *error = stream_open(&in, path);
	return name_file(error ? error : read_stream(profile, &in, addition, warnings), in.name);
}

struct error *profile_open_as(struct profile *profile, const struct profile_kind *kind,
			      const char *path, struct warnings *warnings)
{
	TRY_ALLOC(profile_create(profile, kind));
	SCOPED(stream_close) struct stream in;
	struct error *error = stream_open(&in, path);
	if (!error)
		error = kind->read(&in, profile->model, warnings);
	return name_file(error ? error : check_is_whole(&in), in.name);
}

bool is_part_of_folder_profile(const char *path)
{
	const char *ending = strrchr(path, '.');
	return ending && strcmp(ending, ".gcda") == 0;
}

struct error *list_folder_profiles(const char *path, path_vec *folders)
{
	return gcda_list_runs(path, folders);
}

struct error *option_of_other_kinds(const char *option, const char *its_kinds,
				    const struct profile_kind *kind)
{
	return error_fix(error_new(FINDING_USAGE, "%s is for %s, and not for this kind (%s)",
				   option, its_kinds, kind->title),
			 "leave it out");
}

void profile_close(struct profile *profile)
{
	if (profile->model)
		profile->kind->deinit(profile->model);
	free(profile->model);
	*profile = (struct profile){0};
}

struct error *profile_find_format(const struct profile *profile, const char *name,
				  const struct profile_format **found)
{
	const struct profile_kind *kind = profile->kind;
	*found = kind->default_format ? kind->default_format(profile->model) : kind->formats;
	if (!name)
		return NULL;
	SCOPED(writer_deinit) struct writer names = {0};
	for (const struct profile_format *format = kind->formats; format->name; format++) {
		*found = format;
		if (strcmp(format->name, name) == 0 ||
		    (format->alias && strcmp(format->alias, name) == 0))
			return NULL;
		put_format(&names, format == kind->formats ? "%s" : ", %s", format->name);
	}
	return error_fix(error_new(FINDING_USAGE, "'%s' is no format for this kind of profile (%s)",
				   name, kind->title),
			 "choose one of %s", writer_text(&names));
}

struct error *profile_save(struct profile *profile, const char *format_name,
			   const struct write_options *options, const char *path,
			   struct warnings *warnings)
{
	const struct profile_format *format;
	TRY(profile_find_format(profile, format_name, &format));
	if (format->write_folder) {
		SCOPED(new_folder_deinit) struct new_folder folder;
		TRY(new_folder_open(&folder, path));
		TRY(format->write_folder(profile->model, options, folder.temporary_path, warnings));
		return new_folder_commit(&folder);
	}
	SCOPED(writer_deinit) struct writer out = {0};
	TRY(writer_open(&out, path));
	TRY(format->write(profile->model, options, &out, warnings));
	return writer_commit(&out);
}
