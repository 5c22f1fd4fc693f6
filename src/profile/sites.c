#include "profile/sites.h"

#include "base/symbol_names.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define BASE62_DIGITS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { RUST_HASH_DIGITS = 16, MIN_CRATE_HASH_DIGITS = 8 };

/* What follows "$$Lambda" is "$123/0x00007f", "$abc123" or "/0x00007f". */
static size_t lambda_number(const char *at)
{
	size_t length = 0;
	while (at[length] == '$' || at[length] == '/' || at[length] == '.') {
		size_t prefix = starts_with(at + length + 1, "0x") ? 3 : 1;
		size_t digits = strspn(at + length + prefix, HEX_DIGITS);
		if (digits == 0 || (at[length] == '.' && prefix == 1))
			break;
		length += prefix + digits;
	}
	return length;
}

/* The length of the changing part at `at`, or 0. */
static size_t changing_part(const char *name, const char *at, bool is_rust_v0)
{
	switch (*at) {
	case '.': {
		size_t length = suffix_length(at, SUFFIX_LTO | SUFFIX_UNIQUE);
		if (length)
			return length;
		break;
	}
	case '1':
		if (starts_with(at, "17h") && strspn(at + 3, HEX_DIGITS) == RUST_HASH_DIGITS &&
		    at[3 + RUST_HASH_DIGITS] == 'E')
			return 3 + RUST_HASH_DIGITS;
		return 0;
	case 's': {
		size_t digits = is_rust_v0 && at[-1] == 'C' ? strspn(at + 1, BASE62_DIGITS) : 0;
		return digits >= MIN_CRATE_HASH_DIGITS && at[1 + digits] == '_' ? digits + 2 : 0;
	}
	default:
		break;
	}
	size_t marker = strlen("$$Lambda");
	bool follows_lambda = (size_t)(at - name) >= marker && at[-1] == 'a' &&
			      starts_with(at - marker, "$$Lambda");
	return follows_lambda ? lambda_number(at) : 0;
}

/* rustc puts the name of a codegen unit, which changes with any option, before a local function. */
static const char *after_codegen_unit(const char *name)
{
	const char *separator = strpbrk(name, ";:");
	if (!separator)
		return name;
	const char *symbol = separator + 1;
	const char *hash = starts_with(symbol, "_ZN") ? strstr(symbol, "17h") : NULL;
	while (hash && !changing_part(symbol, hash, false))
		hash = strstr(hash + 1, "17h");
	return hash || starts_with(symbol, "_R") ||
			       memmem(name, (size_t)(separator - name), "-cgu.", 5)
		       ? symbol
		       : name;
}

/* Calls `keep` with each stretch that stays. */
static ALWAYS_INLINE void each_stable_part(const char *name,
					   void (*keep)(void *, const char *, size_t), void *self)
{
	name = after_codegen_unit(name);
	bool is_rust_v0 = starts_with(name, "_R");
	for (const char *start = name, *at = name;;) {
		at += strcspn(at, is_rust_v0 ? ".s" : ".1$/");
		size_t skipped = *at ? changing_part(name, at, is_rust_v0) : 0;
		if (*at && !skipped) {
			at++;
			continue;
		}
		keep(self, start, (size_t)(at - start));
		if (!*at)
			return;
		start = at += skipped;
	}
}

static void append(void *end, const char *part, size_t length)
{
	*(char **)end = mempcpy(*(char **)end, part, length);
}

size_t stable_name(const char *name, char *out)
{
	char *end = out;
	each_stable_part(name, append, &end);
	*end = '\0';
	return (size_t)(end - out);
}

static void add_to_key(void *key, const char *part, size_t length)
{
	if (length > 0)
		*(uint64_t *)key = site_key(*(uint64_t *)key, hash_bytes(part, length));
}

uint64_t site_key_name(uint64_t key, const char *name)
{
	each_stable_part(name, add_to_key, &key);
	return key;
}
