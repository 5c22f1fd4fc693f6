/* A linker's map. */
#include "optimize/link_map.h"

#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(input_close) struct input input = input_file(data, size);
	SCOPED(link_map_deinit) struct link_map map = {0};
	if (!settle(error_fix_damage(link_map_open(&map, input.path), "link again")))
		return 0;
	vec_each(section, &map.sections) {
		const struct input_section *found = link_map_section_at(&map, section->start);
		REQUIRE(section->object && section->start <= section->end);
		REQUIRE(found ? found->start == section->start : section->start == UINT64_MAX);
	}
	return 0;
}
