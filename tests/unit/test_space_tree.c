#include "recording/files.h"
#include "recording/space_tree.h"
#include "unit.h"

enum { ADDRESSES = 200, VERSIONS = 300 };

/* What each address shows: its offset plus 1, or 0. */
struct version {
	const struct space_node *root;
	uint64_t shown[ADDRESSES];
};

static void assert_shows(const struct version *version)
{
	struct address_space space = {version->root, 0};
	for (uint64_t address = 0; address < ADDRESSES; address++) {
		const struct mapping *found = address_space_find(space, address);
		assert_int_equal(found ? found->offset + (address - found->start) + 1 : 0,
				 version->shown[address]);
		struct mapping region = address_space_region(space, address);
		require(region.start <= address && address < region.end);
		for (uint64_t at = region.start; at < MIN(region.end, ADDRESSES); at++)
			require(!version->shown[at] == !region.target);
	}
}

/* Each version is made from any earlier one, as after a fork, by a few changes in one edition. */
TEST(every_version_stays_as_it_was)
{
	static struct version versions[VERSIONS];
	static struct recording_target target;
	static struct mapped_file file;
	SCOPED(arena_deinit) struct arena arena = {0};
	uint64_t chance = 1;
	for (uint32_t i = 1; i < VERSIONS; i++) {
		struct version *own = &versions[i];
		*own = versions[i - 1 - random_below(&chance, MIN(i, 4))];
		struct space_editor editor = {(struct space_node *)own->root, i, &arena, &chance};
		for (uint64_t left = 1 + random_below(&chance, 4); left > 0; left--) {
			uint64_t start = random_below(&chance, ADDRESSES - 20);
			uint64_t end = start + 1 + random_below(&chance, 20);
			uint64_t offset = random_below(&chance, 1000);
			bool is_hole = random_below(&chance, 4) == 0;
			assert_ok(space_overlay(
				&editor,
				(struct space_node){.mapping = {start, end, offset, &target},
						    .file = is_hole ? NULL : &file}));
			for (uint64_t at = start; at < end; at++)
				own->shown[at] = is_hole ? 0 : offset + (at - start) + 1;
		}
		own->root = editor.root;
	}
	for (size_t i = 0; i < VERSIONS; i++)
		assert_shows(&versions[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_version_stays_as_it_was),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
