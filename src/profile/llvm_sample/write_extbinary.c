#include "base/pieces.h"
#include "profile/llvm_names.h"
#include "profile/llvm_sample/extbinary.h"
#include "profile/llvm_sample/name_table.h"
#include "profile/llvm_sample/write.h"

#include <zlib.h>

/* In the order in which a reader needs them. */
enum part { SUMMARY, NAMES, CONTEXTS, FUNCTION_OFFSETS, FUNCTIONS, SYMBOL_LIST, METADATA, PARTS };

enum { ENTRIES_PER_PIECE = 32 };

struct encoder {
	struct sample_profile *profile;
	struct profile_listing listing;
	struct name_table names;
	struct writer parts[PARTS];
	uint64_t flags[PARTS];
	number_vec sizes; /* of each entry in the section of functions */
};

static void encoder_deinit(struct encoder *encoder)
{
	profile_listing_deinit(&encoder->listing);
	name_table_deinit(&encoder->names);
	vec_deinit(&encoder->sizes);
	for (size_t i = 0; i < PARTS; i++)
		writer_deinit(&encoder->parts[i]);
}

static void set_flags(struct encoder *encoder)
{
	const struct sample_profile *profile = encoder->profile;
	uint64_t *flags = encoder->flags;
	if (profile->is_flow_sensitive)
		flags[SUMMARY] |= SUMMARY_FLOW_SENSITIVE;
	if (profile->is_partial)
		flags[SUMMARY] |= SUMMARY_PARTIAL;
	if (profile->has_vtables)
		flags[SUMMARY] |= SUMMARY_VTABLES;
	if (profile->has_unique_suffixes)
		flags[NAMES] |= NAMES_UNIQUE_SUFFIX;
	if (profile->has_attributes)
		flags[METADATA] |= METADATA_ATTRIBUTES;
	if (profile->is_probe_based)
		flags[METADATA] |= METADATA_CHECKSUMS;
	if (profile->is_preinlined) {
		flags[SUMMARY] |= SUMMARY_PREINLINED;
		flags[METADATA] |= METADATA_ATTRIBUTES;
	}
	if (profile->has_full_contexts) {
		flags[SUMMARY] |= SUMMARY_FULL_CONTEXTS;
		flags[METADATA] |= METADATA_ATTRIBUTES;
		flags[FUNCTION_OFFSETS] |= OFFSETS_ORDERED;
	}
}

static struct error *encode_summary(struct encoder *encoder)
{
	struct sample_summary summary;
	TRY(profile_summarise(encoder->profile, &summary));
	struct writer *out = &encoder->parts[SUMMARY];
	put_uleb(out, summary.lines.total);
	put_uleb(out, summary.lines.max_count);
	put_uleb(out, summary.max_head);
	put_uleb(out, summary.lines.sites);
	put_uleb(out, summary.functions);
	put_uleb(out, SUMMARY_CUTOFFS);
	for (size_t i = 0; i < SUMMARY_CUTOFFS; i++) {
		const struct summary_entry *entry = &summary.lines.entries[i];
		put_uleb(out, entry->cutoff);
		put_uleb(out, entry->min_count);
		put_uleb(out, entry->sites);
	}
	return NULL;
}

static struct error *encode_names(struct encoder *encoder, bool use_md5)
{
	TRY(name_table_add_profile(&encoder->names, encoder->profile));
	TRY(name_table_number(&encoder->names));

	struct writer *out = &encoder->parts[NAMES];
	put_uleb(out, encoder->names.sorted.count);
	vec_each(name, &encoder->names.sorted) {
		if (encoder->profile->has_md5_names)
			put_u64(out, strtoull(*name, NULL, 10));
		else if (use_md5)
			put_u64(out, llvm_name_hash(*name));
		else
			put_bytes(out, *name, strlen(*name) + 1);
		/* Without this flag, the compiler strips the suffix from its own names. */
		if (strstr(*name, ".__uniq."))
			encoder->flags[NAMES] |= NAMES_UNIQUE_SUFFIX;
	}
	if (use_md5 || encoder->profile->has_md5_names)
		encoder->flags[NAMES] |= NAMES_MD5 | NAMES_FIXED_LENGTH;
	return NULL;
}

static void put_name(const struct encoder *encoder, struct writer *out, const char *name)
{
	put_uleb(out, name_number(&encoder->names, name));
}

static void put_location(struct writer *out, uint64_t location)
{
	put_uleb(out, location_line(location));
	put_uleb(out, location_discriminator(location));
}

/* The end of the run of vtable counts that share the location of the one at `first`. */
static size_t vtable_run_end(const struct function_samples *samples, size_t first)
{
	size_t end = first;
	while (end < samples->vtables.count &&
	       samples->vtables.items[end].location == samples->vtables.items[first].location)
		end++;
	return end;
}

static void put_vtables(const struct encoder *encoder, struct writer *out,
			const struct function_samples *samples)
{
	size_t sites = 0;
	for (size_t i = 0; i < samples->vtables.count; i = vtable_run_end(samples, i))
		sites++;
	put_uleb(out, sites);
	for (size_t i = 0; i < samples->vtables.count;) {
		size_t end = vtable_run_end(samples, i);
		put_location(out, samples->vtables.items[i].location);
		put_uleb(out, end - i);
		for (; i < end; i++) {
			put_name(encoder, out, samples->vtables.items[i].name);
			put_uleb(out, samples->vtables.items[i].count);
		}
	}
}

static void put_contents(const struct encoder *encoder, struct writer *out,
			 const struct function_samples *samples)
{
	put_uleb(out, samples->total);
	put_uleb(out, samples->body.count);
	vec_each(line, &samples->body) {
		put_location(out, line->location);
		put_uleb(out, line->count);
		put_uleb(out, line->targets.count);
		vec_each(target, &line->targets) {
			put_name(encoder, out, target->name);
			put_uleb(out, target->count);
		}
	}
	size_t inlinees = inlinee_count(encoder->profile, samples);
	put_uleb(out, inlinees);
	for (size_t i = 0; i < inlinees; i++) {
		const struct callee *callee = &samples->callees.items[i];
		put_location(out, callee->location);
		put_name(encoder, out, callee->samples->name);
		put_contents(encoder, out, callee->samples);
	}
	if (encoder->profile->has_vtables)
		put_vtables(encoder, out, samples);
}

/* Each frame has the location of its call to the next. */
static void put_frames(const struct encoder *encoder, struct writer *out,
		       const struct profile_entry *entry, uint64_t location, size_t count)
{
	if (entry->caller)
		put_frames(encoder, out, entry->caller, entry->location, count + 1);
	else
		put_uleb(out, count);
	put_name(encoder, out, entry->samples->name);
	put_location(out, location);
}

static void encode_contexts(struct encoder *encoder)
{
	const profile_entry_vec *entries = &encoder->listing.by_name;
	size_t count = encoder->profile->has_full_contexts ? entries->count : 0;
	/* LLVM 13 does not know this section, and steps over it only if it is empty. */
	if (count > 0 || !encoder->profile->is_for_llvm_13)
		put_uleb(&encoder->parts[CONTEXTS], count);
	for (size_t i = 0; i < count; i++)
		put_frames(encoder, &encoder->parts[CONTEXTS], entries->items[i], 0, 1);
}

static void put_identity(const struct encoder *encoder, struct writer *out,
			 const struct profile_entry *entry)
{
	if (encoder->profile->has_full_contexts)
		put_uleb(out, entry->number);
	else
		put_name(encoder, out, entry->samples->name);
}

static void put_metadata(const struct encoder *encoder, struct writer *out,
			 const struct function_samples *samples)
{
	if (encoder->flags[METADATA] & METADATA_CHECKSUMS)
		put_uleb(out, samples->checksum);
	if (encoder->flags[METADATA] & METADATA_ATTRIBUTES)
		put_uleb(out, samples->attributes);
	if (encoder->profile->has_full_contexts)
		return;
	put_uleb(out, samples->callees.count);
	vec_each(callee, &samples->callees) {
		put_location(out, callee->location);
		put_name(encoder, out, callee->samples->name);
		put_metadata(encoder, out, callee->samples);
	}
}

static struct error *put_functions(void *self, UNUSED size_t worker, size_t piece,
				   struct writer *out)
{
	const struct encoder *encoder = self;
	const profile_entry_vec *entries = &encoder->listing.by_name;
	for (size_t i = piece * ENTRIES_PER_PIECE;
	     i < MIN((piece + 1) * ENTRIES_PER_PIECE, entries->count); i++) {
		uint64_t start = writer_offset(out);
		put_uleb(out, entries->items[i]->samples->head);
		put_identity(encoder, out, entries->items[i]);
		put_contents(encoder, out, entries->items[i]->samples);
		encoder->sizes.items[i] = writer_offset(out) - start;
	}
	return NULL;
}

static struct error *put_their_metadata(void *self, UNUSED size_t worker, size_t piece,
					struct writer *out)
{
	const struct encoder *encoder = self;
	const profile_entry_vec *entries = &encoder->listing.by_name;
	for (size_t i = piece * ENTRIES_PER_PIECE;
	     i < MIN((piece + 1) * ENTRIES_PER_PIECE, entries->count); i++) {
		put_identity(encoder, out, entries->items[i]);
		put_metadata(encoder, out, entries->items[i]->samples);
	}
	return NULL;
}

/* In order of name, which lets a reader find all the contexts that one function calls. */
static struct error *encode_functions(struct encoder *encoder)
{
	const profile_entry_vec *entries = &encoder->listing.by_name;
	size_t pieces = pieces_of(entries->count, ENTRIES_PER_PIECE);
	TRY_ALLOC(vec_reset(&encoder->sizes, entries->count));
	TRY(put_pieces(&encoder->parts[FUNCTIONS], pieces, put_functions, encoder));
	if (encoder->flags[METADATA])
		TRY(put_pieces(&encoder->parts[METADATA], pieces, put_their_metadata, encoder));

	struct writer *offsets = &encoder->parts[FUNCTION_OFFSETS];
	put_uleb(offsets, entries->count);
	for (size_t i = 0, offset = 0; i < entries->count; offset += encoder->sizes.items[i++]) {
		put_identity(encoder, offsets, entries->items[i]);
		put_uleb(offsets, offset);
	}
	return NULL;
}

static void encode_symbol_list(struct encoder *encoder)
{
	text_vec *names = &encoder->profile->symbol_list;
	vec_sort(names, compare_text_pointers);
	vec_each(name, names)
		if (name == names->items || *name != name[-1])
			put_bytes(&encoder->parts[SYMBOL_LIST], *name, strlen(*name) + 1);
}

/* An empty section stays so, since readers step over it. */
static struct error *compress_part(struct encoder *encoder, size_t part)
{
	struct writer *section = &encoder->parts[part];
	TRY(writer_error(section));
	size_t size = section->buffer.count;
	if (size == 0)
		return NULL;
	SCOPED(vec_deinit) byte_vec packed = {0};
	uLongf packed_size = compressBound(size);
	TRY_ALLOC(vec_reserve(&packed, packed_size) &&
		  compress(packed.items, &packed_size, section->buffer.items, size) == Z_OK);
	section->buffer.count = 0;
	put_uleb(section, size);
	put_uleb(section, packed_size);
	put_bytes(section, packed.items, packed_size);
	encoder->flags[part] |= SECTION_COMPRESSED;
	return NULL;
}

static struct error *assemble(const struct encoder *encoder, struct writer *out)
{
	static const enum extbinary_section_type types[PARTS] = {
		[SUMMARY] = SECTION_SUMMARY,	 [NAMES] = SECTION_NAMES,
		[CONTEXTS] = SECTION_CONTEXTS,	 [FUNCTION_OFFSETS] = SECTION_FUNCTION_OFFSETS,
		[FUNCTIONS] = SECTION_FUNCTIONS, [SYMBOL_LIST] = SECTION_SYMBOL_LIST,
		[METADATA] = SECTION_METADATA,
	};
	for (size_t i = 0; i < PARTS; i++)
		TRY(writer_error(&encoder->parts[i]));

	put_uleb(out, EXTBINARY_MAGIC);
	put_uleb(out, EXTBINARY_VERSION);
	put_u64(out, PARTS);
	uint64_t offset = writer_offset(out) + PARTS * sizeof(struct extbinary_section);
	for (size_t i = 0; i < PARTS; i++) {
		struct extbinary_section section = {types[i], encoder->flags[i], offset,
						    writer_offset(&encoder->parts[i])};
		put_bytes(out, &section, sizeof(section));
		offset += section.size;
	}
	for (size_t i = 0; i < PARTS; i++)
		put_bytes(out, encoder->parts[i].buffer.items, encoder->parts[i].buffer.count);
	return writer_error(out);
}

struct error *sample_profile_write_extbinary(struct sample_profile *profile,
					     const struct write_options *options,
					     struct writer *out)
{
	SCOPED(encoder_deinit) struct encoder encoder = {.profile = profile};
	TRY(profile_list(profile, &encoder.listing));
	set_flags(&encoder);
	TRY(encode_summary(&encoder));
	TRY(encode_names(&encoder, options->hashes_names));
	encode_contexts(&encoder);
	TRY(encode_functions(&encoder));
	encode_symbol_list(&encoder);
	for (size_t i = 0; i < PARTS && options->compresses; i++)
		TRY(compress_part(&encoder, i));
	return assemble(&encoder, out);
}
