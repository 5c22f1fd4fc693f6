#include "convert/layout/order.h"
#include "unit.h"

#define NODES(...) \
	(struct layout_node[]){__VA_ARGS__}, ARRAY_SIZE(((struct layout_node[]){__VA_ARGS__}))
#define EDGES(...) (struct edge[]){__VA_ARGS__}, ARRAY_SIZE(((struct edge[]){__VA_ARGS__}))

static void assert_order(struct error *(*order)(struct layout_graph *), const char *expected,
			 const struct layout_node *nodes, size_t node_count,
			 const struct edge *edges, size_t edge_count)
{
	SCOPED(layout_graph_deinit) struct layout_graph graph = {0};
	require(vec_append(&graph.nodes, nodes, node_count) &&
		vec_append(&graph.edges, edges, edge_count));
	assert_ok(edges_combine(&graph.edges));
	assert_ok(order(&graph));
	assert_int_equal(graph.order.count, strlen(expected));
	for (size_t i = 0; i < graph.order.count; i++)
		assert_int_equal(graph.order.items[i], expected[i] - '0');
}

/* The sizes, counts and orders of propeller_sample, in the test data of google/autofdo. */
TEST(blocks_are_ordered_as_by_googles_tool)
{
	assert_order(
		order_blocks, "0231",
		NODES({0x19, 499148}, {0x10, 163376}, {0x8, 300635}, {0x5, 468687}),
		EDGES({0, 2, 300635, 0}, {0, 1, 156977, 0}, {1, 3, 163376, 0}, {2, 3, 294857, 0}));
	assert_order(order_blocks, "03467125",
		     NODES({0x30, 4}, {0xd, 487952}, {0x24, 499148}, {0x2e, 146571}, {0x1a, 471511},
			   {0x34, 2724}, {0x5, 479675}, {0xe, 487948}),
		     EDGES({0, 1, 4, 0}, {1, 2, 485215, 0}, {2, 4, 313041, 0}, {2, 3, 146563, 0},
			   {3, 4, 146571, 0}, {4, 6, 468789, 0}, {4, 5, 2722, 0}, {5, 6, 2724, 0},
			   {6, 7, 479675, 0}, {7, 1, 487948, 0}));
}

TEST(a_loop_without_a_way_in_is_cut_before_its_first_block)
{
	assert_order(order_blocks, "0132", NODES({8, 0}, {8, 9}, {8, 9}, {8, 9}),
		     EDGES({1, 3, 9, 0}, {3, 2, 9, 0}, {2, 1, 9, 0}));
}

TEST(a_function_follows_its_heaviest_caller)
{
	assert_order(order_functions, "2031", NODES({100, 500}, {100, 10}, {100, 400}, {100, 300}),
		     EDGES({1, 0, 5, 0}, {2, 0, 90, 0}, {0, 3, 50, 0}, {3, 2, 1, 0}));
}

TEST(a_large_cold_callee_does_not_thin_out_its_caller)
{
	assert_order(order_functions, "021", NODES({100, 9000}, {9000, 10}, {100, 50}),
		     EDGES({0, 1, 10, 0}));
}

/* With many arms that each come back to it, one block has edges to every chain. */
TEST(every_block_of_a_huge_switch_is_placed_once)
{
	enum { ARMS = 3000 };
	SCOPED(layout_graph_deinit) struct layout_graph graph = {0};
	uint64_t seed = 1, sum = 0;
	require(vec_reset(&graph.nodes, ARMS));
	for (uint64_t i = 0; i < ARMS; i++) {
		graph.nodes.items[i] = (struct layout_node){next_random(&seed) % 40, i + 1};
		require(i < 2 ||
			(vec_push(&graph.edges, (struct edge){1, i, i, 0}) &&
			 vec_push(&graph.edges,
				  (struct edge){i, 1 + next_random(&seed) % 2 * (i / 2), i, 0})));
	}
	assert_ok(edges_combine(&graph.edges));
	assert_ok(order_blocks(&graph));
	vec_each(node, &graph.order)
		sum += (uint64_t)*node * *node;
	assert_int_equal(graph.order.count, ARMS);
	assert_int_equal(graph.order.items[0], 0);
	assert_int_equal(sum, (uint64_t)(ARMS - 1) * ARMS * (2 * ARMS - 1) / 6);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blocks_are_ordered_as_by_googles_tool),
		cmocka_unit_test(a_loop_without_a_way_in_is_cut_before_its_first_block),
		cmocka_unit_test(a_function_follows_its_heaviest_caller),
		cmocka_unit_test(a_large_cold_callee_does_not_thin_out_its_caller),
		cmocka_unit_test(every_block_of_a_huge_switch_is_placed_once),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
