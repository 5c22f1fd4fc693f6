#include "analysis/memprof/symbolize.h"

#include "analysis/memprof/code_facts.h"
#include "analysis/memprof/names.h"
#include "binary/dwarf/debug_info.h"
#include "profile/llvm_names.h"
#include "profile/memprof/read.h"

#define FLAGS_FOR_DEBUG_INFO "-gmlt -fdebug-info-for-profiling"

/* A percentage of the contexts. */
static const double leaf_only_worth_a_warning = 90;

/* What an address of the binary stands for. */
struct resolved {
	uint64_t key;
	/* In `frames`; none for the runtime's code, or without debug information. */
	size_t first, count;
	bool is_runtime;
};

/* The allocations that one binary made from code that gets no frames. */
struct unplaced {
	uint64_t key; /* the binary's */
	uint64_t contexts, bytes;
};

struct symbolizer {
	const struct memprof *raw;
	const struct image *image;
	uint64_t binary_key;
	struct window symbol_names;
	struct string_pool names;
	number_vec addresses;
	MAP(struct resolved) resolved;
	VEC(uint32_t) frames; /* of `result` */
	struct memprof result;
	MAP(struct unplaced) unplaced;
};

static void symbolizer_deinit(struct symbolizer *self)
{
	window_deinit(&self->symbol_names);
	string_pool_deinit(&self->names);
	vec_deinit(&self->addresses);
	map_deinit(&self->resolved);
	vec_deinit(&self->frames);
	memprof_deinit(&self->result);
	map_deinit(&self->unplaced);
}

static const struct raw_binary *find_binary(const struct memprof *raw, const struct elf *elf)
{
	vec_each(binary, &raw->binaries)
		if (build_id_matches(&binary->id, &elf->build_id))
			return binary;
	return NULL;
}

/* Nothing could be made of the addresses of a process that did not have `elf` loaded. */
static struct error *check_every_dump(const struct memprof *raw, const struct elf *elf)
{
	const struct raw_binary *own = find_binary(raw, elf);
	if (own && own->dumps == raw->dumps)
		return NULL;
	if (own)
		return error_fix(error_new(FINDING_BUILD_ID_MISMATCH,
					   "%" PRIu64 " of the profile's %" PRIu64
					   " runs %s of another program or build than %s",
					   raw->dumps - own->dumps, raw->dumps,
					   raw->dumps - own->dumps == 1 ? "is" : "are", elf->path),
				 "keep each build's raw profiles in files of their own, index them "
				 "with that build, and merge the results");
	const struct raw_binary *first = raw->binaries.items;
	struct build_id program = first ? first->id : (struct build_id){0};
	return error_fix(
		error_new(FINDING_BUILD_ID_MISMATCH,
			  "the profile is of a program with build id %s, and %s has %s",
			  program.size ? build_id_text(&program).text : "(none)", elf->path,
			  elf->build_id.size ? build_id_text(&elf->build_id).text : "none"),
		"give -b the very program that ran: the one built with -fmemory-profile "
		"and -Wl,--build-id; index each build's profiles apart, and merge the results");
}

struct error *check_raw_profile(const struct profile *profile, const struct profiled_binary *binary)
{
	const struct memprof *raw = profile->kind == &memprof_kind ? profile->model : NULL;
	if (!raw || raw->binaries.count == 0 || !binary->path)
		return NULL;
	SCOPED(elf_close) struct elf elf;
	struct error *error = elf_open(&elf, binary->path);
	if (!error || error == error_no_memory())
		return error ? error : check_every_dump(raw, &elf);
	/* That is no fault of this profile's, and apply_binary tells of it. */
	error_destroy(error);
	return NULL;
}

static struct error *find_own_addresses(struct symbolizer *self)
{
	TRY(check_every_dump(self->raw, &self->image->elf));
	const struct raw_binary *own = find_binary(self->raw, &self->image->elf);
	self->binary_key = own->key;
	vec_each(frame, &self->raw->frames)
		if (frame->key.kind == FRAME_ADDRESS && frame->key.place.function == own->key)
			TRY_ALLOC(vec_push(&self->addresses, frame->key.place.address));
	TRY_ALLOC(numbers_sort_unique(&self->addresses));
	return NULL;
}

typedef struct error *place_visitor(struct symbolizer *self, const struct debug_info *info,
				    const struct debug_function *function,
				    struct source_location place, struct resolved *resolved);

static struct error *visit_function(struct symbolizer *self, const struct debug_info *info,
				    const struct debug_function *function, place_visitor *visit)
{
	SCOPED(code_deinit) struct code code = {0};
	SCOPED(vec_deinit) source_location_vec places = {0};
	vec_each(part, &function->parts)
		for (size_t at = numbers_below(&self->addresses, part->start);
		     at < self->addresses.count && self->addresses.items[at] < part->end; at++)
			TRY_ALLOC(vec_push(
				&code.instructions,
				(struct instruction){.address = self->addresses.items[at]}));
	TRY(debug_function_locate(function, &code, &places));
	for (size_t i = 0; i < places.count; i++) {
		struct resolved *resolved =
			map_insert(&self->resolved, &code.instructions.items[i].address);
		TRY_ALLOC(resolved);
		TRY(visit(self, info, function, places.items[i], resolved));
	}
	return NULL;
}

static struct error *visit_places(struct symbolizer *self, enum wanted_files wanted,
				  place_visitor *visit)
{
	SCOPED(debug_info_deinit) struct debug_info info = {0};
	TRY(debug_info_read(
		&info, self->image,
		(struct debug_request){&self->addresses, &self->names, .files = wanted}));
	vec_each(function, &info.functions)
		TRY(visit_function(self, &info, function, visit));
	struct error *fault =
		wanted == COLUMNS_OF_LINES ? debug_info_fault(&info, self->image) : NULL;
	return fault ? warn(self->image->warnings,
			    error_at(fault, "some frames are left out of their contexts"))
		     : NULL;
}

static struct error *mark_runtime(UNUSED struct symbolizer *self, const struct debug_info *info,
				  UNUSED const struct debug_function *function,
				  struct source_location place, struct resolved *resolved)
{
	static const char *const files[] = {"memprof_malloc_linux.cpp", "memprof_interceptors.cpp",
					    "memprof_new_delete.cpp"};
	const char *path = place.file < info->paths.count ? info->paths.items[place.file] : NULL;
	for (size_t i = 0; path && i < ARRAY_SIZE(files); i++)
		resolved->is_runtime |= strcmp(file_name(path), files[i]) == 0;
	return NULL;
}

static struct error *add_frames(struct symbolizer *self, UNUSED const struct debug_info *info,
				const struct debug_function *function, struct source_location place,
				struct resolved *resolved)
{
	if (resolved->is_runtime || resolved->count > 0)
		return NULL;
	resolved->first = self->frames.count;
	for (bool is_inlined = true; is_inlined; resolved->count++) {
		const struct scope *scope = &function->scopes.items[place.scope];
		const char *name = llvm_canonical_name(&self->names, scope->function->name);
		TRY_ALLOC(name && vec_add(&self->frames));
		is_inlined = place.scope != 0;
		struct frame_key key = {{llvm_name_hash(name),
					 {{place.line - scope->function->line, place.column}}},
					is_inlined ? FRAME_INLINED : FRAME_CALLED};
		TRY(memprof_add_frame(&self->result, key, &vec_last(&self->frames)));
		TRY(memprof_set_name(&self->result, key.place.function, name));
		place = scope_call(scope);
	}
	return NULL;
}

/* `key` is the frame that the leaf called. The first of a stack is the runtime's. */
static struct error *find_allocator(struct symbolizer *self, const struct frame_key *key,
				    bool is_first, enum allocator *allocator)
{
	bool is_own = key->place.function == self->binary_key;
	const struct symbol *symbol =
		is_own ? symbols_function_at(&self->image->symbols, key->place.address) : NULL;
	const char *name;
	if (!symbol) {
		*allocator = is_own || is_first ? ALLOCATOR_UNKNOWN : ALLOCATOR_IN_CALLEE;
		return NULL;
	}
	TRY(window_string(&self->symbol_names, symbol->name, &name));
	*allocator = allocator_named(name);
	return NULL;
}

static const struct resolved *resolve(const struct symbolizer *self,
				      const struct frame_place *place)
{
	return place->function == self->binary_key ? map_find(&self->resolved, &place->address)
						   : NULL;
}

/* A stack starts in the allocator. What called that is the one call that can be given a hint. */
static struct error *count_if_unplaced(struct symbolizer *self, const struct heap_context *context,
				       const struct frame_list *raw)
{
	for (size_t i = 1; i < raw->count; i++) {
		const struct frame_place *place = &frame_at(self->raw, raw, i)->key.place;
		const struct resolved *resolved = resolve(self, place);
		if (resolved && resolved->is_runtime)
			continue;
		if (resolved && resolved->count > 0)
			return NULL;
		struct unplaced *unplaced = map_insert(&self->unplaced, &place->function);
		TRY_ALLOC(unplaced);
		unplaced->contexts++;
		add_to(&unplaced->bytes, context->use.bytes);
		break;
	}
	return NULL;
}

/* Frames of other binaries, and those without debug information, are passed over. */
static struct error *add_raw_context(struct symbolizer *self, const struct heap_context *context,
				     const struct frame_list *raw)
{
	enum allocator allocator = ALLOCATOR_UNKNOWN;
	struct frame_list list, call;
	list.count = 0;
	for (size_t i = 0; i < raw->count; i++) {
		const struct resolved *resolved =
			resolve(self, &frame_at(self->raw, raw, i)->key.place);
		if (!resolved || resolved->count == 0)
			continue;
		bool is_leaf = list.count == 0;
		if (is_leaf && i > 0)
			TRY(find_allocator(self, &frame_at(self->raw, raw, i - 1)->key, i == 1,
					   &allocator));
		call.count = 0;
		for (size_t j = 0; j < resolved->count; j++) {
			struct frame_key key =
				self->result.frames.items[self->frames.items[resolved->first + j]]
					.key;
			TRY(memprof_push_frame(&self->result, &list, key));
			call.items[call.count++] = list.items[list.count - 1];
		}
		uint64_t site;
		call.stored = (struct stack){0};
		if (!is_leaf || call.count > 1)
			TRY(memprof_add_call_site(&self->result, &call, !is_leaf, &site));
	}
	return list.count ? memprof_add_context(&self->result, &list, context->use, allocator)
			  : NULL;
}

/* A sum of raw and indexed profiles has both kinds of context. */
static struct error *add_contexts(struct symbolizer *self)
{
	vec_each(context, &self->raw->contexts) {
		struct frame_list list;
		memprof_expand(self->raw, context->stack, &list);
		if (frame_at(self->raw, &list, 0)->key.kind == FRAME_ADDRESS) {
			TRY(count_if_unplaced(self, context, &list));
			TRY(add_raw_context(self, context, &list));
			continue;
		}
		TRY(memprof_import_stack(&self->result, self->raw, context->stack, &list));
		TRY(memprof_add_context(&self->result, &list, context->use, context->allocator));
	}
	return memprof_import_call_sites(&self->result, self->raw);
}

static struct error *check_result(const struct symbolizer *self)
{
	const struct memprof *result = &self->result;
	const char *path = self->image->elf.path;
	if (result->contexts.count == 0)
		return error_fix(error_new(FINDING_NO_DEBUG_INFO,
					   "no allocation has a frame with debug information in %s",
					   path),
				 "build it with " FLAGS_FOR_DEBUG_INFO ", and profile again");
	size_t leaf_only = 0;
	vec_each(context, &result->contexts) {
		struct frame_list list;
		memprof_expand(result, context->stack, &list);
		const char *outermost = memprof_name(
			result, frame_at(result, &list, list.count - 1)->key.place.function);
		leaf_only += frames_of_call(result, &list, 0) == list.count &&
			     !(outermost && strcmp(outermost, "main") == 0);
	}
	if (percent(leaf_only, result->contexts.count) < leaf_only_worth_a_warning)
		return NULL;
	return warn(self->image->warnings,
		    error_fix(error_new(FINDING_NO_FRAME_POINTERS,
					"%zu of %zu contexts have no caller, as "
					"when %s is built without frame pointers",
					leaf_only, result->contexts.count, path),
			      "build it with -fno-omit-frame-pointer "
			      "-mno-omit-leaf-frame-pointer, and profile again"));
}

static int compare_unplaced(const void *left, const void *right)
{
	const struct unplaced *a = left, *b = right;
	return COMPARE(b->bytes, a->bytes) ?: COMPARE(a->key, b->key);
}

static void put_unplaced(struct writer *out, const struct symbolizer *self,
			 const struct unplaced *unplaced)
{
	const struct raw_binary *binary = map_find(&self->raw->binaries, &unplaced->key);
	put_format(out, "%" PRIu64 " context%s with %" PRIu64 " bytes in ", unplaced->contexts,
		   plural(unplaced->contexts), unplaced->bytes);
	if (unplaced->key == self->binary_key)
		put_text(out, "its own code without debug information");
	else if (binary && binary->id.size)
		put_format(out, "the binary with build id %s", build_id_text(&binary->id).text);
	else
		put_text(out, "code without a build id");
}

/* A note, since the C and C++ libraries allocate in every program. */
static struct error *report_unplaced(struct symbolizer *self)
{
	if (self->unplaced.count == 0)
		return NULL;
	vec_sort(&self->unplaced, compare_unplaced); /* nothing is looked up after this */
	SCOPED(writer_deinit) struct writer list = {0};
	vec_each(unplaced, &self->unplaced) {
		put_text(&list, unplaced == self->unplaced.items ? "" : "; ");
		put_unplaced(&list, self, unplaced);
	}
	struct error *note = error_new(FINDING_ALLOCATED_ELSEWHERE,
				       "some calls of the allocator have no line in %s, so they "
				       "are left out and can get no hint: %s",
				       self->image->elf.path, writer_text(&list));
	note = error_fix(
		note, "for a library of your own, index the raw profiles again with -b "
		      "LIBRARY, and merge the results; build all code with " FLAGS_FOR_DEBUG_INFO);
	return warn(self->image->warnings, with_severity(SEVERITY_NOTE, note));
}

static struct error *symbolize(struct memprof *profile, struct image *image)
{
	SCOPED(symbolizer_deinit)
	struct symbolizer self = {
		.raw = profile,
		.image = image,
		.symbol_names.section = &image->symbols.names,
		.result = {.storage = profile->storage, .version = profile->version}};
	TRY(find_own_addresses(&self));
	TRY(image_find_parts(image, WITH_SYMBOLS | WITH_DWARF));
	TRY(image_load_symbols(image));
	if (image->dwarf_file) {
		TRY(visit_places(&self, FILES_OF_LINES, mark_runtime));
		TRY(visit_places(&self, COLUMNS_OF_LINES, add_frames));
	}
	TRY(add_contexts(&self));
	TRY(check_result(&self));
	TRY(report_unplaced(&self));

	struct memprof raw = *profile;
	*profile = self.result;
	self.result = raw;
	return NULL;
}

struct error *apply_binary(struct profile *profile, const struct profiled_binary *source,
			   bool may_stay_raw, struct warnings *warnings)
{
	if (profile->kind != &memprof_kind)
		return NULL;
	struct memprof *memprof = profile->model;
	bool is_raw = memprof->binaries.count > 0;
	if (!source->path)
		return is_raw && !may_stay_raw ? raw_needs_binary(memprof) : NULL;

	SCOPED(image_close) struct image image = {.paths = source->debug, .warnings = warnings};
	struct error *error = image_open(&image, source->path, 0) ?: refuse_rewritten(&image);
	if (!error && is_raw)
		error = symbolize(memprof, &image);
	if (!error)
		error = name_functions(memprof, &image);
	return error_fix_damage(error, "copy or build the binary again");
}
