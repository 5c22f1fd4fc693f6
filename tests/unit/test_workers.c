#include "base/pieces.h"
#include "base/string_pool.h"
#include "base/workers.h"
#include "unit.h"

#include <stdio.h>

enum { WORKERS = 5, ITEMS = 20000, NAMES = 100 };

struct job {
	struct string_pool pool;
	const char *names[ITEMS];
	int calls[ITEMS];
};

static struct error *name_item(void *shared, size_t worker, size_t index)
{
	struct job *job = shared;
	char name[32];
	(void)snprintf(name, sizeof(name), "%zu", index % NAMES);
	job->names[index] = intern(&job->pool, name);
	job->calls[index]++;
	return worker < WORKERS ? NULL : error_new(FINDING_LIMIT, "worker %zu", worker);
}

TEST(each_index_is_worked_once_and_a_pool_can_be_shared)
{
	static struct job job;
	assert_ok(workers_for(WORKERS, 0, name_item, &job));
	assert_ok(workers_for(WORKERS, ITEMS, name_item, &job));
	for (size_t i = 0; i < ITEMS; i++)
		require(job.calls[i] == 1 && job.names[i] == job.names[i % NAMES]);
	assert_int_equal(job.pool.strings.count, NAMES);
	string_pool_deinit(&job.pool);
}

static struct error *fail_from_two_on(void *shared, size_t number)
{
	((bool *)shared)[number] = true;
	return number < 2 ? NULL : error_new(FINDING_LIMIT, "number %zu", number);
}

TEST(all_workers_run_and_the_lowest_failure_is_given)
{
	bool ran[WORKERS] = {0};
	assert_error(workers_run(WORKERS, fail_from_two_on, ran), FINDING_LIMIT, "number 2");
	assert_null(memchr(ran, false, sizeof(ran)));
}

static struct error *fail_from_index_two_on(void *shared, size_t worker, size_t index)
{
	(void)worker;
	return fail_from_two_on(shared, index);
}

TEST(a_failure_ends_a_loop)
{
	bool ran[WORKERS] = {0};
	assert_error(workers_for(1, WORKERS, fail_from_index_two_on, ran), FINDING_LIMIT,
		     "number 2");
	assert_false(ran[3]);
}

/* Fails at the index that `self` points to. */
static struct error *put_index(void *self, UNUSED size_t worker, size_t index, struct writer *piece)
{
	put_u64(piece, index);
	return index == *(size_t *)self ? error_new(FINDING_LIMIT, "piece %zu", index) : NULL;
}

TEST(pieces_come_out_in_order_and_none_after_a_failure)
{
	SCOPED(workers_restore) size_t former = workers_limit(WORKERS);
	for (size_t failing = ITEMS / 2; failing <= ITEMS; failing += ITEMS / 2) {
		SCOPED(writer_deinit) struct writer out = {0};
		struct error *error = put_pieces(&out, ITEMS, put_index, &failing);
		size_t count = out.buffer.count / sizeof(uint64_t);
		require(failing < ITEMS ? error && count <= failing : !error && count == ITEMS);
		error_destroy(error);
		for (size_t i = 0; i < count; i++)
			require(vec_key_at(out.buffer.items, i * sizeof(uint64_t)) == i);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pieces_come_out_in_order_and_none_after_a_failure),
		cmocka_unit_test(each_index_is_worked_once_and_a_pool_can_be_shared),
		cmocka_unit_test(all_workers_run_and_the_lowest_failure_is_given),
		cmocka_unit_test(a_failure_ends_a_loop),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
