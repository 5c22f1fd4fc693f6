/* The words of a response file. */
#include "base/response_file.h"

#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(string_pool_deinit) struct string_pool pool = {0};
	SCOPED(vec_deinit) text_vec words = {0};
	error_destroy(split_response_text((const char *)data, size, &pool, &words));
	size_t length = 0;
	vec_each(word, &words)
		length += strlen(*word) + 1;
	REQUIRE(length <= size + 1);
	return 0;
}
