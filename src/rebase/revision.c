#include "rebase/revision.h"

#include "base/lines.h"
#include "base/symbol_names.h"
#include "convert/gcc/names.h"
#include "convert/gcc/release.h"
#include "flow/locations.h"
#include "profile/llvm_names.h"
#include "rebase/shapes.h"

enum { SMALLEST_STUB = 8 };

static struct error *name_stubs(struct revision *revision)
{
	const struct elf *elf = &revision->image.elf;
	SCOPED(code_deinit) struct code code = {.elf = elf};
	SCOPED(vec_deinit) plt_stub_vec stubs = {0};
	vec_each(section, &elf->sections)
		for (uint64_t at = 0; plt_is_section(section) && at < section->content.size;
		     at += SMALLEST_STUB) {
			struct plt_stub stub;
			TRY(plt_find_stub(&code, section->header.sh_addr + at, &stub));
			if (stub.section && stub.address == section->header.sh_addr + at)
				TRY_ALLOC(vec_push(&stubs, stub));
		}
	TRY(plt_find_callees(elf, &stubs, revision->names));
	vec_each(stub, &stubs) {
		struct stub_key *entry = map_insert(&revision->stubs, &stub->address);
		TRY_ALLOC(entry);
		TRY(stub->callee ? name_key(stub->callee, &entry->callee, &(bool){0}) : NULL);
	}
	return NULL;
}

/* Of several names for one function, one that does not depend on the order of the table. */
static struct error *choose_chiefs(struct revision *revision)
{
	const struct named_symbol *all = revision->symbols.items;
	const uint64_t *keys = revision->keys.items;
	TRY_ALLOC(vec_reset(&revision->chiefs, revision->symbols.count));
	for (uint32_t i = 0, first = 0; i < revision->symbols.count; i++) {
		first = all[i].symbol.address == all[first].symbol.address ? first : i;
		uint32_t *chief = &revision->chiefs.items[first];
		int order = COMPARE(all[*chief].symbol.is_function, all[i].symbol.is_function);
		if (i == first || (order ?: COMPARE(keys[i], keys[*chief])) < 0)
			*chief = i;
	}
	return NULL;
}

struct error *revision_read_symbols(struct revision *revision)
{
	TRY(image_load_symbols(&revision->image));
	TRY(name_code_symbols(&revision->image, revision->names, &revision->symbols));
	TRY_ALLOC(vec_reset(&revision->keys, revision->symbols.count));
	for (size_t i = 0; i < revision->symbols.count; i++)
		TRY(name_key(revision->symbols.items[i].name, &revision->keys.items[i],
			     &(bool){0}));
	TRY_ALLOC(vec_append(&revision->symbol_keys, revision->keys.items, revision->keys.count) &&
		  numbers_sort_unique(&revision->symbol_keys));
	TRY(choose_chiefs(revision));
	return name_stubs(revision);
}

static const struct named_symbol *chief_symbol(const struct revision *revision, uint64_t address)
{
	const struct named_symbol *all = revision->symbols.items,
				  *first = next_symbol_at(&revision->symbols, address, NULL);
	return first ? &all[revision->chiefs.items[first - all]] : NULL;
}

uint64_t callee_key(const struct revision *revision, uint64_t address)
{
	const struct stub_key *stub = map_find(&revision->stubs, &address);
	const struct named_symbol *symbol = stub ? NULL : chief_symbol(revision, address);
	return stub	? stub->callee
	       : symbol ? revision->keys.items[symbol - revision->symbols.items]
			: 0;
}

struct routine *routine_named(const struct revision *revision, const char *name)
{
	name = string_pool_find(revision->names, name, strlen(name));
	const struct named_routine *entry =
		name ? map_find(&revision->routines_by_name, &name) : NULL;
	return entry ? entry->first : NULL;
}

struct routine *routine_at(const struct revision *revision, struct routine_place place)
{
	const struct placed_routine *entry = map_find(&revision->routines_by_place, &place);
	return entry ? entry->first : NULL;
}

static struct error *index_routine(struct revision *revision, struct routine *routine)
{
	const struct identity *identity = &routine->identity;
	struct named_routine *named = map_insert(&revision->routines_by_name, &identity->name);
	TRY_ALLOC(named);
	*(named->last ? &named->last->namesake : &named->first) = routine;
	named->last = routine;
	const uint64_t lines[] = {routine->line, ANY_LINE};
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		struct routine_place place = {identity->name, identity->file, lines[i]};
		struct placed_routine *placed = map_insert(&revision->routines_by_place, &place);
		TRY_ALLOC(placed);
		placed->first = placed->first ?: routine;
	}
	return NULL;
}

struct error *revision_routine(struct revision *revision, const char *name, const char *path,
			       uint32_t line, struct routine **found)
{
	const char *file = path ? stable_file(revision->names, path, strlen(path)) : NULL;
	TRY_ALLOC(file || !path);
	/* Probes know a function by its name alone. */
	*found = revision->dialect == LLVM_PROBES
			 ? routine_named(revision, name)
			 : routine_at(revision, (struct routine_place){name, file, line});
	if (*found)
		return NULL;
	struct routine *routine = *found = arena_new(&revision->arena, struct routine);
	TRY_ALLOC(routine && vec_push(&revision->routines, routine));
	*routine = (struct routine){{name, .file = file}, path, .line = line};
	TRY(name_key(name, &routine->identity.key, &routine->identity.is_numbered));
	return index_routine(revision, routine);
}

struct body *body_at(const struct revision *revision, uint64_t address)
{
	size_t after = vec_upper_bound(&revision->bodies, symbol.address, address);
	struct body *body = after ? &revision->bodies.items[after - 1] : NULL;
	return body && address - body->symbol.address < body->symbol.size ? body : NULL;
}

uint64_t spell_location(const struct revision *revision, const struct source_function *function,
			struct source_location location)
{
	enum dialect dialect = revision->dialect;
	bool has_discriminators = dialect == LLVM_LINES || dialect == LLVM_FLOW_LINES;
	return line_location(function, location.line,
			     has_discriminators ? location.discriminator : 0,
			     dialect == LLVM_FLOW_LINES);
}

/*
 * GCC's DWARF has only the plain name of a static C++ function, and so may a profile. An older GCC
 * also cuts names short.
 */
static struct error *is_wanted_plainly(const struct revision *revision, const char *symbol,
				       const number_vec *wanted, bool *answer)
{
	uint64_t length = length_before_dot(symbol), key;
	if (scan_text(&symbol, "_ZL") ? !scan_decimal(&symbol, &length)
				      : revision->dialect != GCC_LINES || !symbol[length])
		return NULL;
	SCOPED(free_pointer) char *plain = strndup(symbol, length);
	TRY_ALLOC(plain);
	TRY(name_key(plain, &key, &(bool){0}));
	*answer |= numbers_include(wanted, key);
	return NULL;
}

static struct error *list_wanted(const struct revision *revision, const number_vec *wanted,
				 const number_vec *known, number_vec *addresses)
{
	for (size_t i = 0; i < revision->symbols.count; i++) {
		uint64_t key = revision->keys.items[i];
		bool is_wanted =
			numbers_include(wanted, key) || (known && !numbers_include(known, key));
		TRY(is_wanted_plainly(revision, revision->symbols.items[i].name, wanted,
				      &is_wanted));
		if (!is_wanted)
			continue;
		const struct symbol *function = symbols_function_at(
			&revision->image.symbols, revision->symbols.items[i].symbol.address);
		TRY_ALLOC(!function || vec_push(addresses, function->address));
	}
	TRY_ALLOC(numbers_sort_unique(addresses));
	return NULL;
}

/* The cold part of a function that has debug information belongs to that function's body. */
static struct error *add_body(struct revision *revision, const file_symbol_vec *files,
			      uint64_t address)
{
	struct debug_function *debug = debug_info_function_at(&revision->debug, address);
	const struct named_symbol *named = chief_symbol(revision, address);
	if (!named || (debug && debug->entry != address))
		return NULL;
	struct body body = {{.name = named->name},
			    *symbols_function_at(&revision->image.symbols, address),
			    .debug = debug};
	const char *path =
		debug ? revision->debug.paths.items[debug->scopes.items[0].function->file]
		      : file_of_symbol(files, &named->symbol);
	TRY_ALLOC(!path || (body.identity.file = stable_file(revision->names, path, strlen(path))));
	TRY(name_key(named->name, &body.identity.key, &body.identity.is_numbered));
	TRY_ALLOC(vec_push(&revision->bodies, body));
	return NULL;
}

struct naming {
	struct revision *revision;
	struct gcc_names gcc;
	MAP(struct known_routine {
		const struct source_function *key;
		struct routine *routine;
	}) known;
};

static void naming_deinit(struct naming *naming)
{
	gcc_names_deinit(&naming->gcc);
	map_deinit(&naming->known);
}

static struct error *find_routine(struct naming *naming, const struct source_function *function,
				  struct routine **found)
{
	struct revision *revision = naming->revision;
	struct known_routine *known = map_insert(&naming->known, &function);
	TRY_ALLOC(known);
	if (!known->routine && function->name) {
		const char *name = revision->dialect >= GCC_LINES
					   ? gcc_name(&naming->gcc, function)
					   : llvm_canonical_name(revision->names, function->name);
		const char *after_file =
			name && revision->dialect == GCC_16_LINES ? strrchr(name, ';') : NULL;
		name = after_file ? intern(revision->names, after_file + 1) : name;
		TRY_ALLOC(name);
		TRY(revision_routine(revision, name, revision->debug.paths.items[function->file],
				     function->line, &known->routine));
	}
	*found = known->routine;
	return NULL;
}

static struct error *find_routines(struct revision *revision)
{
	SCOPED(naming_deinit)
	struct naming naming = {revision, .gcc = {&revision->debug, revision->names,
						  .reader = revision->dialect == GCC_16_LINES
								    ? GCC_WITH_COPIES
								    : GCC_WITH_COPIES - 1}};
	SCOPED(window_deinit) struct window strings = {.section = &revision->image.symbols.names};
	vec_each(body, &revision->bodies) {
		if (!body->debug || revision->dialect < GCC_LINES)
			continue;
		const char *symbol;
		TRY(window_string(&strings, body->symbol.name, &symbol));
		TRY(gcc_names_add_symbol(&naming.gcc, body->debug, symbol));
	}
	vec_each(body, &revision->bodies) {
		TRY_ALLOC(vec_reset(&body->routines, body->debug ? body->debug->scopes.count : 1));
		for (size_t i = 0; body->debug && i < body->routines.count; i++)
			TRY(find_routine(&naming, body->debug->scopes.items[i].function,
					 &body->routines.items[i]));
		if (body->debug || revision->dialect == BY_SYMBOLS)
			continue;
		const char *name = llvm_canonical_name(revision->names, body->identity.name);
		TRY_ALLOC(name);
		TRY(revision_routine(revision, name, body->identity.file, 0, body->routines.items));
	}
	return NULL;
}

struct error *revision_read_code(struct revision *revision, const number_vec *wanted,
				 const number_vec *known)
{
	SCOPED(vec_deinit) number_vec addresses = {0};
	TRY(list_wanted(revision, wanted, known, &addresses));
	if (revision->image.dwarf_file && addresses.count > 0)
		TRY(debug_info_read(&revision->debug, &revision->image,
				    (struct debug_request){&addresses, revision->names,
							   FILES_OF_FUNCTIONS,
							   revision->dialect >= GCC_LINES}));
	SCOPED(vec_deinit) file_symbol_vec files = {0};
	TRY(list_file_symbols(&revision->image, revision->names, &files));
	vec_each(address, &addresses)
		TRY(add_body(revision, &files, *address));
	TRY(find_routines(revision));
	return read_shapes(revision);
}

void revision_deinit(struct revision *revision)
{
	vec_each(body, &revision->bodies) {
		identity_deinit(&body->identity);
		vec_deinit(&body->routines);
		vec_deinit(&body->runs);
		vec_deinit(&body->calls);
	}
	vec_each(each, &revision->routines) {
		struct routine *routine = *each;
		identity_deinit(&routine->identity);
		vec_deinit(&routine->sites);
		vec_deinit(&routine->moves);
		vec_deinit(&routine->calls);
		vec_deinit(&routine->text_lines);
		vec_deinit(&routine->code_lines);
	}
	vec_each(source, &revision->sources)
		vec_deinit(&source->lines);
	map_deinit(&revision->sources);
	map_deinit(&revision->routines_by_name);
	map_deinit(&revision->routines_by_place);
	map_deinit(&revision->stubs);
	vec_deinit(&revision->routines);
	vec_deinit(&revision->bodies);
	vec_deinit(&revision->symbols);
	vec_deinit(&revision->keys);
	vec_deinit(&revision->chiefs);
	vec_deinit(&revision->constants);
	vec_deinit(&revision->symbol_keys);
	arena_deinit(&revision->arena);
	debug_info_deinit(&revision->debug);
	image_close(&revision->image);
}
