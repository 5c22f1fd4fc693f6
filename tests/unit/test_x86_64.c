#include "binary/arch/arch.h"
#include "unit.h"

#include <Zydis/Zydis.h>

static void assert_size_is_zydis(const uint8_t *bytes, size_t size)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction decoded;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	bool is_valid =
		ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &decoded));
	struct instruction ours = x86_64_architecture.decode(cursor_over(bytes, size, 0), 0);
	assert_int_equal(ours.kind != INSTRUCTION_INVALID, is_valid);
	assert_int_equal(ours.size, is_valid ? decoded.length : 1);
}

/* They take a short cut past Zydis. */
TEST(every_form_of_move_has_its_size_also_when_cut_short)
{
	for (unsigned form = 0; form < 1U << 17; form++) {
		uint8_t bytes[8] = {(uint8_t)(0x40 + form % 15), form >> 16 ? 0x89 : 0x8b,
				    (uint8_t)(form >> 8), (uint8_t)form};
		for (size_t size = 1; size <= sizeof(bytes); size += 1 + form % 3) {
			assert_size_is_zydis(bytes, size);
			assert_size_is_zydis(bytes + 1, MIN(size, sizeof(bytes) - 1));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_form_of_move_has_its_size_also_when_cut_short),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
