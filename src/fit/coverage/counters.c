/*
 * LLVM's instrumentation profiles. Only the compiler knows which block a counter belongs to, so
 * these give functions and no more.
 */
#include "fit/coverage/covering.h"
#include "profile/llvm_names.h"

struct declaration {
	struct declaration_key {
		const char *name;
		const char *file_name; /* without folders; NULL for any */
	} key;
	struct source_line place;
	bool is_ambiguous, is_global;
};

struct counted_function {
	const char *name, *symbol;
	bool has_entry_count;
	uint64_t entry_count, total;
};

struct counter_reader {
	struct covering *covering;
	MAP(struct declaration) declarations;
	VEC(struct counted_function) functions;
};

static void counter_reader_deinit(struct counter_reader *reader)
{
	map_deinit(&reader->declarations);
	vec_deinit(&reader->functions);
}

static struct error *declare_as(struct counter_reader *reader, struct declaration_key key,
				struct source_line place, bool is_global)
{
	struct declaration *known = map_insert(&reader->declarations, &key);
	TRY_ALLOC(known);
	if (!known->place.file || is_global)
		*known = (struct declaration){key, place, false, is_global};
	else if (!known->is_global)
		known->is_ambiguous |= known->place.file != place.file;
	return NULL;
}

static struct error *declare(struct counter_reader *reader, const char *name,
			     struct source_line place, bool is_global)
{
	if (!place.file)
		return NULL;
	struct string_pool *names = &reader->covering->names;
	struct declaration_key key = {llvm_canonical_name(names, name),
				      intern(names, file_name(place.file))};
	TRY_ALLOC(key.name && key.file_name);
	TRY(declare_as(reader, key, place, is_global));
	return declare_as(reader, (struct declaration_key){key.name, NULL}, place, is_global);
}

static struct error *declare_all(struct counter_reader *reader)
{
	struct covering *covering = reader->covering;
	vec_each(function, &covering->debug.functions) {
		TRY(covering_locate(covering, function));
		for (size_t i = 0; i < function->scopes.count; i++)
			TRY(declare(reader, function->scopes.items[i].function->name,
				    covering->scopes.items[i].declaration, false));
		for (const struct named_symbol *symbol = NULL;
		     (symbol = next_symbol_at(&covering->symbols, function->entry, symbol));)
			TRY(declare(reader, symbol->name, covering->scopes.items[0].declaration,
				    !symbol->symbol.is_local));
	}
	return NULL;
}

static struct error *note_function(void *self, const struct function_view *view,
				   bool *wants_details)
{
	struct counter_reader *reader = self;
	struct string_pool *names = &reader->covering->names;
	struct counted_function function = {intern(names, view->name),
					    intern(names, view->symbol ? view->symbol : view->name),
					    view->has_entry_count, view->entry_count, 0};
	*wants_details = false;
	TRY_ALLOC(function.name && function.symbol && vec_push(&reader->functions, function));
	return NULL;
}

static struct error *note_site(void *self, const struct site *site)
{
	struct counted_function *function = &vec_last(&((struct counter_reader *)self)->functions);
	if (site->kind == SITE_COUNT)
		add_to(&function->total, site->count);
	return NULL;
}

/* A static function's name starts with the file that was compiled, and one separator. */
static const struct declaration *find_declaration(struct counter_reader *reader,
						  const struct counted_function *function)
{
	const struct declaration *found = NULL;
	size_t length = strlen(function->name), bare = strlen(function->symbol);
	if (length > bare) {
		const char *end = function->name + length - bare - 1;
		const char *slash = memrchr(function->name, '/', (size_t)(end - function->name));
		const char *file = slash ? slash + 1 : function->name;
		struct declaration_key key = {
			function->symbol,
			string_pool_find(&reader->covering->names, file, (size_t)(end - file))};
		found = map_find(&reader->declarations, &key);
	}
	struct declaration_key anywhere = {function->symbol, NULL};
	if (!found)
		found = map_find(&reader->declarations, &anywhere);
	return found && !found->is_ambiguous ? found : NULL;
}

static struct error *explain_limits(const struct covering *covering, bool lacks_entry_counts,
				    struct warnings *warnings)
{
	bool has_mapping = elf_find_section(&covering->image.elf, "__llvm_covfun");
	TRY(warn(warnings,
		 error_fix(error_new(FINDING_FUNCTIONS_ONLY,
				     "an instrumentation profile gives functions, but no lines "
				     "or branches"),
			   "%s`llvm-cov export -format=lcov` gives those",
			   has_mapping ? ""
				       : "after a build with -fprofile-instr-generate "
					 "-fcoverage-mapping, ")));
	if (!lacks_entry_counts)
		return NULL;
	return warn(warnings,
		    error_fix(error_new(FINDING_NO_ENTRY_COUNTS,
					"the profile has no entry counts: a function that ran is "
					"given 1"),
			      "instrument with -mllvm -pgo-instrument-entry"));
}

struct error *cover_counters(struct covering *covering)
{
	SCOPED(counter_reader_deinit) struct counter_reader reader = {.covering = covering};
	TRY(declare_all(&reader));
	const struct profile *profile = covering->profile;
	TRY(profile->kind->visit(profile->model,
				 &(struct site_visitor){&reader, note_function, note_site}));

	struct fit fit = {0};
	bool lacks_entry_counts = false;
	vec_each(function, &reader.functions) {
		const struct declaration *declaration = find_declaration(&reader, function);
		add_to(&fit.total, function->total);
		if (!declaration) {
			if (!fit.example && function->total > 0)
				fit.example = function->name;
			continue;
		}
		add_to(&fit.found, function->total);
		lacks_entry_counts |= !function->has_entry_count;
		uint64_t entries = function->has_entry_count ? function->entry_count : 0;
		TRY(cover_function(covering->coverage, declaration->place.file,
				   (uint32_t)declaration->place.line, function->symbol,
				   MAX(entries, function->total > 0)));
	}
	TRY(covering_check_fit(covering, fit));
	return explain_limits(covering, lacks_entry_counts, covering->image.warnings);
}
