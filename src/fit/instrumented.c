#include "fit/instrumented.h"

/* A record starts with the hashes of its name and its shape, and the way to its counters. */
enum { RECORD_START_SIZE = 24, RECORD_SIZE = 64, RECORD_SIZE_BEFORE_LLVM_18 = 48 };

/* Nothing states the size of a record. Leaves none unless `size` fits every one. */
static struct error *read_records(struct instrumented *binary, const struct elf_section *records,
				  const Elf64_Shdr *counters, size_t size)
{
	SCOPED(window_deinit) struct window window = {.section = &records->content};
	binary->is_context_sensitive = true;
	for (uint64_t offset = 0; offset + size <= records->content.size; offset += size) {
		struct cursor in;
		TRY(window_read(&window, offset, RECORD_START_SIZE, &in));
		uint64_t name = cursor_u64(&in), hash = cursor_u64(&in);
		uint64_t address = records->header.sh_addr + offset + cursor_u64(&in);
		if (address - counters->sh_addr >= counters->sh_size) {
			map_clear(&binary->records);
			return NULL;
		}
		binary->is_context_sensitive &= hash >> 60 == 1;
		struct instrumented_key key = {name, hash};
		TRY_ALLOC(map_insert(&binary->records, &key));
	}
	return NULL;
}

struct error *read_instrumented(struct instrumented *binary, const struct elf *elf)
{
	const struct elf_section *records = elf_find_section(elf, "__llvm_prf_data");
	const struct elf_section *counters = elf_find_section(elf, "__llvm_prf_cnts");
	static const size_t sizes[] = {RECORD_SIZE, RECORD_SIZE_BEFORE_LLVM_18};
	for (size_t i = 0; i < ARRAY_SIZE(sizes) && records && counters; i++)
		if (binary->records.count == 0 && records->content.size % sizes[i] == 0)
			TRY(read_records(binary, records, &counters->header, sizes[i]));
	return NULL;
}
