#include "profile/coverage.h"

struct error *cover_function(struct coverage *coverage, const char *file, uint32_t line,
			     const char *name, uint64_t count)
{
	struct covered_function_key key = {intern(&coverage->names, file),
					   intern(&coverage->names, name)};
	struct covered_function *function =
		key.file && key.name ? map_insert(&coverage->functions, &key) : NULL;
	TRY_ALLOC(function);
	if (line && (!function->line || line < function->line))
		function->line = line;
	add_to(&function->count, count);
	return NULL;
}

struct error *cover_line(struct coverage *coverage, const char *file, uint32_t line, uint64_t count)
{
	struct covered_line_key key = {intern(&coverage->names, file), line};
	struct covered_line *entry = key.file ? map_insert(&coverage->lines, &key) : NULL;
	TRY_ALLOC(entry);
	add_to(&entry->count, count);
	return NULL;
}

struct error *cover_branch(struct coverage *coverage, const char *file, uint32_t line,
			   uint32_t block, uint32_t arm, uint64_t count)
{
	struct covered_branch_key key = {intern(&coverage->names, file), line, block, arm};
	struct covered_branch *entry = key.file ? map_insert(&coverage->branches, &key) : NULL;
	TRY_ALLOC(entry);
	add_to(&entry->count, count);
	return NULL;
}

struct error *cover_extent(struct coverage *coverage, const char *file, uint64_t first_line,
			   uint64_t last_line)
{
	struct covered_line_key key = {intern(&coverage->names, file), first_line};
	struct covered_extent *entry = key.file ? map_insert(&coverage->extents, &key) : NULL;
	TRY_ALLOC(entry);
	entry->last_line = MAX(entry->last_line, last_line);
	return NULL;
}

void coverage_deinit(struct coverage *coverage)
{
	string_pool_deinit(&coverage->names);
	map_deinit(&coverage->functions);
	map_deinit(&coverage->lines);
	map_deinit(&coverage->branches);
	map_deinit(&coverage->extents);
}

struct error *warn_of_hits_only(struct warnings *warnings, const char *cause, const char *remedy)
{
	return warn(warnings, error_fix(error_new(FINDING_HITS_ONLY,
						  "only what ran is listed, so the share that is "
						  "covered means nothing: %s",
						  cause),
					"%s", remedy));
}
