/* Makes its files in the current folder. */
#include "base/folder.h"
#include "base/lines.h"
#include "base/writer.h"
#include "unit.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

enum { SIZE = 700000 };

static uint8_t content[SIZE], packed[2 * SIZE], found[SIZE];

static int make_content(void **state)
{
	(void)state;
	uint64_t seed = 3;
	for (size_t i = 0; i < SIZE; i++)
		content[i] = (uint8_t)(i / 100000 % 2 ? 'a' : next_random(&seed) % 16);
	return 0;
}

static void store(const char *path, const void *bytes, size_t size)
{
	SCOPED(writer_deinit) struct writer out = {0};
	assert_ok(writer_open(&out, path));
	put_bytes(&out, bytes, size);
	assert_ok(writer_commit(&out));
}

static void assert_holds(const char *path, const void *bytes, size_t size)
{
	SCOPED(stream_close) struct stream in = {0};
	size_t got;
	assert_ok(stream_open(&in, path));
	assert_ok(stream_read(&in, found, SIZE, &got));
	assert_int_equal(got, size);
	assert_memory_equal(found, bytes, size);
}

TEST(a_file_is_replaced_at_commit_and_not_before)
{
	store("kept", "old", 3);
	struct writer out;
	assert_ok(writer_open(&out, "kept"));
	put_bytes(&out, content, SIZE);
	assert_holds("kept", "old", 3);
	writer_deinit(&out);
	assert_holds("kept", "old", 3);
	glob_t leftovers;
	assert_int_equal(glob(".pgokit*", 0, NULL, &leftovers), GLOB_NOMATCH);
}

TEST(replacing_follows_links_and_keeps_permissions)
{
	struct stat status;
	store("target", "old", 3);
	require(chmod("target", 0640) == 0 && symlink("target", "link") == 0);
	store("link", "new", 3);
	assert_holds("target", "new", 3);
	require(stat("target", &status) == 0);
	assert_int_equal(status.st_mode & ACCESSPERMS, 0640);
	assert_error(writer_check_is_not_input("link", "target"), FINDING_USAGE, "also an input");
}

/* So too when a killed run with the same process id, as in a container, has left its own. */
TEST(a_new_folder_passes_over_a_temporary_name_that_is_taken)
{
	SCOPED(new_folder_deinit) struct new_folder first = {0};
	SCOPED(new_folder_deinit) struct new_folder second = {0};
	assert_ok(new_folder_open(&first, "first"));
	assert_ok(new_folder_open(&second, "second/"));
	assert_ok(new_folder_commit(&second));
	assert_true(is_folder("second") && !is_folder("first"));
}

TEST(patches_reach_flushed_and_buffered_bytes)
{
	SCOPED(writer_deinit) struct writer out = {0};
	assert_ok(writer_open(&out, "patched"));
	put_u32(&out, UINT32_MAX);
	put_bytes(&out, content + 4, SIZE - 12);
	put_u64(&out, UINT64_MAX);
	assert_int_equal(writer_offset(&out), SIZE);
	writer_patch(&out, SIZE - 8, content + SIZE - 8, 8);
	writer_patch(&out, 0, content, 4);
	assert_ok(writer_commit(&out));
	assert_holds("patched", content, SIZE);
}

static size_t pack(enum compression compression)
{
	if (compression == COMPRESSION_NONE)
		return (size_t)((uint8_t *)mempcpy(packed, content, SIZE) - packed);
	if (compression == COMPRESSION_ZSTD)
		return ZSTD_compress(packed, sizeof(packed), content, SIZE, 1);
	z_stream state = {.next_in = content,
			  .avail_in = SIZE,
			  .next_out = packed,
			  .avail_out = sizeof(packed)};
	int window = MAX_WBITS + (compression == COMPRESSION_GZIP ? 16 : 0);
	require(deflateInit2(&state, 1, Z_DEFLATED, window, 8, Z_DEFAULT_STRATEGY) == Z_OK);
	require(deflate(&state, Z_FINISH) == Z_STREAM_END && deflateEnd(&state) == Z_OK);
	return state.total_out;
}

TEST(decompression_in_pieces_of_any_size)
{
	uint64_t seed = 4;
	for (enum compression method = COMPRESSION_ZLIB; method <= COMPRESSION_ZSTD; method++) {
		struct cursor all = cursor_over(packed, pack(method), 0);
		struct decompressor *decompressor = decompressor_create(method);
		size_t done = 0, room, written;
		while (cursor_left(&all) > 0) {
			assert_false(decompressor_is_finished(decompressor));
			size_t size = 1 + next_random(&seed) % 50;
			struct cursor piece = cursor_take(&all, MIN(size, cursor_left(&all)));
			do {
				uint8_t out[300];
				room = 1 + next_random(&seed) % sizeof(out);
				assert_ok(decompress(decompressor, &piece, out, room, &written));
				require(done + written <= SIZE &&
					!memcmp(out, content + done, written));
				done += written;
			} while (written == room);
			assert_int_equal(cursor_left(&piece), 0);
		}
		assert_int_equal(done, SIZE);
		assert_true(decompressor_is_finished(decompressor));
		decompressor_destroy(decompressor);
	}
}

TEST(streams_seek_both_ways_however_they_are_stored)
{
	static const enum compression methods[] = {COMPRESSION_NONE, COMPRESSION_GZIP,
						   COMPRESSION_ZSTD};
	static const size_t offsets[] = {0, 600000, 3, 15, 16, 65530, SIZE - 7, SIZE + 9, 17};
	for (size_t method = 0; method < ARRAY_SIZE(methods); method++) {
		store("stored", packed, pack(methods[method]));
		SCOPED(stream_close) struct stream in = {0};
		assert_ok(stream_open(&in, "stored"));
		assert_memory_equal(in.head, content, STREAM_PEEK_SIZE);
		for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
			size_t got, start = MIN(offsets[i], SIZE);
			assert_ok(stream_seek(&in, offsets[i]));
			assert_ok(stream_read(&in, found, 70000, &got));
			assert_int_equal(got, MIN(70000, SIZE - start));
			assert_memory_equal(found, content + start, got);
		}
		assert_false(in.cut_short);
	}
}

TEST(lines_lose_their_endings)
{
	static const char text[] = "\xef\xbb\xbfone \t\r\n\n two\nthree";
	static const char *const expected[] = {"one", "", " two", "three"};
	store("lines", text, strlen(text));
	SCOPED(stream_close) struct stream in = {0};
	SCOPED(lines_deinit) struct lines lines = {.stream = &in};
	const char *line;
	assert_ok(stream_open(&in, "lines"));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		assert_ok(lines_next(&lines, &line));
		assert_string_equal(line, expected[i]);
		assert_int_equal(lines.number, i + 1);
		assert_int_equal(lines.is_unterminated, i == 3);
	}
	assert_ok(lines_next(&lines, &line));
	assert_null(line);
}

TEST(an_endless_line_is_refused)
{
	SCOPED(stream_close) struct stream in = {0};
	SCOPED(lines_deinit) struct lines lines = {.stream = &in};
	const char *line;
	assert_ok(stream_open(&in, "/dev/zero"));
	assert_error(lines_next(&lines, &line), FINDING_DAMAGED, "line 1 is longer than the limit");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_is_replaced_at_commit_and_not_before),
		cmocka_unit_test(replacing_follows_links_and_keeps_permissions),
		cmocka_unit_test(a_new_folder_passes_over_a_temporary_name_that_is_taken),
		cmocka_unit_test(patches_reach_flushed_and_buffered_bytes),
		cmocka_unit_test(decompression_in_pieces_of_any_size),
		cmocka_unit_test(streams_seek_both_ways_however_they_are_stored),
		cmocka_unit_test(lines_lose_their_endings),
		cmocka_unit_test(an_endless_line_is_refused),
	};
	return cmocka_run_group_tests(tests, make_content, NULL);
}
