#include "base/blake3.h"

enum { BLOCK_SIZE = 64, CHUNK_SIZE = 1024, ROUNDS = 7 };
enum { CHUNK_START = 1, CHUNK_END = 2, PARENT = 4, ROOT = 8 };

struct chain {
	uint32_t words[8];
};

static const struct chain initial = {{0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f,
				      0x9b05688c, 0x1f83d9ab, 0x5be0cd19}};

/* The words that each round takes from the block. */
static const uint8_t schedule[ROUNDS][16] = {
	{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
	{2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8},
	{3, 4, 10, 12, 13, 2, 7, 14, 6, 5, 9, 0, 11, 15, 8, 1},
	{10, 7, 12, 9, 14, 3, 13, 15, 4, 0, 11, 2, 5, 8, 1, 6},
	{12, 13, 9, 11, 15, 10, 14, 8, 7, 2, 5, 3, 0, 1, 6, 4},
	{9, 14, 11, 5, 8, 12, 15, 1, 13, 3, 0, 10, 2, 6, 4, 7},
	{11, 15, 5, 0, 1, 9, 8, 6, 14, 10, 2, 12, 3, 4, 7, 13},
};

/* These are macros so that they serve both a word and a vector of words. */
#define ROTATE_RIGHT(word, bits) ((word) >> (bits) | (word) << (32 - (bits)))

#define MIX(v, a, b, c, d, x, y)                                                               \
	((v)[a] += (v)[b] + (x), (v)[d] = ROTATE_RIGHT((v)[d] ^ (v)[a], 16), (v)[c] += (v)[d], \
	 (v)[b] = ROTATE_RIGHT((v)[b] ^ (v)[c], 12), (v)[a] += (v)[b] + (y),                   \
	 (v)[d] = ROTATE_RIGHT((v)[d] ^ (v)[a], 8), (v)[c] += (v)[d],                          \
	 (v)[b] = ROTATE_RIGHT((v)[b] ^ (v)[c], 7))

#define ROUND(v, m, s)                                     \
	(MIX(v, 0, 4, 8, 12, (m)[(s)[0]], (m)[(s)[1]]),    \
	 MIX(v, 1, 5, 9, 13, (m)[(s)[2]], (m)[(s)[3]]),    \
	 MIX(v, 2, 6, 10, 14, (m)[(s)[4]], (m)[(s)[5]]),   \
	 MIX(v, 3, 7, 11, 15, (m)[(s)[6]], (m)[(s)[7]]),   \
	 MIX(v, 0, 5, 10, 15, (m)[(s)[8]], (m)[(s)[9]]),   \
	 MIX(v, 1, 6, 11, 12, (m)[(s)[10]], (m)[(s)[11]]), \
	 MIX(v, 2, 7, 8, 13, (m)[(s)[12]], (m)[(s)[13]]),  \
	 MIX(v, 3, 4, 9, 14, (m)[(s)[14]], (m)[(s)[15]]))

/* With a sanitizer's checks in every copy, unrolling takes the compiler half a minute. */
#ifdef __SANITIZE_ADDRESS__
#define UNROLL_ROUNDS
#else
#define UNROLL_ROUNDS _Pragma("GCC unroll 7")
#endif

static struct chain compress(struct chain chain, const void *block, size_t size, uint64_t counter,
			     uint32_t flags)
{
	uint32_t m[16] = {0}, v[16] = {[12] = (uint32_t)counter,
				       (uint32_t)(counter >> 32),
				       (uint32_t)size,
				       flags};
	memcpy(m, block, size);
	memcpy(v, chain.words, sizeof(chain.words));
	memcpy(v + 8, initial.words, sizeof(initial.words) / 2);
	UNROLL_ROUNDS
	for (size_t round = 0; round < ROUNDS; round++)
		ROUND(v, m, schedule[round]);
	for (size_t i = 0; i < ARRAY_SIZE(chain.words); i++)
		chain.words[i] = v[i] ^ v[i + 8];
	return chain;
}

static struct chain hash_chunk(const uint8_t *bytes, size_t size, uint64_t number,
			       uint32_t last_flags)
{
	struct chain chain = initial;
	uint32_t flags = CHUNK_START;
	for (; size > BLOCK_SIZE; bytes += BLOCK_SIZE, size -= BLOCK_SIZE, flags = 0)
		chain = compress(chain, bytes, BLOCK_SIZE, number, flags);
	return compress(chain, bytes, size, number, flags | CHUNK_END | last_flags);
}

/* The left subtree takes the largest power of two of chunks that leaves something for the right. */
static struct chain hash_tree(const uint8_t *bytes, size_t size, uint64_t first_chunk,
			      uint32_t flags)
{
	if (size <= CHUNK_SIZE)
		return hash_chunk(bytes, size, first_chunk, flags);
	size_t left = CHUNK_SIZE;
	while (left < size - left)
		left *= 2;
	const struct chain halves[] = {
		hash_tree(bytes, left, first_chunk, 0),
		hash_tree(bytes + left, size - left, first_chunk + left / CHUNK_SIZE, 0)};
	return compress(initial, halves, sizeof(halves), 0, PARENT | flags);
}

uint64_t blake3_64(const void *bytes, size_t size)
{
	struct chain hash = hash_tree(bytes, size, 0, ROOT);
	return (uint64_t)hash.words[1] << 32 | hash.words[0];
}

typedef uint32_t lanes __attribute__((vector_size(BLAKE3_LANES * sizeof(uint32_t))));

/* Sets the lane's part of the block at `offset`, and of the state. Gives whether it is the last. */
static ALWAYS_INLINE bool load_lane(const struct blake3_job *job, size_t lane, size_t offset,
				    lanes *m, lanes *v)
{
	uint32_t words[16] = {0};
	size_t size = MIN(job->size - offset, BLOCK_SIZE);
	bool is_last = job->size - offset <= BLOCK_SIZE;
	if (size == BLOCK_SIZE)
		memcpy(words, (const uint8_t *)job->bytes + offset, BLOCK_SIZE);
	else
		memcpy(words, (const uint8_t *)job->bytes + offset, size);
#pragma GCC unroll 16
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		m[i][lane] = words[i];
	v[14][lane] = (uint32_t)size;
	v[15][lane] = (offset == 0 ? CHUNK_START : 0U) | (is_last ? CHUNK_END | ROOT : 0U);
	return is_last;
}

/* Each lane hashes one job of a single chunk. `busy` has a bit for each. */
static ALWAYS_INLINE void hash_lanes(struct blake3_job *jobs, unsigned busy)
{
	lanes m[16] = {0}, v[16] = {0};
	for (size_t i = 0; i < ARRAY_SIZE(initial.words); i++)
		v[i] += initial.words[i];
	for (size_t offset = 0; busy; offset += BLOCK_SIZE) {
		unsigned ending = 0;
		for (size_t lane = 0; lane < BLAKE3_LANES; lane++)
			if (busy >> lane & 1)
				ending |= (unsigned)load_lane(&jobs[lane], lane, offset, m, v)
					  << lane;
		for (size_t i = 0; i < 4; i++)
			v[8 + i] = (lanes){0} + initial.words[i];
		v[12] = v[13] = (lanes){0};
		UNROLL_ROUNDS
		for (size_t round = 0; round < ROUNDS; round++)
			ROUND(v, m, schedule[round]);
		for (size_t i = 0; i < ARRAY_SIZE(initial.words); i++)
			v[i] ^= v[i + 8];
		for (size_t lane = 0; lane < BLAKE3_LANES; lane++)
			if (ending >> lane & 1)
				jobs[lane].hash = (uint64_t)v[1][lane] << 32 | v[0][lane];
		busy &= ~ending;
	}
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void hash_lanes_with_avx2(struct blake3_job *jobs,
								 unsigned busy)
{
	hash_lanes(jobs, busy);
}
#endif

void blake3_64_together(struct blake3_job *jobs, size_t count)
{
	unsigned busy = 0;
	for (size_t lane = 0; lane < count; lane++) {
		if (jobs[lane].size <= CHUNK_SIZE)
			busy |= 1U << lane;
		else
			jobs[lane].hash = blake3_64(jobs[lane].bytes, jobs[lane].size);
	}
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2")) {
		hash_lanes_with_avx2(jobs, busy);
		return;
	}
#endif
	hash_lanes(jobs, busy);
}
