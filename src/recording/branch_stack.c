#include "recording/branch_stack.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { MAX_LENGTH_OF_REPEATED_LOOP = 4096 };

/* Intel's processors may record the newest branch twice. Only a loop can really do that. */
static bool repeats_newest_branch(const struct perf_sample *sample)
{
	if (sample->branch_count < 2)
		return false;
	struct perf_branch newest = branch_at(sample->branches, 0),
			   next = branch_at(sample->branches, 1);
	return newest.from == next.from && newest.to == next.to &&
	       newest.from - newest.to > MAX_LENGTH_OF_REPEATED_LOOP;
}

/* In user mode, BRBE has an exception without a target, then its return without a source. */
static bool resumes_after_exception(const struct perf_sample *sample, size_t index)
{
	if (index + 1 >= sample->branch_count)
		return false;
	struct perf_branch back = branch_at(sample->branches, index),
			   away = branch_at(sample->branches, index + 1);
	return !back.from && !away.to && away.from &&
	       (back.to == away.from || back.to == away.from + AARCH64_INSTRUCTION_SIZE);
}

static ALWAYS_INLINE bool is_on_wrong_path(struct perf_branch entry)
{
	return (entry.flags & PERF_BRANCH_SPECULATION_MASK) == PERF_BRANCH_WRONG_PATH;
}

/* Around `address`: a target's mapping, or else a stretch without any where nothing is special. */
static ALWAYS_INLINE struct mapping region_at(const struct perf_sample *sample, bool in_kernel,
					      uint64_t address)
{
	struct mapping region =
		address_space_region(in_kernel ? sample->kernel_space : sample->space, address);
	if (region.target && (region.target->kind != IMAGE_PROGRAM) == in_kernel)
		return region;
	uint64_t start = MAX(region.start, 1);
	uint64_t end = in_kernel ? region.end : MIN(region.end, (uint64_t)INT64_MAX + 1);
	return (struct mapping){start, MAX(start, end), 0, NULL};
}

static ALWAYS_INLINE bool holds(struct mapping region, uint64_t address)
{
	return address - region.start < region.end - region.start;
}

static ALWAYS_INLINE uint32_t offset_in(struct mapping region, uint64_t address)
{
	return region.target ? (uint32_t)(address - region.start + region.offset) : OUTSIDE;
}

#ifdef __x86_64__

typedef uint64_t four_words __attribute__((vector_size(32), aligned(1)));
typedef uint32_t four_fields __attribute__((vector_size(16), aligned(1)));
_Static_assert(sizeof(struct branch) == 3 * sizeof(uint32_t), "an entry's words become its fields");

/* The three vectors that hold four entries. */
/* clang-format off */
#define FOUR_ENTRIES(address, flags) \
	{{address, address, flags, address}, {address, flags, address, address}, {flags, address, address, flags}}
/* clang-format on */

/*
 * As locate_run in a target's mapping, four entries at a time. A word is in order if, less its
 * origin, it is at most its limit: the two flags of a wrong path wrap around to the very top.
 */
__attribute__((target("avx2"))) static size_t locate_by_fours(const struct mapping *region,
							      const uint8_t *entries, size_t count,
							      struct branch *branches)
{
	const uint64_t sign = 1ULL << 63; /* AVX2 compares only signed numbers */
	const uint64_t start = region->start ^ sign,
		       last = (region->end - region->start - 1) ^ sign;
	const four_words masks[] =
		FOUR_ENTRIES(UINT64_MAX, PERF_BRANCH_SPECULATION_MASK | PERF_BRANCH_MISPREDICTED);
	const four_words origins[] = FOUR_ENTRIES(start, (PERF_BRANCH_WRONG_PATH + 2) ^ sign);
	const four_words limits[] = FOUR_ENTRIES(last, (UINT64_MAX - 2) ^ sign);
	const four_fields offsets[] = FOUR_ENTRIES((uint32_t)region->offset, 2);
	const __m256i low_halves = _mm256_setr_epi32(0, 2, 4, 6, 0, 0, 0, 0);
	size_t done = 0;
	for (; count - done >= 4; done += 4) {
		const four_words *in =
			(const four_words *)(entries + done * sizeof(struct perf_branch));
		__m256i is_odd = _mm256_setzero_si256();
#pragma GCC unroll 3
		for (size_t i = 0; i < 3; i++) {
			__m256i words = (__m256i)((in[i] & masks[i]) - origins[i]);
			is_odd |= _mm256_cmpgt_epi64(words, (__m256i)limits[i]);
			((four_fields *)&branches[done])[i] =
				offsets[i] +
				(four_fields)_mm256_castsi256_si128(
					_mm256_permutevar8x32_epi32(words, low_halves));
		}
		if (_mm256_movemask_epi8(is_odd))
			break;
	}
	return done;
}

#define HAS_VECTORS __builtin_cpu_supports("avx2")
#else
#define HAS_VECTORS false
#define locate_by_fours(region, entries, count, branches) 0
#endif

/* Nearly all entries come in runs that stay within one region. Gives the length of this one. */
static ALWAYS_INLINE size_t locate_run(struct mapping region, const uint8_t *entries, size_t count,
				       struct branch *branches)
{
	size_t i = region.target && HAS_VECTORS ? locate_by_fours(&region, entries, count, branches)
						: 0;
	for (; i < count; i++) {
		struct perf_branch entry = branch_at(entries, i);
		if (!holds(region, entry.from) || !holds(region, entry.to) ||
		    is_on_wrong_path(entry))
			break;
		branches[i] =
			(struct branch){offset_in(region, entry.from), offset_in(region, entry.to),
					entry.flags & PERF_BRANCH_MISPREDICTED};
	}
	return i;
}

static ALWAYS_INLINE void note_target(struct branch_stack *stack,
				      const struct recording_target *target)
{
	bool is_known = !target;
	vec_each(known, &stack->targets)
		is_known |= *known == target;
	if (!is_known)
		stack->targets.items[stack->targets.count++] = target;
}

static ALWAYS_INLINE void add_stretch(struct branch_stack *stack, struct branch_stretch stretch)
{
	stack->stretches.items[stack->stretches.count++] = stretch;
	stack->branches.count += stretch.count;
	note_target(stack, stretch.to);
}

struct error *branch_stack_locate(struct branch_stack *stack, const struct perf_sample *sample,
				  bool in_kernel)
{
	size_t total = sample->branch_count;
	stack->branches.count = stack->stretches.count = stack->targets.count = 0;
	stack->left_out_kernel = false;
	TRY_ALLOC(vec_reserve(&stack->branches, total) && vec_reserve(&stack->own, total) &&
		  vec_reserve(&stack->stretches, total) && vec_reserve(&stack->targets, 2 * total));
	struct mapping region = region_at(sample, in_kernel, sample->ip);
	for (size_t i = repeats_newest_branch(sample); i < total; i++) {
		const uint8_t *entries = sample->branches + i * sizeof(struct perf_branch);
		struct branch *next = stack->branches.items + stack->branches.count;
		/* Apart, so that each loop is compiled for its case. */
		size_t run =
			region.target
				? locate_run(region, entries, total - i, next)
				: locate_run((struct mapping){region.start, region.end, 0, NULL},
					     entries, total - i, next);
		if (run > 0)
			add_stretch(stack,
				    (struct branch_stretch){region.target, region.target, run});
		i += run;
		if (i == total)
			break;

		struct perf_branch entry = branch_at(entries, run);
		/* An interrupt or a system call comes back to the range that it left. */
		bool is_left_out = is_kernel_address(entry.from | entry.to) && !in_kernel;
		stack->left_out_kernel |= is_left_out;
		if (is_left_out || is_on_wrong_path(entry))
			continue;
		if (!LIKELY(entry.from) && resumes_after_exception(sample, i)) {
			i++;
			continue;
		}
		struct mapping to =
			holds(region, entry.to) ? region : region_at(sample, in_kernel, entry.to);
		region = holds(to, entry.from) ? to : region_at(sample, in_kernel, entry.from);
		next[run] = (struct branch){offset_in(region, entry.from), offset_in(to, entry.to),
					    entry.flags & PERF_BRANCH_MISPREDICTED};
		add_stretch(stack, (struct branch_stretch){region.target, to.target, 1});
		note_target(stack, region.target);
	}
	return NULL;
}

const struct branch *branch_stack_of(struct branch_stack *stack,
				     const struct recording_target *target)
{
	const struct branch *all = stack->branches.items;
	if (stack->targets.count == 1)
		return all;
	struct branch *own = stack->own.items;
	vec_each(stretch, &stack->stretches) {
		uint32_t from = stretch->from == target ? 0 : OUTSIDE,
			 to = stretch->to == target ? 0 : OUTSIDE;
		for (size_t left = stretch->count; left > 0; left--, all++)
			*own++ = (struct branch){all->from | from, all->to | to, all->mispredicted};
	}
	return stack->own.items;
}

void branch_stack_deinit(struct branch_stack *stack)
{
	vec_deinit(&stack->branches);
	vec_deinit(&stack->stretches);
	vec_deinit(&stack->targets);
	vec_deinit(&stack->own);
}
