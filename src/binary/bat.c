/* The layout is that of BoltAddressTranslation::writeMaps, in LLVM 19 to 22. It has no version. */
#include "binary/bat.h"

enum { NOTE_TYPE = 1, NOTE_HEADER_SIZE = 20, MAX_RECORD_SIZE = 64 };

struct bat_reader {
	struct window *window;
	uint64_t offset;
	uint64_t address; /* each is stored as a step from the one before */
	byte_vec is_branch;
};

static void bat_reader_deinit(struct bat_reader *reader)
{
	vec_deinit(&reader->is_branch);
}

static struct error *start_record(struct bat_reader *reader, struct cursor *in)
{
	return window_peek(reader->window, reader->offset, MAX_RECORD_SIZE, in);
}

static struct error *end_record(struct bat_reader *reader, const struct cursor *in)
{
	reader->offset = cursor_offset(in);
	return cursor_error(in, "the table");
}

static struct error *read_number(struct bat_reader *reader, uint64_t *number)
{
	struct cursor in;
	TRY(start_record(reader, &in));
	*number = cursor_uleb(&in);
	return end_record(reader, &in);
}

/* The first entries are still where they were, `skew` apart, and so have a bit each. */
static struct error *read_entries(struct bat_reader *reader, uint64_t skew,
				  struct bat_function *function)
{
	uint64_t start = reader->address, count, unmoved;
	struct cursor in;
	TRY(read_number(reader, &count));
	TRY(read_number(reader, &unmoved));
	TRY(window_read(reader->window, reader->offset, unmoved / 8 + (unmoved % 8 > 0), &in));
	reader->is_branch.count = 0;
	TRY_ALLOC(vec_append(&reader->is_branch, in.at, cursor_left(&in)));
	reader->offset += reader->is_branch.count;

	uint64_t value = 0, block_id = 0;
	for (uint64_t i = 0; i < count; i++) {
		TRY(start_record(reader, &in));
		reader->address += cursor_uleb(&in);
		value = i < unmoved ? (reader->address - start + skew) << 1 |
					      (reader->is_branch.items[i / 8] >> i % 8 & 1)
				    : value + (uint64_t)cursor_sleb(&in);
		struct bat_entry entry = {reader->address, (uint32_t)value >> 1,
					  .is_branch = value & 1};
		if (!entry.is_branch) {
			entry.block_hash = cursor_u64(&in);
			block_id += cursor_uleb(&in);
			entry.block_id = (uint32_t)block_id;
		}
		TRY(end_record(reader, &in));
		TRY_ALLOC(!function || vec_push(&function->entries, entry));
	}
	return NULL;
}

/* Without a `function`, it only passes over the part. */
static struct error *read_part(struct bat_reader *reader, bool is_hot,
			       struct bat_function *function)
{
	struct cursor in;
	TRY(start_record(reader, &in));
	uint64_t hash = is_hot ? cursor_u64(&in) : 0, blocks = is_hot ? cursor_uleb(&in) : 0;
	uint64_t entry_points = is_hot ? cursor_uleb(&in) : 0, skew = is_hot ? 0 : cursor_uleb(&in);
	TRY(end_record(reader, &in));
	if (function && is_hot) {
		function->hash = hash;
		function->block_count = blocks;
	}
	TRY(read_entries(reader, skew, function));
	for (uint64_t offset; entry_points > 0; entry_points--)
		TRY(read_number(reader, &offset));
	return NULL;
}

static struct error *list_parts(struct bat *bat, struct bat_reader *reader, bool is_hot)
{
	uint64_t count, hot = 0, hot_count = bat->parts.count;
	TRY(read_number(reader, &count));
	for (; count > 0; count--) {
		uint64_t index = bat->parts.count, step, hot_step = 0;
		TRY(read_number(reader, &step));
		if (!is_hot)
			TRY(read_number(reader, &hot_step));
		reader->address += step;
		hot = is_hot ? index : hot + hot_step;
		struct bat_part *part = map_insert(&bat->parts, &reader->address);
		TRY_ALLOC(part);
		if (bat->parts.count == index || (!is_hot && hot >= hot_count))
			return error_damaged(reader->offset,
					     "the part at 0x%" PRIx64
					     " repeats, or has no function",
					     reader->address);
		part->offset = reader->offset;
		part->hot = (uint32_t)hot;
		if (!is_hot) {
			part->next = bat->parts.items[hot].next;
			bat->parts.items[hot].next = (uint32_t)index;
		}
		TRY(read_part(reader, is_hot, NULL));
	}
	return NULL;
}

static struct error *read_note(struct bat *bat)
{
	struct cursor in;
	TRY(window_read(&bat->window, 0, NOTE_HEADER_SIZE, &in));
	uint64_t name_size = cursor_u32(&in), end = NOTE_HEADER_SIZE + (uint64_t)cursor_u32(&in);
	if (cursor_u32(&in) != NOTE_TYPE || name_size != sizeof("BOLT"))
		return error_damaged(0, "this is not BOLT's note");
	SCOPED(bat_reader_deinit)
	struct bat_reader reader = {&bat->window, .offset = NOTE_HEADER_SIZE};
	TRY(list_parts(bat, &reader, true));
	TRY(list_parts(bat, &reader, false));
	return reader.offset == end
		       ? NULL
		       : error_damaged(reader.offset, "the table ends, but its note at 0x%" PRIx64,
				       end);
}

struct error *bat_read(struct bat *bat, const struct image *image)
{
	if (!image->is_rewritten)
		return NULL;
	bat->image = image;
	bat->section = elf_content(&image->elf, BAT_SECTION);
	bat->window.section = &bat->section;
	return error_fix_damage(section_error(&bat->section, read_note(bat)),
				"rewrite it with llvm-bolt 19 to 22, and record again: the table "
				"has no version, and other releases may lay it out differently");
}

static struct bat_part *hot_part_at(const struct bat *bat, uint64_t address)
{
	const struct symbol *symbol =
		bat->parts.count ? symbols_function_at(&bat->image->symbols, address) : NULL;
	const struct bat_part *part = symbol ? map_find(&bat->parts, &symbol->address) : NULL;
	return part ? &bat->parts.items[part->hot] : NULL;
}

struct error *bat_want(struct bat *bat, uint64_t address)
{
	struct bat_part *hot = hot_part_at(bat, address);
	if (!hot || hot->function)
		return NULL;
	struct bat_function *function =
		vec_reserve(&bat->functions, 1) ? calloc(1, sizeof(*function)) : NULL;
	TRY_ALLOC(function);
	*function = (struct bat_function){hot->key, .index = bat->functions.count};
	hot->function = bat->functions.items[bat->functions.count++] = function;

	SCOPED(bat_reader_deinit) struct bat_reader reader = {.window = &bat->window};
	for (const struct bat_part *part = hot; part;
	     part = part->next ? &bat->parts.items[part->next] : NULL) {
		const struct symbol *symbol = symbols_function_at(&bat->image->symbols, part->key);
		if (symbol && symbol->address == part->key)
			TRY_ALLOC(
				vec_push(&function->parts,
					 (struct range){part->key,
							saturating_add(part->key, symbol->size)}));
		reader.offset = part->offset;
		reader.address = part->key;
		TRY(read_part(&reader, part == hot, function));
	}
	TRY_ALLOC(vec_sort_by(&function->parts, start) && vec_sort_by(&function->entries, address));
	return NULL;
}

const struct bat_function *bat_function_at(const struct bat *bat, uint64_t address)
{
	const struct bat_part *hot = hot_part_at(bat, address);
	return hot ? hot->function : NULL;
}

const struct bat_entry *bat_entry_at(const struct bat_function *function, uint64_t address)
{
	const struct range *part = range_at(&function->parts, address);
	size_t after = vec_upper_bound(&function->entries, address, address);
	const struct bat_entry *entry = after ? &function->entries.items[after - 1] : NULL;
	return part && entry && entry->address >= part->start ? entry : NULL;
}

const struct bat_entry *bat_block_at(const struct bat_function *function, uint64_t address)
{
	const struct bat_entry *entry = bat_entry_at(function, address);
	while (entry && entry->is_branch)
		entry = entry > function->entries.items ? entry - 1 : NULL;
	return entry;
}

const struct bat_entry *bat_next_block(const struct bat_function *function,
				       const struct bat_entry *entry, uint64_t end)
{
	while (entry++ != &vec_last(&function->entries) && entry->address <= end)
		if (!entry->is_branch)
			return bat_block_at(function, entry->address);
	return NULL;
}

struct error *bat_instruction(struct bat *bat, const struct bat_entry *entry,
			      struct instruction *out)
{
	bat->code.elf = &bat->image->elf;
	return code_peek(&bat->code, entry->address, out);
}

void bat_deinit(struct bat *bat)
{
	code_deinit(&bat->code);
	vec_each(function, &bat->functions) {
		vec_deinit(&(*function)->parts);
		vec_deinit(&(*function)->entries);
		free(*function);
	}
	vec_deinit(&bat->functions);
	map_deinit(&bat->parts);
	window_deinit(&bat->window);
}
