#include "recording/sample_counter.h"

enum { MAX_LENGTH_IN_FILE = 1 << 28 };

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
	struct mapping recent; /* the region of the last address */
	bool is_in_kernel;
	bool is_point; /* it counts by its own address, not by its branches */
};

static struct view view_of(const struct perf_sample *sample, const struct recording_target *target)
{
	bool is_in_kernel = target->kind != IMAGE_PROGRAM;
	return (struct view){sample, target, is_in_kernel ? sample->kernel_space : sample->space,
			     .is_in_kernel = is_in_kernel};
}

static ALWAYS_INLINE uint32_t translate(struct view *view, uint64_t address)
{
	struct mapping *recent = &view->recent;
	if (!LIKELY(address - recent->start < recent->end - recent->start))
		*recent = address_space_region(view->space, address);
	return recent->target == view->target ? (uint32_t)(address - recent->start + recent->offset)
					      : OUTSIDE;
}

/* An older kernel leaves the signature in a return address of AArch64, above its 48 bits. */
static ALWAYS_INLINE uint32_t translate_frame(struct view *view, uint64_t address)
{
	uint32_t offset = translate(view, address);
	bool may_be_signed = address >> 48 && !(address >> 55);
	return offset == OUTSIDE && may_be_signed ? translate(view, address & ((1ULL << 48) - 1))
						  : offset;
}

/* Markers between a chain's parts look like kernel addresses, and go with the kernel's frames. */
static struct error *translate_chain(struct sample_counter *counter, struct view view)
{
	size_t length = view.sample->chain_length, count = 0;
	counter->chain.count = 0;
	TRY_ALLOC(vec_reserve(&counter->chain, length));
	uint32_t *chain = counter->chain.items;
	const struct perf_sample sample = {.chain = view.sample->chain};
	for (size_t i = 0; i < length; i++)
		if (!is_kernel_address(frame_at(&sample, i)))
			chain[count++] = translate_frame(&view, frame_at(&sample, i));
	counter->chain.count = count;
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
			  const struct sample *sample)
{
	struct target_counts *own = counter_of_view(counter, view);
	TRY_ALLOC(own);
	item_encode_sample(&counter->key, ITEM_CHAINED_SAMPLE, sample);
	return item_table_add_encoded(
		&own->kept, &counter->key,
		(struct item_figures){sample->weight, .in_first_half = weight_in_first_half(
							      view->sample, sample->weight)});
}

static ALWAYS_INLINE struct error *count_branches(struct sample_counter *counter,
						  const struct view *view, struct sample sample)
{
	struct chain_sink unwinder = view->target->unwinder;
	bool keeps_chain = view->target->is_stand_in && !view->is_in_kernel &&
			   counter->options->callers_of_points;
	if ((unwinder.count || keeps_chain) && view->sample->chain_length > 0) {
		TRY(translate_chain(counter, *view));
		sample.chain = counter->chain.items;
		sample.chain_length = counter->chain.count;
	}
	if (keeps_chain && sample.chain_length > 0)
		return keep(counter, view, &sample);
	struct counting *counting = admit(counter, view, &sample);
	TRY_ALLOC(counting);
	return sample.chain_length > 0 ? unwinder.count(unwinder.self, counting, &sample)
				       : cache_add_sample(&counting->cache, &sample);
}

/* Knows a branch by its place in its page and its length, which are the same in every process. */
static struct error *counter_without_binary(struct sample_counter *counter, struct view view,
					    uint64_t weight)
{
	size_t count = 0;
	TRY_ALLOC(vec_reserve(&counter->stack.own, view.sample->branch_count));
	struct branch *branches = counter->stack.own.items;
	for (size_t i = 0; i < view.sample->branch_count; i++) {
		struct perf_branch entry = branch_of(view.sample, i);
		int64_t length = (int64_t)(entry.to - entry.from);
		bool leaves_file = length > MAX_LENGTH_IN_FILE || length < -MAX_LENGTH_IN_FILE;
		if (entry.from || entry.to)
			branches[count++] =
				(struct branch){.from = (uint32_t)(entry.from % (4 * KIB)),
						.to = (uint32_t)(leaves_file ? entry.to % (4 * KIB)
									     : (uint64_t)length)};
	}
	return count ? count_branches(counter, &view,
				      (struct sample){branches, count, .weight = weight})
		     : NULL;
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

static struct error *counter_branches(struct sample_counter *counter,
				      const struct perf_sample *recorded, bool in_kernel,
				      uint64_t weight)
{
	struct branch_stack *stack = &counter->stack;
	TRY(branch_stack_locate(stack, recorded, in_kernel));
	vec_each(target, &stack->targets) {
		struct view view = view_of(recorded, *target);
		TRY(count_branches(counter, &view,
				   (struct sample){branch_stack_of(stack, *target),
						   stack->branches.count, .weight = weight}));
	}
	return NULL;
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

	if (view.target->is_stand_in && recorded->branch_count > 0)
		TRY_ALLOC(vec_push(&counter->chain, WITH_BRANCHES_MARK));

	struct sample sample = {.chain = counter->chain.items,
				.chain_length = counter->chain.count,
				.weight = weight,
				.weight_in_first_half = weight_in_first_half(recorded, weight),
				.periods = saturating_multiply(recorded->period, weight)};
	struct target_counts *own = counter_of_view(counter, &view);
	TRY_ALLOC(own);
	if (!view.target->is_stand_in)
		own->samples += weight;
	else if (sample.chain[0] != OUTSIDE)
		own->own_samples += weight;
	return cache_add_point(&own->counting.cache, &sample);
}

/* All but a whole branch stack. */
static struct error *counts_for(struct sample_counter *counter,
				const struct recording_target *target,
				const struct perf_sample *sample, bool is_point, uint64_t weight)
{
	struct view view = view_of(sample, target);
	if (is_point || (target->is_stand_in && sample->branch_count > 0))
		TRY(counter_point(counter, view, weight));
	return sample->is_from_spe && !is_point ? counter_single_branch(counter, view, weight)
						: NULL;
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
	if (sample->is_from_spe && sample->branch_count > 0)
		TRY(touch(counter, sample, sample->spe.next, &recent));
	for (size_t i = 0; i < sample->chain_length && counter->options->callers_of_points; i++)
		TRY(touch(counter, sample, frame_at(sample, i) - 1, &recent));
	return NULL;
}

struct error *counter_sample(struct sample_counter *counter, const struct perf_sample *sample,
			     uint64_t weight)
{
	const struct recording_options *options = counter->options;
	const struct recording_target *lone = lone_target(options);
	bool is_point = options->use == USE_POINTS ||
			(options->use == USE_EITHER && sample->branch_count == 0);
	if (lone && !lone->path)
		return (is_point ? counter_point_without_binary
				 : counter_without_binary)(counter, view_of(sample, lone), weight);
	bool has_stack = !is_point && !sample->is_from_spe;
	if (lone)
		return has_stack ? counter_branches(counter, sample, lone->kind != IMAGE_PROGRAM,
						    weight)
				 : counts_for(counter, lone, sample, is_point, weight);

	if (!has_stack || options->store) {
		TRY(list_touched_targets(counter, sample));
		vec_each(target, &counter->touched)
			TRY(counts_for(counter, *target, sample, is_point, weight));
	}
	if (!has_stack)
		return NULL;
	TRY(counter_branches(counter, sample, false, weight));
	return counter->stack.left_out_kernel ? counter_branches(counter, sample, true, weight)
					      : NULL;
}
