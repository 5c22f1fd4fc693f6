#include "optimize/routes.h"

#include "base/folder.h"

#include <stdio.h>

const struct route *const routes[ROUTES] = {
	&instrumented_route, &autofdo_route,   &csspgo_route,
	&bolt_route,	     &propeller_route, &order_route,
};

const char *old_compiler(struct project *project)
{
	/* For -fprofile-prefix-path, --start-no-unused-arguments, -Cstrip, and -pgo. */
	static const unsigned oldest[COMPILERS] = {11, 14, 65, 21};
	static const char *const titles[COMPILERS] = {"GCC ", "clang ", "Rust 1.", "Go 1."};
	for (enum family compiler = 0; compiler < COMPILERS; compiler++) {
		unsigned release = project->toolchain.releases[compiler];
		if (release && release < oldest[compiler])
			return TEXT("the project is built by %s%u, and this needs %s%u or later",
				    titles[compiler], release, titles[compiler], oldest[compiler]);
	}
	return NULL;
}

struct error *make_profile(struct attempt *attempt, const char *route, uint64_t source,
			   struct error *(*fill)(struct attempt *, const struct step *,
						 const void *),
			   const void *data)
{
	struct project *project = attempt->project;
	SCOPED(step_deinit) struct step step = {route, "profile", .doing = "making the profile"};
	if (!step_is_kept(project, &step, source)) {
		TRY(step_begin(project, &step));
		TRY(fill(attempt, &step, data));
		TRY(step_finish(project, &step));
	}
	add_profile(&attempt->recipe, route, step.id);
	return NULL;
}

bool has_profile(struct project *project, const char *route, const char *file)
{
	return file_exists(TEXT("%s/%s", step_folder(project, "profile", route), file));
}

struct error *convert_product(struct project *project, const struct step *step,
			      const struct training *training, size_t product,
			      const char *const *options)
{
	SCOPED(vec_deinit) text_vec words = {0};
	const char *binary = TEXT("%s/%s", training->build.folder, product_name(project, product));
	TRY_ALLOC(
		vec_append(&words, WORDS("convert", training->recording.counts, "-b", binary), 4));
	do
		TRY_ALLOC(vec_push(&words, *options));
	while (*options++);
	return step_run_pgokit(project, step, words.items);
}

struct error *convert_products(struct project *project, const struct step *step,
			       const struct training *training, const char *format,
			       const char *file)
{
	const char *parts = TEXT("%s/parts", project->scratch),
		   *whole = TEXT("%s/%s", step->folder, file), *part = NULL;
	SCOPED(hot_code_deinit) hot_code code = {0};
	TRY(load_hot_code(project, training->recording.counts, training->build.folder, &code));
	TRY(renew_folder(parts));
	struct error *failure = NULL;
	size_t converted = 0;
	for (size_t i = 0; i < code.count; i++) {
		const char *output = TEXT("%s/%zu", parts, i);
		if (code.items[i].weight == 0 && i != hottest_product(&code))
			continue;
		struct error *error = convert_product(project, step, training, i,
						      WORDS("-f", format, "-o", output));
		converted += !error;
		part = error ? part : output;
		if (error && i == hottest_product(&code))
			failure = error;
		else
			error_destroy(error);
	}
	if (!part)
		return failure;
	error_destroy(failure);
	return converted == 1 ? copy_file(part, whole)
			      : step_run_pgokit(project, step, WORDS("merge", "-o", whole, parts));
}

struct error *build_and_record(struct project *project, const char *route,
			       const struct recipe *recipe, bool with_call_chains,
			       struct training *training)
{
	TRY(build_for_training(project, route, recipe, &training->build));
	return record_training(project, route, &training->build, with_call_chains,
			       &training->recording);
}
