/* A .gcda file followed by its .gcno file, to coverage. */
#include "profile/gcda/cover.h"

#include "harness.h"

static struct error *cover(const uint8_t *data, size_t data_size, size_t notes_size)
{
	SCOPED(gcda_object_deinit) struct gcda_object object = {0};
	SCOPED(gcno_deinit) struct gcno_notes notes = {0};
	SCOPED(coverage_deinit) struct coverage coverage = {0};
	/* Of the exact size, so that a read past the end is seen. */
	notes.bytes.items = malloc(notes_size);
	TRY_ALLOC(notes.bytes.items);
	memcpy(notes.bytes.items, data + data_size, notes_size);
	notes.bytes.count = notes_size;
	TRY(gcno_parse(&notes));
	if (data_size > 0)
		TRY(gcda_parse(&object, data, data_size));
	SCOPED(gcda_races_deinit) struct gcda_races races = {0};
	size_t stale = 0;
	return gcda_cover_object(&object, &notes, &coverage, &stale, &races);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *notes = memmem(data, size, "oncg", 4);
	if (!notes)
		return 0;
	struct error *error = cover(data, (size_t)(notes - data), (size_t)(data + size - notes));
	REQUIRE(!error || error->fix || error_is_damage(error));
	error_destroy(error);
	return 0;
}
