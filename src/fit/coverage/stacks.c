/* A pprof profile has the lines that were sampled. Its binary adds those that were not. */
#include "fit/coverage/covering.h"
#include "profile/pprof/profile.h"

typedef MAP(struct { struct source_line key; }) line_set;

struct completer {
	struct covering *covering;
	/* Other tools spell names otherwise, so a function is known by where it starts, too. */
	line_set sampled_starts;
	line_set lines; /* of the binary */
	pprof_starts starts;
};

static void completer_deinit(struct completer *completer)
{
	map_deinit(&completer->sampled_starts);
	map_deinit(&completer->lines);
	map_deinit(&completer->starts);
}

static struct error *note_starts(struct completer *completer, struct pprof *profile,
				 const struct debug_function *function)
{
	const struct debug_info *debug = &completer->covering->debug;
	vec_each(scope, &function->scopes) {
		const struct source_function *source = scope->function;
		const char *path = debug->paths.items[source->file];
		if (!path || !source->name)
			continue;
		struct pprof_start_key key = {intern(&profile->pool, path),
					      intern(&profile->pool, source->name), source->line};
		TRY_ALLOC(key.file && key.name);
		TRY(pprof_note_start(&completer->starts, key));
	}
	return NULL;
}

static struct error *note_sampled_starts(struct completer *completer)
{
	vec_each(function, &completer->covering->coverage->functions) {
		struct source_line start = {intern(&completer->covering->names, function->key.file),
					    function->line};
		TRY_ALLOC(start.file && map_insert(&completer->sampled_starts, &start));
	}
	return NULL;
}

static struct error *add_line(struct completer *completer, struct source_location location)
{
	struct source_line place = covering_line(completer->covering, location);
	if (!place.file || !place.line)
		return NULL;
	TRY_ALLOC(map_insert(&completer->lines, &place));
	return cover_line(completer->covering->coverage, place.file, (uint32_t)place.line, 0);
}

static struct error *add_function(struct completer *completer, struct debug_function *function)
{
	struct covering *covering = completer->covering;
	TRY(covering_locate(covering, function));
	vec_each(location, &covering->function.locations)
		TRY(add_line(completer, *location));
	for (size_t i = 0; i < function->scopes.count; i++) {
		const struct scope *scope = &function->scopes.items[i];
		struct source_line start = covering->scopes.items[i].declaration;
		if (i > 0 && covering->scopes.items[i].instruction != NO_INSTRUCTION)
			TRY(add_line(completer, scope_call(scope)));
		if (start.file && !map_find(&completer->sampled_starts, &start))
			TRY(cover_function(completer->covering->coverage, start.file,
					   (uint32_t)start.line, scope->function->name, 0));
	}
	return NULL;
}

/* Judged by the line that each sample was taken on. */
static struct fit measure_fit(struct completer *completer, const struct pprof *profile)
{
	struct fit fit = {0};
	size_t column = pprof_columns(profile).used;
	vec_each(entry, &profile->stacks) {
		const struct pprof_location *leaf = pprof_location(profile, entry->key.leaf);
		if (!leaf || leaf->line_count == 0)
			continue;
		const struct pprof_line *line = &leaf->lines[0];
		const char *file = line->function->file;
		if (!*file || line->number <= 0)
			continue;
		struct source_line place = {
			string_pool_find(&completer->covering->names, file, strlen(file)),
			(uint64_t)line->number};
		uint64_t count = pprof_values(profile, entry)[column];
		add_to(&fit.total, count);
		if (map_find(&completer->lines, &place))
			add_to(&fit.found, count);
		else if (!fit.example)
			fit.example = line->function->name;
	}
	return fit;
}

struct error *cover_stacks(struct covering *covering)
{
	SCOPED(completer_deinit)
	struct completer completer = {.covering = covering};
	vec_each(function, &covering->debug.functions)
		TRY(note_starts(&completer, covering->profile->model, function));
	TRY(pprof_cover_stacks(covering->profile->model, &completer.starts, covering->coverage));
	TRY(note_sampled_starts(&completer));
	vec_each(function, &covering->debug.functions)
		TRY(add_function(&completer, function));
	return covering_check_fit(covering, measure_fit(&completer, covering->profile->model));
}
