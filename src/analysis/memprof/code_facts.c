#include "analysis/memprof/code_facts.h"

#include "base/blake3.h"
#include "base/lines.h"
#include "binary/dwarf/debug_info.h"
#include "binary/names.h"
#include "flow/walk.h"
#include "profile/llvm_names.h"

/* A call that is bound at run time. They are named together, in one pass over the relocations. */
struct dynamic_call {
	uint64_t key, slot;
};

struct fact_reader {
	struct code_facts *facts;
	const struct memprof *profile;
	struct image image;
	struct warnings warnings; /* told already, when the binary named the functions */
	struct string_pool names;
	named_symbol_vec symbols;
	struct debug_info info;
	MAP(struct { uint64_t key; }) allocating; /* GUIDs of the functions with a missed one */
	VEC(struct dynamic_call) dynamic_calls;
	plt_stub_vec stubs;
};

static void fact_reader_deinit(struct fact_reader *self)
{
	debug_info_deinit(&self->info);
	image_close(&self->image);
	warnings_deinit(&self->warnings);
	string_pool_deinit(&self->names);
	vec_deinit(&self->symbols);
	map_deinit(&self->allocating);
	vec_deinit(&self->dynamic_calls);
	vec_deinit(&self->stubs);
}

/* Placement forms, a program's own overloads and forms that have a hint already get none. */
static bool takes_hints(const char *name)
{
	if (scan_text(&name, "__size_returning_new"))
		return !*name || strcmp(name, "_aligned") == 0;
	if (!scan_text(&name, "_Znwm") && !scan_text(&name, "_Znam"))
		return false;
	scan_text(&name, "St11align_val_t");
	scan_text(&name, "RKSt9nothrow_t");
	return !*name;
}

enum allocator allocator_named(const char *name)
{
	static const char *const others[] = {"malloc",	     "calloc",	      "realloc",
					     "reallocarray", "aligned_alloc", "posix_memalign",
					     "memalign",     "valloc",	      "pvalloc"};
	if (takes_hints(name))
		return ALLOCATOR_NEW;
	if (starts_with(name, "_Znw") || starts_with(name, "_Zna"))
		return ALLOCATOR_OTHER;
	/* The runtime has several names for each function that it replaces. */
	name += strspn(name, "_");
	scan_text(&name, "interceptor_");
	scan_text(&name, "trampoline_");
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (strcmp(name, others[i]) == 0)
			return ALLOCATOR_OTHER;
	return ALLOCATOR_IN_CALLEE;
}

static struct error *hash_name(struct fact_reader *self, const char *name, uint64_t *guid)
{
	TRY_ALLOC(name = llvm_canonical_name(&self->names, name));
	*guid = llvm_name_hash(name);
	return NULL;
}

static struct error *find_functions(struct fact_reader *self, number_vec *addresses)
{
	TRY(name_code_symbols(&self->image, &self->names, &self->symbols));
	vec_each(named, &self->symbols) {
		uint64_t guid;
		Elf64_Sym entry;
		TRY(hash_name(self, named->name, &guid));
		if (!map_find(&self->profile->functions, &guid))
			continue;
		TRY(section_read(&self->image.symbols.table, named->symbol.index * sizeof(entry),
				 &entry, sizeof(entry)));
		struct function_origin *origin = map_insert(&self->facts->functions, &guid);
		TRY_ALLOC(origin && vec_push(addresses, named->symbol.address));
		origin->unit = NO_UNIT;
		origin->is_strong |= ELF64_ST_BIND(entry.st_info) == STB_GLOBAL;
	}
	TRY_ALLOC(numbers_sort_unique(addresses));
	return NULL;
}

/* The key that the inline stack at `place` has in a profile. */
static struct error *key_of_place(struct fact_reader *self, const struct flow_function *function,
				  struct source_location place, uint64_t *key)
{
	*key = 0;
	do {
		const struct source_function *source =
			function->debug->scopes.items[place.scope].function;
		struct frame_place frame = {0, {{place.line - source->line, place.column}}};
		TRY(hash_name(self, source->name, &frame.function));
		*key = slice_key(*key, blake3_64(&frame, sizeof(frame)));
	} while (flow_step_out(function, &place));
	return NULL;
}

/* A macro gives several calls one place. If any is of operator new, clang matches that one. */
static void note_allocator(struct code_facts *facts, uint64_t key, enum allocator allocator)
{
	struct allocating_call *call = map_find(&facts->calls, &key);
	call->allocator = MAX(call->allocator, allocator);
}

static struct error *read_call(struct fact_reader *self, struct flow_function *function,
			       struct instruction call, uint64_t key)
{
	struct plt_stub stub = {.slot = call.target};
	if (call.kind == INSTRUCTION_CALL)
		TRY(plt_find_stub(&function->code, call.target, &stub));
	if (call.kind == INSTRUCTION_INDIRECT_CALL || stub.section) {
		TRY_ALLOC(vec_push(&self->stubs, stub) &&
			  vec_push(&self->dynamic_calls, (struct dynamic_call){key, stub.slot}));
		return NULL;
	}
	for (const struct named_symbol *alias = NULL;
	     (alias = next_symbol_at(&self->symbols, call.target, alias));)
		note_allocator(self->facts, key, allocator_named(alias->name));
	return NULL;
}

static struct error *read_calls(void *shared, struct flow_function *function)
{
	struct fact_reader *self = shared;
	for (size_t i = 0; i < function->code.instructions.count; i++) {
		struct instruction instruction = function->code.instructions.items[i];
		uint64_t key;
		if (!is_call(instruction.kind))
			continue;
		TRY(key_of_place(self, function, function->locations.items[i], &key));
		if (map_find(&self->facts->calls, &key))
			TRY(read_call(self, function, instruction, key));
	}
	return NULL;
}

static struct error *read_functions(struct fact_reader *self)
{
	SCOPED(vec_deinit) debug_function_vec allocating = {0}; /* borrows from `info` */
	vec_each(function, &self->info.functions) {
		uint64_t guid;
		TRY(hash_name(self, debug_function_name(function), &guid));
		struct function_origin *origin = map_find(&self->facts->functions, &guid);
		if (origin)
			origin->unit = function->unit;
		if (map_find(&self->allocating, &guid))
			TRY_ALLOC(vec_push(&allocating, *function));
	}
	TRY(walk_debug_functions(&self->image, &allocating,
				 (struct visitor){.self = self, .gather = read_calls}));
	TRY(plt_find_callees(&self->image.elf, &self->stubs, &self->names));
	vec_each(call, &self->dynamic_calls) {
		const struct plt_stub *stub =
			&self->stubs.items[vec_upper_bound(&self->stubs, slot, call->slot) - 1];
		note_allocator(self->facts, call->key,
			       stub->callee ? allocator_named(stub->callee) : ALLOCATOR_BY_POINTER);
	}
	return NULL;
}

static struct error *list_allocations(struct fact_reader *self, const struct audit *audit)
{
	vec_each(miss, &audit->misses) {
		struct frame_list list;
		if (!miss->is_allocation)
			continue;
		memprof_expand(self->profile, miss->stack, &list);
		const struct frame *outermost = frame_at(self->profile, &list, list.count - 1);
		TRY_ALLOC(map_insert(&self->facts->calls, &miss->key) &&
			  map_insert(&self->allocating, &outermost->key.place.function));
	}
	return NULL;
}

static struct error *read_binary(struct fact_reader *self, const char *path)
{
	SCOPED(vec_deinit) number_vec addresses = {0};
	TRY(image_open(&self->image, path, WITH_SYMBOLS | WITH_DWARF));
	if (!self->image.dwarf_file)
		return NULL;
	TRY(image_load_symbols(&self->image));
	TRY(find_functions(self, &addresses));
	TRY(debug_info_read(
		&self->info, &self->image,
		(struct debug_request){&addresses, &self->names, .files = COLUMNS_OF_LINES}));
	return read_functions(self);
}

struct error *code_facts_read(struct code_facts *facts, const struct profiled_binary *binary,
			      const struct memprof *profile, const struct audit *audit)
{
	SCOPED(fact_reader_deinit)
	struct fact_reader self = {.facts = facts, .profile = profile};
	self.image = (struct image){.paths = binary->debug, .warnings = &self.warnings};
	TRY(list_allocations(&self, audit));
	return error_fix_damage(read_binary(&self, binary->path), "copy or build the binary again");
}

void code_facts_deinit(struct code_facts *facts)
{
	map_deinit(&facts->functions);
	map_deinit(&facts->calls);
}
