#include "binary/section.h"
#include "unit.h"

#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

/* As when one thread meets the fault, and another then asks for the same bytes. */
TEST(a_block_that_failed_to_expand_is_never_given_out)
{
	static uint8_t content[20000], packed[2 * sizeof(content)];
	uint64_t seed = 5;
	for (size_t i = 0; i < sizeof(content); i++)
		content[i] = (uint8_t)next_random(&seed);
	uLongf size = sizeof(packed);
	require(compress(packed, &size, content, sizeof(content)) == Z_OK);
	int fd = memfd_create("section", 0);
	require(fd >= 0 && write(fd, packed, size) == (ssize_t)size);

	SCOPED(section_deinit) struct section half = {.fd = fd, .size = size / 2};
	assert_ok(section_set_compressed(&half, COMPRESSION_ZLIB, sizeof(content)));
	for (int attempt = 0; attempt < 2; attempt++) {
		uint8_t last;
		assert_error(section_read(&half, sizeof(content) - 1, &last, 1),
			     FINDING_DAMAGED_SECTION, "cut short");
	}
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_block_that_failed_to_expand_is_never_given_out)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
