#include "profile/llvm_names.h"

#include "base/cursor.h"

#include <md5.h>

/*
 * As FunctionSamples::getCanonicalFnName and getCanonicalCoroFnName together. Clones too are made
 * only after the profile has been read.
 */
size_t llvm_canonical_length(const char *name)
{
	return length_without(name, SUFFIX_LTO | SUFFIX_TAIL | SUFFIX_CLONE | SUFFIX_COROUTINE);
}

const char *llvm_canonical_name(struct string_pool *names, const char *name)
{
	if (!strchr(name, '.'))
		return name;
	size_t length = llvm_canonical_length(name);
	return name[length] ? intern_bytes(names, name, length) : name;
}

uint64_t llvm_name_hash(const char *name)
{
	MD5_CTX context;
	uint8_t digest[MD5_DIGEST_LENGTH];
	MD5Init(&context);
	MD5Update(&context, (const uint8_t *)name, strlen(name));
	MD5Final(digest, &context);
	return load_number(digest, sizeof(uint64_t));
}

const char *llvm_hashed_name(struct string_pool *names, uint64_t hash)
{
	char digits[sizeof("18446744073709551615")];
	char *end = digits + sizeof(digits), *first = end;
	do
		*--first = (char)('0' + hash % 10);
	while (hash /= 10);
	return intern_bytes(names, first, (size_t)(end - first));
}
