#include "recording/script_frames.h"

/* An address at which nothing is mapped. */
enum { NOWHERE = 1 };

/* A percentage of the samples. */
static const double undecided_worth_a_warning = 1;

static const char remedy[] = "give perf.data itself, or add -F +dso to `perf script`; or -G, to go "
			     "without call chains";

/* `rest` ends in " (PATH)" if perf knew the file, and was asked for it. */
static bool has_file(const char *rest, size_t length)
{
	return length > 0 && rest[length - 1] == ')' &&
	       (strstr(rest, "(/") || strstr(rest, "([vdso]"));
}

/* Without the text's own mappings, only the file's name is known, and not its folder. */
static bool names_file(const struct script_spaces *spaces, const char *rest, size_t length,
		       const struct mapped_file *file)
{
	const char *path = spaces->are_assumed ? file_name(file->path) : file->path;
	size_t own = strlen(path);
	return length >= own + 2 && rest[length - own - 2] == (spaces->are_assumed ? '/' : '(') &&
	       memcmp(rest + length - own - 1, path, own) == 0;
}

/* The address of an offset in the node's file, if that is wanted and any `rest` names it; or 0. */
static uint64_t address_in(const struct script_spaces *spaces, const struct space_node *node,
			   uint64_t offset, const char *rest, size_t length)
{
	const struct mapping *code = &node->mapping;
	return code->target && offset - code->offset < code->end - code->start &&
			       (!rest || names_file(spaces, rest, length, node->file))
		       ? code->start + (offset - code->offset)
		       : 0;
}

/* The same, in any mapping. Where a file has several, each leads back to the same offset. */
static uint64_t address_of_offset(struct script_frames *frames, const struct script_spaces *spaces,
				  uint64_t process, struct address_space space, uint64_t offset,
				  const char *rest, size_t length)
{
	const char *name = rest ? file_name(rest) : "";
	uint64_t hash = hash_mix(hash_bytes(name, strlen(name)), process);
	uint64_t *hint = &frames->hints[hash % ARRAY_SIZE(frames->hints)];
	const struct space_node *node = address_space_node(space, *hint);
	uint64_t address = node ? address_in(spaces, node, offset, rest, length) : 0;
	for (uint64_t from = 0; !address && (node = address_space_next(space, from));
	     from = node->mapping.end)
		address = address_in(spaces, node, offset, rest, length);
	*hint = address ? address : *hint;
	return address;
}

struct error *script_frames_add(struct script_frames *frames, const struct script_spaces *spaces,
				uint64_t process, struct address_space space, uint64_t frame,
				const char *rest)
{
	size_t length = strlen(rest);
	bool is_leaf = frames->if_offsets.count == 0, is_named = has_file(rest, length);
	bool is_wanted_address = address_space_find(space, frame);
	uint64_t address = 0;
	/* Other frames may be whatever a register held, in code without frame pointers. */
	if (frame && !is_kernel_address(frame) && (is_leaf || is_named)) {
		address = address_of_offset(frames, spaces, process, space, frame,
					    is_named ? rest : NULL, length);
		if (frame < spaces->lowest_code || (is_named && address && !is_wanted_address))
			frames->style = FRAMES_AS_OFFSETS;
		else if (frames->style == FRAMES_UNDECIDED && !address &&
			 (is_named ? frame > UINT32_MAX && strstr(rest, ".so")
				   : frame > UINT32_MAX || is_wanted_address))
			frames->style = FRAMES_AS_ADDRESSES;
		frames->leaf_is_ambiguous |= is_leaf && address && is_wanted_address;
		frames->leaf_lacks_file |= is_leaf && (length == 0 || rest[length - 1] != ')');
	}
	TRY_ALLOC(vec_push(&frames->if_offsets, is_named && address ? address
						: is_wanted_address ? NOWHERE
								    : frame));
	return NULL;
}

struct error *script_frames_settle(struct script_frames *frames, uint64_t *chain, bool is_plain)
{
	size_t count = frames->if_offsets.count;
	if (frames->style == FRAMES_AS_OFFSETS) {
		memcpy(chain, frames->if_offsets.items, count * sizeof(*chain));
		if (is_plain && frames->leaf_lacks_file)
			return error_fix(error_new(FINDING_CHAIN_OFFSETS,
						   "perf printed the call chains as offsets, and "
						   "no column says in which files"),
					 remedy);
	} else if (frames->style == FRAMES_UNDECIDED && frames->leaf_is_ambiguous && is_plain) {
		frames->undecided++;
		for (size_t i = 0; i < count; i++)
			chain[i] = NOWHERE;
	}
	return NULL;
}

void script_frames_forget_chain(struct script_frames *frames)
{
	frames->if_offsets.count = 0;
	frames->leaf_is_ambiguous = frames->leaf_lacks_file = false;
}

struct error *script_frames_report(const struct script_frames *frames, struct reading *reading)
{
	if (frames->undecided == 0)
		return NULL;
	double share = percent(frames->undecided, reading->info->samples.all);
	return warn(reading->warnings,
		    error_fix(note_if(share < undecided_worth_a_warning,
				      error_new(FINDING_CHAIN_OFFSETS,
						"%s: %" PRIu64
						" samples (%.1f%%) are left out: their frames may "
						"be addresses or file offsets",
						reading->name, frames->undecided, share)),
			      "give perf.data itself, or add -G to `perf script`"));
}

void script_frames_deinit(struct script_frames *frames)
{
	vec_deinit(&frames->if_offsets);
}
