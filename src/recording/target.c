#include "recording/target.h"

#include "recording/format.h"

uint32_t target_offset_of(const struct recording_target *target, uint64_t address)
{
	vec_each(code, &target->code)
		if (address >= code->start && address < code->end)
			return (uint32_t)(address - code->start + code->offset);
	return OUTSIDE;
}

static struct code_window pages_of(const struct mapping *code, uint64_t page_size)
{
	uint64_t first = code->offset & -page_size, end = code->offset + (code->end - code->start);
	return (struct code_window){first, (end - first + page_size - 1) & -page_size};
}

/* A window that is no part of any segment, and has the size of just one, shows that one. */
uint64_t target_offset_of_window(const struct recording_target *target, struct code_window window)
{
	uint64_t found = window.offset;
	size_t matches = 0;
	vec_each(code, &target->code) {
		bool has_size = false;
		for (uint64_t page = 4 * KIB;
		     page <= 64 * KIB && (window.offset | window.size) % page == 0; page *= 4) {
			struct code_window own = pages_of(code, page);
			bool is_same_size = own.size == window.size;
			if ((page == 4 * KIB || is_same_size) &&
			    fits(window.offset - own.offset, window.size, own.size))
				return window.offset;
			if (is_same_size && !has_size)
				found = own.offset;
			has_size |= is_same_size;
		}
		matches += has_size;
	}
	return matches == 1 ? found : window.offset;
}

void target_adjust_mapping(const struct recording_target *target, struct mapping *mapping)
{
	vec_each(code, &target->code) {
		if (target->is_position_independent || mapping->end <= code->start ||
		    mapping->start >= code->end)
			continue;
		uint64_t file_start = code->start - MIN(code->offset, code->start);
		mapping->start = MAX(mapping->start, file_start);
		mapping->offset = code->offset + (mapping->start - code->start);
		return;
	}
	mapping->offset = target_offset_of_window(
		target, (struct code_window){mapping->offset, mapping->end - mapping->start});
}

const char *memfd_name(const char *path)
{
	return starts_with(path, "/memfd:") ? path + strlen("/memfd:") : NULL;
}

/* "/lib/modules/6.1/snd-hda.ko.xz" and "[snd_hda]" are the same module. */
static bool is_same_module(const char *recorded, const char *own)
{
	bool is_bracketed = *recorded == '[';
	for (recorded += is_bracketed; *own && *own != '.'; own++, recorded++)
		if (*own != *recorded &&
		    !(strchr("-_", *own) && *recorded && strchr("-_", *recorded)))
			return false;
	return starts_with(recorded, is_bracketed ? "]" : ".ko");
}

bool target_has_name(const struct recording_target *target, const char *path)
{
	if (!target->path)
		return false;
	if (target->kind == IMAGE_KERNEL)
		return strcmp(path, PERF_KERNEL_NAME) == 0;
	const char *name = file_name(memfd_name(path) ? memfd_name(path) : path);
	if (target->kind == IMAGE_MODULE)
		return is_same_module(name, file_name(target->path));
	return strcmp(name, file_name(target->path)) == 0 ||
	       strcmp(name, file_name(target->real_path)) == 0;
}

enum file_match target_match(const struct recording_target *target, const char *path,
			     const struct build_id *id, bool ignore_build_id)
{
	if (build_id_matches(id, &target->build_id))
		return MATCH_BY_BUILD_ID;
	bool ids_differ = id->size && target->build_id.size && !ignore_build_id;
	return !ids_differ && !target->was_sought && target_has_name(target, path) ? MATCH_BY_NAME
										   : MATCH_NONE;
}
