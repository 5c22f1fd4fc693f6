#include "profile/gcc_afdo/write.h"

#include "profile/llvm_sample/listing.h"

enum { WORD = 4 };

/* Interned, and empty for none. NULL without memory. */
static const char *file_of(struct sample_profile *samples, const char *name)
{
	size_t prefix = (size_t)(sample_symbol(samples, name) - name);
	return intern_bytes(&samples->names, name, prefix ? prefix - 1 : 0);
}

struct error *afdo_number_names(struct afdo_profile *profile, struct name_table *names)
{
	/* GCC takes name 0 for none. */
	const char *none = intern(&profile->samples.names, "");
	TRY_ALLOC(none && map_insert(&names->numbers, &none));
	return name_table_number(names);
}

static void put_summary(struct writer *out, const struct sample_summary *summary)
{
	put_u32(out, AFDO_TAG_SUMMARY);
	afdo_put_count(out, summary->lines.total);
	afdo_put_count(out, summary->lines.max_count);
	afdo_put_count(out, summary->max_head);
	put_u64(out, summary->lines.sites);
	put_u64(out, summary->functions);
	put_u64(out, SUMMARY_CUTOFFS);
	for (size_t i = 0; i < SUMMARY_CUTOFFS; i++) {
		put_u32(out, summary->lines.entries[i].cutoff);
		afdo_put_count(out, summary->lines.entries[i].min_count);
		put_u64(out, summary->lines.entries[i].sites);
	}
}

static void put_string(struct writer *out, enum afdo_version version, const char *text)
{
	size_t length = strlen(text), words = length / WORD + 1;
	bool is_in_words = version < AFDO_2;
	put_u32(out, (uint32_t)(is_in_words ? words : length + 1));
	put_bytes(out, text, length);
	put_bytes(out, "\0\0\0", is_in_words ? words * WORD - length : 1);
}

static struct error *put_files(struct writer *out, struct sample_profile *samples,
			       const struct name_table *names, struct name_table *files)
{
	vec_each(name, &names->sorted) {
		const char *file = file_of(samples, *name);
		TRY_ALLOC(file && (!*file || map_insert(&files->numbers, &file)));
	}
	TRY(name_table_number(files));
	put_u32(out, (uint32_t)files->sorted.count);
	vec_each(file, &files->sorted)
		put_string(out, AFDO_3, *file);
	return NULL;
}

static struct error *put_names(struct writer *out, struct sample_profile *samples,
			       enum afdo_version version, const struct name_table *names)
{
	SCOPED(name_table_deinit) struct name_table files = {0};
	if (version >= AFDO_3)
		TRY(put_files(out, samples, names, &files));
	put_u32(out, (uint32_t)names->sorted.count);
	vec_each(name, &names->sorted) {
		put_string(out, version, sample_symbol(samples, *name));
		if (version < AFDO_3)
			continue;
		const char *file = file_of(samples, *name);
		TRY_ALLOC(file);
		put_u32(out, *file ? name_number(&files, file) : AFDO_NO_FILE);
	}
	return writer_error(out);
}

/* Its length is in words, as create_gcov has it. */
static void begin_section(struct writer *out, uint32_t tag, size_t size)
{
	put_u32(out, tag);
	put_u32(out, (uint32_t)((size + WORD - 1) / WORD));
}

struct error *afdo_put_start(struct writer *out, struct afdo_profile *profile,
			     enum afdo_version version, const struct name_table *names,
			     const struct sample_summary *summary)
{
	SCOPED(writer_deinit) struct writer section = {0};
	TRY(put_names(&section, &profile->samples, version, names));
	put_u32(out, AFDO_MAGIC);
	put_u32(out, version == AFDO_704 ? AFDO_704_WORD : version);
	put_u32(out, 0);
	if (version >= AFDO_3)
		put_summary(out, summary);
	begin_section(out, AFDO_TAG_NAMES, section.buffer.count);
	put_bytes(out, section.buffer.items, section.buffer.count);
	return NULL;
}

void afdo_begin_functions(struct writer *out, size_t count, size_t size)
{
	begin_section(out, AFDO_TAG_FUNCTIONS, WORD + size);
	put_u32(out, (uint32_t)count);
}

struct error *afdo_put_end(struct writer *out, const struct afdo_profile *profile)
{
	begin_section(out, AFDO_TAG_MODULES, WORD);
	put_u32(out, 0);
	begin_section(out, AFDO_TAG_WORKING_SETS, AFDO_WORKING_SETS * (WORD + sizeof(uint64_t)));
	for (size_t i = 0; i < AFDO_WORKING_SETS; i++) {
		put_u32(out, profile->working_sets[i].counters);
		put_u64(out, profile->working_sets[i].min_count);
	}
	return writer_error(out);
}

static uint32_t pack_location(uint64_t location)
{
	return location_line(location) << 16 | (location_discriminator(location) & UINT16_MAX);
}

static void put_samples(struct writer *out, const struct name_table *names,
			const struct function_samples *samples)
{
	afdo_put_instance(out, name_number(names, samples->name), samples->body.count,
			  samples->callees.count);
	vec_each(line, &samples->body) {
		afdo_put_line(out, pack_location(line->location), line->targets.count, line->count);
		vec_each(target, &line->targets)
			afdo_put_target(out, name_number(names, target->name), target->count);
	}
	vec_each(callee, &samples->callees) {
		put_u32(out, pack_location(callee->location));
		put_samples(out, names, callee->samples);
	}
}

struct error *afdo_write(struct afdo_profile *profile, enum afdo_version version,
			 struct writer *out)
{
	SCOPED(profile_listing_deinit) struct profile_listing listing = {0};
	SCOPED(name_table_deinit) struct name_table names = {0};
	struct sample_summary summary = {0};
	TRY(profile_list(&profile->samples, &listing));
	TRY(name_table_add_profile(&names, &profile->samples));
	TRY(afdo_number_names(profile, &names));
	if (version >= AFDO_3)
		TRY(profile_summarise(&profile->samples, &summary));

	SCOPED(writer_deinit) struct writer records = {0};
	vec_each(entry, &listing.by_name) {
		const struct function_samples *samples = (*entry)->samples;
		const struct afdo_timestamp *stamp = map_find(&profile->timestamps, &samples->name);
		afdo_put_head(&records, version, samples->head, stamp ? stamp->time : 0);
		put_samples(&records, &names, samples);
	}
	TRY(writer_error(&records));
	TRY(afdo_put_start(out, profile, version, &names, &summary));
	afdo_begin_functions(out, listing.by_name.count, records.buffer.count);
	put_bytes(out, records.buffer.items, records.buffer.count);
	return afdo_put_end(out, profile);
}
