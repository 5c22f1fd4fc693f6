#include "profile/gcda/programs.h"

enum { BUCKETS = 252, BITMAP_WORDS = 8, FIXED_WORDS = 9 + BITMAP_WORDS, WORDS_IN_BUCKET = 5 };
/* Of one object. */
enum { MAX_PROGRAMS = 1 << 14 };

struct bucket {
	uint64_t counters, least, sum;
};

static uint64_t add(struct merging *merging, uint64_t a, uint64_t b)
{
	return add_counts_up_to(merging, a, b, GCDA_MAX_COUNT);
}

static bool push_rank(gcda_rank_vec *ranks, struct gcda_rank rank)
{
	return rank.counters == 0 || vec_push(ranks, rank);
}

/*
 * As in gcov_histogram_merge, the hottest counter of one run is taken for the hottest of the other,
 * and so on down. GCC then rounds to buckets again, which makes its sum depend on the order of
 * runs.
 */
static struct error *add_ranks(gcda_rank_vec *into, const gcda_rank_vec *from,
			       struct merging *merging)
{
	SCOPED(vec_deinit) gcda_rank_vec old = *into;
	*into = (gcda_rank_vec){0};
	const struct gcda_rank past_the_end = {.counters = UINT64_MAX};
	struct gcda_rank a = {0}, b = {0};
	for (size_t next_a = 0, next_b = 0;;) {
		if (a.counters == 0)
			a = next_a++ < old.count ? old.items[next_a - 1] : past_the_end;
		if (b.counters == 0)
			b = next_b++ < from->count ? from->items[next_b - 1] : past_the_end;
		if (next_a > old.count && next_b > from->count)
			return NULL;
		struct gcda_rank sum = {MIN(a.counters, b.counters), add(merging, a.count, b.count),
					add(merging, a.least, b.least)};
		TRY_ALLOC(vec_push(into, sum));
		a.counters -= sum.counters;
		b.counters -= sum.counters;
	}
}

static struct error *add_program(gcda_program_vec *programs, const struct gcda_program *program,
				 struct merging *merging)
{
	size_t at = 0;
	while (at < programs->count && programs->items[at].checksum < program->checksum)
		at++;
	if (at == programs->count || programs->items[at].checksum != program->checksum)
		TRY_ALLOC(vec_insert(programs, at));
	struct gcda_program *sum = &programs->items[at];
	sum->checksum = program->checksum;
	sum->counters = MAX(sum->counters, program->counters);
	sum->runs = add(merging, sum->runs, program->runs);
	sum->run_max = MAX(sum->run_max, program->run_max);
	sum->sum_max = add(merging, sum->sum_max, program->sum_max);
	return add_ranks(&sum->ranks, &program->ranks, merging);
}

struct error *gcda_add_programs(gcda_program_vec *into, const gcda_program_vec *from,
				struct merging *merging)
{
	vec_each(program, from)
		TRY(add_program(into, program, merging));
	return NULL;
}

/* Each bucket's sum is spread evenly over its counters. */
static struct error *read_histogram(struct cursor *record, gcda_rank_vec *ranks)
{
	struct bucket buckets[BITMAP_WORDS * 32];
	size_t count = 0;
	for (size_t i = 0; i < BITMAP_WORDS; i++)
		count += (size_t)__builtin_popcount(cursor_u32(record));
	for (size_t i = 0; i < count; i++) {
		buckets[i].counters = cursor_u32(record);
		buckets[i].least = cursor_u64(record);
		buckets[i].sum = cursor_u64(record);
		if ((buckets[i].least | buckets[i].sum) > GCDA_MAX_COUNT)
			return error_damaged(cursor_offset(record), "the summary is negative");
	}
	while (count-- > 0) {
		struct bucket bucket = buckets[count];
		if (bucket.counters == 0)
			continue;
		uint64_t mean = bucket.sum / bucket.counters, above = bucket.sum % bucket.counters;
		TRY_ALLOC(push_rank(ranks, (struct gcda_rank){above, mean + 1, bucket.least}) &&
			  push_rank(ranks, (struct gcda_rank){bucket.counters - above, mean,
							      bucket.least}));
	}
	return NULL;
}

static void program_deinit(struct gcda_program *program)
{
	vec_deinit(&program->ranks);
}

struct error *gcda_read_program(gcda_program_vec *programs, struct cursor *record)
{
	if (programs->count == MAX_PROGRAMS)
		return error_damaged(cursor_offset(record),
				     "there are more summaries than the limit of %d", MAX_PROGRAMS);
	SCOPED(program_deinit) struct gcda_program program = {.checksum = cursor_u32(record)};
	program.counters = cursor_u32(record);
	program.runs = cursor_u32(record);
	cursor_u64(record); /* the sum of the histogram */
	program.run_max = cursor_u64(record);
	program.sum_max = cursor_u64(record);
	TRY(read_histogram(record, &program.ranks));
	TRY(cursor_error(record, "the summary"));
	return add_program(programs, &program, &(struct merging){0});
}

void gcda_scale_programs(gcda_program_vec *programs, struct merging *merging, struct weight weight)
{
	vec_each(program, programs) {
		program->runs = weigh(merging, program->runs, weight, GCDA_MAX_COUNT);
		program->sum_max = weigh(merging, program->sum_max, weight, GCDA_MAX_COUNT);
		vec_each(rank, &program->ranks) {
			rank->count = weigh(merging, rank->count, weight, GCDA_MAX_COUNT);
			rank->least = weigh(merging, rank->least, weight, GCDA_MAX_COUNT);
		}
	}
}

/* As gcov_histo_index: four buckets for each power of two. */
static size_t bucket_of(uint64_t count)
{
	if (count < 4)
		return count;
	size_t exponent = 63 - (size_t)__builtin_clzll(count);
	return 4 * (exponent - 1) + (count >> (exponent - 2) & 3);
}

void gcda_put_program(struct writer *out, const struct gcda_program *program)
{
	struct bucket buckets[BUCKETS] = {0};
	uint32_t bitmap[BITMAP_WORDS] = {0}, words = FIXED_WORDS;
	uint64_t total = 0;
	vec_each(rank, &program->ranks) {
		size_t index = bucket_of(rank->least);
		struct bucket *bucket = &buckets[index];
		uint64_t sum = MIN(saturating_multiply(rank->counters, rank->count),
				   GCDA_MAX_COUNT - total);
		words += bucket->counters ? 0 : WORDS_IN_BUCKET;
		bitmap[index / 32] |= 1U << index % 32;
		bucket->least = bucket->counters ? MIN(bucket->least, rank->least) : rank->least;
		bucket->counters += rank->counters;
		bucket->sum += sum;
		total += sum;
	}
	const uint32_t start[] = {GCOV_TAG_PROGRAM_SUMMARY, words, program->checksum,
				  program->counters, (uint32_t)MIN(program->runs, UINT32_MAX)};
	put_bytes(out, start, sizeof(start));
	put_u64(out, total);
	put_u64(out, program->run_max);
	put_u64(out, program->sum_max);
	put_bytes(out, bitmap, sizeof(bitmap));
	for (const struct bucket *bucket = buckets; bucket < buckets + BUCKETS; bucket++) {
		if (bucket->counters == 0)
			continue;
		put_u32(out, (uint32_t)MIN(bucket->counters, UINT32_MAX));
		put_u64(out, bucket->least);
		put_u64(out, bucket->sum);
	}
}

void gcda_programs_deinit(gcda_program_vec *programs)
{
	vec_each(program, programs)
		program_deinit(program);
	vec_deinit(programs);
}
