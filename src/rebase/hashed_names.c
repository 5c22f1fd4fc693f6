#include "rebase/hashed_names.h"

#include "binary/probes.h"
#include "fit/stale/function_index.h"
#include "profile/llvm_sample/sum.h"

struct dictionary {
	struct image image;
	struct function_index index;
	struct probes probes; /* their descriptors name the functions that left no code */
};

static void dictionary_deinit(struct dictionary *dictionary)
{
	probes_deinit(&dictionary->probes);
	function_index_deinit(&dictionary->index);
	image_close(&dictionary->image);
}

static const char *look_up(struct sample_profile *profile, const char *number, void *self)
{
	const struct dictionary *dictionary = self;
	uint64_t hash = strtoull(number, NULL, 10);
	const struct known_function *known = map_find(&dictionary->index.known, &hash);
	const struct probe_descriptor *probed = map_find(&dictionary->probes.descriptors, &hash);
	const char *name = known ? known->name : probed ? probed->name : NULL;
	return name ? intern(&profile->names, name) : number;
}

struct error *restore_names(struct sample_profile *profile, const struct revision *old)
{
	SCOPED(warnings_deinit) struct warnings ignored = {0};
	SCOPED(dictionary_deinit)
	struct dictionary dictionary = {.image = {old->image.paths, .warnings = &ignored}};
	struct function_index *index = &dictionary.index;
	index->image = &dictionary.image;
	TRY(image_open(index->image, old->path,
		       WITH_SYMBOLS | (profile->is_probe_based ? WITH_PROBES : 0)));
	TRY(image_load_symbols(index->image));
	vec_each(name, &profile->names.strings) {
		uint64_t hash = strtoull(name->text, NULL, 10);
		TRY(hash ? function_index_want(index, hash, name->text) : NULL);
		TRY_ALLOC(map_insert(&dictionary.probes.descriptors, &hash));
	}
	TRY(function_index_read(index, INDEX_OF_PROFILED_CODE));
	if (index->image->probe_file)
		TRY(probes_read(&dictionary.probes, index->image->probe_file,
				&(struct wanted_probes){0}, &index->texts));
	SCOPED(merging_deinit) struct merging merging = {0};
	profile->has_md5_names = false;
	return profile_rename(&(struct summing){profile, &merging, UINT64_MAX}, look_up,
			      &dictionary);
}
