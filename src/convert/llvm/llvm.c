/* Traces to an LLVM sample profile. */
#include "base/lines.h"
#include "convert/llvm/generator.h"
#include "convert/run_ons.h"
#include "convert/source.h"
#include "profile/llvm_names.h"
#include "profile/llvm_sample/write.h"

static void generator_deinit(struct generator *generator)
{
	sample_profile_deinit(&generator->profile);
	debug_info_deinit(&generator->debug);
	map_deinit(&generator->entries);
	probe_index_deinit(&generator->probes);
}

static bool has_contexts(const struct conversion *conversion)
{
	return conversion->report->chains[CHAINS_SEEN] > 0;
}

static struct error *read_sampled_code(struct generator *generator)
{
	struct conversion *conversion = generator->conversion;
	struct sample_profile *profile = &generator->profile;
	SCOPED(vec_deinit) number_vec addresses = {0};
	SCOPED(symbols_deinit) struct symbols symbols = {0};
	TRY(load_functions(conversion, &symbols));
	TRY(split_run_ons(conversion, &symbols));
	TRY(list_sampled_addresses(conversion, &addresses));
	/* -mllvm -enable-fs-discriminator leaves this symbol behind. */
	TRY(symbols_mention(&symbols, "__llvm_fs_discriminator__", &profile->is_flow_sensitive));

	profile->is_probe_based = conversion->probe_file;
	if (profile->is_probe_based) {
		TRY(probe_index_build(&generator->probes, conversion, &symbols, &addresses,
				      &profile->names, &generator->entries, &generator->usage));
		end_phase(conversion, "read probes");
		if (!conversion->dwarf_file || !has_contexts(conversion) ||
		    conversion->options->contexts.no_preinliner)
			return NULL;
	}
	TRY(read_debug_info(conversion, &symbols, &addresses, FILES_NONE, &profile->names,
			    &generator->debug));
	if (!profile->is_probe_based)
		TRY(find_function_entries(&generator->debug.functions, &symbols, &profile->names,
					  &generator->entries));
	end_phase(conversion, "read debug information");
	return NULL;
}

static struct error *read_symbol_list(struct generator *generator)
{
	if (!generator->conversion->dwarf_file)
		return error_fix(error_new(FINDING_NO_DEBUG_INFO,
					   "%s has no debug information to list its functions from",
					   generator->conversion->binary.elf.path),
				 "build with -g, or leave out --symbol-list");
	SCOPED(debug_info_deinit) struct debug_info all = {0};
	TRY(read_debug_info(generator->conversion, NULL, NULL, FILES_NONE,
			    &generator->profile.names, &all));
	vec_each(function, &all.functions) {
		const char *name = llvm_canonical_name(&generator->profile.names,
						       debug_function_name(function));
		TRY_ALLOC(name && vec_push(&generator->profile.symbol_list, name));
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
			  conversion->binary.elf.path),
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
		TRY(profile_summarise(&generator->profile, &summary));
		minimum_total = summary_min_count(&summary.lines, COLD_CUTOFF);
	}
	TRY(profile_remove(&generator->profile, is_unwanted, &minimum_total));
	return generator->profile.functions.count ? NULL : nothing_is_left(conversion);
}

static struct error *explain_code_without_probes(const struct conversion *conversion,
						 const void *evidence, double share)
{
	const struct probe_index *probes = evidence;
	const char *path = conversion->probe_file->path;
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
				  "the "
				  "sampled code belong to no descriptor",
				  share, path, probes->nameless, plural(probes->nameless)),
			"keep .pseudo_probe_desc, or add --ignore-probes for a profile by lines");
	return error_fix(error_new(FINDING_NO_PROBES,
				   "%s has no pseudo probes for %.1f%% of the code that ran", path,
				   share),
			 "build all of it with -fpseudo-probe-for-profiling, or add "
			 "--ignore-probes for a profile by lines");
}

static struct error *check_coverage(struct generator *generator)
{
	const struct probe_index *probes = &generator->probes;
	return check_range_usage(generator->conversion, &generator->usage,
				 generator->profile.is_probe_based
					 ? (struct gaps){probes->misfits + probes->nameless > 0,
							 explain_code_without_probes, probes}
					 : gaps_in_debug_info(&generator->debug));
}

/* The newest clang counts: a library in the binary may be older than the program. */
static struct error *look_for_clang_13(struct generator *generator)
{
	struct section section = elf_content(&generator->conversion->binary.elf, ".comment");
	SCOPED(window_deinit) struct window window = {.section = &section};
	struct cursor in;
	TRY(window_read(&window, 0, MIN(section.size, MIB), &in));
	uint64_t newest = 0, release;
	while (cursor_left(&in) > 0 && !in.failed) {
		const char *mark = strstr(cursor_string(&in), "clang version ");
		if (mark && scan_text(&mark, "clang version ") && scan_decimal(&mark, &release))
			newest = MAX(newest, release);
	}
	generator->profile.is_for_llvm_13 = newest == 13;
	return NULL;
}

static struct error *generate(struct generator *generator)
{
	struct conversion *conversion = generator->conversion;
	TRY(warn_of_unusable_chains(conversion));
	TRY(look_for_clang_13(generator));
	TRY(read_sampled_code(generator));
	if (has_contexts(conversion))
		TRY(generate_with_contexts(generator));
	else
		TRY(conversion->probe_file ? generate_from_probes(generator)
					   : generate_from_lines(generator));
	TRY(check_coverage(generator));
	TRY(remove_unwanted(generator));
	TRY(measure_quality(generator));
	end_phase(conversion, "build profile");
	conversion->report->functions = generator->profile.functions.count;
	return conversion->options->symbol_list ? read_symbol_list(generator) : NULL;
}

static struct error *write_text_for_clang_13(struct generator *generator, struct writer *out)
{
	struct conversion *conversion = generator->conversion;
	if (conversion->options->md5 || conversion->options->symbol_list)
		return error_fix(
			error_new(FINDING_OTHER_COMPILER,
				  "clang 13 built %s, and takes probes and contexts only as text",
				  conversion->binary.elf.path),
			"leave out --md5 and --symbol-list");
	return sample_profile_write_text(&generator->profile, out);
}

struct error *convert_to_llvm(struct conversion *conversion, struct writer *out)
{
	SCOPED(generator_deinit) struct generator generator = {.conversion = conversion};
	TRY(generate(&generator));
	/* The layout of checksums and contexts changed in LLVM 14, with no new version number. */
	if (generator.profile.is_for_llvm_13 &&
	    (conversion->probe_file || has_contexts(conversion)))
		return write_text_for_clang_13(&generator, out);
	/* This format holds any profile, so a trial would learn nothing from writing it. */
	if (conversion->is_trial)
		return NULL;
	return sample_profile_write_extbinary(&generator.profile, conversion->options->md5, out);
}

struct error *convert_to_llvm_text(struct conversion *conversion, struct writer *out)
{
	SCOPED(generator_deinit) struct generator generator = {.conversion = conversion};
	TRY(generate(&generator));
	if (generator.profile.is_flow_sensitive)
		TRY(warn(&conversion->report->warnings,
			 error_fix(error_new(FINDING_FLOW_SENSITIVE_TEXT,
					     "%s has flow-sensitive discriminators, which a text "
					     "profile cannot declare",
					     conversion->binary.elf.path),
				   "use -f llvm, or compile with -mllvm -profile-isfs")));
	return sample_profile_write_text(&generator.profile, out);
}
