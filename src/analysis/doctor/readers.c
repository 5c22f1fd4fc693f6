#include "analysis/doctor/readers.h"

#include "analysis/doctor/go.h"
#include "base/text.h"
#include "profile/bolt/fdata_profile.h"
#include "profile/bolt/yaml/profile.h"
#include "profile/gcc_afdo/afdo.h"
#include "profile/gcda/kind.h"
#include "profile/gcda/model.h"
#include "profile/iprof/iprof.h"
#include "profile/llvm_instr/release.h"
#include "profile/memprof/profile.h"
#include "profile/sample_kinds.h"

/* `merge` would take a word that starts so for an option or a list. */
static void put_path(struct writer *out, const char *path)
{
	put_text(out, *path == '-' || *path == '@' ? " ./" : " ");
	put_shell_word(out, path);
}

/* The output has the input's name and more, so that it can never be the input. */
static void suggest_merge(struct readers *readers, const char *purpose, const char *options,
			  const char *path, const char *ending)
{
	readers->purpose = purpose;
	put_format(&readers->command, "pgokit merge %s -o", options);
	put_path(&readers->command, file_name(path));
	put_text(&readers->command, ending);
	put_path(&readers->command, path);
}

static void name_instr_readers(struct readers *readers, const struct instr_profile *profile,
			       const char *path)
{
	if (profile->storage != STORED_INDEXED) {
		put_format(&readers->text, "none: compilers read no %s profile",
			   profile->storage == STORED_RAW ? "raw" : "text");
		suggest_merge(readers, "to index it", "-f llvm-instr", path, ".profdata");
		return;
	}
	uint32_t oldest = instr_oldest_reader(profile->indexed_version);
	put_format(&readers->text, "clang and rustc with LLVM %" PRIu32 " or later", oldest);
	if (oldest > instr_oldest_reader(0))
		suggest_merge(readers, "for an older LLVM, N", "--llvm-version N", path, ".new");
}

static void name_sample_readers(struct readers *readers, const struct sample_profile *profile,
				const char *path)
{
	put_text(&readers->text, profile->has_vtables ? "clang 22 or later, for its vtable counts"
						      : "clang 14 or later");
	if (profile->has_vtables)
		suggest_merge(readers, "for an older LLVM, N", "--llvm-version N", path, ".new");
}

static void name_afdo_readers(struct readers *readers, const struct afdo_profile *profile,
			      const char *path)
{
	static const char *const releases[] = {
		[AFDO_704] = "Google's GCC 4",
		[AFDO_1] = "GCC 5 to 11",
		[AFDO_2] = "GCC 12 to 15",
		[AFDO_3] = "GCC 16",
	};
	put_format(&readers->text, "only %s", releases[__builtin_ctz(profile->versions)]);
	suggest_merge(readers, "for another GCC, N", "--gcc-version N", path, ".new");
}

static const char *bolt_yaml_readers(const struct bolt_yaml *profile)
{
	vec_each(function, &profile->functions)
		if (function->external_entries)
			return "llvm-bolt 22; 19 refuses its `extern` counts";
	return "llvm-bolt";
}

static void name_memprof_readers(struct readers *readers, const struct memprof *profile,
				 const char *path)
{
	static const char *const releases[] = {"clang 19", "clang 19", "clang 19 to 22",
					       "clang 19 to 22", "clang 21 or later"};
	bool is_indexed = profile->storage == MEMPROF_INDEXED;
	put_text(&readers->text,
		 is_indexed ? releases[profile->version] : "none until it is indexed");
	if (is_indexed)
		suggest_merge(readers, "for another LLVM, N", "--llvm-version N", path, ".new");
	else
		suggest_merge(readers, "to index it",
			      profile->storage == MEMPROF_RAW ? "-b BINARY" : "-f memprof", path,
			      ".memprofdata");
}

struct error *find_readers(struct readers *readers, const struct profile *profile, const char *path)
{
	const struct profile_kind *kind = profile->kind;
	struct writer *text = &readers->text;
	if (kind == &llvm_instr_kind) {
		name_instr_readers(readers, profile->model, path);
	} else if (kind == &llvm_sample_kind) {
		name_sample_readers(readers, profile->model, path);
	} else if (kind == &gcc_afdo_kind) {
		name_afdo_readers(readers, profile->model, path);
	} else if (kind == &memprof_kind) {
		name_memprof_readers(readers, profile->model, path);
	} else if (kind == &gcda_kind) {
		const struct gcda_profile *gcda = profile->model;
		if (gcda->version & GCOV_BY_CLANG)
			put_text(text, "llvm-cov gcov; clang optimises by no .gcda file");
		else
			put_format(text, "only %s, which made it",
				   gcov_release(gcda->version).text);
	} else if (kind == &pprof_kind) {
		put_text(text, is_cpu_profile(profile->model) ? "Go 1.20 or later"
							      : "none: Go reads only CPU profiles");
	} else if (kind == &bolt_fdata_kind) {
		put_text(text, "llvm-bolt; the format has no versions");
	} else if (kind == &bolt_yaml_kind) {
		put_text(text, bolt_yaml_readers(profile->model));
	} else if (kind == &iprof_kind) {
		const struct iprof *iprof = profile->model;
		put_format(text, "a GraalVM that writes version %" PRIu32 ".%" PRIu32,
			   iprof->version.major, iprof->version.minor);
		put_text(text, iprof->version.major ? ", or another of that major version" : "");
	} else {
		put_text(text, "not known");
	}
	TRY(writer_error(text));
	return writer_error(&readers->command);
}

void readers_deinit(struct readers *readers)
{
	writer_deinit(&readers->text);
	writer_deinit(&readers->command);
}
