/* Graphs and weights of the functions in flow_functions.S, whose instructions are numbered. */
#include "base/writer.h"
#include "flow/edges.h"
#include "flow/weigh.h"
#include "unit.h"

#include <link.h>

extern const char diamond[], loop_with_call[], else_jump[], tail_calls[], switch_table[], locked[];

static struct warnings warnings;
static struct image image = {.warnings = &warnings};
static struct flow_function function = {.image = &image};
static trace_vec traces;

static int note_load_bias(struct dl_phdr_info *program, size_t size UNUSED, void *bias)
{
	*(uint64_t *)bias = program->dlpi_addr;
	return 1;
}

static void load(const char *code)
{
	uint64_t bias = 0;
	dl_iterate_phdr(note_load_bias, &bias);
	const struct symbol *symbol = symbols_function_at(&image.symbols, (uintptr_t)code - bias);
	require(symbol);
	assert_ok(flow_load(&function, symbol, NULL));
	traces.count = 0;
	function.usage = (struct range_usage){0};
}

static uint64_t at(size_t instruction)
{
	require(instruction < function.code.instructions.count);
	return function.code.instructions.items[instruction].address;
}

/* Each block is "FIRST=COUNT", and each edge a sign for its kind, a first instruction, a count. */
static void assert_graph(const char *expected)
{
	SCOPED(writer_deinit) struct writer text = {0};
	vec_each(block, &function.blocks) {
		put_format(&text, "%s%u", block->first ? " | " : "", block->first);
		if (block->count)
			put_format(&text, "=%" PRIu64, block->count);
		for (uint32_t i = block->first_edge; i < block->end_edge; i++) {
			const struct flow_edge *edge = &function.edges.items[i];
			put_format(&text, " %c", "jcf"[edge->kind]);
			if (edge->to == NO_BLOCK)
				put_text(&text, "out");
			else
				put_decimal(&text, function.blocks.items[edge->to].first);
			if (edge->count)
				put_format(&text, "=%" PRIu64, edge->count);
		}
	}
	assert_string_equal(writer_text(&text), expected);
}

static void assert_blocks(const char *code, unsigned reasons, const char *expected)
{
	load(code);
	assert_ok(graph_build(&function, reasons));
	assert_graph(expected);
}

static void add_trace(uint64_t from, enum instruction_kind kind, size_t first, size_t last,
		      uint64_t count)
{
	require(vec_push(&traces, (struct trace){from, at(first), at(last), count, .kind = kind}));
}

static void weigh(void)
{
	require(sort_traces(&traces));
	graph_note_traces(&function, &traces);
	assert_ok(graph_build(&function, BLOCKS_OF_BOLT));
	assert_ok(weigh_ranges(&function, &traces));
}

TEST(jumps_come_before_fall_throughs)
{
	assert_blocks(diamond, BLOCKS_OF_BOLT, "0 j4 f2 | 2 j5 | 4 f5 | 5");
}

TEST(a_call_ends_no_block)
{
	assert_blocks(loop_with_call, BLOCKS_OF_BOLT, "0 f1 | 1 j1 f4 | 4");
}

TEST(bolt_keeps_a_jump_with_the_conditional_jump_before_it)
{
	assert_blocks(else_jump, BLOCKS_OF_BOLT, "0 j3 j4 | 3 f4 | 4");
	assert_blocks(else_jump, BLOCKS_OF_DIRECT_JUMPS, "0 j3 f2 | 2 j4 | 3 f4 | 4");
}

TEST(tail_calls_leave_the_function)
{
	assert_blocks(tail_calls, BLOCKS_OF_BOLT, "0 jout f2 | 2 jout");
}

TEST(a_jump_table_gives_each_case_once)
{
	assert_blocks(switch_table, BLOCKS_OF_BOLT, "0 j8 f2 | 2 c6 c7 | 6 f7 | 7 f8 | 8");
	assert_blocks(switch_table, BLOCKS_OF_DIRECT_JUMPS, "0 j8 f2 | 2 | 6 f8 | 8");
}

TEST(what_jumps_into_a_block_did_not_fall_into_it)
{
	load(diamond);
	add_trace(1, INSTRUCTION_CALL, 0, 1, 30);
	add_trace(at(1), INSTRUCTION_CONDITIONAL_JUMP, 4, 5, 30);
	add_trace(1, INSTRUCTION_CALL, 0, 3, 70);
	add_trace(at(3), INSTRUCTION_JUMP, 5, 5, 70);
	weigh();
	assert_graph("0=100 j4 f2=70 | 2=70 j5 | 4=30 f5=30 | 5=100");
	assert_int_equal(function.usage.used, 200);
}

TEST(a_block_counts_once_though_a_call_cuts_its_ranges)
{
	load(loop_with_call);
	add_trace(1, INSTRUCTION_CALL, 0, 1, 1);
	add_trace(1, INSTRUCTION_RETURN, 2, 3, 9);
	add_trace(at(3), INSTRUCTION_CONDITIONAL_JUMP, 1, 1, 9);
	add_trace(1, INSTRUCTION_RETURN, 2, 4, 1);
	weigh();
	assert_graph("0=1 f1=1 | 1=10 j1 f4=1 | 4=1");
}

TEST(a_range_cannot_run_through_a_jump)
{
	load(diamond);
	add_trace(1, INSTRUCTION_CALL, 0, 5, 8);
	weigh();
	assert_graph("0 j4 f2 | 2 j5 | 4 f5 | 5");
	assert_int_equal(function.usage.impossible, 8);
	assert_false(function.has_run);
}

TEST(edges_weigh_blocks_and_decisions)
{
	load(diamond);
	struct sorted_edges edges = {0};
	struct edge given[] = {{0, at(0), 100, 0},
			       {at(1), at(2), 70, 0},
			       {at(1), at(4), 30, 0},
			       {at(3), at(5), 70, 0},
			       {at(4), at(5), 30, 0}};
	for (size_t i = 0; i < ARRAY_SIZE(given); i++)
		require(vec_push(&edges.by_source, given[i]) &&
			vec_push(&edges.by_target, given[i]));
	traffic_vec traffic = {0};
	struct share found = {0};
	assert_ok(find_traffic(&function, &edges, &traffic, &found));
	assert_ok(weigh_traffic(&function, &edges, &traffic));
	assert_graph("0=100 j4=30 f2=70 | 2=70 j5 | 4=30 f5 | 5=100");
	assert_int_equal(found.part, found.whole);
	vec_deinit(&traffic);
	vec_deinit(&edges.by_source);
	vec_deinit(&edges.by_target);
}

TEST(bolt_has_an_instruction_after_a_lock_prefix)
{
	load(locked);
	assert_int_equal(bolt_find_instruction(&function.code, at(1) + 1), 1);
	assert_int_equal(bolt_find_instruction(&function.code, at(1) + 2), NO_INSTRUCTION);
}

static int open_self(void **state UNUSED)
{
	assert_ok(image_open(&image, "/proc/self/exe", WITH_SYMBOLS));
	assert_ok(image_load_symbols(&image));
	return 0;
}

static int close_self(void **state UNUSED)
{
	vec_deinit(&traces);
	flow_function_deinit(&function);
	image_close(&image);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(jumps_come_before_fall_throughs),
		cmocka_unit_test(a_call_ends_no_block),
		cmocka_unit_test(bolt_keeps_a_jump_with_the_conditional_jump_before_it),
		cmocka_unit_test(tail_calls_leave_the_function),
		cmocka_unit_test(a_jump_table_gives_each_case_once),
		cmocka_unit_test(what_jumps_into_a_block_did_not_fall_into_it),
		cmocka_unit_test(a_block_counts_once_though_a_call_cuts_its_ranges),
		cmocka_unit_test(a_range_cannot_run_through_a_jump),
		cmocka_unit_test(edges_weigh_blocks_and_decisions),
		cmocka_unit_test(bolt_has_an_instruction_after_a_lock_prefix),
	};
	return cmocka_run_group_tests(tests, open_self, close_self);
}
