#include "binary/search.h"

#include "binary/debuginfod.h"
#include "binary/image.h"
#include "binary/kernel.h"

#include <limits.h>
#include <stdio.h>

/* A file that cannot be read is one more place where the binary is not. */
static struct error *pass_over(struct error *error)
{
	if (error == error_no_memory())
		return error;
	error_destroy(error);
	return NULL;
}

static struct error *keep_if_right(struct error *error, const struct build_id *id, struct elf *elf)
{
	if (error || !has_code(elf) || (id->size && !build_id_matches(id, &elf->build_id)))
		elf_close(elf);
	return pass_over(error);
}

/* Counts those that the binary or its debug file has. */
static struct error *count_strippable_parts(const struct binary_search *search, const char *path,
					    size_t *count)
{
	SCOPED(warnings_deinit) struct warnings told_later = {0};
	SCOPED(image_close) struct image image = {.paths = *search->debug, .warnings = &told_later};
	image.paths.is_offline = true;
	TRY(image_open(&image, path, WITH_SYMBOLS | WITH_DWARF | WITH_PROBES));
	*count = (size_t)!!image.symbol_file + !!image.dwarf_file + !!image.probe_file;
	return NULL;
}

struct error *is_fuller_copy(const struct binary_search *search, const char *path,
			     const char *other, bool *is_fuller)
{
	size_t own = 0, others = 0;
	if (strcmp(path, other) != 0) {
		TRY(pass_over(count_strippable_parts(search, path, &own)));
		TRY(pass_over(count_strippable_parts(search, other, &others)));
	}
	*is_fuller = own > others;
	return NULL;
}

static struct error *list_binaries(struct binary_listing *listing, const char *folder)
{
	listing->is_made = true;
	if (is_folder(folder))
		TRY(list_files_below(folder, &listing->paths));
	vec_each(path, &listing->paths) {
		SCOPED(elf_close) struct elf elf = {0};
		TRY(keep_if_right(elf_open(&elf, *path), &(struct build_id){0}, &elf));
		if (elf.build_id.size)
			TRY_ALLOC(vec_push(&listing->binaries,
					   (struct listed_binary){*path, elf.build_id}));
	}
	return NULL;
}

static struct error *search_listing(const struct binary_search *search,
				    struct binary_listing *listing, const char *folder,
				    const struct build_id *id, struct elf *found)
{
	if (elf_is_open(found))
		return NULL;
	if (!listing->is_made)
		TRY(list_binaries(listing, folder));
	const char *best = NULL;
	vec_each(binary, &listing->binaries) {
		bool is_better = build_id_matches(id, &binary->build_id);
		if (is_better && best)
			TRY(is_fuller_copy(search, binary->path, best, &is_better));
		best = is_better ? binary->path : best;
	}
	return best ? keep_if_right(elf_open(found, best), id, found) : NULL;
}

int length_without_compression(const char *path)
{
	const char *suffix = strstr(file_name(path), ".ko.");
	return (int)MIN(suffix ? (size_t)(suffix - path) + strlen(".ko") : strlen(path), PATH_MAX);
}

static struct error *search_by_path(const struct binary_search *search, const char *path,
				    const struct build_id *id, struct elf *found)
{
	if (strcmp(path, PERF_KERNEL_NAME) == 0 && search->symfs)
		path = "/vmlinux";
	bool is_module = strstr(file_name(path), ".ko");
	const char *roots[] = {is_module && id->size ? debug_folder(search->debug) : NULL,
			       search->symfs ? search->symfs : ""};
	for (size_t i = 0; i < ARRAY_SIZE(roots) && *path == '/' && !elf_is_open(found); i++)
		if (roots[i])
			TRY(keep_if_right(elf_open_if_present(found, "%s%.*s", roots[i],
							      length_without_compression(path),
							      path),
					  id, found));
	return NULL;
}

static struct error *search_by_id(const struct binary_search *search, const struct build_id *id,
				  struct elf *found)
{
	char perf_cache[PATH_MAX];
	const char *home = getenv("HOME");
	(void)snprintf(perf_cache, sizeof(perf_cache), "%s/.debug", home ? home : "");
	const char *const roots[] = {search->symfs, debug_folder(search->debug), perf_cache};
	static const char *const endings[] = {"", "/elf", ".debug"};
	struct build_id_text hex = build_id_text(id);
	for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
		for (size_t j = 0; j < ARRAY_SIZE(endings) && roots[i] && !elf_is_open(found); j++)
			TRY(keep_if_right(elf_open_if_present(found, "%s/.build-id/%.2s/%s%s",
							      roots[i], hex.text, hex.text + 2,
							      endings[j]),
					  id, found));
	return NULL;
}

struct error *search_for_binary(struct binary_search *search, const char *path,
				const struct build_id *id, struct elf *found)
{
	TRY(search_by_path(search, path, id, found));
	if (id->size < 2)
		return NULL;
	if (search->symfs)
		TRY(search_listing(search, &search->below_symfs, search->symfs, id, found));
	if (strcmp(path, PERF_KERNEL_NAME) == 0) {
		char folder[PATH_MAX];
		(void)snprintf(folder, sizeof(folder), "%s/boot", debug_folder(search->debug));
		TRY(search_listing(search, &search->kernels, folder, id, found));
	}
	return search_by_id(search, id, found);
}

/* Older releases of perf pad lld's ids of 8 bytes, and MD5's of 16, and a server needs the very id.
 */
static struct build_id without_padding(const struct build_id *id)
{
	for (size_t size = 8; size <= 16 && id->size == PERF_BUILD_ID_SIZE; size += 8) {
		struct build_id shorter = build_id_from(id->bytes, size);
		if (build_id_matches(&shorter, id))
			return shorter;
	}
	return *id;
}

struct error *fetch_binary(struct binary_search *search, const char *path,
			   const struct build_id *id, struct elf *found)
{
	if (id->size == 0)
		return NULL;
	vec_each(known, &search->fetched)
		if (build_id_matches(id, &known->build_id))
			return known->path ? elf_open(found, known->path) : NULL;

	struct listed_binary answer = {.build_id = without_padding(id)};
	TRY(debuginfod_fetch(SERVED_BINARY, &answer.build_id, path, found, &search->warnings));
	if (elf_is_open(found)) {
		TRY(paths_add(&search->fetched_paths, found->path));
		answer.path = search->fetched_paths.items[search->fetched_paths.count - 1];
	}
	TRY_ALLOC(vec_push(&search->fetched, answer));
	return NULL;
}

static void listing_deinit(struct binary_listing *listing)
{
	paths_deinit(&listing->paths);
	vec_deinit(&listing->binaries);
}

void binary_search_deinit(struct binary_search *search)
{
	listing_deinit(&search->below_symfs);
	listing_deinit(&search->kernels);
	vec_deinit(&search->fetched);
	paths_deinit(&search->fetched_paths);
	warnings_deinit(&search->warnings);
}
