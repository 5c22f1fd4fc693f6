#include "profile/gcc_afdo/afdo.h"

/* No GCC below 4 had AutoFDO, so those numbers are free to name the file's own version. */
enum afdo_version afdo_version_for(uint64_t release)
{
	if (release <= AFDO_3)
		return (enum afdo_version)release;
	return release >= 16 ? AFDO_3 : release >= 12 ? AFDO_2 : release >= 5 ? AFDO_1 : AFDO_704;
}

struct error *afdo_note_time(struct afdo_profile *profile, const char *name, uint64_t time)
{
	if (time == 0)
		return NULL;
	struct afdo_timestamp *stamp = map_insert(&profile->timestamps, &name);
	TRY_ALLOC(stamp);
	stamp->time = stamp->time ? MIN(stamp->time, time) : time;
	return NULL;
}

struct error *afdo_absorb(struct afdo_profile *into, struct afdo_profile *from,
			  struct merging *merging)
{
	into->versions |= from->versions;
	into->samples.names_have_files |= from->samples.names_have_files;
	vec_each(stamp, &from->timestamps) {
		const char *name = intern(&into->samples.names, stamp->key);
		TRY_ALLOC(name);
		TRY(afdo_note_time(into, name, stamp->time));
	}
	/* They rest on numbers of instructions that the file lacks, so cannot be computed anew. */
	for (size_t i = 0; i < AFDO_WORKING_SETS; i++) {
		struct afdo_working_set *sum = &into->working_sets[i];
		sum->counters = MAX(sum->counters, from->working_sets[i].counters);
		sum->min_count = add_counts_up_to(merging, sum->min_count,
						  from->working_sets[i].min_count, AFDO_MAX_COUNT);
	}
	return profile_absorb_lazily(&(struct summing){&into->samples, merging, AFDO_MAX_COUNT},
				     &from->samples);
}

static struct error *rename_all(struct afdo_profile *profile, struct merging *merging,
				name_changer *change, void *argument)
{
	SCOPED(map_deinit) __typeof__(profile->timestamps) old = profile->timestamps;
	profile->timestamps.map = (struct map){0};
	vec_each(stamp, &old) {
		const char *name = change(&profile->samples, stamp->key, argument);
		TRY_ALLOC(name);
		TRY(afdo_note_time(profile, name, stamp->time));
	}
	return profile_rename(&(struct summing){&profile->samples, merging, AFDO_MAX_COUNT}, change,
			      argument);
}

static const char *without_file(struct sample_profile *profile, const char *name,
				UNUSED void *unused)
{
	return intern(&profile->names, sample_symbol(profile, name));
}

struct error *afdo_drop_files(struct afdo_profile *profile, struct merging *merging)
{
	TRY(rename_all(profile, merging, without_file, NULL));
	profile->samples.names_have_files = false;
	return NULL;
}

struct namesake {
	const char *key;  /* a symbol */
	const char *name; /* with its file; the symbol itself if it is in several */
};

typedef MAP(struct namesake) namesake_map;

static struct error *note_namesake(struct sample_profile *profile, namesake_map *namesakes,
				   const char *name)
{
	const char *symbol = without_file(profile, name, NULL);
	TRY_ALLOC(symbol);
	if (symbol == name)
		return NULL;
	struct namesake *entry = map_insert(namesakes, &symbol);
	TRY_ALLOC(entry);
	entry->name = !entry->name || entry->name == name ? name : symbol;
	return NULL;
}

static struct error *find_namesakes(struct sample_profile *profile, namesake_map *namesakes,
				    const struct function_samples *samples)
{
	TRY(note_namesake(profile, namesakes, samples->name));
	vec_each(line, &samples->body)
		vec_each(target, &line->targets)
			TRY(note_namesake(profile, namesakes, target->name));
	vec_each(callee, &samples->callees)
		TRY(find_namesakes(profile, namesakes, callee->samples));
	return NULL;
}

static const char *with_file(UNUSED struct sample_profile *profile, const char *name,
			     void *namesakes)
{
	const struct namesake *entry = map_find((namesake_map *)namesakes, &name);
	return entry ? entry->name : name;
}

struct error *afdo_infer_files(struct afdo_profile *profile, struct merging *merging)
{
	if (!profile->samples.names_have_files)
		return NULL;
	SCOPED(map_deinit) namesake_map namesakes = {0};
	vec_each(function, &profile->samples.functions)
		TRY(find_namesakes(&profile->samples, &namesakes, function->samples));
	return rename_all(profile, merging, with_file, &namesakes);
}

struct error *afdo_join_names(struct afdo_profile *profile, text_vec *names)
{
	SCOPED(map_deinit) namesake_map namesakes = {0};
	vec_each(name, names)
		TRY(note_namesake(&profile->samples, &namesakes, *name));
	vec_each(name, names) {
		const char *symbol = without_file(&profile->samples, *name, NULL);
		TRY_ALLOC(symbol);
		*name = with_file(&profile->samples, symbol, &namesakes);
	}
	return NULL;
}

void afdo_profile_deinit(void *model)
{
	struct afdo_profile *profile = model;
	sample_profile_deinit(&profile->samples);
	map_deinit(&profile->timestamps);
}
