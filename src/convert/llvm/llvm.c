/* Traces to an LLVM sample profile. */
#include "advice/chains.h"
#include "convert/llvm/generator.h"
#include "profile/llvm_names.h"
#include "profile/sample_kinds.h"

static void generator_deinit(struct generator *generator)
{
	debug_info_deinit(&generator->debug);
	map_deinit(&generator->entries);
	map_deinit(&generator->homes);
	probe_index_deinit(&generator->probes);
}

static bool has_contexts(const struct conversion *conversion)
{
	return conversion->counts.chains[CHAINS_SEEN] > 0;
}

static bool shows_lto(const struct debug_info *debug)
{
	vec_each(function, &debug->functions)
		vec_each(scope, &function->scopes)
			if (scope->function->is_of_other_unit)
				return true;
	return false;
}

static struct error *add_home(struct generator *generator, const char *name, uint64_t unit,
			      bool is_weak)
{
	size_t known = generator->homes.count;
	name = llvm_canonical_name(&generator->profile->names, name);
	struct home *home = name ? map_insert(&generator->homes, &name) : NULL;
	TRY_ALLOC(home);
	/* Inline functions and templates are weak. Static ones of a header are in many units. */
	home->is_shared |= is_weak || (generator->homes.count == known && home->unit != unit);
	home->unit = unit;
	return NULL;
}

static struct error *find_home_units(struct generator *generator)
{
	generator->lacks_lto = !shows_lto(&generator->debug);
	vec_each(function, &generator->debug.functions) {
		const struct symbol *symbol = symbols_function_at(
			&generator->conversion->image->symbols, function->entry);
		vec_each(scope, &function->scopes)
			if (generator->lacks_lto && scope->function->name)
				TRY(add_home(generator, scope->function->name, function->unit,
					     scope == function->scopes.items && symbol &&
						     symbol->is_weak));
	}
	return NULL;
}

static struct error *read_sampled_code(struct generator *generator)
{
	struct conversion *conversion = generator->conversion;
	struct sample_profile *profile = generator->profile;
	SCOPED(vec_deinit) number_vec addresses = {0};
	const struct image *image = conversion->image;
	TRY(list_sampled_addresses(&conversion->counts, &addresses));
	/* -mllvm -enable-fs-discriminator leaves this symbol behind. */
	TRY(symbols_mention(&image->symbols, "__llvm_fs_discriminator__",
			    &profile->is_flow_sensitive));

	profile->is_probe_based = image->probe_file;
	if (profile->is_probe_based) {
		const struct probe_index *index = &generator->probes;
		TRY(probe_index_build(&generator->probes, image, &addresses, &profile->names,
				      &conversion->counts.traces, &generator->usage));
		TRY(find_probed_entries(index, &generator->entries));
		conversion->report->decoded_functions =
			(struct share){index->code.count, image->symbols.functions.count};
		conversion->report->decoded_probes =
			(struct share){index->probes.list.count, index->probes.probes_in_section};
		end_phase(conversion, "read probes");
		if (!image->dwarf_file || !has_contexts(conversion) ||
		    conversion->options->contexts.no_preinliner)
			return NULL;
	}
	TRY(debug_info_read(
		&generator->debug, image,
		(struct debug_request){.addresses = &addresses, .names = &profile->names}));
	if (!profile->is_probe_based)
		TRY(find_function_entries(&generator->debug.functions, &image->symbols,
					  &profile->names, &generator->entries));
	const struct context_options *contexts = &conversion->options->contexts;
	if (has_contexts(conversion) && !contexts->lto && !contexts->no_preinliner)
		TRY(find_home_units(generator));
	end_phase(conversion, "read debug information");
	return NULL;
}

static struct error *read_symbol_list(struct generator *generator)
{
	if (!generator->conversion->image->dwarf_file)
		return error_fix(error_new(FINDING_NO_DEBUG_INFO,
					   "%s has no debug information to list its functions from",
					   generator->conversion->image->elf.path),
				 "build with -g, or leave out --symbol-list");
	SCOPED(debug_info_deinit) struct debug_info all = {0};
	TRY(debug_info_read(&all, generator->conversion->image,
			    (struct debug_request){.names = &generator->profile->names}));
	vec_each(function, &all.functions) {
		const char *name = llvm_canonical_name(&generator->profile->names,
						       debug_function_name(function));
		TRY_ALLOC(name && vec_push(&generator->profile->symbol_list, name));
	}
	return NULL;
}

/* Every C++ file has its own functions of these names, so their samples cannot be told apart. */
static bool is_ambiguous(const char *name)
{
	return *name == '_' &&
	       (starts_with(name, "__cxx_global_var_init") || starts_with(name, "__tls_init"));
}

static bool is_unwanted(const struct function_samples *samples, bool is_inlined,
			void *minimum_total)
{
	return is_ambiguous(samples->name) ||
	       (!is_inlined && samples->total < *(uint64_t *)minimum_total);
}

static struct error *nothing_is_left(const struct conversion *conversion)
{
	return error_fix(
		error_new(FINDING_EMPTY_PROFILE,
			  "no sampled function of %s is hot enough, or distinct enough, to keep",
			  conversion->image->elf.path),
		conversion->options->trim_cold ? "record for longer, or leave out --trim-cold"
					       : "record for longer");
}

static struct error *remove_unwanted(struct generator *generator)
{
	const struct conversion *conversion = generator->conversion;
	uint64_t minimum_total = 0;
	/* Contexts have been trimmed already, each on its own. */
	if (conversion->options->trim_cold && !has_contexts(conversion)) {
		struct sample_summary summary;
		TRY(profile_summarise(generator->profile, &summary));
		minimum_total = summary_min_count(&summary.lines, COLD_CUTOFF);
	}
	TRY(profile_remove(generator->profile, is_unwanted, &minimum_total));
	return generator->profile->functions.count ? NULL : nothing_is_left(conversion);
}

static struct error *explain_code_without_probes(const struct generator *generator)
{
	const struct probe_index *probes = &generator->probes;
	const char *path = generator->conversion->image->probe_file->path;
	double share = range_usage_unplaced(generator->conversion, &generator->usage);
	if (probes->misfits)
		return error_fix(
			error_new(FINDING_DAMAGED_PROBES,
				  "%.1f%% of the code that ran is left out: in %s, the probes of "
				  "%zu sampled function%s do not lie on their instructions",
				  share, path, probes->misfits, plural(probes->misfits)),
			"rebuild the binary, or add --ignore-probes for a profile by lines");
	if (probes->nameless)
		return error_fix(
			error_new(FINDING_DAMAGED_PROBES,
				  "%.1f%% of the code that ran is left out: in %s, %zu probe%s of "
				  "the sampled code belong to no descriptor",
				  share, path, probes->nameless, plural(probes->nameless)),
			"keep .pseudo_probe_desc, or add --ignore-probes for a profile by lines");
	return error_fix(error_new(FINDING_NO_PROBES,
				   "%s has no pseudo probes for %.1f%% of the code that ran", path,
				   share),
			 "build all of it with -fpseudo-probe-for-profiling, or add "
			 "--ignore-probes for a profile by lines");
}

static struct error *check_unplaced(struct generator *generator)
{
	const struct probe_index *probes = &generator->probes;
	if (!generator->profile->is_probe_based)
		return check_debug_info_usage(generator->conversion, &generator->usage,
					      &generator->debug);
	return check_range_usage(generator->conversion, &generator->usage,
				 explain_code_without_probes(generator),
				 probes->misfits + probes->nameless > 0);
}

static struct error *generate(struct conversion *conversion, struct converted *result)
{
	struct llvm_sample_model *model = profile_create(&result->profile, &llvm_sample_kind);
	TRY_ALLOC(model);
	struct sample_profile *profile = &model->profile;
	SCOPED(generator_deinit)
	struct generator generator = {.conversion = conversion, .profile = profile};
	TRY(warn_of_unusable_chains(conversion->counts.chains, conversion->image->elf.path,
				    &conversion->report->warnings));
	/* The newest clang counts: a library in the binary may be older than the program. */
	TRY(image_find_compilers(conversion->image, &generator.compilers));
	profile->is_for_llvm_13 = generator.compilers.clang == 13;

	TRY(read_sampled_code(&generator));
	symbols_deinit(&conversion->image->symbols); /* the peak of memory is still to come */
	if (has_contexts(conversion))
		TRY(generate_with_contexts(&generator));
	else
		TRY(profile->is_probe_based ? generate_from_probes(&generator)
					    : generate_from_lines(&generator));
	placed_counts_deinit(&conversion->counts);
	TRY(check_unplaced(&generator));
	TRY(remove_unwanted(&generator));
	TRY(measure_quality(&generator));
	conversion->report->functions = profile->functions.count;
	return conversion->options->symbol_list ? read_symbol_list(&generator) : NULL;
}

static struct error *make_text(struct conversion *conversion, struct converted *result)
{
	TRY(generate(conversion, result));
	result->format = "llvm-text";
	if (!sample_profile_of(&result->profile)->is_flow_sensitive)
		return NULL;
	return conversion_warn(
		conversion,
		error_fix(error_new(FINDING_FLOW_SENSITIVE_TEXT,
				    "%s has flow-sensitive discriminators, which a text "
				    "profile cannot declare",
				    conversion->image->elf.path),
			  "use -f llvm, or compile with -mllvm -profile-isfs"));
}

static struct error *make_binary(struct conversion *conversion, struct converted *result)
{
	const struct convert_options *options = conversion->options;
	TRY(generate(conversion, result));
	/* The layout of checksums and contexts changed in LLVM 14, with no new version number. */
	const struct sample_profile *profile = sample_profile_of(&result->profile);
	bool needs_text =
		profile->is_for_llvm_13 && (profile->is_probe_based || has_contexts(conversion));
	result->format = needs_text ? "llvm-text" : "llvm";
	result->options.hashes_names = options->md5;
	if (!needs_text || !(options->md5 || options->symbol_list))
		return NULL;
	return error_fix(error_new(FINDING_OTHER_COMPILER,
				   "clang 13 built %s, and takes probes and contexts only as text",
				   conversion->image->elf.path),
			 "leave out --md5 and --symbol-list");
}

#define OPTIONS                                                                                    \
	"trim-cold ignore-probes ignore-call-chains chain-depth context-depth compress-recursion " \
	"no-tail-calls no-preinliner lto merge-cold no-merge-cold cold-frames full-contexts"
enum { PARTS = WITH_SYMBOLS | WITH_DWARF | WITH_PROBES };

const struct format llvm_formats[] = {
	{"llvm", ".prof", OPTIONS " md5 symbol-list", PARTS, make_binary, .unwinds = true},
	{"llvm-text", ".prof", OPTIONS, PARTS, make_text, .unwinds = true},
	{"llvm-unsymbolized", ".unsymbolized", "ignore-call-chains",
	 .list_counts = list_unsymbolized, .takes_points = true},
	{0},
};
