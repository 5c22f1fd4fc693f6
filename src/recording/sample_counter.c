#include "recording/sample_counter.h"

enum { MAX_LENGTH_IN_FILE = 1 << 28, MAX_LENGTH_OF_REPEATED_LOOP = 4096 };

static ALWAYS_INLINE struct perf_branch branch_at(const uint8_t *entries, size_t index)
{
	const uint8_t *entry = entries + index * sizeof(struct perf_branch);
	return (struct perf_branch){load_number(entry, 8), load_number(entry + 8, 8),
				    load_number(entry + 16, 8)};
}

/* For any sample, where speed matters less. */
static struct perf_branch branch_of(const struct perf_sample *sample, size_t index)
{
	return sample->is_from_spe ? (struct perf_branch){sample->ip, sample->spe.next, 0}
				   : branch_at(sample->branches, index);
}

static uint64_t frame_at(const struct perf_sample *sample, size_t index)
{
	return load_number(sample->chain + index * sizeof(uint64_t), sizeof(uint64_t));
}

/* A sample, as one target sees it. */
struct view {
	const struct perf_sample *sample;
	const struct recording_target *target;
	struct address_space space;
	struct mapping recent; /* the one that matched last */
	bool is_in_kernel;
	bool is_point; /* it counts by its own address, not by its branches */
};

static ALWAYS_INLINE uint32_t translate(struct view *view, uint64_t address)
{
	struct mapping *recent = &view->recent;
	if (!LIKELY(address - recent->start < recent->end - recent->start)) {
		const struct mapping *mapping = address_space_find(view->space, address);
		if (!mapping || mapping->target != view->target)
			return OUTSIDE;
		*recent = *mapping;
	}
	return (uint32_t)(address - recent->start + recent->offset);
}

/* An older kernel leaves the signature in a return address of AArch64, above its 48 bits. */
static uint32_t translate_frame(struct view *view, uint64_t address)
{
	uint32_t offset = translate(view, address);
	bool may_be_signed = address >> 48 && !(address >> 55);
	return offset == OUTSIDE && may_be_signed ? translate(view, address & ((1ULL << 48) - 1))
						  : offset;
}

/* Markers between a chain's parts look like kernel addresses, and go with the kernel's frames. */
static struct error *translate_chain(struct sample_counter *counter, struct view view)
{
	counter->chain.count = 0;
	for (size_t i = 0; i < view.sample->chain_length; i++)
		if (!is_kernel_address(frame_at(view.sample, i)))
			TRY_ALLOC(vec_push(&counter->chain,
					   translate_frame(&view, frame_at(view.sample, i))));
	return NULL;
}

/*
 * By content, so that the halves do not depend on the threads. The samples of one stop resemble
 * each other, and would make the halves look alike if they were parted.
 */
static uint64_t weight_in_first_half(const struct perf_sample *sample, uint64_t weight)
{
	uint64_t seed = hash_mix(sample->is_from_stop ? 0 : sample->ip, 1);
	return (weight + (hash_mix(seed, sample->time) >> 32 & 1)) / 2;
}

static struct target_counts *counter_of_view(struct sample_counter *counter,
					     const struct view *view)
{
	return counts_of_event(counter, view->sample->event, view->is_point, view->target);
}

/* Gives where to count the sample, or NULL without memory. */
static struct counting *admit(struct sample_counter *counter, const struct view *view,
			      struct sample *sample)
{
	sample->weight_in_first_half = weight_in_first_half(view->sample, sample->weight);
	struct target_counts *own = counter_of_view(counter, view);
	if (own)
		own->samples += sample->weight;
	return own ? &own->counting : NULL;
}

/* For a stand-in: how the sample is to be counted shows only with the binary and the format. */
static struct error *keep(struct sample_counter *counter, const struct view *view,
			  enum item_kind kind, const struct sample *sample)
{
	struct target_counts *own = counter_of_view(counter, view);
	TRY_ALLOC(own);
	if (kind != ITEM_CHAINED_SAMPLE && sample->chain[0] != OUTSIDE)
		own->own_samples += sample->weight;
	item_encode_sample(&counter->key, kind, sample);
	return item_table_add_encoded(&own->kept, &counter->key,
				      (struct item_figures){sample->weight,
							    .in_first_half = weight_in_first_half(
								    view->sample, sample->weight),
							    .periods = sample->periods});
}

static struct error *count_branches(struct sample_counter *counter, struct view view, size_t count,
				    uint64_t weight)
{
	struct sample sample = {
		.branches = counter->branches.items, .branch_count = count, .weight = weight};
	struct chain_sink unwinder = view.target->unwinder;
	bool keeps_chain = view.target->is_stand_in && !view.is_in_kernel &&
			   counter->options->callers_of_points;
	if (unwinder.count || keeps_chain) {
		TRY(translate_chain(counter, view));
		sample.chain = counter->chain.items;
		sample.chain_length = counter->chain.count;
	}
	if (keeps_chain && sample.chain_length > 0)
		return keep(counter, &view, ITEM_CHAINED_SAMPLE, &sample);
	struct counting *counting = admit(counter, &view, &sample);
	TRY_ALLOC(counting);
	return sample.chain_length > 0 ? unwinder.count(unwinder.self, counting, &sample)
				       : cache_add_sample(&counting->cache, &sample);
}

/* Knows a branch by its place in its page and its length, which are the same in every process. */
static struct error *counter_without_binary(struct sample_counter *counter, struct view view,
					    uint64_t weight)
{
	size_t count = 0;
	for (size_t i = 0; i < view.sample->branch_count; i++) {
		struct perf_branch entry = branch_of(view.sample, i);
		int64_t length = (int64_t)(entry.to - entry.from);
		bool leaves_file = length > MAX_LENGTH_IN_FILE || length < -MAX_LENGTH_IN_FILE;
		if (entry.from || entry.to)
			counter->branches.items[count++] =
				(struct branch){.from = (uint32_t)(entry.from % (4 * KIB)),
						.to = (uint32_t)(leaves_file ? entry.to % (4 * KIB)
									     : (uint64_t)length)};
	}
	return count ? count_branches(counter, view, count, weight) : NULL;
}

/* Likewise by its place in its page. */
static struct error *counter_point_without_binary(struct sample_counter *counter, struct view view,
						  uint64_t weight)
{
	uint32_t place = (uint32_t)(view.sample->ip % (4 * KIB));
	struct sample sample = {.chain = &place, .chain_length = 1, .weight = weight};
	view.is_point = true;
	struct counting *counting = admit(counter, &view, &sample);
	TRY_ALLOC(counting);
	return cache_add_point(&counting->cache, &sample);
}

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

static struct error *counter_single_branch(struct sample_counter *counter, struct view view,
					   uint64_t weight)
{
	const struct perf_sample *recorded = view.sample;
	struct branch branch = {translate(&view, recorded->ip),
				translate(&view, recorded->spe.next),
				recorded->spe.is_mispredicted};
	if (recorded->branch_count == 0 || (branch.from & branch.to) == OUTSIDE ||
	    is_kernel_address(recorded->ip ^ recorded->spe.next))
		return NULL;
	struct sample sample = {&branch, 1, .weight = weight};
	struct counting *counting = admit(counter, &view, &sample);
	TRY_ALLOC(counting);
	return cache_add_ranges(&counting->cache, &sample,
				&(struct range_end){UNTIL_NEXT_BRANCH, NO_CALLERS});
}

static ALWAYS_INLINE bool is_on_wrong_path(struct perf_branch entry)
{
	return (entry.flags & PERF_BRANCH_SPECULATION_MASK) == PERF_BRANCH_WRONG_PATH;
}

/* Nearly all entries come in runs that stay within one mapping. Gives the length of this one. */
static ALWAYS_INLINE size_t translate_run(struct mapping mapping, const uint8_t *entries,
					  size_t count, struct branch *branches)
{
	uint64_t size = mapping.end - mapping.start;
	size_t i = 0;
	for (; i < count; i++) {
		struct perf_branch entry = branch_at(entries, i);
		uint64_t from = entry.from - mapping.start, to = entry.to - mapping.start;
		if (from >= size || to >= size || is_on_wrong_path(entry))
			break;
		branches[i] = (struct branch){(uint32_t)(from + mapping.offset),
					      (uint32_t)(to + mapping.offset),
					      entry.flags & PERF_BRANCH_MISPREDICTED};
	}
	return i;
}

static struct error *counter_branches(struct sample_counter *counter, struct view view,
				      uint64_t weight)
{
	if (view.sample->is_from_spe)
		return counter_single_branch(counter, view, weight);
	struct branch *branches = counter->branches.items;
	size_t count = 0;
	bool in_binary = false;
	const uint8_t *entries = view.sample->branches;
	for (size_t i = repeats_newest_branch(view.sample), total = view.sample->branch_count;
	     i < total; i++) {
		size_t run = translate_run(view.recent, entries + i * sizeof(struct perf_branch),
					   total - i, branches + count);
		in_binary |= run > 0;
		count += run;
		i += run;
		if (i == total)
			break;

		struct perf_branch entry = branch_at(entries, i);
		/* An interrupt or a system call comes back to the range that it left. */
		if ((is_kernel_address(entry.from | entry.to) && !view.is_in_kernel) ||
		    is_on_wrong_path(entry))
			continue;
		if (!LIKELY(entry.from) && resumes_after_exception(view.sample, i)) {
			i++;
			continue;
		}

		struct branch branch = {translate(&view, entry.from), translate(&view, entry.to),
					entry.flags & PERF_BRANCH_MISPREDICTED};
		in_binary |= (branch.from & branch.to) != OUTSIDE;
		branches[count++] = branch;
	}
	return in_binary ? count_branches(counter, view, count, weight) : NULL;
}

/*
 * A chain has a part for the kernel and one for the user's code, and each starts with the place
 * where it was interrupted. That is no return address. In the sample's own part it is no caller
 * either, though with a precise event it lies a little after the sample's address.
 *
 * Any number of frames in other code are one frame OUTSIDE.
 */
static struct error *add_callers(struct sample_counter *counter, struct view *view)
{
	const struct perf_sample *recorded = view->sample;
	bool is_in_kernel = is_kernel_address(recorded->ip), is_first = true, starts_part = true;
	for (size_t i = 0; i < recorded->chain_length &&
			   counter->chain.count <= counter->options->callers_of_points;
	     i++) {
		uint64_t address = frame_at(recorded, i);
		if (address >= PERF_CONTEXT_MAX || (is_kernel_address(address) && !is_in_kernel)) {
			starts_part = true;
			continue;
		}
		bool is_own_place = is_first && is_kernel_address(address) == is_in_kernel;
		/* Text has no markers between the parts. */
		starts_part |= i > 0 && is_kernel_address(address ^ frame_at(recorded, i - 1)) &&
			       !is_kernel_address(address);
		uint32_t call = translate_frame(view, address - !starts_part);
		if (!is_own_place && (call & vec_last(&counter->chain)) != OUTSIDE)
			TRY_ALLOC(vec_push(&counter->chain, call));
		is_first = starts_part = false;
	}
	return NULL;
}

static struct error *counter_point(struct sample_counter *counter, struct view view,
				   uint64_t weight)
{
	const struct perf_sample *recorded = view.sample;
	view.is_point = true;
	counter->chain.count = 0;
	TRY_ALLOC(vec_push(&counter->chain, translate(&view, recorded->ip)));
	TRY(add_callers(counter, &view));
	if (counter->chain.count == 1 && counter->chain.items[0] == OUTSIDE)
		return NULL;

	struct sample sample = {.chain = counter->chain.items,
				.chain_length = counter->chain.count,
				.weight = weight,
				.periods = saturating_multiply(recorded->period, weight)};
	if (view.target->is_stand_in)
		return keep(counter, &view,
			    recorded->branch_count ? ITEM_POINT_WITH_BRANCHES : ITEM_POINT,
			    &sample);
	struct counting *counting = admit(counter, &view, &sample);
	TRY_ALLOC(counting);
	return cache_add_point(&counting->cache, &sample);
}

static struct error *counts_for(struct sample_counter *counter,
				const struct recording_target *target,
				const struct perf_sample *sample, uint64_t weight)
{
	struct view view = {
		.sample = sample, .target = target, .is_in_kernel = target->kind != IMAGE_PROGRAM};
	enum sample_use use = counter->options->use;
	bool is_point = use == USE_POINTS || (use == USE_EITHER && sample->branch_count == 0);
	if (!target->path)
		return is_point ? counter_point_without_binary(counter, view, weight)
				: counter_without_binary(counter, view, weight);
	view.space = view.is_in_kernel ? sample->kernel_space : sample->space;
	if (!view.space.root)
		return NULL;
	translate(&view, sample->ip);
	if (target->is_stand_in && sample->branch_count > 0)
		TRY(counter_point(counter, view, weight));
	return is_point ? counter_point(counter, view, weight)
			: counter_branches(counter, view, weight);
}

static struct error *touch(struct sample_counter *counter, const struct perf_sample *sample,
			   uint64_t address, const struct mapping **recent)
{
	if (*recent && address - (*recent)->start < (*recent)->end - (*recent)->start)
		return NULL;
	*recent = address_space_find(
		is_kernel_address(address) ? sample->kernel_space : sample->space, address);
	if (!*recent)
		return NULL;
	vec_each(known, &counter->touched)
		if (*known == (*recent)->target)
			return NULL;
	TRY_ALLOC(vec_push(&counter->touched, (*recent)->target));
	return NULL;
}

static struct error *list_touched_targets(struct sample_counter *counter,
					  const struct perf_sample *sample)
{
	const struct mapping *recent = NULL;
	counter->touched.count = 0;
	TRY(touch(counter, sample, sample->ip, &recent));
	for (size_t i = 0; i < sample->branch_count; i++) {
		TRY(touch(counter, sample, branch_of(sample, i).from, &recent));
		TRY(touch(counter, sample, branch_of(sample, i).to, &recent));
	}
	for (size_t i = 0; i < sample->chain_length && counter->options->callers_of_points; i++)
		TRY(touch(counter, sample, frame_at(sample, i) - 1, &recent));
	return NULL;
}

struct error *counter_sample(struct sample_counter *counter, const struct perf_sample *sample,
			     uint64_t weight)
{
	TRY_ALLOC(vec_reserve(&counter->branches, sample->branch_count));
	const struct recording_target *lone = lone_target(counter->options);
	if (lone)
		return counts_for(counter, lone, sample, weight);

	TRY(list_touched_targets(counter, sample));
	vec_each(target, &counter->touched)
		TRY(counts_for(counter, *target, sample, weight));
	return NULL;
}
