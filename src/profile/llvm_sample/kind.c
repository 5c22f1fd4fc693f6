#include "profile/llvm_names.h"
#include "profile/llvm_sample/entries.h"
#include "profile/llvm_sample/extbinary.h"
#include "profile/llvm_sample/read.h"
#include "profile/llvm_sample/view.h"
#include "profile/llvm_sample/write.h"
#include "profile/sample_kinds.h"

enum { OLDEST_LLVM = 14, FIRST_LLVM_WITH_VTABLES = 22 };

static bool recognise(const uint8_t *head, size_t size)
{
	return sample_binary_magic(head, size) || is_sample_text(head, size);
}

static struct error *read_into_tally(struct stream *in, void *tally,
				     const struct addition *addition, void *self,
				     struct warnings *warnings)
{
	struct llvm_sample_model *model = self;
	struct sample_profile *profile = &model->profile;
	struct merging repeats = {0};
	struct sample_reading into = {{profile, &repeats, UINT64_MAX}, tally, addition, 0};
	model->magic = sample_binary_magic(in->head, in->head_size);
	struct cursor head = cursor_over(in->head, in->head_size, 0);
	cursor_uleb(&head);
	model->version = model->magic ? cursor_uleb(&head) : 0;
	TRY(model->magic ? sample_profile_read_binary(&into, in, warnings)
			 : sample_profile_read_text(&into, in));
	if (tally) {
		model->is_tallied = into.functions_read > 0 || profile->functions.count > 0;
		vec_each(function, &profile->functions) {
			struct function_samples *samples = function->samples;
			function->samples = NULL;
			TRY(sample_tally_absorb(tally, addition, profile, samples));
		}
		map_deinit(&profile->functions);
	}
	profile_close_indexes(profile);
	return warn_if_saturated(&repeats, FINDING_SATURATED_INPUT, in, warnings);
}

static struct error *read_model(struct stream *in, void *self, struct warnings *warnings)
{
	return read_into_tally(in, NULL, NULL, self, warnings);
}

static void describe(const void *self, struct profile_facts *facts)
{
	const struct llvm_sample_model *model = self;
	const struct sample_profile *profile = &model->profile;
	facts->format = model->magic == BINARY_MAGIC ? "llvm-binary"
			: model->magic		     ? "llvm"
						     : "llvm-text";
	facts->unit = "samples";
	facts->has_hashed_names = profile->has_md5_names;
	struct writer *out = &facts->details;
	/* Overlap then compares a probe profile with a line profile by function. */
	facts->site_scheme = profile->is_probe_based ? "by pseudo probe" : "by line";
	put_text(out, facts->site_scheme);
	put_text(out, profile->has_full_contexts ? ", full contexts" : "");
	put_text(out, profile->is_preinlined ? ", pre-inlined" : "");
	put_text(out, profile->is_flow_sensitive ? ", flow-sensitive discriminators" : "");
	put_text(out, profile->is_partial ? ", partial" : "");
	put_text(out, profile->has_md5_names ? ", MD5 names" : "");
	put_text(out, profile->has_vtables ? ", vtable counts" : "");
	if (profile->symbol_list.count > 0)
		put_format(out, ", a list of %zu symbol%s", profile->symbol_list.count,
			   plural(profile->symbol_list.count));
}

static struct error *scale(void *model, struct merging *merging, struct weight weight)
{
	profile_scale(&(struct summing){model, merging, UINT64_MAX}, weight);
	return NULL;
}

static const char *hash_name(struct sample_profile *profile, const char *name, UNUSED void *unused)
{
	profile->has_unique_suffixes |= strstr(name, ".__uniq.") != NULL;
	return llvm_hashed_name(&profile->names, llvm_name_hash(name));
}

static struct error *hash_names(struct sample_profile *profile, struct merging *merging)
{
	profile->has_md5_names = true;
	return profile_rename(&(struct summing){profile, merging, UINT64_MAX}, hash_name, NULL);
}

static struct error *hash_own_names(void *model)
{
	SCOPED(merging_deinit) struct merging merging = {0};
	return hash_names(model, &merging);
}

static const char *sort_of(const struct sample_profile *profile)
{
	if (profile->has_full_contexts)
		return profile->is_probe_based ? "by pseudo probe, with full contexts"
					       : "by line, with full contexts";
	return profile->is_probe_based ? "by pseudo probe" : "by line";
}

static struct error *merge(void *into_model, void *from_model, struct merging *merging)
{
	struct llvm_sample_model *sum = into_model, *part = from_model;
	struct sample_profile *into = &sum->profile, *from = &part->profile;
	/* A profile without functions is of no sort. */
	if (into->functions.count == 0 && !sum->is_tallied) {
		into->is_probe_based = from->is_probe_based;
		into->has_full_contexts = from->has_full_contexts;
	} else if ((from->functions.count > 0 || part->is_tallied) &&
		   (into->is_probe_based != from->is_probe_based ||
		    into->has_full_contexts != from->has_full_contexts)) {
		return unlike_profiles(sort_of(into), sort_of(from));
	}
	/* The compiler finds a function by its hash, but a hash cannot be turned into a name. */
	if (into->has_md5_names != from->has_md5_names)
		TRY(hash_names(into->has_md5_names ? from : into, merging));

	sum->is_tallied |= part->is_tallied;
	if (sum->magic != part->magic)
		sum->magic = EXTBINARY_MAGIC;
	into->is_flow_sensitive |= from->is_flow_sensitive;
	into->is_preinlined |= from->is_preinlined;
	into->is_partial |= from->is_partial;
	into->has_attributes |= from->has_attributes;
	into->has_vtables |= from->has_vtables;
	into->has_unique_suffixes |= from->has_unique_suffixes;
	return profile_absorb(&(struct summing){into, merging, UINT64_MAX}, from);
}

static struct error *collect_functions(struct sample_tally *tally, bool has_md5_names,
				       struct sample_profile *sum, struct merging *merging)
{
	SCOPED(sample_profile_deinit)
	struct sample_profile part = {.has_full_contexts = sum->has_full_contexts,
				      .has_md5_names = has_md5_names};
	TRY(sample_tally_take(tally, &part));
	if (sum->has_md5_names && !has_md5_names)
		TRY(hash_names(&part, merging));
	sum->has_unique_suffixes |= part.has_unique_suffixes;
	if (sum->names.strings.count > 0)
		return profile_absorb(&(struct summing){sum, merging, UINT64_MAX}, &part);

	string_pool_deinit(&sum->names);
	map_deinit(&sum->functions);
	memcpy(&sum->names, &part.names, sizeof(part.names));
	sum->functions = part.functions;
	memset(&part, 0, sizeof(part));
	return NULL;
}

static struct error *collect(void *self, void *model, struct merging *merging)
{
	struct sample_tally *tally = self;
	TRY(collect_functions(tally, false, model, merging));
	TRY(collect_functions(tally, true, model, merging));
	vec_each(symbol, &tally->symbols.strings)
		TRY(profile_list_symbol(model, symbol->text, string_header(symbol->text)->length));
	return NULL;
}

static const struct tally_kind tally_kind = {sizeof(struct sample_tally), sample_tally_deinit,
					     read_into_tally, collect};

static struct error *finish(void *model, struct merging *merging)
{
	return profile_settle(model, merging);
}

static struct error *suit_release(struct sample_profile *profile, uint64_t release,
				  struct warnings *warnings)
{
	if (release == 0 || release >= FIRST_LLVM_WITH_VTABLES)
		return NULL;
	if (release < OLDEST_LLVM)
		return error_fix(
			error_new(FINDING_USAGE, "cannot write for LLVM %" PRIu64, release),
			"give --llvm-version %d or later", OLDEST_LLVM);
	if (!profile->has_vtables)
		return NULL;
	profile->has_vtables = false;
	return warn(warnings,
		    error_fix(error_new(FINDING_VTABLES_DROPPED,
					"vtable counts are left out, as LLVM %" PRIu64
					" cannot read them",
					release),
			      "build with LLVM %d or later to use them", FIRST_LLVM_WITH_VTABLES));
}

static struct error *write_extbinary(void *model, const struct write_options *options,
				     struct writer *out, struct warnings *warnings)
{
	TRY(suit_release(model, options->llvm_version, warnings));
	return sample_profile_write_extbinary(model, options, out);
}

static struct error *warn_of_loss(struct warnings *warnings, bool is_lost, enum finding_id id,
				  const char *what)
{
	return is_lost ? warn(warnings,
			      error_fix(error_new(id, "the text format cannot hold %s", what),
					"write the binary format, with -f llvm, for the compiler"))
		       : NULL;
}

static struct error *write_text(void *model, const struct write_options *options,
				struct writer *out, struct warnings *warnings)
{
	struct sample_profile *profile = model;
	if (profile->has_md5_names)
		return error_fix(error_new(FINDING_UNWRITABLE_NAME,
					   "the text format cannot hold MD5 names: the "
					   "compiler would match none of them"),
				 "write the binary format, with -f llvm");
	TRY(suit_release(profile, options->llvm_version, warnings));
	TRY(warn_of_loss(warnings, profile->symbol_list.count > 0, FINDING_SYMBOL_LIST_DROPPED,
			 "the symbol list"));
	TRY(warn_of_loss(warnings, profile->is_flow_sensitive && !options->is_converted,
			 FINDING_FLOW_SENSITIVE_TEXT,
			 "the flag for flow-sensitive discriminators"));
	TRY(warn_of_loss(warnings, profile->is_partial, FINDING_PARTIAL_FLAG_DROPPED,
			 "the flag of a partial profile"));
	return sample_profile_write_text(profile, out);
}

static void name_readers(const void *self, struct readers *readers)
{
	const struct llvm_sample_model *model = self;
	const struct sample_profile *profile = &model->profile;
	bool is_new = model->version > EXTBINARY_VERSION;
	put_text(&readers->text, is_new			? "clang 23 or later, for its version"
				 : profile->has_vtables ? "clang 22 or later, for its vtable counts"
							: "clang 14 or later");
	if (is_new || profile->has_vtables)
		readers->rewrite =
			(struct rewrite){"for an older LLVM, N", "--llvm-version N", ".new"};
}

static const struct profile_format formats[] = {
	{.name = "llvm", .alias = "binary", .write = write_extbinary, .holds_any_profile = true},
	{.name = "llvm-text", .alias = "text", .write = write_text},
	{0},
};

static const struct profile_format *default_format(const void *self)
{
	const struct llvm_sample_model *model = self;
	return model->magic ? &formats[0] : &formats[1];
}

const struct profile_kind llvm_sample_kind = {
	.title = "LLVM sample profile",
	.recognise = recognise,
	.read = read_model,
	.tally = &tally_kind,
	.model_size = sizeof(struct llvm_sample_model),
	.deinit = sample_profile_deinit,
	.describe = describe,
	.visit = sample_model_visit,
	.summarise = sample_model_summarise,
	.list_contexts = sample_model_list_contexts,
	.list_calls = sample_model_list_calls,
	.hash_names = hash_own_names,
	.scale = scale,
	.merge = merge,
	.finish = finish,
	.name_readers = name_readers,
	.formats = formats,
	.takes_llvm_version = true,
	.default_format = default_format,
};
