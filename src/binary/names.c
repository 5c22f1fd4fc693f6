#include "binary/names.h"

#include "base/writer.h"

/* With `only_known`, it keeps just the symbols whose names `pool` has already. */
static struct error *name_symbols(const struct image *image, bool (*wanted)(const struct symbol *),
				  struct string_pool *pool, bool only_known,
				  named_symbol_vec *symbols)
{
	SCOPED(vec_deinit) symbol_vec all = {0};
	SCOPED(window_deinit) struct window strings = {.section = &image->symbols.names};
	TRY(symbols_collect(&image->symbols, wanted, &all));
	TRY_ALLOC(vec_sort_by(&all, name));
	vec_each(symbol, &all) {
		const char *name;
		TRY(window_string(&strings, symbol->name, &name));
		name = only_known ? string_pool_find(pool, name, strlen(name)) : intern(pool, name);
		TRY_ALLOC(name ? vec_push(symbols, (struct named_symbol){*symbol, name})
			       : only_known);
	}
	return NULL;
}

static int compare_places(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	return COMPARE(a->address, b->address) ?: COMPARE(a->index, b->index);
}

struct error *name_code_symbols(const struct image *image, struct string_pool *pool,
				named_symbol_vec *symbols)
{
	TRY(name_symbols(image, symbol_is_in_code, pool, false, symbols));
	vec_sort(symbols, compare_places);
	return NULL;
}

static bool is_function(const struct symbol *symbol)
{
	return symbol->is_code && (symbol->is_function || !symbol->is_local);
}

struct error *name_functions_at(const struct image *image, const number_vec *addresses,
				struct string_pool *pool, named_symbol_vec *symbols)
{
	SCOPED(vec_deinit) symbol_vec all = {0};
	SCOPED(window_deinit) struct window strings = {.section = &image->symbols.names};
	TRY(symbols_collect(&image->symbols, is_function, &all));
	vec_each(symbol, &all) {
		const struct symbol *first =
			numbers_include(addresses, symbol->address)
				? symbols_function_at(&image->symbols, symbol->address)
				: NULL;
		const char *name;
		/* A linker script's labels, such as _stext, are no aliases. */
		if (!first || symbol->is_ifunc || (first->is_function && !symbol->is_function))
			continue;
		TRY(window_string(&strings, symbol->name, &name));
		TRY_ALLOC(intern(pool, name));
	}
	vec_deinit(&all);
	TRY(name_symbols(image, is_function, pool, true, symbols));
	vec_sort(symbols, compare_places);
	return NULL;
}

const struct named_symbol *next_symbol_at(const named_symbol_vec *symbols, uint64_t address,
					  const struct named_symbol *previous)
{
	size_t at = previous ? (size_t)(previous - symbols->items) + 1
			     : vec_lower_bound(symbols, symbol.address, address);
	return at < symbols->count && symbols->items[at].symbol.address == address
		       ? &symbols->items[at]
		       : NULL;
}

static int compare_namesakes(const void *left, const void *right)
{
	const struct named_symbol *a = left, *b = right;
	return COMPARE((uintptr_t)a->name, (uintptr_t)b->name)
		       ?: COMPARE(a->symbol.index, b->symbol.index);
}

struct error *find_namesakes(const struct image *from, const struct image *to, symbol_vec *symbols)
{
	SCOPED(string_pool_deinit) struct string_pool pool = {0};
	SCOPED(vec_deinit) named_symbol_vec ours = {0};
	SCOPED(vec_deinit) named_symbol_vec theirs = {0};
	SCOPED(vec_deinit) text_vec names = {0};
	SCOPED(window_deinit) struct window strings = {.section = &from->symbols.names};
	vec_each(symbol, symbols) {
		const char *name;
		TRY(window_string(&strings, symbol->name, &name));
		TRY_ALLOC((name = intern(&pool, name)) && vec_push(&names, name));
	}
	TRY(name_symbols(from, symbol_is_in_code, &pool, true, &ours));
	TRY(name_symbols(to, symbol_is_in_code, &pool, true, &theirs));
	vec_sort(&ours, compare_namesakes);
	vec_sort(&theirs, compare_namesakes);

	for (size_t i = 0; i < symbols->count; i++) {
		const char *name = names.items[i];
		size_t other = vec_lower_bound(&theirs, name, (uintptr_t)name);
		for (size_t at = vec_lower_bound(&ours, name, (uintptr_t)name);
		     at < ours.count && ours.items[at].symbol.index != symbols->items[i].index;
		     at++)
			other++;
		const struct symbol *found =
			other < theirs.count && theirs.items[other].name == name
				? symbols_function_at(&to->symbols,
						      theirs.items[other].symbol.address)
				: NULL;
		symbols->items[i] = found ? *found : (struct symbol){0};
	}
	return NULL;
}

struct error *bolt_names_want(struct bolt_names *names, uint64_t address, size_t *index)
{
	*index = names->recent_index;
	if (address >= names->recent.start && address < names->recent.end)
		return NULL;
	*index = NO_NAME;
	const struct symbol *function = symbols_function_at(&names->image->symbols, address);
	struct plt_stub stub = {0};
	names->code.elf = &names->image->elf;
	if (!function && address)
		TRY(plt_find_stub(&names->code, address, &stub));
	if (!function && !stub.section)
		return NULL;

	size_t known = names->wanted.count;
	uint64_t start = function ? function->address : stub.address;
	struct named_code *code = map_insert(&names->wanted, &start);
	TRY_ALLOC(code);
	*index = (size_t)(code - names->wanted.items);
	if (*index >= known)
		code->origin = start;
	if (!function) {
		struct stub_place *place = map_insert(&names->in_stubs, &address);
		TRY_ALLOC(place && (*index < known || vec_push(&names->stubs, stub)));
		place->index = *index;
		return NULL;
	}
	code->symbol = function;
	names->recent = (struct range){start, start + function->size};
	names->recent_index = *index;
	return NULL;
}

const struct named_code *bolt_names_at(const struct bolt_names *names, uint64_t address)
{
	const struct symbol *function = symbols_function_at(&names->image->symbols, address);
	if (function)
		return map_find(&names->wanted, &function->address);
	const struct stub_place *place = map_find(&names->in_stubs, &address);
	return place ? &names->wanted.items[place->index] : NULL;
}

static size_t length_without_aliases(const char *name)
{
	const char *aliases = strstr(name, "(*");
	return aliases ? (size_t)(aliases - name) : strlen(name);
}

/* A symbol's own name may have slashes too, as Go's do. */
struct error *bolt_names_want_symbol(struct bolt_names *names, const char *name)
{
	names->wants_symbols = true;
	for (const char *slash = name; (slash = strchr(slash, '/')); slash++)
		TRY_ALLOC(intern_bytes(&names->pool, name, (size_t)(slash - name)));
	TRY_ALLOC(intern_bytes(&names->pool, name, length_without_aliases(name)));
	return NULL;
}

static struct error *join(struct bolt_names *names, const char *first, const char *second,
			  const char **joined)
{
	SCOPED(writer_deinit) struct writer text = {0};
	put_text(&text, first);
	put_text(&text, second);
	*joined = intern(&names->pool, writer_text(&text));
	TRY_ALLOC(*joined);
	return writer_error(&text);
}

static struct error *read_plain_names(struct bolt_names *names)
{
	SCOPED(vec_deinit)
	VEC(struct unread {
		uint64_t offset;
		struct named_code *code;
	}) unread = {0};
	SCOPED(window_deinit) struct window strings = {.section = &names->image->symbols.names};
	vec_each(code, &names->wanted)
		TRY_ALLOC(!code->symbol ||
			  vec_push(&unread, (struct unread){code->symbol->name, code}));
	TRY_ALLOC(vec_sort_by(&unread, offset));
	vec_each(each, &unread) {
		const char *name;
		TRY(window_string(&strings, each->offset, &name));
		TRY_ALLOC(!*name || (each->code->name = intern(&names->pool, name)));
	}
	return NULL;
}

struct error *list_file_symbols(const struct image *image, struct string_pool *pool,
				file_symbol_vec *files)
{
	SCOPED(window_deinit) struct window table = {.section = &image->symbols.table};
	SCOPED(window_deinit) struct window strings = {.section = &image->symbols.names};
	for (uint64_t index = 0; index < table.section->size / sizeof(Elf64_Sym); index++) {
		struct cursor in;
		Elf64_Sym entry;
		TRY(window_read(&table, index * sizeof(entry), sizeof(entry), &in));
		memcpy(&entry, in.at, sizeof(entry));
		if (ELF64_ST_TYPE(entry.st_info) != STT_FILE)
			continue;
		const char *name;
		TRY(window_string(&strings, entry.st_name, &name));
		name = intern(pool, name);
		TRY_ALLOC(name && vec_push(files, (struct file_symbol){index, name}));
	}
	return NULL;
}

const char *file_of_symbol(const file_symbol_vec *files, const struct symbol *symbol)
{
	size_t after = symbol->is_local ? vec_lower_bound(files, index, symbol->index) : 0;
	return after > 0 && *files->items[after - 1].name ? files->items[after - 1].name : NULL;
}

static struct bolt_name *add_name(struct bolt_names *names, struct writer *text)
{
	const char *name = intern(&names->pool, writer_text(text));
	return name && !text->failure ? map_insert(&names->by_name, &name) : NULL;
}

/* As BOLT's NameResolver::uniquify: a name's locals count from 1, in order of address. */
static struct error *add_symbol(struct bolt_names *names, const struct named_symbol *named,
				const char *file)
{
	const struct symbol *symbol = &named->symbol;
	SCOPED(writer_deinit) struct writer text = {0};
	put_text(&text, named->name);
	if (file)
		put_format(&text, "/%s", file);
	struct bolt_name *entry = add_name(names, &text);
	if (entry && symbol->is_local) {
		put_format(&text, "/%" PRIu64, ++entry->locals);
		entry = add_name(names, &text);
	}
	TRY_ALLOC(entry);
	entry->symbol = symbol->is_code ? symbol : NULL;
	struct named_code *code = map_find(&names->wanted, &symbol->address);
	if ((!file || names->names_files) && code && code->symbol &&
	    code->symbol->index == symbol->index)
		code->name = entry->key;
	return NULL;
}

/* Local data takes its numbers among the functions. */
static bool is_local(const struct symbol *symbol)
{
	return symbol->is_local;
}

static bool is_local_or_code(const struct symbol *symbol)
{
	return symbol->is_local || symbol->is_code;
}

static struct error *number_symbols(struct bolt_names *names)
{
	SCOPED(vec_deinit) file_symbol_vec files = {0};
	TRY(name_symbols(names->image, names->wants_symbols ? is_local_or_code : is_local,
			 &names->pool, true, &names->namesakes));
	vec_sort(&names->namesakes, compare_places);
	if (names->wants_symbols || names->names_files)
		TRY(list_file_symbols(names->image, &names->pool, &files));
	vec_each(named, &names->namesakes) {
		TRY(add_symbol(names, named, NULL));
		const char *file = file_of_symbol(&files, &named->symbol);
		TRY(file ? add_symbol(names, named, file) : NULL);
	}
	return NULL;
}

/* In a static binary, BOLT looks for the relocations that name stubs only where lld puts them. */
static bool has_named_stubs(const struct elf *elf)
{
	vec_each(segment, &elf->segments)
		if (segment->p_type == PT_DYNAMIC)
			return true;
	return elf_find_section(elf, ".rela.dyn");
}

static struct error *name_stub(struct bolt_names *names, const struct plt_stub *stub)
{
	const struct named_code *resolver = map_find(&names->wanted, &stub->resolver);
	const char *callee = resolver ? resolver->name : stub->callee;
	struct named_code *code = map_find(&names->wanted, &stub->address);
	if (callee)
		return join(names, callee, "@PLT", &code->name);
	code->origin = stub->section->header.sh_addr;
	return join(names, "__BOLT_PSEUDO_", stub->section->content.name, &code->name);
}

struct error *bolt_names_read(struct bolt_names *names)
{
	const struct elf *elf = &names->image->elf;
	if (has_named_stubs(elf))
		TRY(plt_find_callees(elf, &names->stubs, &names->pool));
	for (size_t i = 0; i < names->stubs.count; i++) {
		size_t index;
		TRY(bolt_names_want(names, names->stubs.items[i].resolver, &index));
	}
	TRY(read_plain_names(names));
	TRY(number_symbols(names));
	vec_each(stub, &names->stubs)
		TRY(name_stub(names, stub));
	return NULL;
}

const struct symbol *bolt_names_find_symbol(struct bolt_names *names, const char *name)
{
	name = string_pool_find(&names->pool, name, length_without_aliases(name));
	const struct bolt_name *entry = name ? map_find(&names->by_name, &name) : NULL;
	return entry ? entry->symbol : NULL;
}

void bolt_names_deinit(struct bolt_names *names)
{
	string_pool_deinit(&names->pool);
	vec_deinit(&names->namesakes);
	map_deinit(&names->by_name);
	code_deinit(&names->code);
	map_deinit(&names->wanted);
	vec_deinit(&names->stubs);
	map_deinit(&names->in_stubs);
}
