#include "profile/llvm_sample/tally.h"

#include "profile/llvm_sample/entries.h"
#include "profile/llvm_sample/sum.h"

struct function_samples *sample_tally_function(const char *name)
{
	struct string_header *header = string_header(name);
	if (!header->value)
		header->value = samples_create(name);
	return header->value;
}

/* Most contexts start in one function, so it is each context that is locked, and not its tree. */
static struct error *absorb_context(struct sample_tally *tally, const struct summing *summing,
				    struct function_samples *into, struct function_samples *from)
{
	pthread_mutex_t *lock = &tally->locks[hash_mix(0, (uintptr_t)into) % TALLY_SHARDS].mutex;
	size_t at = 0;
	struct error *error = NULL;
	for (size_t i = 0; i < from->callees.count && !error; i++) {
		struct callee callee = from->callees.items[i];
		struct function_samples *known = NULL;
		from->callees.items[i].samples = NULL;
		pthread_mutex_lock(lock);
		if (samples_seek_callee(into, callee.location, callee.samples->name, &at))
			known = into->callees.items[at].samples;
		else if (!samples_insert_callee(into, at, callee.location, callee.samples))
			error = error_no_memory();
		pthread_mutex_unlock(lock);
		if (known)
			error = absorb_context(tally, summing, known, callee.samples);
	}
	if (error || from->is_placeholder) {
		samples_destroy(from);
		return error;
	}
	from->callees.count = 0;
	pthread_mutex_lock(lock);
	error = samples_absorb_lazily(summing, into, from);
	pthread_mutex_unlock(lock);
	return error;
}

struct error *sample_tally_absorb(struct sample_tally *tally, const struct addition *addition,
				  struct sample_profile *file, struct function_samples *samples)
{
	struct summing summing = {file, addition->merging, UINT64_MAX};
	if (addition->weight.numerator != addition->weight.denominator)
		samples_scale(&summing, samples, addition->weight);
	struct string_header *header = string_header(samples->name);
	if (file->has_full_contexts) {
		void *known = NULL;
		return atomic_compare_exchange_strong(&header->value, &known, samples)
			       ? NULL
			       : absorb_context(tally, &summing, known, samples);
	}
	pthread_mutex_t *lock = sample_tally_lock(tally, samples->name);
	struct error *error = NULL;
	pthread_mutex_lock(lock);
	if (header->value)
		error = samples_absorb_lazily(&summing, header->value, samples);
	else
		header->value = samples;
	pthread_mutex_unlock(lock);
	return error;
}

struct error *sample_tally_take(struct sample_tally *tally, struct sample_profile *profile)
{
	struct string_pool *names = sample_tally_names(tally, profile);
	vec_each(name, &names->strings) {
		struct string_header *header = string_header(name->text);
		if (!header->value)
			continue;
		struct named_function *function = map_insert(&profile->functions, &name->text);
		TRY_ALLOC(function);
		function->samples = atomic_exchange(&header->value, NULL);
	}
	memcpy(&profile->names, names, sizeof(*names));
	memset(names, 0, sizeof(*names));
	profile_close_indexes(profile);
	return NULL;
}

void sample_tally_deinit(void *self)
{
	struct sample_tally *tally = self;
	for (size_t sort = 0; sort < 4; sort++) {
		struct string_pool *names = &tally->names[sort / 2][sort % 2];
		vec_each(name, &names->strings)
			samples_destroy(string_header(name->text)->value);
		string_pool_deinit(names);
	}
	string_pool_deinit(&tally->symbols);
}
