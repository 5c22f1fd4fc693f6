#include "convert/gcc/names.h"

#include "base/symbol_names.h"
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
					 : (size_t)(strchrnul(name + 1, '.') - name);
}

/* GCC compares the last components of paths. */
static const char *spell(struct gcc_names *names, const struct source_function *function,
			 const char *symbol)
{
	SCOPED(writer_deinit) struct writer name = {0};
	const char *path = names->debug->paths.items[function->file];
	if (path && afdo_version_for(names->reader) >= AFDO_3)
		put_format(&name, "%s;", file_name(path));
	put_bytes(&name, symbol, stem_length(symbol, names->reader));
	const char *text = writer_text(&name);
	return name.failure ? NULL : intern(names->pool, text);
}

static const char *remember(struct gcc_names *names, const struct source_function *function,
			    const char *symbol)
{
	const char *name = spell(names, function, symbol);
	pthread_mutex_lock(&names->lock);
	struct gcc_name *known = name ? map_insert(&names->known, &function) : NULL;
	if (known && !known->name)
		known->name = name;
	name = known ? known->name : NULL;
	if (memchr(symbol, ';', stem_length(symbol, names->reader)))
		names->unwritable = function->name;
	pthread_mutex_unlock(&names->lock);
	return name;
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

struct error *gcc_names_add_symbol(struct gcc_names *names, const struct debug_function *function,
				   const char *symbol)
{
	const struct source_function *source = function->scopes.items[0].function;
	if (is_better_name(symbol, source->name))
		TRY_ALLOC(remember(names, source, symbol));
	return NULL;
}

/*
 * DWARF gives an inlined constructor or destructor its unified name, C4 or D4. GCC looks up the
 * symbol that the call's alias leads to: see match_with_target in auto-profile.cc.
 */
const char *gcc_name(struct gcc_names *names, const struct source_function *function)
{
	pthread_mutex_lock(&names->lock);
	const struct gcc_name *known = map_find(&names->known, &function);
	const char *name = known ? known->name : NULL;
	pthread_mutex_unlock(&names->lock);
	if (name)
		return name;
	SCOPED(free_pointer) char *symbol = strdup(function->name);
	if (!symbol)
		return NULL;
	use_base_variant(symbol, "4");
	return remember(names, function, symbol);
}

void gcc_names_deinit(struct gcc_names *names)
{
	map_deinit(&names->known);
}
