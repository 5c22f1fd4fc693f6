/*
 * Sorting a VEC. A large one is first dealt into buckets, between splitters that are drawn from it,
 * and all threads then sort a bucket at a time, within their core's cache.
 */
#include "base/vec.h"
#include "base/workers.h"

enum { BUCKETS = 64, DRAWN_FOR_EACH_BUCKET = 8 };
/* For so few, going through the 256 values of a byte takes longer than moving each into place. */
enum { FEW_ITEMS = 32 };

/* Against sorting by a key. Threads still get only arrays with room for the splitters, twice over.
 */
enum { COST_OF_COMPARING = 4 };

struct sort {
	char *items, *spare;
	size_t count, item_size;
	size_t key_offset;
	int (*compare)(const void *, const void *); /* NULL to sort by the key */
};

static char *item_at(const struct sort *sort, size_t index)
{
	return sort->items + index * sort->item_size;
}

static uint64_t key_of(const struct sort *sort, size_t index)
{
	return vec_key_at(item_at(sort, index), sort->key_offset);
}

static ALWAYS_INLINE void copy_item(char *to, const char *from, size_t size)
{
	if (size % sizeof(uint64_t))
		memcpy(to, from, size);
	else
		for (size_t at = 0; at < size; at += sizeof(uint64_t))
			memcpy(to + at, from + at, sizeof(uint64_t));
}

/* Swaps `items` and `spare`. */
static void distribute_by_byte(struct sort *sort, size_t byte)
{
	const struct sort in = *sort;
	const uint8_t *digits = (const uint8_t *)in.items + in.key_offset + byte;
	size_t places[UINT8_MAX + 1] = {0};
	for (size_t i = 0; i < in.count; i++)
		places[digits[i * in.item_size]]++;
	for (size_t digit = 0, total = 0; digit < ARRAY_SIZE(places); digit++) {
		size_t count = places[digit];
		places[digit] = total;
		total += count;
	}
	for (size_t i = 0; i < in.count; i++)
		copy_item(in.spare + places[digits[i * in.item_size]]++ * in.item_size,
			  item_at(&in, i), in.item_size);
	sort->items = in.spare;
	sort->spare = in.items;
}

/* Keeps equal items in their order. */
static void sort_by_insertion(const struct sort *sort)
{
	for (size_t i = 1; i < sort->count; i++) {
		uint64_t key = key_of(sort, i);
		size_t at = i;
		while (at > 0 && key_of(sort, at - 1) > key)
			at--;
		if (at == i)
			continue;
		memcpy(sort->spare, item_at(sort, i), sort->item_size);
		memmove(item_at(sort, at + 1), item_at(sort, at), (i - at) * sort->item_size);
		memcpy(item_at(sort, at), sort->spare, sort->item_size);
	}
}

/* May swap `items` and `spare`. */
static void sort_on_one_thread(struct sort *sort)
{
	uint64_t varying_bits = 0;
	if (sort->compare)
		qsort(sort->items, sort->count, sort->item_size, sort->compare);
	else if (sort->count <= FEW_ITEMS)
		sort_by_insertion(sort);
	else
		for (size_t i = 1; i < sort->count; i++)
			varying_bits |= key_of(sort, i) ^ key_of(sort, 0);
	for (size_t byte = 0; byte < sizeof(uint64_t); byte++)
		if ((uint8_t)(varying_bits >> 8 * byte))
			distribute_by_byte(sort, byte);
}

struct dealing {
	struct sort sort, drawn;
	uint64_t splitting_keys[BUCKETS];
	uint8_t *buckets; /* of each item */
	/* For each part of the items and each bucket: how many, and then where the next one goes.
	 */
	size_t places[BUCKETS][BUCKETS];
};

static size_t start_of_part(const struct dealing *dealing, size_t part)
{
	return dealing->sort.count * part / BUCKETS;
}

static ALWAYS_INLINE size_t bucket_of(const struct dealing *dealing, const struct sort *sort,
				      size_t index, bool compares)
{
	uint64_t key = compares ? 0 : key_of(sort, index);
	size_t bucket = 0;
#pragma GCC unroll 6
	for (size_t step = BUCKETS / 2; step > 0; step /= 2) {
		size_t at = bucket + step;
		bool is_past = compares ? sort->compare(item_at(sort, index),
							item_at(&dealing->drawn,
								at * DRAWN_FOR_EACH_BUCKET)) >= 0
					: key >= dealing->splitting_keys[at];
		bucket += step * is_past;
	}
	return bucket;
}

static struct error *choose_buckets(void *shared, UNUSED size_t worker, size_t part)
{
	struct dealing *dealing = shared;
	const struct sort sort = dealing->sort;
	uint8_t *buckets = dealing->buckets;
	size_t first = start_of_part(dealing, part), end = start_of_part(dealing, part + 1);
	for (size_t i = first; i < end; i++)
		buckets[i] = (uint8_t)(sort.compare ? bucket_of(dealing, &sort, i, true)
						    : bucket_of(dealing, &sort, i, false));
	for (size_t i = first; i < end; i++)
		dealing->places[part][buckets[i]]++;
	return NULL;
}

static struct error *deal(void *shared, UNUSED size_t worker, size_t part)
{
	struct dealing *dealing = shared;
	const struct sort sort = dealing->sort;
	for (size_t i = start_of_part(dealing, part), end = start_of_part(dealing, part + 1);
	     i < end; i++)
		copy_item(sort.spare +
				  dealing->places[part][dealing->buckets[i]]++ * sort.item_size,
			  item_at(&sort, i), sort.item_size);
	return NULL;
}

static struct error *sort_bucket(void *shared, UNUSED size_t worker, size_t bucket)
{
	const struct dealing *dealing = shared;
	const size_t *ends = dealing->places[BUCKETS - 1];
	size_t first = bucket ? ends[bucket - 1] : 0;
	struct sort own = dealing->sort;
	char *home = item_at(&own, first);
	own.items = own.spare + first * own.item_size;
	own.spare = home;
	own.count = ends[bucket] - first;
	sort_on_one_thread(&own);
	if (own.items != home)
		memcpy(home, own.items, own.count * own.item_size);
	return NULL;
}

/* `spare`, which is not yet in use, holds the splitters. */
static void draw_splitters(struct dealing *dealing)
{
	const struct sort *sort = &dealing->sort;
	struct sort *drawn = &dealing->drawn;
	*drawn = *sort;
	drawn->count = (size_t)BUCKETS * DRAWN_FOR_EACH_BUCKET;
	drawn->items = sort->spare;
	drawn->spare = item_at(drawn, drawn->count);
	for (size_t i = 0; i < drawn->count; i++)
		memcpy(item_at(drawn, i), item_at(sort, sort->count * i / drawn->count),
		       sort->item_size);
	sort_on_one_thread(drawn);
	for (size_t i = 0; i < BUCKETS && !sort->compare; i++)
		dealing->splitting_keys[i] = key_of(drawn, i * DRAWN_FOR_EACH_BUCKET);
}

/* Keeps equal items in their order. False without memory. */
static bool sort_on_threads(struct sort sort, size_t workers)
{
	SCOPED(free_pointer) struct dealing *dealing = calloc(1, sizeof(*dealing));
	SCOPED(free_pointer) char *spare = malloc(sort.count * (sort.item_size + 1));
	if (!dealing || !spare)
		return false;
	prefer_huge_pages(spare, sort.count * sort.item_size);
	dealing->sort = sort;
	dealing->sort.spare = spare;
	dealing->buckets = (uint8_t *)spare + sort.count * sort.item_size;
	draw_splitters(dealing);

	/* None of the steps can fail. */
	error_destroy(workers_for(workers, BUCKETS, choose_buckets, dealing));
	for (size_t bucket = 0, total = 0; bucket < BUCKETS; bucket++)
		for (size_t part = 0; part < BUCKETS; part++) {
			size_t count = dealing->places[part][bucket];
			dealing->places[part][bucket] = total;
			total += count;
		}
	error_destroy(workers_for(workers, BUCKETS, deal, dealing));
	error_destroy(workers_for(workers, BUCKETS, sort_bucket, dealing));
	return true;
}

void vec_sort_raw(struct vec *vec, size_t item_size, int (*compare)(const void *, const void *))
{
	struct sort sort = {vec->items, NULL, vec->count, item_size, .compare = compare};
	size_t workers = workers_worth(COST_OF_COMPARING * vec->count);
	if (vec->count > 1 && (workers == 1 || !sort_on_threads(sort, workers)))
		sort_on_one_thread(&sort);
}

bool vec_sort_by_raw(struct vec *vec, size_t item_size, size_t key_offset)
{
	struct sort sort = {vec->items, NULL, vec->count, item_size, .key_offset = key_offset};
	size_t in_order = 1;
	while (in_order < sort.count && key_of(&sort, in_order - 1) <= key_of(&sort, in_order))
		in_order++;
	if (in_order >= sort.count)
		return true;
	size_t workers = workers_worth(sort.count);
	if (workers > 1)
		return sort_on_threads(sort, workers);

	sort.spare = malloc(sort.count * item_size);
	if (!sort.spare)
		return false;
	prefer_huge_pages(sort.spare, sort.count * item_size);
	sort_on_one_thread(&sort);
	vec->items = sort.items;
	vec->capacity = vec->count;
	free(sort.spare);
	return true;
}
