#include "base/map.h"
#include "binary/arch/arch.h"
#include "unit.h"

static struct instruction decoded(const uint8_t *bytes, size_t size)
{
	struct cursor code = cursor_over(bytes, size, 0);
	struct instruction instruction;
	x86_64_decode(&code, 0x1000, &instruction);
	return instruction;
}

static void assert_is_as_zydis(const uint8_t *bytes, size_t size)
{
	struct instruction ours = decoded(bytes, size),
			   theirs = x86_64_decode_with_zydis(cursor_over(bytes, size, 0), 0x1000);
	if (ours.size != theirs.size || ours.kind != theirs.kind || ours.target != theirs.target ||
	    ours.operation != theirs.operation || ours.constant != theirs.constant)
		fail_msg("%02x %02x %02x %02x %02x", bytes[0], bytes[1], bytes[2], bytes[3],
			 bytes[4]);
}

/* Every opcode and ModRM byte, with and without a REX prefix, before random bytes. */
TEST(the_table_of_forms_agrees_with_zydis)
{
	uint64_t chance = 1;
	for (unsigned form = 0; form < 1U << 20; form++) {
		uint8_t bytes[MAX_INSTRUCTION_SIZE], *at = bytes;
		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = (uint8_t)random_below(&chance, UINT8_MAX + 1);
		if (form & 1U << 16)
			*at++ = (uint8_t)(0x40 + random_below(&chance, 16));
		if (form & 1U << 17)
			*at++ = 0x0f;
		*at++ = (uint8_t)(form >> 8);
		*at = (uint8_t)form;
		assert_is_as_zydis(bytes, sizeof(bytes));
	}
}

TEST(an_instruction_that_is_cut_short_is_invalid)
{
	static const uint8_t call[] = {0xe8, 1, 0, 0, 0};
	assert_int_equal(decoded(call, sizeof(call)).target, 0x1006);
	assert_int_equal(decoded(call, sizeof(call) - 1).kind, INSTRUCTION_INVALID);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_table_of_forms_agrees_with_zydis),
		cmocka_unit_test(an_instruction_that_is_cut_short_is_invalid),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
