#include "base/string_pool.h"
#include "base/workers.h"
#include "unit.h"

struct pair {
	uint64_t order, key;
};

TEST(vec_inserts_and_removes)
{
	SCOPED(vec_deinit) VEC(char) text = {0};
	require(vec_append(&text, "", 0) && vec_append(&text, "acxxd", 5) && vec_push(&text, '\0'));
	char *inserted = vec_insert(&text, 1);
	require(inserted && *inserted == 0);
	*inserted = 'b';
	vec_remove(&text, 3, 2);
	assert_string_equal(text.items, "abcd");
	require(vec_reset(&text, 3) && text.count == 3);
	assert_memory_equal(text.items, "\0\0", 3);
}

TEST(vec_refuses_sizes_that_overflow)
{
	SCOPED(vec_deinit) number_vec numbers = {0};
	require(vec_push(&numbers, 7));
	assert_false(vec_reserve(&numbers, SIZE_MAX));
	assert_false(vec_reserve(&numbers, SIZE_MAX / 8 + 1));
	require(numbers.count == 1 && numbers.items[0] == 7);
}

static int compare_pairs(const void *left, const void *right)
{
	const struct pair *a = left, *b = right;
	return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->order, b->order);
}

TEST(sort_by_is_a_stable_sort)
{
	static const uint64_t masks[] = {0, 3, 0xff00ff, 0x8000000000000100, UINT64_MAX};
	uint64_t seed = 1;
	for (size_t round = 0; round < 200; round++) {
		SCOPED(vec_deinit) VEC(struct pair) ours = {0};
		SCOPED(vec_deinit) VEC(struct pair) expected = {0};
		uint64_t mask = masks[round % ARRAY_SIZE(masks)];
		for (size_t i = 0; i < round * round / 16; i++)
			require(vec_push(&ours, (struct pair){i, next_random(&seed) & mask}));
		require(vec_append(&expected, ours.items, ours.count));
		vec_sort(&expected, compare_pairs);
		require(vec_sort_by(&ours, key));
		assert_memory_equal(ours.items, expected.items, ours.count * sizeof(struct pair));
		require(vec_push(&ours, (struct pair){0}));
	}
}

TEST(threads_sort_as_one_does)
{
	static const uint64_t masks[] = {1, 0xff00ff, UINT64_MAX};
	uint64_t seed = 1;
	for (size_t round = 0; round < ARRAY_SIZE(masks); round++) {
		SCOPED(vec_deinit) VEC(struct pair) by_key = {0};
		SCOPED(vec_deinit) VEC(struct pair) compared = {0};
		for (size_t i = 0; i < 30000 + round; i++)
			require(vec_push(&by_key,
					 (struct pair){i, next_random(&seed) & masks[round]}));
		SCOPED(vec_deinit) VEC(struct pair) expected = {0};
		require(vec_append(&expected, by_key.items, by_key.count) &&
			vec_append(&compared, by_key.items, by_key.count));
		qsort(expected.items, expected.count, sizeof(struct pair), compare_pairs);

		SCOPED(workers_restore) size_t former = workers_limit(5);
		require(vec_sort_by(&by_key, key));
		vec_sort(&compared, compare_pairs);
		assert_memory_equal(by_key.items, expected.items,
				    expected.count * sizeof(struct pair));
		assert_memory_equal(compared.items, expected.items,
				    expected.count * sizeof(struct pair));
	}
}

TEST(sets_of_numbers)
{
	for (uint64_t count = 0; count < 40; count++) {
		SCOPED(vec_deinit) number_vec evens = {0};
		for (uint64_t i = 2 * count; i-- > 0;)
			require(vec_push(&evens, i % count * 2));
		require(numbers_sort_unique(&evens));
		assert_int_equal(evens.count, count);
		for (uint64_t key = 0; key <= 2 * count; key++)
			assert_int_equal(numbers_below(&evens, key), (key + 1) / 2);
		assert_int_equal(numbers_below(&evens, UINT64_MAX), count);
	}
}

struct tally {
	struct tally_key {
		uint32_t words[3]; /* not a whole number of the words that are hashed */
	} key;
	uint32_t count;
};

TEST(map_keeps_entries_in_order_of_insertion)
{
	enum { KEYS = 5000 };
	SCOPED(map_deinit) MAP(struct tally) map = {0};
	struct tally_key absent = {{1, 2, KEYS}};
	assert_null(map_find(&map, &absent));
	for (int life = 0; life < 2; life++) {
		for (uint32_t i = 0; i < 3 * KEYS; i++) {
			struct tally_key key = {{1, 2, i % KEYS}};
			struct tally *tally = map_insert(&map, &key);
			require(tally == &map.items[i % KEYS]);
			assert_int_equal(tally->count++, i / KEYS);
		}
		assert_int_equal(map.count, KEYS);
		assert_null(map_find(&map, &absent));
		map_clear(&map);
	}
}

TEST(arena_gives_zeroed_aligned_separate_memory)
{
	SCOPED(arena_deinit) struct arena arena = {0};
	uint64_t seed = 2;
	for (size_t i = 0; i < 500; i++) {
		size_t size = i % 50 == 1 ? 100 * KIB : next_random(&seed) % 999 * (i > 0);
		uint8_t *bytes = arena_alloc(&arena, size);
		require(bytes && (uintptr_t)bytes % 8 == 0);
		for (size_t at = 0; at < size; at++)
			require(bytes[at]++ == 0);
	}
}

TEST(pool_gives_equal_strings_one_address)
{
	SCOPED(string_pool_deinit) struct string_pool pool = {0};
	const char *name = intern(&pool, "name");
	assert_string_equal(name, "name");
	assert_ptr_equal(intern_bytes(&pool, "names", 4), name);
	assert_ptr_equal(string_pool_find(&pool, "names", 4), name);
	assert_null(string_pool_find(&pool, "names", 5));
	assert_string_equal(intern(&pool, ""), "");
}

TEST(pool_tells_apart_strings_of_one_hash)
{
	SCOPED(string_pool_deinit) struct string_pool pool = {0};
	require(hash_bytes("a\0", 2) == hash_bytes("a", 1));
	const char *longer = intern_bytes(&pool, "a\0", 2), *shorter = intern(&pool, "a");
	assert_ptr_not_equal(longer, shorter);
	assert_ptr_equal(intern(&pool, "a"), shorter);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(vec_inserts_and_removes),
		cmocka_unit_test(vec_refuses_sizes_that_overflow),
		cmocka_unit_test(sort_by_is_a_stable_sort),
		cmocka_unit_test(threads_sort_as_one_does),
		cmocka_unit_test(sets_of_numbers),
		cmocka_unit_test(map_keeps_entries_in_order_of_insertion),
		cmocka_unit_test(arena_gives_zeroed_aligned_separate_memory),
		cmocka_unit_test(pool_gives_equal_strings_one_address),
		cmocka_unit_test(pool_tells_apart_strings_of_one_hash),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
