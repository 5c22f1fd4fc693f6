#include "convert/bolt/names.h"

#include <stdio.h>

void bolt_names_deinit(struct bolt_names *names)
{
	code_deinit(&names->code);
	string_pool_deinit(&names->pool);
	map_deinit(&names->wanted);
	vec_deinit(&names->stubs);
}

struct error *bolt_names_want(struct bolt_names *names, uint64_t address, size_t *index)
{
	*index = names->recent_index;
	if (address - names->recent_start < names->recent_size)
		return NULL;

	*index = NO_NAME;
	const struct symbol *function = symbols_function_at(names->symbols, address);
	struct plt_stub stub = {0};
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
		TRY_ALLOC(*index < known || vec_push(&names->stubs, stub));
		return NULL;
	}
	code->symbol = function;
	names->recent_start = start;
	names->recent_size = function->size;
	names->recent_index = *index;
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

/* A symbol, and the name that it has in the symbol table. */
struct use {
	uint64_t name_offset;
	uint64_t address, index;
	const char *name;
	struct named_code *wanted; /* or NULL, for a mere namesake */
};

typedef VEC(struct use) use_vec;

static struct use use_of(const struct symbol *symbol, const char *name, struct named_code *wanted)
{
	return (struct use){symbol->name, symbol->address, symbol->index, name, wanted};
}

static struct error *read_plain_names(struct bolt_names *names, struct window *strings)
{
	SCOPED(vec_deinit) use_vec uses = {0};
	vec_each(code, &names->wanted)
		if (code->symbol)
			TRY_ALLOC(vec_push(&uses, use_of(code->symbol, NULL, code)));
	TRY_ALLOC(vec_sort_by(&uses, name_offset));
	vec_each(use, &uses) {
		const char *name;
		TRY(window_string(strings, use->name_offset, &name));
		use->wanted->name = intern(&names->pool, name);
		TRY_ALLOC(use->wanted->name);
		if (!*name)
			use->wanted->name = NULL;
	}
	return NULL;
}

static bool is_local(const struct symbol *symbol)
{
	return symbol->is_local;
}

/* Finds every local symbol, of code or data, that has one of the names read so far. */
static struct error *find_namesakes(struct bolt_names *names, struct window *strings, use_vec *uses)
{
	SCOPED(vec_deinit) symbol_vec locals = {0};
	TRY(symbols_collect(names->symbols, is_local, &locals));
	TRY_ALLOC(vec_sort_by(&locals, name));
	vec_each(symbol, &locals) {
		const char *name;
		TRY(window_string(strings, symbol->name, &name));
		name = string_pool_find(&names->pool, name, strlen(name));
		if (!name || !*name)
			continue;
		struct named_code *code = map_find(&names->wanted, &symbol->address);
		bool is_wanted = code && code->symbol && code->symbol->index == symbol->index;
		TRY_ALLOC(vec_push(uses, use_of(symbol, name, is_wanted ? code : NULL)));
	}
	return NULL;
}

struct name_count {
	const char *key;
	uint64_t count;
};

/* BOLT numbers the local symbols of each name from 1, in order of address. */
static struct error *number_locals(struct bolt_names *names, struct window *strings)
{
	SCOPED(vec_deinit) use_vec uses = {0};
	SCOPED(map_deinit) MAP(struct name_count) counts = {0};
	TRY(find_namesakes(names, strings, &uses));
	TRY_ALLOC(vec_sort_by(&uses, index));
	TRY_ALLOC(vec_sort_by(&uses, address));
	vec_each(use, &uses) {
		struct name_count *seen = map_insert(&counts, &use->name);
		TRY_ALLOC(seen);
		char suffix[24];
		(void)snprintf(suffix, sizeof(suffix), "/%" PRIu64, ++seen->count);
		if (use->wanted)
			TRY(join(names, use->name, suffix, &use->wanted->name));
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
	if (has_named_stubs(names->code.elf))
		TRY(plt_find_callees(names->code.elf, &names->stubs, &names->pool));
	for (size_t i = 0; i < names->stubs.count; i++) {
		size_t index;
		TRY(bolt_names_want(names, names->stubs.items[i].resolver, &index));
	}

	SCOPED(window_deinit) struct window strings = {.section = &names->symbols->names};
	TRY(read_plain_names(names, &strings));
	TRY(number_locals(names, &strings));
	vec_each(stub, &names->stubs)
		TRY(name_stub(names, stub));
	vec_each(code, &names->wanted)
		if (code->name && strpbrk(code->name, "\r\n"))
			return error_fix(
				error_new(FINDING_UNWRITABLE_NAME,
					  "fdata cannot hold the function name '%s'", code->name),
				"use -f bolt-preagg, which has addresses in place of names");
	return NULL;
}
