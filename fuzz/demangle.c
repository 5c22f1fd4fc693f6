/* A function's name, through the C++ and Rust demanglers and the parser of suffixes. */
#include "base/demangle.h"
#include "base/symbol_names.h"

#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(writer_deinit) struct writer input = {0};
	SCOPED(writer_deinit) struct writer plain = {0};
	put_bytes(&input, data, size);
	const char *name = writer_text(&input);
	put_demangled(&plain, name);

	size_t length = writer_offset(&plain), symbols = 0;
	for (const char *at = name; *at; at++)
		symbols += starts_with(at, "_Z") || starts_with(at, "_R");
	REQUIRE(length <= strlen(name) + symbols * MAX_DEMANGLED_LENGTH);
	REQUIRE(strlen(writer_text(&plain)) == length);
	REQUIRE(symbols || strcmp(writer_text(&plain), name) == 0);
	size_t variant = find_structor_variant(name, "4");
	REQUIRE(!variant || name[variant] == '4');
	REQUIRE(length_without(name, ANY_SUFFIX) <= length_without(name, SUFFIX_LTO));
	return 0;
}
