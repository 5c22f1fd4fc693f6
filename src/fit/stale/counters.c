/* LLVM's instrumentation profiles, against the records that an instrumented binary holds. */
#include "fit/stale/check.h"
#include "profile/llvm_names.h"

/* A record starts with the hashes of its name and its shape, and the way to its counters. */
enum { RECORD_START_SIZE = 24, RECORD_SIZE = 64, RECORD_SIZE_BEFORE_LLVM_18 = 48 };

struct instrumented {
	number_vec names, shapes; /* sets; a shape is mixed with its name */
	bool is_context_sensitive;
};

static void instrumented_deinit(struct instrumented *binary)
{
	vec_deinit(&binary->names);
	vec_deinit(&binary->shapes);
}

/* Nothing states the size of a record. Leaves the sets empty unless `size` fits every one. */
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
			binary->names.count = binary->shapes.count = 0;
			return NULL;
		}
		binary->is_context_sensitive &= hash >> 60 == 1;
		TRY_ALLOC(vec_push(&binary->names, name) &&
			  vec_push(&binary->shapes, site_key(name, hash)));
	}
	TRY_ALLOC(numbers_sort_unique(&binary->names) && numbers_sort_unique(&binary->shapes));
	return NULL;
}

static struct error *judge_by_hash(UNUSED struct stale_check *check, void *self,
				   const struct function_view *function, enum fit_result *fit)
{
	const struct instrumented *binary = self;
	uint64_t name = llvm_name_hash(function->name);
	if (numbers_include(&binary->shapes, site_key(name, function->hash)))
		*fit = FIT_GOOD;
	else if (!numbers_include(&binary->names, name))
		*fit = FIT_GONE;
	else
		*fit = FIT_CHECKSUM_CHANGED;
	return NULL;
}

struct error *check_counters(struct stale_check *check)
{
	const struct elf *elf = &check->image.elf;
	const struct elf_section *records = elf_find_section(elf, "__llvm_prf_data");
	const struct elf_section *counters = elf_find_section(elf, "__llvm_prf_cnts");
	SCOPED(instrumented_deinit) struct instrumented binary = {0};
	static const size_t sizes[] = {RECORD_SIZE, RECORD_SIZE_BEFORE_LLVM_18};
	for (size_t i = 0; i < ARRAY_SIZE(sizes) && records && counters; i++)
		if (binary.names.count == 0 && records->content.size % sizes[i] == 0)
			TRY(read_records(&binary, records, &counters->header, sizes[i]));

	const char **unchecked = check->staleness->unchecked;
	unchecked[FIT_OFFSETS_CHANGED] = "counters have no offsets";
	/* Context-sensitive counters are added after inlining, so some functions have none. */
	if (binary.names.count > 0 && !binary.is_context_sensitive)
		return stale_add_functions(check, judge_by_hash, &binary);
	unchecked[FIT_CHECKSUM_CHANGED] = !records ? "only an instrumented binary has them"
					  : binary.names.count
						  ? "the binary's are context-sensitive"
						  : "the binary's are in an unknown layout";
	return stale_add_functions(check, judge_by_name, NULL);
}
