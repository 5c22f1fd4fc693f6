#include "flow/targets.h"

#include "binary/fingerprint.h"
#include "binary/kernel.h"

#include <limits.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

static struct error *list_code(struct recording_target *target, const struct elf *elf)
{
	target->first_address = UINT64_MAX;
	vec_each(segment, &elf->segments) {
		if (segment->p_type != PT_LOAD)
			continue;
		target->first_address = MIN(target->first_address, segment->p_vaddr);
		if (!(segment->p_flags & PF_X) || segment->p_filesz == 0)
			continue;
		if (!fits(segment->p_offset, segment->p_filesz, MAX_CODE_OFFSET))
			return error_fix(error_new(FINDING_LIMIT,
						   "%s has code past the first 4 GiB of the file",
						   elf->path),
					 "link so that code comes before large data");
		TRY_ALLOC(vec_push(
			&target->code,
			(struct mapping){segment->p_vaddr,
					 saturating_add(segment->p_vaddr, segment->p_filesz),
					 segment->p_offset, target}));
	}
	return NULL;
}

static struct error *read_stamp(struct recording_target *target, const struct elf *elf)
{
	struct stat status;
	if (fstat(elf->file.fd, &status) != 0)
		return error_from_errno("open", elf->path);
	/* Not every file system tells it. */
	unsigned long generation = 0;
	(void)ioctl(elf->file.fd, FS_IOC_GETVERSION, &generation);
	target->stamp = (struct file_stamp){status.st_dev, status.st_ino, generation};
	target->modified = status.st_mtim;
	return elf_fingerprint(elf, &target->fingerprint);
}

struct error *target_describe(struct recording_target *target, const struct elf *elf)
{
	char real_path[PATH_MAX];
	target->path = strdup(elf->path);
	target->real_path = strdup(realpath(elf->path, real_path) ? real_path : elf->path);
	TRY_ALLOC(target->path && target->real_path);
	target->build_id = elf->build_id;
	target->kind = image_kind(elf);
	target->is_position_independent = elf->header.e_type != ET_EXEC;
	TRY(list_code(target, elf));
	TRY(read_stamp(target, elf));
	return kernel_find_anchors(elf, &target->anchors);
}

struct error *sampled_binary_open(struct sampled_binary *binary)
{
	if (binary->is_open)
		return take_error(&binary->failure);
	binary->is_open = true;
	return image_open(&binary->image, binary->target.path, binary->parts);
}

static struct error *prepare_to_unwind(struct sampled_binary *binary)
{
	TRY(sampled_binary_open(binary));
	TRY(unwinder_start(&binary->unwinder, &binary->image));
	return binary->image.symbol_file ? image_load_symbols(&binary->image) : NULL;
}

static struct error *count_with_chain(void *self, struct counting *counting,
				      const struct sample *sample)
{
	struct sampled_binary *binary = self;
	if (!binary->is_prepared) {
		pthread_mutex_lock(&binary->lock);
		if (!binary->is_prepared)
			binary->failure = prepare_to_unwind(binary);
		binary->is_prepared = true;
		pthread_mutex_unlock(&binary->lock);
	}
	return binary->failure || !binary->image.symbol_file
		       ? cache_add_sample(&counting->cache, sample)
		       : unwinder_count(&binary->unwinder, counting, sample);
}

/* NULL without memory. */
static struct sampled_binary *add_binary(struct sampled_binaries *set)
{
	target_vec *list = &set->targets.list;
	struct sampled_binary *binary = vec_reserve(list, 1) ? calloc(1, sizeof(*binary)) : NULL;
	if (!binary)
		return NULL;
	binary->target.index = list->count;
	list->items[list->count++] = &binary->target;
	binary->parts = set->parts;
	binary->image.paths = *set->search.debug;
	binary->image.warnings = set->warnings ? set->warnings : &binary->warnings;
	binary->unwinder.chain_depth = set->chain_depth;
	binary->unwinder.keeps_frame_edges = set->keeps_frame_edges;
	return binary;
}

static struct error *describe(const struct sampled_binaries *set, struct sampled_binary *binary,
			      const struct elf *elf)
{
	TRY(target_describe(&binary->target, elf));
	/* A patched kernel's calls and returns are not where its file has them. */
	if (set->unwinds && binary->target.kind == IMAGE_PROGRAM)
		binary->target.unwinder = (struct chain_sink){binary, count_with_chain};
	return NULL;
}

static struct error *check_is_new(const target_vec *targets, const struct recording_target *target)
{
	for (size_t i = 0; i < target->index; i++) {
		const struct recording_target *other = targets->items[i];
		if (strcmp(other->real_path, target->real_path) == 0 ||
		    build_id_matches(&other->build_id, &target->build_id))
			return error_fix(error_new(FINDING_USAGE, "%s and %s are the same binary",
						   other->path, target->path),
					 "name it once");
	}
	return NULL;
}

struct error *sampled_binaries_add(struct sampled_binaries *set, const char *path)
{
	struct sampled_binary *binary = add_binary(set);
	TRY_ALLOC(binary);
	if (!path)
		return NULL;
	binary->is_open = true;
	TRY(image_open(&binary->image, path, binary->parts));
	TRY(describe(set, binary, &binary->image.elf));
	return check_is_new(&set->targets.list, &binary->target);
}

/* A file that was found by its build id may be called anything. NULL without memory. */
static char *name_for_output(const char *recorded, const char *found)
{
	if (strcmp(recorded, PERF_KERNEL_NAME) == 0)
		return strdup("vmlinux");
	/* As for a module, "[xfs]": caches call all their files "elf" or "executable". */
	if (*recorded == '[' && !strchr(file_name(found), '.'))
		return strndup(recorded + 1, strcspn(recorded + 1, "]/"));
	const char *name = file_name(*recorded == '/' ? recorded : found);
	return strndup(name, (size_t)length_without_compression(name));
}

/* Of the names that one build was recorded under, the first in the alphabet, not in the input. */
static struct error *offer_name(struct recording_target *target, const char *recorded,
				const char *found)
{
	char *name = name_for_output(recorded, found);
	TRY_ALLOC(name);
	bool is_better = !target->name || strcmp(name, target->name) < 0;
	free(is_better ? target->name : name);
	target->name = is_better ? name : target->name;
	return NULL;
}

/* Other threads may be using the copy that was found first, so a fuller one waits for the end. */
static struct error *offer_copy(const struct binary_search *search, struct sampled_binary *binary,
				const char *path)
{
	bool is_fuller;
	TRY(is_fuller_copy(search, path,
			   binary->fuller_copy ? binary->fuller_copy : binary->target.path,
			   &is_fuller));
	if (!is_fuller)
		return NULL;
	free(binary->fuller_copy);
	TRY_ALLOC(binary->fuller_copy = strdup(path));
	return NULL;
}

static struct error *seek(struct target_set *targets, const char *path, const struct build_id *id,
			  struct recording_target **found)
{
	struct sampled_binaries *set = (struct sampled_binaries *)targets;
	if (*found && *path == '/')
		TRY(offer_name(*found, path, path));
	SCOPED(elf_close) struct elf elf = {0};
	TRY(search_for_binary(&set->search, path, id, &elf));
	if (!elf_is_open(&elf) && !*found)
		TRY(fetch_binary(&set->search, path, id, &elf));
	if (!elf_is_open(&elf))
		return NULL;
	vec_each(known, &targets->list) {
		if (strcmp((*known)->path, elf.path) != 0 &&
		    !build_id_matches(&(*known)->build_id, &elf.build_id))
			continue;
		*found = *known;
		if (!(*known)->was_sought)
			return NULL;
		TRY(offer_copy(&set->search, binary_of(*known), elf.path));
		return offer_name(*known, path, elf.path);
	}

	struct sampled_binary *binary = add_binary(set);
	TRY_ALLOC(binary);
	*found = &binary->target;
	binary->target.was_sought = true;
	TRY(offer_name(*found, path, elf.path));
	/* What is wrong with one binary is told if it turns out to have samples. */
	binary->failure = describe(set, binary, &elf);
	binary->is_open = binary->failure != NULL;
	return binary->failure == error_no_memory() ? take_error(&binary->failure) : NULL;
}

void sampled_binaries_seek_all(struct sampled_binaries *set)
{
	set->targets.seek = seek;
}

static bool has_lost_chains(const struct sampled_binary *binary)
{
	return binary->fuller_copy && !binary->failure && binary->is_open &&
	       !binary->image.symbol_file;
}

bool sampled_binaries_lost_chains(const struct sampled_binaries *set)
{
	vec_each(target, &set->targets.list)
		if (has_lost_chains(binary_of(*target)))
			return true;
	return false;
}

static struct error *take_fuller_copy(struct sampled_binary *binary, bool reads_again)
{
	struct recording_target *target = &binary->target;
	if (has_lost_chains(binary) && !reads_again)
		TRY(warn(
			binary->image.warnings,
			error_fix(error_new(FINDING_CONTEXTS_LEFT_OUT,
					    "the call chains of %s are left out: its stripped copy "
					    "%s was mapped first, and a pipe cannot be read again",
					    binary->fuller_copy, target->path),
				  "name it with -b too")));
	image_close(&binary->image);
	binary->is_open = false;
	free(target->path);
	target->path = binary->fuller_copy;
	binary->fuller_copy = NULL;
	return NULL;
}

struct error *sampled_binaries_settle(struct sampled_binaries *set, bool reads_again)
{
	vec_each(target, &set->targets.list) {
		struct sampled_binary *binary = binary_of(*target);
		unwinder_deinit(&binary->unwinder);
		binary->is_prepared = false;
		if (binary->fuller_copy && !binary->failure)
			TRY(take_fuller_copy(binary, reads_again));
		if (reads_again)
			target_forget_samples(*target);
	}
	return NULL;
}

void sampled_binaries_deinit(struct sampled_binaries *set)
{
	vec_each(target, &set->targets.list) {
		struct sampled_binary *binary = binary_of(*target);
		target_deinit(*target);
		unwinder_deinit(&binary->unwinder);
		image_close(&binary->image);
		warnings_deinit(&binary->warnings);
		error_destroy(binary->failure);
		free(binary->fuller_copy);
		free(binary);
	}
	vec_deinit(&set->targets.list);
	binary_search_deinit(&set->search);
}
