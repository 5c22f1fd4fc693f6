/* The layouts are those of LLVM's ELFFile::decodeBBAddrMap. */
#include "binary/address_map.h"

enum { SHT_UNVERSIONED_MAP = 0x6fff4c08, SHT_MAP = 0x6fff4c0a };
enum { FIRST_WITH_GAPS = 1, FIRST_WITH_IDS = 2, FIRST_WITH_WIDE_FEATURES = 5, NEWEST_VERSION = 5 };
enum {
	HAS_ENTRY_COUNT = 1 << 0,
	HAS_FREQUENCIES = 1 << 1,
	HAS_SUCCESSORS = 1 << 2,
	HAS_RANGES = 1 << 3,
	LACKS_BLOCKS = 1 << 4,
	HAS_CALLS = 1 << 5,
	HAS_HASHES = 1 << 6,
	HAS_MEASURED_COUNTS = 1 << 7,
	KNOWN_FEATURES = (1 << 8) - 1,
};
enum { KNOWN_BLOCK_FLAGS = (1 << 5) - 1 };

struct map_reader {
	struct address_map *map;
	const number_vec *addresses;
	struct cursor in;
	unsigned version, features;
	uint64_t block_count; /* of the function, even where its blocks are left out */
	bool is_wanted;
};

static struct error *too_new(struct error *error)
{
	return error_fix(error, "use a newer pgokit, or build with clang 23 or earlier");
}

static void skip_numbers(struct cursor *in, uint64_t count)
{
	for (; count > 0 && !in->failed; count--)
		cursor_uleb(in);
}

/* Its size counts from the end of its last call. */
static struct mapped_block read_block(struct map_reader *reader, uint64_t origin, uint64_t position)
{
	struct cursor *in = &reader->in;
	struct mapped_block block = {0};
	block.id = (uint32_t)(reader->version >= FIRST_WITH_IDS ? cursor_uleb(in) : position);
	block.address = origin + cursor_uleb(in);
	for (uint64_t calls = reader->features & HAS_CALLS ? cursor_uleb(in) : 0;
	     calls > 0 && !in->failed; calls--)
		block.size += cursor_uleb(in);
	block.size += cursor_uleb(in);
	block.flags = (uint32_t)cursor_uleb(in);
	block.hash = reader->features & HAS_HASHES ? cursor_u64(in) : 0;
	return block;
}

static struct error *read_range(struct map_reader *reader)
{
	struct cursor *in = &reader->in;
	uint64_t start = cursor_u64(in), end = start, count = cursor_uleb(in);
	add_to(&reader->block_count, count);
	for (uint64_t i = 0; i < count && !in->failed && !(reader->features & LACKS_BLOCKS); i++) {
		struct mapped_block block =
			read_block(reader, reader->version >= FIRST_WITH_GAPS ? end : start, i);
		if (block.flags > KNOWN_BLOCK_FLAGS && !in->failed)
			return too_new(error_new(
				FINDING_UNSUPPORTED,
				"offset 0x%" PRIx64 ": a block has the unknown flags 0x%" PRIx32,
				cursor_offset(in), block.flags & ~(uint32_t)KNOWN_BLOCK_FLAGS));
		end = block.address + block.size;
		TRY_ALLOC(vec_push(&reader->map->blocks, block));
	}
	size_t at = numbers_below(reader->addresses, start);
	reader->is_wanted |=
		start && at < reader->addresses->count && reader->addresses->items[at] < end;
	return NULL;
}

/* What the compiler believed of how often they run. */
static void skip_estimates(struct map_reader *reader)
{
	struct cursor *in = &reader->in;
	uint64_t numbers = reader->features & HAS_MEASURED_COUNTS ? 2 : 1;
	skip_numbers(in, reader->features & HAS_ENTRY_COUNT);
	if (!(reader->features & (HAS_FREQUENCIES | HAS_SUCCESSORS)))
		return;
	for (uint64_t i = 0; i < reader->block_count && !in->failed; i++) {
		skip_numbers(in, reader->features & HAS_FREQUENCIES ? numbers : 0);
		if (reader->features & HAS_SUCCESSORS)
			skip_numbers(in, saturating_multiply(cursor_uleb(in), 1 + numbers));
	}
}

static struct error *read_function(struct map_reader *reader, bool has_version)
{
	struct address_map *map = reader->map;
	struct cursor *in = &reader->in;
	uint64_t offset = cursor_offset(in);
	reader->version = has_version ? cursor_u8(in) : 0;
	reader->features =
		(unsigned)cursor_number(in, !has_version				  ? 0
					    : reader->version >= FIRST_WITH_WIDE_FEATURES ? 2
											  : 1);
	if (reader->version > NEWEST_VERSION || reader->features > KNOWN_FEATURES)
		return too_new(
			error_new(FINDING_UNSUPPORTED,
				  "offset 0x%" PRIx64
				  ": version %u with features 0x%x is newer than pgokit knows",
				  offset, reader->version, reader->features));
	size_t first = map->blocks.count;
	reader->block_count = reader->is_wanted = 0;
	for (uint64_t ranges = reader->features & HAS_RANGES ? cursor_uleb(in) : 1;
	     ranges > 0 && !in->failed; ranges--)
		TRY(read_range(reader));
	skip_estimates(reader);
	if (!reader->is_wanted || in->failed) {
		map->blocks.count = first;
		return NULL;
	}
	TRY_ALLOC(map->blocks.count < UINT32_MAX &&
		  vec_push(&map->functions,
			   (struct mapped_function){map->blocks.items[first].address,
						    (uint32_t)first, (uint32_t)map->blocks.count,
						    (uint8_t)reader->version,
						    reader->features & HAS_HASHES}));
	return NULL;
}

/* A function's size is not stored, so one that the window cuts short is read again in a larger. */
static struct error *read_section(struct map_reader *reader, const struct elf_section *section)
{
	SCOPED(window_deinit) struct window window = {.section = &section->content};
	for (uint64_t offset = 0, size = KIB; offset < section->content.size;) {
		TRY(window_peek(&window, offset, size, &reader->in));
		uint64_t seen = cursor_left(&reader->in);
		TRY(read_function(reader, section->header.sh_type == SHT_MAP));
		if (reader->in.failed &&
		    (offset + seen >= section->content.size || seen > MAX_FUNCTION_SIZE))
			return cursor_error(&reader->in, "a function");
		size = reader->in.failed ? 2 * seen : KIB;
		offset = reader->in.failed ? offset : cursor_offset(&reader->in);
	}
	return NULL;
}

struct error *address_map_read(struct address_map *map, struct image *image,
			       const number_vec *addresses)
{
	const struct elf *file;
	TRY(image_find_section(image, ".llvm_bb_addr_map", &file));
	struct map_reader reader = {map, .addresses = addresses};
	vec_each(section, file ? &file->sections : &image->elf.sections) {
		if (section->header.sh_type != SHT_MAP &&
		    section->header.sh_type != SHT_UNVERSIONED_MAP)
			continue;
		map->is_present = true;
		TRY(section_error(&section->content, read_section(&reader, section)));
	}
	TRY_ALLOC(vec_sort_by(&map->functions, entry));
	/* A linker that folds identical functions keeps all their maps. */
	size_t kept = 0;
	vec_each(function, &map->functions)
		if (kept == 0 || function->entry != map->functions.items[kept - 1].entry)
			map->functions.items[kept++] = *function;
	map->functions.count = kept;
	return NULL;
}

void address_map_deinit(struct address_map *map)
{
	vec_deinit(&map->functions);
	vec_deinit(&map->blocks);
}
