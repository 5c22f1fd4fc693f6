/* Makes its file in the current folder. */
#include "recording/records.h"
#include "unit.h"

#include <stdio.h>
#include <unistd.h>

enum { RECORDS = 100000, SIZE = sizeof(struct perf_event_header) };

/* As one thread of a pass does. */
static size_t count_records(struct records *records)
{
	size_t count = 0;
	while (!records->is_stopped) {
		struct record_block *block = NULL;
		struct record record;
		if (!records_await_block(records)) {
			assert_ok(records_next(records, &record));
			count += record.block != NULL;
			continue;
		}
		assert_ok(records_take_unread(records, &block));
		require(block);
		assert_ok(record_block_read(block));
		records_have_read(records, block);
	}
	return count;
}

TEST(a_file_that_shrinks_while_it_is_read_is_cut_short)
{
	static const size_t kept[] = {RECORDS - 1, (RECORD_BLOCK_SIZE - MAX_RECORD_SIZE) / SIZE,
				      20000};
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++) {
		FILE *file = fopen("records", "w");
		require(file);
		const struct perf_event_header round = {PERF_RECORD_FINISHED_ROUND, 0, SIZE};
		for (size_t left = RECORDS; left > 0; left--)
			require(fwrite(&round, SIZE, 1, file) == 1);
		require(fclose(file) == 0);

		SCOPED(stream_close) struct stream stream;
		SCOPED(records_deinit) struct records records = {.max_ahead = 1};
		assert_ok(stream_open(&stream, "records"));
		require(truncate("records", (off_t)(kept[i] * SIZE)) == 0);
		records_start(&records, &stream, (uint64_t)RECORDS * SIZE);
		assert_int_equal(count_records(&records), kept[i]);
		require(records.cut_short);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_that_shrinks_while_it_is_read_is_cut_short),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
