#include "binary/dwarf/origins.h"

#include "base/workers.h"

/* Real chains have three links at most: instance, abstract origin, declaration. */
enum { MAX_HOPS = 16 };

/* A place is an offset with, above it, the section and the file that it is in. */
enum { PLACE_SHIFT = 56 };
#define OFFSET_MASK (((uint64_t)1 << PLACE_SHIFT) - 1)

static uint64_t make_place(enum dwarf_role role, enum dwarf_section section, uint64_t offset)
{
	uint64_t tag = 1 + (uint64_t)role * DEBUG_SECTION_COUNT + section;
	return tag << PLACE_SHIFT | MIN(offset, OFFSET_MASK);
}

static enum dwarf_role place_role(uint64_t place)
{
	return (enum dwarf_role)(((place >> PLACE_SHIFT) - 1) / DEBUG_SECTION_COUNT);
}

static enum dwarf_section place_section(uint64_t place)
{
	return (enum dwarf_section)(((place >> PLACE_SHIFT) - 1) % DEBUG_SECTION_COUNT);
}

static uint64_t referenced_place(const struct unit *unit, const struct die *die)
{
	enum field field =
		die_has(die, FIELD_ABSTRACT_ORIGIN) ? FIELD_ABSTRACT_ORIGIN : FIELD_SPECIFICATION;
	if (!die_has(die, field))
		return 0;
	const struct value *value = &die->values[field];
	enum dwarf_role role = unit->reader->file->role;
	switch (value->kind) {
	case VALUE_UNIT_REFERENCE:
		return make_place(role, DEBUG_INFO, saturating_add(unit->offset, value->number));
	case VALUE_FILE_REFERENCE:
		return make_place(role, DEBUG_INFO, value->number);
	case VALUE_ALTERNATE_REFERENCE:
		return make_place(DWARF_ALTERNATE, DEBUG_INFO, value->number);
	default:
		return 0;
	}
}

static bool is_in_unit(const struct unit *unit, uint64_t place)
{
	return place && place_role(place) == unit->reader->file->role &&
	       (place & OFFSET_MASK) >= unit->offset && (place & OFFSET_MASK) < unit->end;
}

static struct error *set_name(struct origins *origins, struct origin *origin, const char *name)
{
	origin->name_string = 0;
	origin->function.name = *name ? intern(origins->names, name) : NULL;
	TRY_ALLOC(origin->function.name || !*name);
	return NULL;
}

static struct error *take_name(struct origins *origins, struct origin *origin,
			       const struct unit *unit, const struct value *value)
{
	enum dwarf_role role = unit->reader->file->role;
	origin->has_name = true;
	origin->function.name = NULL;
	/* A split unit's file is closed when the unit is done. */
	if (role == DWARF_SPLIT || value->kind <= VALUE_INLINE_STRING ||
	    value->kind == VALUE_RANGES_INDEX) {
		const char *name;
		TRY(unit_string(unit, value, &name));
		return set_name(origins, origin, name);
	}

	uint64_t offset = value->number;
	if (value->kind == VALUE_STRING_INDEX)
		TRY(unit_indexed_offset(unit, DEBUG_STR_OFFSETS, unit->str_offsets_base,
					value->number, &offset));
	origin->name_string = make_place(
		value->kind == VALUE_ALTERNATE_STRING_OFFSET ? DWARF_ALTERNATE : role,
		value->kind == VALUE_LINE_STRING_OFFSET ? DEBUG_LINE_STR : DEBUG_STR, offset);
	return NULL;
}

static void learn_place(struct origin *origin, const struct unit *unit, const struct die *die)
{
	if (!origin->has_line && die_has(die, FIELD_DECL_LINE)) {
		origin->has_line = true;
		origin->function.line = (uint32_t)die_number(die, FIELD_DECL_LINE);
	}
	if (!origin->has_file && die_has(die, FIELD_DECL_FILE)) {
		origin->has_file = true;
		origin->function.file = die_file(unit, die, FIELD_DECL_FILE);
	}
}

static bool is_class(const struct die *die)
{
	return die->tag == DW_TAG_structure_type || die->tag == DW_TAG_class_type;
}

/*
 * GCC gives no line to a lambda or an implicit member, and itself counts from that of its class.
 * The way down to it follows DW_AT_sibling, which GCC gives to all parents but a last child.
 */
static struct error *learn_place_of_class(struct origin *origin, const struct unit *unit,
					  uint64_t member)
{
	struct cursor in;
	struct die die, parent = {0};
	TRY(unit_load(unit, &in));
	while (cursor_offset(&in) < member) {
		TRY(die_read(unit, &in, &die));
		if (in.failed || die.tag == 0)
			return NULL;
		if (!die.has_children)
			continue;
		uint64_t end = die_sibling(unit, &die);
		if (end < cursor_offset(&in) || end > member)
			parent = die;
		else
			cursor_skip(&in, end - cursor_offset(&in));
	}
	if (is_class(&parent))
		learn_place(origin, unit, &parent);
	return NULL;
}

/* The nearest DIE's word stands, but a linkage name anywhere beats a plain one. */
static struct error *learn(struct origins *origins, struct origin *origin, const struct unit *unit,
			   const struct die *die)
{
	if (!origin->has_linkage_name && die_has(die, FIELD_LINKAGE_NAME)) {
		origin->has_linkage_name = true;
		TRY(take_name(origins, origin, unit, &die->values[FIELD_LINKAGE_NAME]));
	} else if (!origin->has_name && die_has(die, FIELD_NAME)) {
		TRY(take_name(origins, origin, unit, &die->values[FIELD_NAME]));
	}
	learn_place(origin, unit, die);
	origin->function.is_trampoline |= die_has(die, FIELD_TRAMPOLINE);

	bool is_complete = origin->has_linkage_name && origin->has_line &&
			   (origin->has_file || !origins->files);
	origin->next_die = is_complete ? 0 : referenced_place(unit, die);
	if (origin->next_die && ++origin->hops > MAX_HOPS)
		return unit_error(unit,
				  error_damaged(die->offset, "references go round in a circle"));
	if (origins->lambdas_start_at_class && !origin->has_line && !origin->next_die &&
	    die_has(die, FIELD_ARTIFICIAL))
		return learn_place_of_class(origin, unit, die->offset);
	return NULL;
}

static struct error *follow_within_unit(struct origins *origins, struct origin *origin,
					const struct unit *unit)
{
	while (is_in_unit(unit, origin->next_die)) {
		struct die die;
		TRY(die_read_at(unit, origin->next_die & OFFSET_MASK, &die));
		TRY(learn(origins, origin, unit, &die));
	}
	return NULL;
}

void origins_start_unit(struct origins *origins)
{
	map_clear(&origins->in_unit);
}

struct error *origins_find(struct origins *origins, const struct unit *unit, const struct die *die,
			   const struct source_function **out)
{
	/* Most instances add nothing to their origin, and can share one result. */
	uint32_t own_fields = 1U << FIELD_NAME | 1U << FIELD_LINKAGE_NAME | 1U << FIELD_DECL_LINE |
			      1U << FIELD_DECL_FILE | 1U << FIELD_TRAMPOLINE;
	uint64_t key = die->fields & own_fields ? 0 : referenced_place(unit, die);
	struct known_origin *known = key ? map_find(&origins->in_unit, &key) : NULL;
	if (known) {
		*out = &known->origin->function;
		return NULL;
	}

	struct origin *origin = arena_new(origins->arena, struct origin);
	TRY_ALLOC(origin);
	*out = &origin->function;
	origin->function.is_of_other_unit = key && !is_in_unit(unit, key);
	TRY(learn(origins, origin, unit, die));
	TRY(follow_within_unit(origins, origin, unit));
	if (origin->next_die && place_role(origin->next_die) == DWARF_SPLIT)
		return unit_error(unit,
				  error_damaged(die->offset, "a split unit refers to another"));

	if (origin->next_die || origin->name_string)
		TRY_ALLOC(vec_push(&origins->unfinished, origin));
	if (key) {
		known = map_insert(&origins->in_unit, &key);
		TRY_ALLOC(known);
		known->origin = origin;
	}
	return NULL;
}

struct error *origins_absorb(struct origins *origins, struct origins *other)
{
	TRY_ALLOC(
		vec_append(&origins->unfinished, other->unfinished.items, other->unfinished.count));
	vec_deinit(&other->unfinished);
	return NULL;
}

struct sweep {
	struct origins *origins;
	struct dwarf_file *files;
	struct dwarf_reader reader;
	struct unit unit;
	VEC(struct known_origin) queue;
	struct error **damage;
};

static void sweep_deinit(struct sweep *sweep)
{
	dwarf_reader_deinit(&sweep->reader);
	vec_deinit(&sweep->queue);
}

static struct dwarf_file *turn_to_file(struct sweep *sweep, uint64_t place)
{
	struct dwarf_file *file = &sweep->files[place_role(place)];
	if (sweep->reader.file != file) {
		dwarf_reader_aim(&sweep->reader, file);
		sweep->unit = (struct unit){.reader = &sweep->reader};
	}
	return file;
}

static struct error *turn_to_unit(struct sweep *sweep, uint64_t place)
{
	struct dwarf_file *file = turn_to_file(sweep, place);
	if (is_in_unit(&sweep->unit, place))
		return NULL;

	uint64_t offset = place & OFFSET_MASK;
	while (dwarf_file_next_unit(file) <= offset)
		TRY(dwarf_file_find_next_unit(file, &sweep->reader));
	size_t index = numbers_below(&file->unit_ends, offset + 1);

	struct unit unit;
	struct die root;
	sweep->unit.end = 0;
	TRY(unit_read_header(&unit, &sweep->reader, index ? file->unit_ends.items[index - 1] : 0));
	TRY(unit_read_root(&unit, &root));
	TRY(source_files_read(sweep->origins->files, &unit, &root));
	sweep->unit = unit;
	return NULL;
}

static struct error *read_place(struct sweep *sweep, struct origin *origin, uint64_t place)
{
	if (place_section(place) == DEBUG_INFO) {
		TRY(turn_to_unit(sweep, place));
		return follow_within_unit(sweep->origins, origin, &sweep->unit);
	}
	const char *name;
	turn_to_file(sweep, place);
	TRY(window_string(&sweep->reader.windows[place_section(place)], place & OFFSET_MASK,
			  &name));
	return set_name(sweep->origins, origin, name);
}

static struct error *read_places(struct sweep *sweep, const struct known_origin *entry,
				 size_t count)
{
	const struct known_origin *previous = NULL;
	for (; count > 0; count--, entry++) {
		struct origin *origin = entry->origin;
		if (previous && previous->key == entry->key && entry->key == origin->name_string) {
			origin->function.name = previous->origin->function.name;
			continue;
		}
		previous = entry;
		struct error *error = read_place(sweep, origin, entry->key);
		if (!error_is_damage(error)) {
			TRY(error);
			continue;
		}
		*origin = (struct origin){0};
		if (*sweep->damage)
			error_destroy(error);
		else
			*sweep->damage = error;
	}
	return NULL;
}

struct name_reading {
	const struct sweep *sweep;
	pthread_mutex_t lock; /* over the rest */
	struct error *damage;
	size_t first_damaged;
};

static struct error *read_names(void *self, size_t first, size_t end)
{
	struct name_reading *reading = self;
	const struct sweep *all = reading->sweep;
	struct error *damage = NULL;
	SCOPED(sweep_deinit) struct sweep own = {all->origins, all->files, .damage = &damage};
	struct error *error = read_places(&own, all->queue.items + first, end - first);
	SCOPED(release_lock) pthread_mutex_t *held = take_lock(&reading->lock);
	if (damage && first < reading->first_damaged) {
		reading->first_damaged = first;
		reading->damage = first_error(damage, reading->damage);
	} else {
		error_destroy(damage);
	}
	return error;
}

static struct error *read_all_names(struct sweep *sweep)
{
	bool needs_order = dwarf_file_is_compressed(&sweep->files[DWARF_MAIN]) ||
			   dwarf_file_is_compressed(&sweep->files[DWARF_ALTERNATE]);
	SCOPED(workers_restore) size_t former = workers_limit(needs_order);
	struct name_reading reading = {sweep, .first_damaged = SIZE_MAX};
	struct error *error = workers_for_stretches(sweep->queue.count, read_names, &reading);
	*sweep->damage = first_error(*sweep->damage, reading.damage);
	return error;
}

static struct error *fill_queue(struct sweep *sweep, bool with_strings)
{
	sweep->queue.count = 0;
	vec_each(origin, &sweep->origins->unfinished) {
		uint64_t place = with_strings ? (*origin)->name_string : (*origin)->next_die;
		if (place)
			TRY_ALLOC(vec_push(&sweep->queue, (struct known_origin){place, *origin}));
	}
	TRY_ALLOC(vec_sort_by(&sweep->queue, key));
	return NULL;
}

struct error *origins_finish(struct origins *origins, struct dwarf_file files[2],
			     struct error **damage)
{
	SCOPED(sweep_deinit)
	struct sweep sweep = {.origins = origins, .files = files, .damage = damage};
	sweep.reader.abbrevs.with_files = origins->files;
	do {
		TRY(fill_queue(&sweep, false));
		TRY(read_places(&sweep, sweep.queue.items, sweep.queue.count));
	} while (sweep.queue.count > 0);
	TRY(fill_queue(&sweep, true));
	return read_all_names(&sweep);
}

void origins_deinit(struct origins *origins)
{
	map_deinit(&origins->in_unit);
	vec_deinit(&origins->unfinished);
}
