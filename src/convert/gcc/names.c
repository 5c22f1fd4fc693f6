#include "convert/gcc/names.h"

#include "base/symbol_names.h"
#include "base/workers.h"
#include "convert/gcc/release.h"
#include "profile/gcc_afdo/afdo.h"

/*
 * As get_original_name in auto-profile.cc: other suffixes, such as OpenMP's, are there before the
 * profile is read. Older releases cut each name at its first dot, and keep only one of those that
 * are then alike.
 */
static size_t stem_length(const char *name, unsigned reader)
{
	return reader >= GCC_WITH_COPIES ? length_without(name, SUFFIXES_OF_GCC)
					 : length_before_dot(name);
}

/* NULL if there is none, or the reader takes none. */
static const char *path_of(const struct gcc_names *names, const struct source_function *function)
{
	return afdo_version_for(names->reader) >= AFDO_3 ? names->debug->paths.items[function->file]
							 : NULL;
}

/* GCC compares the last components of paths. NULL without memory. */
static const char *spell(struct gcc_names *names, const char *path, const char *symbol,
			 size_t length)
{
	if (!path)
		return intern_bytes(names->pool, symbol, length);
	SCOPED(writer_deinit) struct writer name = {0};
	put_text(&name, file_name(path));
	put_char(&name, ';');
	put_bytes(&name, symbol, length);
	const char *text = writer_text(&name);
	return name.failure ? NULL : intern(names->pool, text);
}

static struct error *add_name(struct gcc_names *names, const struct source_function *function,
			      const char *symbol, uint32_t *number)
{
	size_t length = stem_length(symbol, names->reader);
	const char *text = spell(names, path_of(names, function), symbol, length);
	TRY_ALLOC(text);
	pthread_mutex_lock(&names->lock);
	const struct gcc_name *name = map_insert(&names->all, &text);
	*number = name ? (uint32_t)(name - names->all.items) + 1 : 0;
	if (memchr(symbol, ';', length))
		names->unwritable = function->name;
	pthread_mutex_unlock(&names->lock);
	TRY_ALLOC(*number);
	return NULL;
}

/*
 * GCC's DWARF has no mangled name for a function that is local to its file, so all lambdas are
 * "operator()". Otherwise DWARF knows better than a symbol, which may be an alias.
 */
static bool is_better_name(const char *symbol, const char *name)
{
	size_t length = strlen(name);
	if (strncmp(symbol, name, length) == 0)
		return symbol[length] == '.' || symbol[length] == '\0';
	bool is_vector_clone = starts_with(symbol, "_ZGV");
	return is_mangled(symbol) && !is_mangled(name) && !is_vector_clone;
}

struct error *gcc_symbol_number(struct gcc_names *names, const struct debug_function *function,
				const char *symbol, uint32_t *number)
{
	const struct source_function *source = function->scopes.items[0].function;
	*number = 0;
	return is_better_name(symbol, source->name) ? add_name(names, source, symbol, number)
						    : NULL;
}

struct error *gcc_names_prefer(struct gcc_names *names, const struct debug_function *function,
			       uint32_t number)
{
	if (!number)
		return NULL;
	struct symbol_name *name =
		map_insert(&names->from_symbols, &function->scopes.items[0].function);
	TRY_ALLOC(name);
	name->number = name->number ?: number;
	return NULL;
}

struct error *gcc_names_add_symbol(struct gcc_names *names, const struct debug_function *function,
				   const char *symbol)
{
	uint32_t number;
	TRY(gcc_symbol_number(names, function, symbol, &number));
	return gcc_names_prefer(names, function, number);
}

/*
 * DWARF gives an inlined constructor or destructor its unified name, C4 or D4. GCC looks up the
 * symbol that the call's alias leads to: see match_with_target in auto-profile.cc.
 */
static struct error *add_source_name(struct gcc_names *names,
				     const struct source_function *function, uint32_t *number)
{
	SCOPED(free_pointer) char *symbol = strdup(function->name);
	TRY_ALLOC(symbol);
	use_base_variant(symbol, "4");
	return add_name(names, function, symbol, number);
}

const char *gcc_name(struct gcc_names *names, const struct source_function *function)
{
	const struct symbol_name *from_symbol = map_find(&names->from_symbols, &function);
	uint32_t number = from_symbol ? from_symbol->number : 0;
	if (!from_symbol)
		error_destroy(add_source_name(names, function, &number));
	return number ? gcc_name_text(names, number) : NULL;
}

struct error *gcc_names_share(struct gcc_names *names)
{
	TRY_ALLOC(vec_reset(&names->known, workers_available()));
	return NULL;
}

struct error *gcc_name_number(struct gcc_names *names, size_t worker,
			      const struct source_function *function, uint32_t *number)
{
	const struct symbol_name *from_symbol = map_find(&names->from_symbols, &function);
	if (from_symbol) {
		*number = from_symbol->number;
		return NULL;
	}
	struct source_name_key key = {function->name, path_of(names, function)};
	struct source_name *known = map_insert(&names->known.items[worker], &key);
	TRY_ALLOC(known);
	if (!known->number)
		TRY(add_source_name(names, function, &known->number));
	*number = known->number;
	return NULL;
}

void gcc_names_deinit(struct gcc_names *names)
{
	vec_each(known, &names->known)
		map_deinit(known);
	vec_deinit(&names->known);
	map_deinit(&names->from_symbols);
	map_deinit(&names->all);
}
