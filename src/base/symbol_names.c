#include "base/symbol_names.h"

#include "base/demangle.h"

/* In a profile, a name may go on after a suffix: "f.llvm.1/2", "f.llvm.1:3 @ g". */
#define SUFFIX_ENDS "./(:] "

/* # stands for a number, and * for the rest of a word. */
static const struct {
	const char *pattern;
	enum name_suffix kind;
} suffixes[] = {
	{".llvm.#", SUFFIX_LTO},	  {".cfi", SUFFIX_LTO},
	{".__uniq.#", SUFFIX_UNIQUE},	  {".part.#", SUFFIX_TAIL},
	{".cold.#", SUFFIX_OUTLINED},	  {".cold", SUFFIX_SECTION},
	{".warm", SUFFIX_SECTION},	  {".eh", SUFFIX_SECTION},
	{".__part.#", SUFFIX_SECTION},	  {".constprop.#", SUFFIX_CLONE},
	{".isra.#", SUFFIX_CLONE},	  {".lto_priv.#", SUFFIX_CLONE},
	{".localalias.#", SUFFIX_CLONE},  {".localalias", SUFFIX_CLONE},
	{".specialized.#", SUFFIX_CLONE}, {".memprof.#", SUFFIX_CLONE},
	{".noalloc", SUFFIX_CLONE},	  {".resume", SUFFIX_COROUTINE},
	{".destroy", SUFFIX_COROUTINE},	  {".cleanup", SUFFIX_COROUTINE},
	{"._omp_fn.#", SUFFIX_EARLY},	  {".abi0", SUFFIX_EARLY},
	{".default", SUFFIX_EARLY},	  {".arch_*", SUFFIX_EARLY},
	{".avx", SUFFIX_EARLY},		  {".avx2", SUFFIX_EARLY},
	{".avx512*", SUFFIX_EARLY},	  {".fma", SUFFIX_EARLY},
	{".sse2", SUFFIX_EARLY},	  {".sse3", SUFFIX_EARLY},
	{".ssse3", SUFFIX_EARLY},	  {".sse4*", SUFFIX_EARLY},
};

static size_t match(const char *pattern, const char *at)
{
	if (pattern[1] != at[1])
		return 0;
	size_t length = strcspn(pattern, "#*");
	if (strncmp(pattern, at, length) != 0)
		return 0;
	if (pattern[length] == '*')
		return length + strcspn(at + length, SUFFIX_ENDS);
	size_t digits = pattern[length] == '#' ? strspn(at + length, "0123456789") : 0;
	bool is_whole = digits > 0 || !pattern[length];
	return is_whole && strchr(SUFFIX_ENDS, at[length + digits]) ? length + digits : 0;
}

size_t suffix_length(const char *at, unsigned kinds)
{
	for (size_t i = 0; i < ARRAY_SIZE(suffixes) && *at == '.'; i++) {
		size_t length = match(suffixes[i].pattern, at);
		if (length)
			return suffixes[i].kind & kinds ? length : 0;
	}
	return 0;
}

size_t length_without(const char *name, unsigned kinds)
{
	const char *start = name + length_before_dot(name);
	for (const char *at = start; *at;) {
		size_t length = suffix_length(at, kinds);
		if (length)
			at += length;
		else
			start = at = strchrnul(at + 1, '.');
	}
	return (size_t)(start - name);
}

bool has_suffix(const char *name, unsigned kinds)
{
	for (const char *at = name; (at = strchr(at, '.')); at++)
		if (suffix_length(at, kinds))
			return true;
	return false;
}

void use_base_variant(char *symbol, const char *variants)
{
	size_t at = find_structor_variant(symbol, variants);
	if (at)
		symbol[at] = '2';
}

const char *original_name(struct string_pool *names, const char *name)
{
	size_t length = length_without(name, ANY_SUFFIX & ~SUFFIX_UNIQUE);
	size_t variant = find_structor_variant(name, "4");
	if (!variant || variant >= length)
		return name[length] ? intern_bytes(names, name, length) : name;
	SCOPED(free_pointer) char *copy = strndup(name, length);
	if (copy)
		copy[variant] = '2';
	return copy ? intern(names, copy) : NULL;
}
