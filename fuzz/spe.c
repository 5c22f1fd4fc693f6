/* Arm SPE packets: a reader that gets them in two parts must find what one that has all does. */
#include "harness.h"
#include "recording/spe_packets.h"

static uint64_t digest(struct cursor *in, uint64_t hash)
{
	struct spe_record record;
	for (enum spe_outcome outcome; (outcome = spe_read_record(in, &record)) != SPE_NEED_MORE;)
		if (outcome == SPE_RECORD)
			hash = hash_mix(hash_mix(hash, record.pc),
					record.target ^ record.timestamp ^ record.context);
	REQUIRE(cursor_left(in) <= SPE_MAX_RECORD_SIZE + 2 * sizeof(uint64_t));
	return hash;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor whole = cursor_over(data, size, 0), part = cursor_over(data, size / 2, 0);
	uint64_t first = digest(&part, 1);
	struct cursor rest = cursor_over(part.at, (size_t)(data + size - part.at), 0);
	REQUIRE(digest(&rest, first) == digest(&whole, 1));
	return 0;
}
