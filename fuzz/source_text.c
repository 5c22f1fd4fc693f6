/* Two source files, with a form feed between them, to an alignment of their lines. */
#include "rebase/source_text.h"
#include "harness.h"
#include "rebase/align.h"

static struct error *read_elements(const uint8_t *data, size_t size, element_vec *elements)
{
	SCOPED(input_close) struct input input = input_file(data, size);
	SCOPED(stream_close) struct stream in = {0};
	SCOPED(vec_deinit) text_line_vec lines = {0};
	TRY(stream_open(&in, input.path));
	TRY(read_source_text(&in, &lines));
	vec_each(line, &lines)
		TRY_ALLOC(vec_push(elements, (struct element){line->hash, line->traits,
							      .position = (uint32_t)line->number}));
	return NULL;
}

static struct error *align_halves(const uint8_t *data, size_t size)
{
	const uint8_t *middle = memchr(data, '\f', size);
	size_t first = middle ? (size_t)(middle - data) : size / 2;
	SCOPED(vec_deinit) element_vec old = {0}, new = {0};
	SCOPED(vec_deinit) number_vec taken = {0};
	TRY(read_elements(data, first, &old));
	TRY(read_elements(data + first, size - first, &new));
	TRY(align(&old, &new, false));
	vec_each(element, &old)
		TRY_ALLOC(element->new_position == NOWHERE ||
			  vec_push(&taken, element->new_position));
	size_t pairs = taken.count;
	TRY_ALLOC(numbers_sort_unique(&taken));
	/* No line has two partners. */
	REQUIRE(taken.count == pairs);
	return align(&old, &new, true);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	settle(error_fix_damage(align_halves(data, size), "give the source"));
	return 0;
}
