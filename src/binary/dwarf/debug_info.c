#include "binary/dwarf/debug_info.h"

#include "base/workers.h"
#include "binary/dwarf/line_table.h"
#include "binary/dwarf/parts.h"
#include "binary/dwarf/split.h"
#include "binary/dwarf/undescribed.h"

#define LARGE_UNIT_SIZE (16 * KIB)
/* Reading a smaller one takes less time than handing the lock to another thread. */
#define TINY_UNIT_SIZE ((size_t)512)

struct unit_worker {
	struct dwarf_reader reader;
	struct split_unit split;
	struct walker walker;
	struct unit unit;
	bool is_skeleton, has_lines;
	uint64_t line_table;
	const char *producer, *name;
	range_vec code; /* of the unit; only to add functions that have no DIE */
};

struct sweep {
	const struct image *image;
	const struct debug_request *request;
	struct elf alternate;
	struct dwarf_file files[2];
	struct split_sources split_sources;
	range_vec bounds;
	VEC(struct unit_worker) workers;

	pthread_mutex_t lock; /* over the rest, and the main file's list of units */
	struct debug_info *info;
	struct source_files source_files;
	VEC(bool) claimed; /* for each address */
	size_t unclaimed;
	bool stopped;
	/* Units are begun in order, and then claim their addresses in the same. */
	size_t units_begun, units_considered;
	pthread_cond_t was_considered;
};

static void sweep_deinit(struct sweep *sweep)
{
	vec_each(worker, &sweep->workers) {
		dwarf_reader_deinit(&worker->reader);
		split_unit_deinit(&worker->split);
		walker_deinit(&worker->walker);
		vec_deinit(&worker->code);
	}
	vec_deinit(&sweep->workers);
	vec_deinit(&sweep->claimed);
	vec_deinit(&sweep->bounds);
	source_files_deinit(&sweep->source_files);
	split_sources_close(&sweep->split_sources);
	dwarf_file_deinit(&sweep->files[DWARF_MAIN]);
	dwarf_file_deinit(&sweep->files[DWARF_ALTERNATE]);
	elf_close(&sweep->alternate);
}

/* Takes over `error` if it concerns only the unit at `offset`; else gives it back. */
static struct error *survive(struct debug_info *info, struct error *error, uint64_t offset)
{
	bool is_missing = error && error->id == FINDING_MISSING_DWO;
	if (!is_missing && !error_is_damage(error))
		return error;

	struct skipped_units *skipped = is_missing ? &info->missing_dwo : &info->damaged;
	if (skipped->count++ > 0 && offset > skipped->first_offset) {
		error_destroy(error);
		return NULL;
	}
	error_destroy(skipped->first);
	skipped->first = error;
	skipped->first_offset = offset;
	return NULL;
}

/* Several units may describe the same inline function. The first has it, for any -j. */
static struct error *claim_addresses(struct sweep *sweep, struct walker *walker)
{
	const number_vec *addresses = sweep->request->addresses;
	vec_each(range, &walker->ranges) {
		size_t at = numbers_below(addresses, range->start);
		for (; at < addresses->count && addresses->items[at] < range->end; at++) {
			if (sweep->claimed.items[at])
				continue;
			sweep->claimed.items[at] = true;
			sweep->unclaimed--;
			TRY_ALLOC(vec_push(&walker->wanted,
					   (struct wanted_address){addresses->items[at], false}));
		}
	}
	TRY_ALLOC(vec_sort_by(&walker->wanted, address));
	return NULL;
}

/* Threads must not read compressed sections out of order, so this is done under the lock. */
static struct error *load_compressed_parts(struct unit_worker *worker)
{
	const struct section *sections = worker->reader.file->sections;
	struct cursor loaded;
	uint8_t offset_size;
	if (sections[DEBUG_INFO].packed)
		TRY(unit_load(&worker->unit, &loaded));
	if (sections[DEBUG_LINE].packed && worker->has_lines)
		TRY(line_table_load(&worker->reader, worker->line_table, &loaded, &offset_size));
	return NULL;
}

/* Leaves the walker with the unit's ranges. */
static struct error *read_root(const struct sweep *sweep, struct unit_worker *worker,
			       uint64_t offset, struct die *root)
{
	worker->walker.ranges.count = 0;
	TRY(unit_read_header(&worker->unit, &worker->reader, offset));
	if (worker->unit.type == DW_UT_type)
		return NULL;
	TRY(unit_read_root(&worker->unit, root));
	return die_ranges(&worker->unit, root, &sweep->bounds, &worker->walker.ranges);
}

static struct error *consider_unit(struct sweep *sweep, struct unit_worker *worker,
				   const struct die *root, bool *is_wanted)
{
	struct unit *unit = &worker->unit;
	struct walker *walker = &worker->walker;
	walker->wanted.count = 0;
	if (!walker->wants_all)
		TRY(claim_addresses(sweep, walker));
	if (walker->wants_all ? walker->ranges.count == 0 : walker->wanted.count == 0)
		return NULL;

	worker->is_skeleton = is_skeleton(root);
	worker->has_lines = die_has(root, FIELD_STMT_LIST) && !walker->wants_only_names;
	worker->line_table = die_number(root, FIELD_STMT_LIST);
	worker->code.count = 0;
	if (walker->wants_all && walker->symbols)
		TRY_ALLOC(vec_append(&worker->code, walker->ranges.items, walker->ranges.count));
	TRY(source_files_read(walker->origins.files, unit, root));
	worker->producer = worker->name = NULL;
	if (walker->origins.files && die_has(root, FIELD_NAME))
		TRY(source_files_keep_string(&sweep->source_files, unit, &root->values[FIELD_NAME],
					     &worker->name));
	if (die_has(root, FIELD_PRODUCER))
		TRY(source_files_keep_string(&sweep->source_files, unit,
					     &root->values[FIELD_PRODUCER], &worker->producer));
	TRY(load_compressed_parts(worker));
	*is_wanted = true;
	return NULL;
}

static bool has_found_all(const struct sweep *sweep)
{
	return sweep->request->addresses && sweep->unclaimed == 0;
}

/*
 * The first DIE of a large unit may lie far into its abbreviations. So this lets go of the lock to
 * read it, unless that must be done in order.
 */
static struct error *try_next_unit(struct sweep *sweep, struct unit_worker *worker, bool *taken)
{
	struct dwarf_file *file = &sweep->files[DWARF_MAIN];
	uint64_t offset = dwarf_file_next_unit(file);
	size_t number = sweep->units_begun++;
	struct error *error = dwarf_file_find_next_unit(file, &worker->reader);
	/* Without this unit's length, the next cannot be found. */
	sweep->stopped |= error != NULL;
	struct die root = {0};
	bool lets_go = dwarf_file_next_unit(file) - offset >= LARGE_UNIT_SIZE &&
		       !dwarf_file_is_compressed(file);
	if (lets_go)
		pthread_mutex_unlock(&sweep->lock);
	if (!error)
		error = read_root(sweep, worker, offset, &root);
	if (lets_go)
		pthread_mutex_lock(&sweep->lock);

	while (sweep->units_considered < number)
		pthread_cond_wait(&sweep->was_considered, &sweep->lock);
	if (has_found_all(sweep))
		error_destroy(take_error(&error));
	else if (!error)
		error = consider_unit(sweep, worker, &root, taken);
	sweep->units_considered++;
	pthread_cond_broadcast(&sweep->was_considered);
	return survive(sweep->info, error, offset);
}

static struct error *take_unit(struct sweep *sweep, struct unit_worker *worker, bool *taken)
{
	const struct dwarf_file *file = &sweep->files[DWARF_MAIN];
	for (*taken = false; !*taken && !sweep->stopped && !has_found_all(sweep) &&
			     dwarf_file_next_unit(file) < file->sections[DEBUG_INFO].size;)
		TRY(try_next_unit(sweep, worker, taken));
	return NULL;
}

static struct error *read_functions(const struct sweep *sweep, struct unit_worker *worker)
{
	debug_function_vec *functions = &worker->walker.functions;
	size_t first = functions->count;
	if (worker->is_skeleton)
		TRY(split_unit_open(&worker->split, &sweep->split_sources, &worker->unit));
	TRY(walk_unit(&worker->walker, worker->is_skeleton ? &worker->split.unit : &worker->unit));
	TRY(elf_check_sections(&worker->split.dwo));
	if (worker->walker.wants_all && worker->walker.symbols && worker->has_lines)
		TRY(add_undescribed_functions(&worker->walker, first, &worker->code,
					      worker->walker.symbols));
	for (size_t i = first; i < functions->count; i++) {
		functions->items[i].producer = worker->producer;
		functions->items[i].unit_name = worker->name;
		functions->items[i].unit = worker->unit.offset;
	}
	if (!worker->has_lines || functions->count == first)
		return NULL;
	return line_table_read(&worker->reader, worker->line_table, &sweep->bounds,
			       worker->walker.wants_files_of_lines ? &worker->unit.files : NULL,
			       worker->walker.wants_columns, functions->items + first,
			       functions->count - first);
}

/* A unit counts whole or not at all. */
static struct error *read_unit(const struct sweep *sweep, struct unit_worker *worker)
{
	debug_function_vec *functions = &worker->walker.functions;
	size_t first = functions->count;
	struct error *error = read_functions(sweep, worker);
	while (error && functions->count > first)
		debug_function_deinit(&functions->items[--functions->count]);
	for (size_t i = first; i < functions->count; i++) {
		vec_trim(&functions->items[i].scopes);
		vec_trim(&functions->items[i].scope_ranges);
		vec_each(part, &functions->items[i].parts)
			vec_trim(&part->rows);
	}
	return error;
}

static struct error *read_units(void *shared, size_t number)
{
	struct sweep *sweep = shared;
	struct unit_worker *worker = &sweep->workers.items[number];
	SCOPED(release_lock) pthread_mutex_t *held = take_lock(&sweep->lock);
	for (;;) {
		bool taken = false;
		struct error *error = take_unit(sweep, worker, &taken);
		if (!error && taken) {
			/* A skeleton is tiny, and stands for a unit of any size. */
			bool lets_go = worker->is_skeleton ||
				       worker->unit.end - worker->unit.offset >= TINY_UNIT_SIZE;
			if (lets_go)
				pthread_mutex_unlock(&sweep->lock);
			error = read_unit(sweep, worker);
			if (lets_go)
				pthread_mutex_lock(&sweep->lock);
			error = survive(sweep->info, error, worker->unit.offset);
		}
		sweep->stopped |= error != NULL;
		if (error || !taken)
			return error;
	}
}

static struct error *prepare_for_files(struct sweep *sweep)
{
	sweep->source_files = (struct source_files){.alternate = &sweep->files[DWARF_ALTERNATE],
						    .names = sweep->request->names,
						    .paths = &sweep->info->paths};
	vec_each(worker, &sweep->workers) {
		worker->walker.origins.files = &sweep->source_files;
		worker->walker.wants_files_of_lines = sweep->request->files == FILES_OF_LINES;
		worker->walker.origins.lambdas_start_at_class =
			sweep->request->lambdas_start_at_class;
		worker->walker.wants_columns = sweep->request->files == COLUMNS_OF_LINES;
		worker->reader.abbrevs.with_files = worker->split.reader.abbrevs.with_files = true;
	}
	TRY_ALLOC(vec_push(&sweep->info->paths, NULL));
	return NULL;
}

static struct error *prepare(struct sweep *sweep)
{
	const struct debug_request *request = sweep->request;
	const struct image *image = sweep->image;
	size_t workers = workers_available();
	TRY(open_alternate_file(image->dwarf_file, &image->paths, &sweep->alternate,
				image->warnings));
	TRY(split_sources_open(&sweep->split_sources, image));
	TRY(list_code_bounds(image->dwarf_file, &sweep->bounds));
	dwarf_file_init(&sweep->files[DWARF_MAIN], image->dwarf_file, DWARF_MAIN);
	dwarf_file_init(&sweep->files[DWARF_ALTERNATE], &sweep->alternate, DWARF_ALTERNATE);

	sweep->unclaimed = request->addresses ? request->addresses->count : 0;
	TRY_ALLOC(vec_reset(&sweep->claimed, sweep->unclaimed));
	TRY_ALLOC(vec_reset(&sweep->info->arenas, workers));
	TRY_ALLOC(vec_reset(&sweep->workers, workers));
	for (size_t i = 0; i < workers; i++) {
		struct unit_worker *worker = &sweep->workers.items[i];
		dwarf_reader_aim(&worker->reader, &sweep->files[DWARF_MAIN]);
		worker->walker = (struct walker){
			.bounds = &sweep->bounds,
			.symbols = image->symbols.elf ? &image->symbols : NULL,
			.origins = {.names = request->names,
				    .arena = &sweep->info->arenas.items[i]},
			.wants_all = !request->addresses,
			.wants_only_names = !request->addresses && request->files == FILES_NONE,
		};
	}
	return request->files == FILES_NONE ? NULL : prepare_for_files(sweep);
}

/* Every unit that has an inline function may describe the one copy that the linker kept. */
static void drop_useless(debug_function_vec *functions, bool may_repeat)
{
	size_t kept = 0;
	vec_each(function, functions) {
		bool is_repeat = may_repeat && function->parts.count > 0 && kept > 0 &&
				 functions->items[kept - 1].entry == function->entry;
		if (debug_function_name(function) && !is_repeat)
			functions->items[kept++] = *function;
		else
			debug_function_deinit(function);
	}
	functions->count = kept;
}

static struct error *index_parts(struct debug_info *info)
{
	for (size_t i = 0; i < info->functions.count; i++)
		vec_each(part, &info->functions.items[i].parts)
			TRY_ALLOC(vec_push(&info->parts,
					   (struct indexed_part){part->start, part->end, i}));
	TRY_ALLOC(vec_sort_by(&info->parts, start));
	return NULL;
}

struct error *debug_info_read(struct debug_info *info, const struct image *image,
			      struct debug_request request)
{
	SCOPED(sweep_deinit)
	struct sweep sweep = {
		.image = image, .request = &request, .info = info, .lock = BRIEF_LOCK};
	TRY(prepare(&sweep));
	TRY(workers_run(sweep.workers.count, read_units, &sweep));

	struct origins *origins = &sweep.workers.items[0].walker.origins;
	vec_each(worker, &sweep.workers) {
		debug_function_vec *functions = &worker->walker.functions;
		TRY_ALLOC(vec_append(&info->functions, functions->items, functions->count));
		vec_deinit(functions);
		if (&worker->walker.origins != origins)
			TRY(origins_absorb(origins, &worker->walker.origins));
	}
	TRY_ALLOC(vec_sort_by(&info->functions, unit) && vec_sort_by(&info->functions, entry));
	TRY(origins_finish(origins, sweep.files, &info->damaged.first));
	info->damaged.count = MAX(info->damaged.count, info->damaged.first != NULL);
	drop_useless(&info->functions, request.addresses == NULL);
	TRY(rejoin_outlined_code(&info->functions, request.names));
	TRY(index_parts(info));
	TRY(elf_check_sections(&sweep.alternate));
	TRY(elf_check_sections(&sweep.split_sources.package));
	return elf_check_sections(image->dwarf_file);
}

void debug_info_deinit(struct debug_info *info)
{
	vec_each(function, &info->functions)
		debug_function_deinit(function);
	vec_deinit(&info->functions);
	vec_each(arena, &info->arenas)
		arena_deinit(arena);
	vec_deinit(&info->arenas);
	vec_deinit(&info->paths);
	vec_deinit(&info->parts);
	error_destroy(info->damaged.first);
	error_destroy(info->missing_dwo.first);
	*info = (struct debug_info){0};
}

struct debug_function *debug_info_function_at(const struct debug_info *info, uint64_t address)
{
	size_t after = vec_upper_bound(&info->parts, start, address);
	const struct indexed_part *part = after ? &info->parts.items[after - 1] : NULL;
	return part && address < part->end ? &info->functions.items[part->function] : NULL;
}

struct error *debug_info_fault(const struct debug_info *info, const struct image *image)
{
	const struct skipped_units *missing = &info->missing_dwo, *damaged = &info->damaged;
	if (missing->count)
		return error_fix(
			error_new(FINDING_MISSING_DWO,
				  "the .dwo files of %zu unit%s were not found (%s)",
				  missing->count, plural(missing->count), missing->first->message),
			"keep the .dwo files where they were built or beside the binary, or "
			"name their package with --dwp");
	if (!damaged->count)
		return NULL;
	struct error *fault =
		error_new(FINDING_DAMAGED_DEBUG_INFO,
			  "%zu unit%s of debug information could not be read (%s)", damaged->count,
			  plural(damaged->count), damaged->first->message);
	if (damaged->first->fix)
		return error_fix(fault, "%s", damaged->first->fix);
	return error_fix(fault, "rebuild %s; `llvm-dwarfdump --verify` shows what is wrong with it",
			 image->dwarf_file->path);
}
