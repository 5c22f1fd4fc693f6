#include "binary/dwarf/walk.h"

#include "binary/dwarf/parts.h"

#define NO_FUNCTION UINT32_MAX

/* What the children of a DIE belong to. */
struct owner {
	uint32_t function, scope;
};

struct walk {
	struct walker *walker;
	const struct unit *unit;
	size_t missing;	       /* wanted addresses that are not found yet */
	size_t first_function; /* of this unit */
	bool is_assembly;
	size_t depth;
	struct owner owners[MAX_DIE_DEPTH + 1];
};

/* Marks the wanted addresses that lie in `ranges` as found, and tells whether any was new. */
static bool claim(struct walk *walk, const range_vec *ranges)
{
	struct walker *walker = walk->walker;
	size_t before = walk->missing;
	vec_each(range, ranges) {
		vec_each_within(wanted, &walker->wanted, address, range->start, range->end) {
			walk->missing -= !wanted->found;
			wanted->found = true;
		}
	}
	return walk->missing < before;
}

static struct error *add_scope(struct walk *walk, const struct die *die, struct owner *owner)
{
	struct walker *walker = walk->walker;
	struct debug_function *function = &walker->functions.items[owner->function];
	struct scope scope = {
		.parent = owner->scope,
		.call_line = (uint32_t)die_number(die, FIELD_CALL_LINE),
		.call_discriminator = (uint32_t)die_number(die, FIELD_DISCRIMINATOR),
	};
	if (walker->wants_files_of_lines)
		scope.call_file = die_file(walk->unit, die, FIELD_CALL_FILE);
	if (walker->wants_columns)
		scope.call_column = (uint32_t)die_number(die, FIELD_CALL_COLUMN);
	TRY(origins_find(&walker->origins, walk->unit, die, &scope.function));
	owner->scope = (uint32_t)function->scopes.count;
	TRY_ALLOC(vec_push(&function->scopes, scope));
	return NULL;
}

/* An assembler describes each name of a function on its own. LLVM's tools go by the last. */
static struct error *rename_alias(struct walk *walk, const struct die *die, struct range range)
{
	debug_function_vec *functions = &walk->walker->functions;
	for (size_t i = walk->first_function; i < functions->count; i++) {
		struct debug_function *function = &functions->items[i];
		if (function->entry == range.start && function->parts.items[0].end == range.end)
			return origins_find(&walk->walker->origins, walk->unit, die,
					    &function->scopes.items[0].function);
	}
	return NULL;
}

static struct error *read_ranges(const struct walk *walk, const struct die *die)
{
	struct walker *walker = walk->walker;
	TRY(die_ranges(walk->unit, die, walker->bounds, &walker->ranges));
	if (walker->symbols)
		clip_to_symbols(&walker->ranges, walker->symbols);
	return NULL;
}

static struct error *set_parts(struct walker *walker, struct debug_function *function)
{
	range_vec *ranges = &walker->ranges;
	function->entry = ranges->items[0].start;
	if (walker->symbols && ranges->count > 1) {
		walker->symbol_names.section = &walker->symbols->names;
		TRY(find_entry_part(ranges, walker->symbols, &walker->symbol_names,
				    &function->entry));
	}
	TRY_ALLOC(vec_sort_by(ranges, start));
	vec_each(range, ranges) {
		if (function->parts.count > 0) {
			struct function_part *last = &vec_last(&function->parts);
			bool is_same = last->start == range->start;
			last->end =
				is_same ? MAX(last->end, range->end) : MIN(last->end, range->start);
			if (is_same)
				continue;
		}
		TRY_ALLOC(vec_push(&function->parts, (struct function_part){.start = range->start,
									    .end = range->end}));
	}
	return NULL;
}

static struct error *visit_function(struct walk *walk, const struct die *die, struct owner *owner)
{
	struct walker *walker = walk->walker;
	range_vec *ranges = &walker->ranges;
	owner->function = NO_FUNCTION;
	if (!die_has(die, FIELD_LOW_PC) && !die_has(die, FIELD_RANGES))
		return NULL;
	TRY(read_ranges(walk, die));
	if (walker->wants_all ? ranges->count == 0 : !claim(walk, ranges))
		return walk->is_assembly && ranges->count == 1
			       ? rename_alias(walk, die, ranges->items[0])
			       : NULL;

	struct debug_function *function = vec_add(&walker->functions);
	TRY_ALLOC(function);
	*owner = (struct owner){(uint32_t)(walker->functions.count - 1), 0};
	TRY(add_scope(walk, die, owner));
	if (walker->wants_only_names) {
		owner->function = NO_FUNCTION;
		return NULL;
	}

	return set_parts(walker, function);
}

static struct error *visit_inlined_call(struct walk *walk, const struct die *die,
					struct owner *owner)
{
	struct walker *walker = walk->walker;
	TRY(add_scope(walk, die, owner));
	TRY(read_ranges(walk, die));
	struct debug_function *function = &walker->functions.items[owner->function];
	vec_each(range, &walker->ranges) {
		uint32_t size = (uint32_t)MIN(range->end - range->start, UINT32_MAX);
		TRY_ALLOC(vec_push(&function->scope_ranges,
				   (struct scope_range){range->start, size, owner->scope}));
	}
	return NULL;
}

static bool usually_leads_to_code(const struct die *die, struct owner owner)
{
	switch (die->tag) {
	case DW_TAG_namespace:
	case DW_TAG_module:
		return true;
	case DW_TAG_subprogram:
	case DW_TAG_inlined_subroutine:
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
		return owner.function != NO_FUNCTION;
	default:
		return false;
	}
}

static bool skip_children(const struct unit *unit, const struct die *die, struct cursor *in)
{
	uint64_t distance = die_sibling(unit, die) - cursor_offset(in);
	return distance <= cursor_left(in) && cursor_skip(in, distance);
}

static struct error *walk_dies(struct walk *walk, struct cursor in, bool take_shortcuts)
{
	struct die die;
	walk->depth = 0;
	walk->owners[0].function = NO_FUNCTION;
	while (cursor_left(&in) > 0) {
		struct owner owner = walk->owners[walk->depth];
		if (walk->missing == 0 && walk->depth <= 1 && !walk->walker->wants_all &&
		    !walk->is_assembly)
			break;
		TRY(die_read(walk->unit, &in, &die));
		if (in.failed)
			return unit_error(walk->unit,
					  error_damaged(die.offset, "a DIE is cut short"));

		if (walk->depth == 0 && die.tag != 0)
			walk->is_assembly =
				die_number(&die, FIELD_LANGUAGE) == DW_LANG_Mips_Assembler;
		if (die.tag == 0)
			walk->depth -= walk->depth > 0;
		else if (die.tag == DW_TAG_subprogram)
			TRY(visit_function(walk, &die, &owner));
		else if (die.tag == DW_TAG_inlined_subroutine && owner.function != NO_FUNCTION)
			TRY(visit_inlined_call(walk, &die, &owner));

		if (!die.has_children || (take_shortcuts && !usually_leads_to_code(&die, owner) &&
					  skip_children(walk->unit, &die, &in)))
			continue;
		if (walk->depth == MAX_DIE_DEPTH)
			return unit_error(walk->unit,
					  error_damaged(die.offset,
							"DIEs nest deeper than the limit of %d",
							MAX_DIE_DEPTH));
		walk->owners[++walk->depth] = owner;
	}
	return NULL;
}

struct error *walk_unit(struct walker *walker, const struct unit *unit)
{
	struct walk walk = {.walker = walker,
			    .unit = unit,
			    .missing = walker->wanted.count,
			    .first_function = walker->functions.count};
	struct cursor dies;
	TRY(unit_load(unit, &dies));
	origins_start_unit(&walker->origins);
	if (walker->wants_all)
		return walk_dies(&walk, dies, false);

	/* Types make up most of a unit, and hold code only now and then: lambdas, local classes. */
	TRY(walk_dies(&walk, dies, true));
	return walk.missing ? walk_dies(&walk, dies, false) : NULL;
}

void walker_deinit(struct walker *walker)
{
	origins_deinit(&walker->origins);
	window_deinit(&walker->symbol_names);
	vec_each(function, &walker->functions)
		debug_function_deinit(function);
	vec_deinit(&walker->functions);
	vec_deinit(&walker->wanted);
	vec_deinit(&walker->ranges);
}
