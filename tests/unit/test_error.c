#include "unit.h"

#include <errno.h>

TEST(places_pile_up_before_the_message)
{
	struct error *error = error_fix(error_new(FINDING_DAMAGED, "%d%%", 5), "try %s", "again");
	error = error_at(error_at(error, "line %d", 7), "%s", "a%sb");
	require(error);
	assert_string_equal(error->message, "a%sb: line 7: 5%");
	assert_string_equal(error->fix, "try again");
	assert_true(error_is_damage(error));
	error_destroy(error);
	assert_null(error_at(NULL, "place"));
}

TEST(the_shared_error_is_never_changed)
{
	struct error *error = error_at(error_fix(error_no_memory(), "a fix"), "a place");
	require(error == error_no_memory());
	assert_string_equal(error->message, "out of memory");
	error_destroy(error);
}

TEST(errno_gives_a_cause_and_a_remedy)
{
	errno = EACCES;
	struct error *error = error_from_errno("open", "perf.data");
	assert_non_null(strstr(error->fix, "permissions"));
	assert_error(error, FINDING_IO, "cannot open perf.data: Permission denied");
	errno = ENOMEM;
	assert_ptr_equal(error_from_errno("open", "perf.data"), error_no_memory());
}

TEST(repeated_warnings_are_counted)
{
	SCOPED(warnings_deinit) struct warnings warnings = {0};
	for (int i = 0; i < 5; i++)
		assert_ok(warn(&warnings, error_new(i % 2 ? FINDING_TRUNCATED : FINDING_SKIPPED,
						    "number %d", i)));
	assert_ptr_equal(warn(&warnings, error_no_memory()), error_no_memory());
	require(warnings.list.count == 2);
	assert_string_equal(warnings.list.items[0]->message, "number 0");
	assert_int_equal(warnings.list.items[0]->repeats, 2);
	assert_int_equal(warnings.list.items[1]->repeats, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(places_pile_up_before_the_message),
		cmocka_unit_test(the_shared_error_is_never_changed),
		cmocka_unit_test(errno_gives_a_cause_and_a_remedy),
		cmocka_unit_test(repeated_warnings_are_counted),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
