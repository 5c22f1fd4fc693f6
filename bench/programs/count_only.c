/*
 * The floor for converting a recording of `pgokit record`: one thread reads it, and raises a
 * counter for each branch. It keeps no keys, and knows nothing of processes, ranges or binaries.
 */
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* In words. A sample has its header, address, process, time and period; then a chain, if any. */
enum { HEADER_WORDS = 13, DATA_OFFSET = 5, DATA_SIZE = 6, FIXED_WORDS = 5, BLOCK_WORDS = 1 << 14 };

static uint32_t counters[1 << 16];

static void count(const uint64_t *sample, int has_chain)
{
	const uint64_t *at = sample + FIXED_WORDS;
	at += has_chain ? 1 + *at : 0;
	for (uint64_t left = *at++; left > 0; left--, at += 3)
		counters[(at[0] ^ at[1] << 32) * 0x9e3779b97f4a7c15U >> 48]++;
}

int main(int argc, char **argv)
{
	static uint64_t block[BLOCK_WORDS];
	int has_chains = argc == 3 && strcmp(argv[2], "-g") == 0;
	if (argc < 2 || !freopen(argv[1], "r", stdin) ||
	    fread(block, sizeof(*block), HEADER_WORDS, stdin) != HEADER_WORDS ||
	    fseek(stdin, (long)block[DATA_OFFSET], SEEK_SET) != 0)
		return 2;
	for (size_t left = block[DATA_SIZE] / sizeof(*block), held = 0, got = 1; got > 0;
	     left -= got) {
		size_t room = BLOCK_WORDS - held, at = 0;
		got = fread(block + held, sizeof(*block), left < room ? left : room, stdin);
		held += got;
		for (size_t size; at < held && (size = (block[at] >> 48) / sizeof(*block)) > 0 &&
				  size <= held - at;
		     at += size)
			if ((uint32_t)block[at] == PERF_RECORD_SAMPLE)
				count(block + at, has_chains);
		held -= at;
		memmove(block, block + at, held * sizeof(*block));
	}
	uint64_t branches = 0;
	for (size_t i = 0; i < sizeof(counters) / sizeof(*counters); i++)
		branches += counters[i];
	printf("%llu\n", (unsigned long long)branches);
	return 0;
}
