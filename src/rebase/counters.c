/*
 * LLVM's instrumentation profiles. Only the compiler knows where a counter is, so a function can
 * be renamed, but its counters cannot be moved.
 */
#include "fit/instrumented.h"
#include "profile/llvm_instr/local_names.h"
#include "profile/llvm_instr/read.h"
#include "profile/llvm_names.h"
#include "rebase/kinds.h"

struct renamer {
	struct rebasing *rebasing;
	struct instr_profile *profile;
	struct instrumented records; /* of the new binary */
	struct instr_profile names;  /* likewise */
	/* For the functions of the profile, and the records. A shape is a hash of control flow. */
	VEC(struct identity) old, new;
	instr_renamings renamings;
};

static void renamer_deinit(struct renamer *renamer)
{
	instrumented_deinit(&renamer->records);
	instr_profile_deinit(&renamer->names);
	vec_deinit(&renamer->old);
	vec_deinit(&renamer->new);
	map_deinit(&renamer->renamings);
}

static struct error *read_new_records(struct renamer *renamer)
{
	const struct elf *elf = &renamer->rebasing->match.new.image.elf;
	TRY(read_instrumented(&renamer->records, elf));
	if (renamer->records.records.count == 0)
		return error_fix(
			error_new(FINDING_BINARY_MISMATCH,
				  "%s has no counters, so it does not say which hashes fit",
				  elf->path),
			"give -b a build with -fprofile-generate; it need not be run");
	struct section section = elf_content(elf, "__llvm_prf_names");
	SCOPED(window_deinit) struct window window = {.section = &section};
	SCOPED(instr_reader_deinit) struct instr_reader reader = {.profile = &renamer->names};
	struct cursor in;
	TRY(window_read(&window, 0, section.size, &in));
	return error_fix_damage(section_error(&section, instr_read_names(&reader, in, false)),
				"build it again");
}

/* A local function's name starts with its file, or in Rust with its codegen unit. */
static struct error *identify(struct renamer *renamer, const char *name, uint64_t hash,
			      struct identity *identity)
{
	struct string_pool *pool = &renamer->rebasing->match.names;
	const char *symbol = instr_symbol(name);
	*identity = (struct identity){
		intern(pool, name),
		symbol > name ? stable_file(pool, name, (size_t)(symbol - name) - 1) : NULL,
		.shape = hash ?: 1};
	TRY_ALLOC(identity->name && (identity->file || symbol == name));
	return name_key(symbol, &identity->key, &identity->is_numbered);
}

static struct error *list_candidates(struct renamer *renamer, struct candidates *candidates)
{
	TRY_ALLOC(vec_reset(&renamer->old, renamer->profile->functions.count) &&
		  vec_reset(&renamer->new, renamer->records.records.count));
	for (size_t i = 0; i < renamer->old.count; i++) {
		const struct instr_function *function = &renamer->profile->functions.items[i];
		TRY(identify(renamer, function->name, function->key.hash, &renamer->old.items[i]));
		TRY_ALLOC(vec_push(&candidates->old, &renamer->old.items[i]));
	}
	for (size_t i = 0; i < renamer->new.count; i++) {
		const struct instrumented_record *record = &renamer->records.records.items[i];
		const char *name = instr_name_of(&renamer->names, record->key.name);
		TRY(name ? identify(renamer, name, record->key.hash, &renamer->new.items[i])
			 : NULL);
		TRY_ALLOC(!name || vec_push(&candidates->new, &renamer->new.items[i]));
	}
	return NULL;
}

static struct routine *routine_of(const struct revision *revision, const struct identity *record)
{
	struct routine *first = routine_named(revision, instr_symbol(record->name));
	if (!first || !first->namesake)
		return first;
	return routine_at(revision,
			  (struct routine_place){first->identity.name, record->file, ANY_LINE});
}

/* The code tells apart what names and hashes cannot, such as instances of a generic function. */
static struct error *pair_by_code(struct renamer *renamer)
{
	/* Each codegen unit may have a copy, with counters of its own. */
	struct copy {
		const struct routine *routine;
		const char *file;
	};
	SCOPED(map_deinit)
	MAP(struct record_of {
		struct copy key;
		struct identity *record;
	}) records = {0};
	vec_each(record, &renamer->new) {
		struct copy copy = {record->name ? routine_of(&renamer->rebasing->match.new, record)
						 : NULL,
				    record->file};
		struct record_of *entry = map_insert(&records, &copy);
		TRY_ALLOC(entry);
		entry->record = copy.routine ? record : NULL;
	}
	vec_each(function, &renamer->old) {
		struct copy copy = {
			routine_partner(routine_of(&renamer->rebasing->match.old, function)),
			function->file};
		const struct record_of *entry = map_find(&records, &copy);
		if (!entry || !entry->record)
			continue;
		/* Otherwise it has changed, and no other function must be taken for it. */
		if (entry->record->shape != function->shape ||
		    !pair_up_if_free(function, entry->record))
			function->shape = 0;
	}
	return NULL;
}

static struct error *settle_function(struct renamer *renamer, const struct instr_function *function,
				     const struct identity *identity, const number_vec *keys,
				     bool *stays)
{
	struct rebasing *rebasing = renamer->rebasing;
	/* The new binary cannot speak for counters of the other stage of instrumentation. */
	bool is_other_stage = instr_is_context_sensitive(renamer->profile, function) !=
			      renamer->records.is_context_sensitive;
	*stays = identity->partner || is_other_stage;
	if (!*stays)
		return count_loss(rebasing, function->name,
				  numbers_include(keys, identity->key) ? CODE_CHANGED
								       : FUNCTION_GONE,
				  instr_total(function));
	const char *name = identity->partner ? identity->partner->name : identity->name;
	count_fate(rebasing, name == identity->name ? KEPT : RENAMED, instr_total(function));
	if (name == identity->name)
		return NULL;
	struct instr_renaming *renaming = map_insert(&renamer->renamings, &function->key.name_md5);
	TRY_ALLOC(renaming);
	renaming->new_md5 = llvm_name_hash(name);
	TRY_ALLOC(instr_add_name(renamer->profile, renaming->new_md5, name, strlen(name)));
	return NULL;
}

static struct error *rename_functions(struct renamer *renamer)
{
	struct instr_profile *profile = renamer->profile;
	SCOPED(vec_deinit) number_vec keys = {0};
	SCOPED(merging_deinit) struct merging merging = {0};
	SCOPED(instr_functions_deinit) instr_functions all = profile->functions;
	profile->functions = (instr_functions){0};
	vec_each(record, &renamer->new)
		TRY_ALLOC(vec_push(&keys, record->key));
	TRY_ALLOC(numbers_sort_unique(&keys));
	for (size_t i = 0; i < all.count; i++) {
		bool stays;
		TRY(settle_function(renamer, &all.items[i], &renamer->old.items[i], &keys, &stays));
		TRY(stays ? instr_add_function(profile, &all.items[i], &merging) : NULL);
	}
	map_deinit(&profile->binary_ids);
	return instr_rename(profile, &renamer->renamings, &merging);
}

struct error *rebase_counters(struct rebasing *rebasing)
{
	SCOPED(renamer_deinit)
	struct renamer renamer = {rebasing, .profile = rebasing->profile.model};
	SCOPED(candidates_deinit) struct candidates candidates = {0};
	vec_each(function, &renamer.profile->functions)
		TRY(match_want(&rebasing->match, instr_symbol(function->name)));
	TRY(match_read(&rebasing->match, PLAIN_LINES));
	TRY(match_pair(&rebasing->match));
	TRY(read_new_records(&renamer));
	TRY(list_candidates(&renamer, &candidates));
	/* Closures of one shape may have changed places, which only their code shows. */
	TRY(pair_by_code(&renamer));
	TRY(pair_unique(&candidates, BY_NAME | BY_SHAPE | WITH_NUMBERED));
	TRY(pair_unique(&candidates, BY_KEY | BY_FILE | BY_SHAPE));
	TRY(pair_unique(&candidates, BY_KEY | BY_SHAPE));
	return rename_functions(&renamer);
}
