#include "rebase/stable_names.h"

#include "base/demangle.h"
#include "base/symbol_names.h"
#include "profile/sites.h"

#define DIGITS "0123456789"

/*
 * Go has F.func1, and F.func1.2 within that; clang $_0. Once demangled, Rust has {closure#0} and
 * GCC {lambda(int)#1}. What came before `at` ends at `end`.
 */
static size_t closure_number_length(const char *name, const char *end, const char *at,
				    bool follows_number)
{
	static const char *const marks[] = {".func", ".gowrap",	 ".deferwrap", "-range",
					    "$_",    "closure#", ")#"};
	size_t dot = follows_number && *at == '.', digits = strspn(at + dot, DIGITS);
	if (digits == 0 || dot)
		return digits ? digits + 1 : 0;
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		size_t length = strlen(marks[i]);
		if ((size_t)(end - name) >= length && starts_with(end - length, marks[i]))
			return digits;
	}
	return 0;
}

static bool drop_closure_numbers(char *name)
{
	char *end = name;
	bool has_any = false;
	for (const char *at = name; *at;) {
		size_t length = closure_number_length(name, end, at, has_any);
		has_any |= length > 0;
		if (length)
			at += length;
		else
			*end++ = *at++;
	}
	*end = '\0';
	return has_any;
}

struct error *name_key(const char *name, uint64_t *key, bool *is_numbered)
{
	SCOPED(writer_deinit) struct writer demangled = {0};
	SCOPED(free_pointer) char *stem = strndup(name, length_without(name, ANY_SUFFIX));
	TRY_ALLOC(stem);
	char *text = stem;
	/* A v0 symbol refers to its own parts by offset, which another hash can shift. */
	if (starts_with(stem, "_R") || (starts_with(stem, "_Z") && strstr(stem, "Ul"))) {
		put_demangled(&demangled, stem);
		put_char(&demangled, '\0');
		TRY(writer_error(&demangled));
		text = (char *)demangled.buffer.items;
	}
	/* Rust's older symbols hide such numbers in their hash. */
	size_t length = strlen(text), hash = strlen("17h0123456789abcdefE");
	*is_numbered = length > hash && starts_with(text + length - hash, "17h");
	*is_numbered |= strpbrk(text, ".$#") && drop_closure_numbers(text);
	*key = site_key_name(0, text);
	return NULL;
}

const char *stable_file(struct string_pool *pool, const char *path, size_t length)
{
	const char *slash = memrchr(path, '/', length), *end = path + length,
		   *name = slash ? slash + 1 : path;
	const char *unit = memmem(name, (size_t)(end - name), "-cgu.", strlen("-cgu."));
	if (!unit)
		return intern_bytes(pool, name, (size_t)(end - name));
	SCOPED(writer_deinit) struct writer text = {0};
	put_bytes(&text, name, MIN(strcspn(name, "."), (size_t)(unit - name)));
	put_bytes(&text, unit, (size_t)(end - unit));
	const char *whole = writer_text(&text);
	return text.failure ? NULL : intern(pool, whole);
}
