/* LLVM's instrumentation profiles, against the records that an instrumented binary holds. */
#include "fit/instrumented.h"
#include "fit/stale/check.h"
#include "profile/llvm_names.h"

struct known_records {
	struct instrumented binary;
	number_vec names; /* a set */
};

static void known_records_deinit(struct known_records *known)
{
	instrumented_deinit(&known->binary);
	vec_deinit(&known->names);
}

static struct error *judge_by_hash(UNUSED struct stale_check *check, void *self,
				   const struct function_view *function, enum fit_result *fit)
{
	const struct known_records *known = self;
	struct instrumented_key key = {llvm_name_hash(function->name), function->hash};
	if (map_find(&known->binary.records, &key))
		*fit = FIT_GOOD;
	else if (!numbers_include(&known->names, key.name))
		*fit = FIT_GONE;
	else
		*fit = FIT_CHECKSUM_CHANGED;
	return NULL;
}

struct error *check_counters(struct stale_check *check)
{
	SCOPED(known_records_deinit) struct known_records known = {0};
	TRY(read_instrumented(&known.binary, &check->image.elf));
	vec_each(record, &known.binary.records)
		TRY_ALLOC(vec_push(&known.names, record->key.name));
	TRY_ALLOC(numbers_sort_unique(&known.names));

	const char **unchecked = check->staleness->unchecked;
	unchecked[FIT_OFFSETS_CHANGED] = "counters have no offsets";
	/* Context-sensitive counters are added after inlining, so some functions have none. */
	if (known.names.count > 0 && !known.binary.is_context_sensitive)
		return stale_add_functions(check, judge_by_hash, &known);
	unchecked[FIT_CHECKSUM_CHANGED] = !elf_find_section(&check->image.elf, "__llvm_prf_data")
						  ? "only an instrumented binary has them"
					  : known.names.count
						  ? "the binary's are context-sensitive"
						  : "the binary's are in an unknown layout";
	return stale_add_functions(check, judge_by_name, NULL);
}
