#include "base/build_id.h"
#include "base/cursor.h"
#include "base/writer.h"
#include "unit.h"

#define OVER(literal) cursor_over(literal, sizeof(literal) - 1, 0x100)

TEST(numbers_are_little_endian)
{
	struct cursor in = OVER("\1\2\3\4\5\6\7\10\11\12\13\14\15\16\17");
	assert_int_equal(cursor_u8(&in), 0x01);
	assert_int_equal(cursor_u16(&in), 0x0302);
	assert_int_equal(cursor_u32(&in), 0x07060504);
	assert_int_equal(cursor_u64(&in), 0x0f0e0d0c0b0a0908);
	assert_ok(cursor_error(&in, "it"));
}

TEST(a_failure_sticks_and_keeps_its_place)
{
	struct cursor in = OVER("abc");
	cursor_u8(&in);
	assert_int_equal(cursor_u32(&in), 0);
	assert_int_equal(cursor_u8(&in), 0);
	assert_true(cursor_take(&in, 0).failed);
	assert_error(cursor_error(&in, "a thing"), FINDING_DAMAGED,
		     "offset 0x101: a thing is cut short");
}

TEST(a_part_ends_where_it_was_cut)
{
	struct cursor in = OVER("abc\0"), part = cursor_take(&in, 2);
	assert_string_equal(cursor_string(&part), "");
	assert_true(part.failed);
	assert_int_equal(cursor_offset(&in), 0x102);
	assert_string_equal(cursor_string(&in), "c");
	assert_false(in.failed);
}

TEST(sizes_do_not_wrap_around)
{
	struct cursor in = OVER("12345678");
	assert_null(cursor_skip_array(&in, ((uint64_t)1 << 61) + 1, 8));
	assert_true(fits(8, 0, 8));
	assert_false(fits(9, 0, 8) || fits(1, UINT64_MAX, 8) || fits(UINT64_MAX, 2, 8));
	assert_int_equal(saturating_add(UINT64_MAX - 1, 2), UINT64_MAX);
}

TEST(leb128)
{
	struct cursor in = OVER("\x7f\xb9\x64"
				"\x7e\xff\x00\x80\x7f"
				"\x80\x80\x80\x80\x80\x80\x80\x80\x80\x7f"
				"\x81\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x00"
				"\x81");
	assert_int_equal(cursor_uleb(&in), 127);
	assert_int_equal(cursor_uleb(&in), 12857);
	assert_true(cursor_sleb(&in) == -2);
	assert_true(cursor_sleb(&in) == 127);
	assert_true(cursor_sleb(&in) == -128);
	assert_true(cursor_sleb(&in) == INT64_MIN);
	assert_int_equal(cursor_uleb(&in), 1);
	assert_false(in.failed);
	assert_int_equal(cursor_uleb(&in), 0);
	assert_true(in.failed);
}

TEST(uleb_of_every_width_is_read_as_written)
{
	SCOPED(writer_deinit) struct writer out = {0};
	for (int shift = 0; shift < 64; shift++)
		put_uleb(&out, UINT64_MAX >> shift);
	struct cursor in = cursor_over(out.buffer.items, out.buffer.count, 0);
	for (int shift = 0; shift < 64; shift++)
		assert_int_equal(cursor_uleb(&in), UINT64_MAX >> shift);
	assert_int_equal(cursor_left(&in), 0);
}

TEST(build_ids_match_when_padded_or_cut_by_perf)
{
	static const char long_id[] = "0123456789abcdefghijklmnopqrstuv",
			  padded_id[20] = "01234567";
	struct build_id none = {0}, whole = build_id_from(long_id, 32);
	struct build_id cut = build_id_from(long_id, 20), brief = build_id_from(long_id, 8);
	struct build_id padded = build_id_from(padded_id, 20), other = whole;
	other.bytes[31] ^= 1;
	assert_true(build_id_matches(&whole, &cut) && build_id_matches(&padded, &brief));
	assert_false(build_id_matches(&brief, &cut) || build_id_matches(&whole, &other));
	assert_false(build_id_matches(&none, &none));
	struct build_id_text hex = build_id_text(&brief);
	assert_string_equal(hex.text, "3031323334353637");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_little_endian),
		cmocka_unit_test(a_failure_sticks_and_keeps_its_place),
		cmocka_unit_test(a_part_ends_where_it_was_cut),
		cmocka_unit_test(sizes_do_not_wrap_around),
		cmocka_unit_test(leb128),
		cmocka_unit_test(uleb_of_every_width_is_read_as_written),
		cmocka_unit_test(build_ids_match_when_padded_or_cut_by_perf),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
