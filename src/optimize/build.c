#include "optimize/build.h"

#include "base/folder.h"
#include "binary/elf.h"
#include "optimize/link_map.h"

#include <unistd.h>

static struct error *run_script(struct project *project, const struct step *step, const char *name,
				const char *lines, const char *here, struct outcome *outcome)
{
	struct texts *texts = &project->texts;
	const char *path = TEXT("%s/%s", step->folder, name), *temporary = project->temporary,
		   *script = TEXT("set -eu\n"
				  "here=%s\n"
				  "export PGOKIT_PROFILES=%s PGOKIT_COUNTS=%s\n"
				  "export PGOKIT_NOTES=%s PGOKIT_MIRROR=%s TMPDIR=%s\n%s",
				  quoted(texts, here),
				  quoted(texts, TEXT("%s/steps/profile", project->output)),
				  quoted(texts, TEXT("%s/counts", project->scratch)),
				  quoted(texts, TEXT("%s/notes", project->scratch)),
				  quoted(texts, project->mirror), quoted(texts, temporary), lines);
	TRY(renew_folder(temporary));
	TRY(save_file(path, script, strlen(script)));
	return step_run(project, step,
			(struct child){WORDS("/bin/sh", path), project->tree, .logs_output = true},
			outcome);
}

struct error *run_build(struct project *project, const struct step *step,
			const struct recipe *recipe)
{
	TRY(renew_tree(project));
	TRY(renew_folder(TEXT("%s/notes", project->scratch)));
	TRY(save_wrapper(project, step->folder));
	struct outcome outcome;
	TRY(run_script(project, step, "build.sh", build_lines(project, recipe), step->folder,
		       &outcome));
	if (outcome.status == 0)
		return NULL;
	const char *left_out = project->sources.build_folder;
	return step_blame(
		step,
		error_new(FINDING_BUILD_FAILED, "the build, `%s`, %s", project->build,
			  describe_status(outcome.status).text),
		left_out && project->options->build && strstr(project->build, left_out)
			? TEXT("it runs in a copy of the project without the build folder "
			       "%s, so it must set that up too",
			       left_out)
			: NULL);
}

/* Each link leaves a map under a name of its own, and its output may be renamed afterwards. */
static struct error *keep_link_map(struct project *project, const char *product)
{
	SCOPED(elf_close) struct elf elf = {0};
	SCOPED(paths_deinit) path_vec notes = {0};
	TRY(elf_open(&elf, product));
	TRY(list_files_below(TEXT("%s/notes", project->scratch), &notes));
	const struct elf_section *text = elf_find_section(&elf, ".text");
	vec_each(path, &notes) {
		SCOPED(link_map_deinit) struct link_map map = {0};
		error_destroy(link_map_open(&map, *path));
		if (text && map.text.start == text->header.sh_addr &&
		    map.text.end - map.text.start == text->header.sh_size)
			return copy_file(*path, TEXT("%s.map", product));
	}
	return NULL;
}

struct error *keep_products(struct project *project, const struct step *step, time_t start)
{
	TRY(renew_folder(TEXT("%s/linked", step->folder)));
	for (size_t i = 0; i < project->products.count; i++) {
		const char *from = product_path(&project->texts, project->tree,
						project->products.items[i]),
			   *to = TEXT("%s/linked/%s", step->folder, product_name(project, i));
		struct stat file;
		if (stat(from, &file) != 0 || (i == 0 && file.st_mtime < start))
			return step_blame(step,
					  error_new(FINDING_PROGRAM_NOT_BUILT,
						    "this time the build did not make %s",
						    project->products.items[i]),
					  "the build command must build from clean");
		TRY(copy_product(from, to, project->mirror));
		TRY(keep_link_map(project, to));
	}
	return NULL;
}

static struct error *check_compiler_ran(struct project *project, const struct step *step)
{
	if (!file_exists(TEXT("%s/notes/calls", project->scratch)))
		return step_blame(
			step,
			error_new(FINDING_FLAGS_DID_NOT_ARRIVE,
				  "this time the build ran no compiler: it has a cache, or "
				  "keeps its objects outside the project's folder"),
			"make the build command build from clean, without a cache");
	return NULL;
}

struct error *refuse_stripped(struct project *project, const struct build *build)
{
	SCOPED(elf_close) struct elf elf = {0};
	TRY(elf_open(&elf, TEXT("%s/%s", build->folder, product_name(project, 0))));
	if (elf_find_section_type(&elf, SHT_SYMTAB))
		return NULL;
	return error_fix(error_new(FINDING_FLAGS_DID_NOT_ARRIVE,
				   "%s was stripped, by other means than -s or a strip on PATH",
				   product_name(project, 0)),
			 "give a --build that does not strip, or --binary for the unstripped file");
}

static struct error *finish_products(struct project *project, const struct step *step,
				     const struct recipe *recipe, const struct build *build)
{
	struct outcome outcome;
	TRY(renew_folder(build->finished));
	TRY(run_script(project, step, "finish.sh", finishing_lines(project, recipe, build->folder),
		       build->finished, &outcome));
	return outcome.status == 0
		       ? NULL
		       : step_blame(step,
				    error_new(FINDING_BUILD_FAILED, "the step after linking %s",
					      describe_status(outcome.status).text),
				    NULL);
}

static struct error *build_by(struct project *project, struct step *step,
			      const struct recipe *recipe, bool finishes, struct build *build)
{
	bool is_kept = step_is_kept(project, step,
				    hash_text(recipe->profiles_id, build_lines(project, recipe)));
	build->folder = TEXT("%s/linked", step->folder);
	build->finished = finishes ? TEXT("%s/finished", step->folder) : build->folder;
	if (!is_kept) {
		/* The clock of files lags by a tick. */
		time_t start = time(NULL) - 1;
		TRY(step_begin(project, step));
		TRY(run_build(project, step, recipe));
		TRY(keep_products(project, step, start));
		TRY(check_compiler_ran(project, step));
		if (finishes)
			TRY(finish_products(project, step, recipe, build));
		TRY(step_finish(project, step));
	}
	build->id = step->id;
	return NULL;
}

struct error *build_for_training(struct project *project, const char *route,
				 const struct recipe *recipe, struct build *build)
{
	SCOPED(step_deinit) struct step step = {route, "prepare", .doing = "building for training"};
	return build_by(project, &step, recipe, false, build);
}

struct error *build_candidate(struct project *project, const char *route,
			      const struct recipe *recipe, struct build *build)
{
	SCOPED(step_deinit)
	struct step step = {route, "build", .doing = "building with the profile"};
	return build_by(project, &step, recipe, true, build);
}

struct error *rewrite_build(struct project *project, const char *route, const struct recipe *recipe,
			    const struct build *linked, struct build *build)
{
	SCOPED(step_deinit)
	struct step step = {route, "build", .doing = "rewriting with the profile"};
	bool is_kept =
		step_is_kept(project, &step, hash_text(recipe->profiles_id, recipe->rewriter));
	*build = (struct build){.folder = linked->folder,
				.finished = TEXT("%s/finished", step.folder)};
	if (!is_kept) {
		TRY(step_begin(project, &step));
		TRY(finish_products(project, &step, recipe, build));
		TRY(step_finish(project, &step));
	}
	build->id = step.id;
	return NULL;
}

/* Every program gets a path of the same length, since that moves its stack, and so its speed. */
struct error *stage_build(struct project *project, const struct build *build, const char **program)
{
	const char *folder =
		TEXT("%s/run/%016" PRIx64, project->scratch, hash_text(0, build->finished));
	TRY(renew_folder(folder));
	for (size_t i = 0; i < project->products.count; i++)
		TRY(copy_file(TEXT("%s/%s", build->finished, product_name(project, i)),
			      TEXT("%s/%s", folder, product_name(project, i))));
	*program = TEXT("%s/%s", folder, product_name(project, 0));
	return NULL;
}
