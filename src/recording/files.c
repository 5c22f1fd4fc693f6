#include "recording/files.h"

#include "base/clock.h"

/* The kernel adds this to the name of a file that was removed or replaced while in use. */
static size_t length_without_deleted(const char *path)
{
	static const char suffix[] = " (deleted)";
	size_t length = strlen(path), suffix_length = strlen(suffix);
	bool has_suffix =
		length > suffix_length && strcmp(path + length - suffix_length, suffix) == 0;
	return has_suffix ? length - suffix_length : length;
}

bool is_anonymous_path(const char *path)
{
	static const char *const prefixes[] = {
		"//anon", "/anon_hugepage", "[anon", "/dev/zero", "/memfd:", "/SYSV",
	};
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(path, prefixes[i]))
			return true;
	/* Files on hugetlbfs, such as those of libhugetlbfs, are copies made at run time. */
	return strstr(path, "/hugepages") || strstr(path, "hugetlbfs");
}

/* Another device says nothing: containers and overlays show one file under several. */
static bool is_replacement(struct file_stamp a, struct file_stamp b)
{
	if (fingerprint_of(a) && fingerprint_of(b))
		return a.generation != b.generation;
	bool have_generations =
		a.generation && b.generation && !fingerprint_of(a) && !fingerprint_of(b);
	return a.inode && b.inode && a.device == b.device &&
	       (a.inode != b.inode || (have_generations && a.generation != b.generation));
}

static bool is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

static bool is_targets_own(const struct recording_target *target, struct file_stamp stamp)
{
	return stamp.inode && stamp.device == target->stamp.device &&
	       !is_replacement(stamp, target->stamp);
}

/* For a file that matches by name, or by the id that perf found at its path in the end. */
static enum build_difference find_difference(const struct mapped_files *files,
					     const struct mapped_file *file)
{
	const struct recording_target *target = file->target;
	if (fingerprint_of(file->stamp) && target->fingerprint)
		return file->stamp.generation == target->fingerprint ? SAME_BUILD : DIFFERS_IN_CODE;
	/* A copy elsewhere has an inode and a time of its own. */
	if (target->kind != IMAGE_PROGRAM || strcmp(file->path, target->real_path) != 0)
		return SAME_BUILD;
	bool is_by_name = file->match == MATCH_BY_NAME;
	if (is_replacement(file->stamp, target->stamp) &&
	    (is_by_name || file->first_version->has_targets_own))
		return DIFFERS_IN_INODE;
	return is_by_name && files->recorded.tv_sec && is_later(target->modified, files->recorded)
		       ? DIFFERS_IN_TIME
		       : SAME_BUILD;
}

static void set_apart(struct mapped_files *files, struct mapped_file *file,
		      const struct recording_target *target, enum build_difference difference)
{
	file->match = MATCH_NONE;
	file->target = NULL;
	file->other_build = target;
	file->difference = difference;
	files->has_other_builds = true;
}

static void check_build(struct mapped_files *files, struct mapped_file *file)
{
	if (!file->target || file->target->is_stand_in || files->options->ignore_build_id)
		return;
	file->other_build = NULL;
	enum build_difference difference = find_difference(files, file);
	if (difference != SAME_BUILD)
		set_apart(files, file, file->target, difference);
}

static void judge(struct mapped_files *files, struct mapped_file *file)
{
	const struct recording_target *namesake = NULL;
	file->match = MATCH_NONE;
	file->other_build = file->target = NULL;
	vec_each(each, &files->options->targets->list) {
		struct recording_target *target = *each;
		enum file_match match = target_match(target, file->path, &file->build_id,
						     files->options->ignore_build_id);
		/* Of id-less namesakes, and of a memfd, only the code tells which it is. */
		if (target->fingerprint && target->fingerprint == file->stamp.generation &&
		    (match || file->is_anonymous))
			match = MATCH_BY_BUILD_ID;
		if (match > file->match) {
			file->match = match;
			file->target = target;
		} else if (!target->was_sought && target_has_name(target, file->path)) {
			namesake = target;
		}
	}
	if (!file->target && namesake)
		set_apart(files, file, namesake, DIFFERS_IN_BUILD_ID);
	check_build(files, file);
}

static struct error *give_stand_in(struct mapped_files *files, struct mapped_file *file)
{
	if (file->is_anonymous && file->build_id.size == 0 && !fingerprint_of(file->stamp))
		return NULL;
	TRY_ALLOC(file->target = arena_new(&files->arena, struct recording_target));
	*file->target = (struct recording_target){
		.index = files->stand_ins++, .path = (char *)file->path, .is_stand_in = true};
	file->match = MATCH_BY_BUILD_ID;
	return NULL;
}

static struct error *seek(struct mapped_files *files, struct mapped_file *file)
{
	const struct recording_options *options = files->options;
	file->was_sought = true;
	if (options->store)
		return give_stand_in(files, file);
	if ((file->target && !file->target->was_sought) || file->is_anonymous ||
	    !options->targets->seek)
		return NULL;
	TRY(options->targets->seek(options->targets, file->path, &file->build_id, &file->target));
	if (file->target)
		file->match = file->build_id.size ? MATCH_BY_BUILD_ID : MATCH_BY_NAME;
	check_build(files, file);
	return NULL;
}

/* NULL without memory. */
static struct mapped_file *add_file(struct mapped_files *files, const struct mapped_file_key *key,
				    struct mapped_file content)
{
	struct mapped_file *file = arena_copy(&files->arena, &content, sizeof(content));
	struct mapped_file_entry *entry = file ? map_insert(&files->entries, key) : NULL;
	if (!entry)
		return NULL;
	file->path = key->path;
	file->is_anonymous = is_anonymous_path(key->path);
	if (!file->first_version)
		file->first_version = file;
	judge(files, file);
	return entry->file = file;
}

/* Gives the first version, and its key. NULL without memory. */
static struct mapped_file *find_or_add(struct mapped_files *files, const char *path,
				       const struct build_id *id, struct mapped_file_key *key)
{
	if (starts_with(path, PERF_KERNEL_NAME))
		path = PERF_KERNEL_NAME;
	*key = (struct mapped_file_key){
		.path = intern_bytes(&files->strings, path, length_without_deleted(path)),
		.build_id = intern(&files->strings, id ? build_id_text(id).text : ""),
	};
	if (!key->path || !key->build_id)
		return NULL;
	struct mapped_file_entry *entry = map_find(&files->entries, key);
	return entry ? entry->file
		     : add_file(files, key,
				(struct mapped_file){
					.build_id = id ? *id : (struct build_id){.size = 0}});
}

/* For when more has become known of the file. */
static struct error *judge_again(struct mapped_files *files, struct mapped_file *file)
{
	const struct recording_target *earlier = file->target;
	if (earlier && earlier->is_stand_in)
		return NULL;
	judge(files, file);
	if (file->was_sought)
		TRY(seek(files, file));
	files->judged_too_early |= file->is_mapped && file->target != earlier;
	return NULL;
}

/* Replaces `*file`, the first version, with the one that has the stamp. */
static struct error *find_version(struct mapped_files *files, struct mapped_file_key key,
				  struct file_stamp stamp, struct mapped_file **file)
{
	struct mapped_file *first = *file;
	if (!first->stamp.inode) {
		first->stamp = stamp;
		return judge_again(files, first);
	}
	if (!is_replacement(first->stamp, stamp))
		return NULL;
	key.stamp = stamp;
	const struct mapped_file_entry *entry = map_find(&files->entries, &key);
	*file = entry ? entry->file
		      : add_file(files, &key,
				 (struct mapped_file){.build_id = first->build_id,
						      .stamp = stamp,
						      .first_version = first,
						      .next_version = first->next_version});
	TRY_ALLOC(*file);
	if (!entry)
		first->next_version = *file;
	return NULL;
}

/* Once the target's own file is seen at a path, the others there are known to be earlier builds. */
static struct error *note_targets_own(struct mapped_files *files, const struct mapped_file *file)
{
	struct mapped_file *first = file->first_version;
	if (first->has_targets_own || !file->target || !is_targets_own(file->target, file->stamp))
		return NULL;
	first->has_targets_own = true;
	for (struct mapped_file *version = first; version; version = version->next_version)
		if (version != file)
			TRY(judge_again(files, version));
	return NULL;
}

struct error *mapped_files_get_version(struct mapped_files *files, const char *path,
				       const struct build_id *id, struct file_stamp stamp,
				       struct mapped_file **file)
{
	struct mapped_file_key key;
	TRY_ALLOC(*file = find_or_add(files, path, id, &key));
	if (stamp.inode && (!(*file)->is_anonymous || fingerprint_of(stamp)))
		TRY(find_version(files, key, stamp, file));
	if (!(*file)->was_sought)
		TRY(seek(files, *file));
	return note_targets_own(files, *file);
}

struct error *mapped_files_get(struct mapped_files *files, const char *path,
			       const struct build_id *id, struct mapped_file **file)
{
	return mapped_files_get_version(files, path, id, (struct file_stamp){0}, file);
}

bool mapped_file_is_unchanged(const struct mapped_files *files, const struct mapped_file *file,
			      const struct recording_target *now)
{
	return is_targets_own(now, file->stamp) &&
	       !(files->recorded.tv_sec && is_later(now->modified, files->recorded));
}

struct error *mapped_files_get_stored(struct mapped_files *files,
				      const struct binary_heading *heading,
				      struct mapped_file **file)
{
	/* Counts have no inodes. These two only keep the builds at one path apart. */
	struct file_stamp stamp = {.inode = heading->fingerprint ? 2 : 1,
				   .generation = heading->fingerprint};
	struct timespec of_counts = files->recorded;
	if (heading->recorded)
		files->recorded = timespec_of(heading->recorded);
	struct error *error =
		mapped_files_get_version(files, heading->path, &heading->build_id, stamp, file);
	files->recorded = of_counts;
	return error;
}

static struct error *identify(struct mapped_files *files, struct mapped_file *file,
			      const struct build_id *id)
{
	file->has_several_ids |= file->build_id.size && !build_id_matches(&file->build_id, id);
	/* A stand-in suits whatever its file turns out to be. */
	if (file->match != MATCH_BY_BUILD_ID || file->build_id.size == 0)
		file->build_id = *id;
	return file->match == MATCH_BY_BUILD_ID ? NULL : judge_again(files, file);
}

struct error *mapped_files_identify(struct mapped_files *files, const char *path,
				    const struct build_id *id)
{
	struct mapped_file_key key;
	struct mapped_file *file = find_or_add(files, path, NULL, &key);
	TRY_ALLOC(file);
	for (; file && id->size; file = file->next_version)
		TRY(identify(files, file, id));
	return NULL;
}

void mapped_files_deinit(struct mapped_files *files)
{
	string_pool_deinit(&files->strings);
	arena_deinit(&files->arena);
	map_deinit(&files->entries);
}
