#include "optimize/baseline.h"

#include "base/folder.h"
#include "base/lines.h"
#include "binary/elf.h"
#include "optimize/build_systems.h"
#include "optimize/train.h"

#include <stdio.h>

/* A Makefile that has `CC = /usr/bin/gcc` gets the same compiler by its name, and so the wrapper.
 */
static struct error *override_compilers(struct project *project, const struct build_system *system)
{
	const char *answer;
	TRY(renew_tree(project));
	TRY(ask_shell(&project->texts, &project->runner, project->tree, system->ask_compilers,
		      &answer));
	for (const char *line = answer; *line; line += *line == '\n') {
		const char *value = line;
		int length = (int)strcspn(line, "\n");
		if (scan_text(&value, "CC=") || scan_text(&value, "CXX=")) {
			const char *name = TEXT("%.*s", (int)(value - line), line);
			value = TEXT("%.*s", length - (int)strlen(name), value);
			if (find_compiler_path(&project->texts, value))
				project->build = TEXT("%s %s%s", project->build, name,
						      quoted(&project->texts,
							     choose_tool(&project->toolchain,
									 &project->texts, value)));
		}
		line += length;
	}
	return NULL;
}

static struct error *choose_build(struct project *project)
{
	project->build = project->options->build;
	if (project->build)
		return NULL;
	const struct build_system *system;
	TRY(find_build_system(&project->texts, project->root, &system));
	project->build = system->command;
	return system->ask_compilers ? override_compilers(project, system) : NULL;
}

/* `changing` lists the files that the user's own commands write. */
static uint64_t make_key(struct project *project, const text_vec *changing)
{
	const struct optimize_options *options = project->options;
	uint64_t key =
		hash_mix(hash_sources(&project->sources, changing), project->toolchain.versions);
	struct stat self = {0};
	(void)stat(project->pgokit, &self);
	key = hash_mix(key, (uint64_t)self.st_mtime);
	key = hash_text(hash_text(key, project->build), options->binary);
	key = hash_text(hash_text(key, project->root), project->scratch);
	vec_each(load, &options->train)
		key = hash_text(key, *load);
	vec_each(variable, &project->toolchain.variables)
		key = hash_text(key, *variable);
	return key;
}

static struct error *check_wrappers_ran(struct project *project, const struct step *step)
{
	for (enum family compiler = 0; compiler < COMPILERS; compiler++)
		if (uses(project, compiler))
			return NULL;
	SCOPED(vec_deinit) byte_vec log = {0};
	TRY(load_file(step->log_path, &log));
	const char *path =
		find_compiler_path(&project->texts, TEXT("%s %s", project->build, log.items));
	if (path)
		return error_fix(
			error_new(FINDING_FLAGS_DID_NOT_ARRIVE,
				  "the build names its compiler by an absolute path, %s, so no "
				  "flag can be added",
				  path),
			"give a --build that names it %s, such as `make CC=%s`, and have its "
			"folder on PATH",
			file_name(path), file_name(path));
	return step_blame(
		step,
		error_new(FINDING_FLAGS_DID_NOT_ARRIVE,
			  "the build ran no GCC, clang, rustc or Go from PATH: it names its "
			  "compiler by an absolute path, sets PATH, or has a cache"),
		"give a --build that builds from clean, and names the compiler without a folder");
}

static struct error *learn_from_calls(struct project *project, const char *folder)
{
	return learn_toolchain(&project->toolchain, &project->texts, &project->runner,
			       TEXT("%s/calls", folder), project->root);
}

static struct error *build_baseline(struct project *project, const struct step *step)
{
	/* The clock of files lags by a tick. */
	time_t start = time(NULL) - 1;
	forget_toolchain(&project->toolchain);
	project->products.count = 0;
	TRY(run_build(project, step, &(struct recipe){0}));
	TRY(find_products(&project->texts, project->root, project->tree, project->options->binary,
			  start, &project->products));
	const char *calls = TEXT("%s/notes/calls", project->scratch);
	if (file_exists(calls))
		TRY(copy_file(calls, TEXT("%s/calls", step->folder)));
	TRY(learn_from_calls(project, step->folder));
	TRY(check_wrappers_ran(project, step));
	/* Once more, now that the program must find its libraries beside itself. */
	if (project->products.count > 1)
		TRY(run_build(project, step, &(struct recipe){0}));
	TRY(keep_products(project, step, start));
	return save_list(TEXT("%s/products", step->folder), &project->products);
}

/* Some programs, such as grep, report by their status. One that fails at once has done no work. */
static struct error *try_load(struct project *project, const struct step *step, const char *load,
			      const struct build *build, struct outcome *outcome)
{
	enum { CANNOT_EXECUTE = 126, TERMINATED = STATUS_SIGNAL_BASE + SIGTERM };
	const double least_work = 0.02;
	const char *program;
	TRY(stage_build(project, build, &program));
	TRY(run_load(project, step, load, program, outcome));
	if (outcome->status == 0)
		return NULL;
	struct error *failure = error_new(FINDING_COMMAND_FAILED, "with the baseline, `%s` %s",
					  load, describe_status(outcome->status).text);
	if ((outcome->status >= CANNOT_EXECUTE && outcome->status != TERMINATED) ||
	    outcome->cpu < least_work)
		return step_blame(step, failure, "mend the command; {} stands for the program");
	return warn(project->warnings,
		    error_fix(failure,
			      "each candidate must do the same; if that is a failure, see %s",
			      step->log_path));
}

static struct error *try_training(struct project *project, const struct step *step,
				  const struct build *build)
{
	TRY_ALLOC(vec_reset(&project->trainings, project->options->train.count));
	for (size_t i = 0; i < project->trainings.count; i++)
		TRY(try_load(project, step, project->options->train.items[i], build,
			     &project->trainings.items[i]));
	return save_file(TEXT("%s/trainings", step->folder), project->trainings.items,
			 project->trainings.count * sizeof(struct outcome));
}

static struct error *load_baseline(struct project *project, const struct step *step)
{
	SCOPED(vec_deinit) byte_vec outcomes = {0};
	TRY(load_list(&project->texts, TEXT("%s/products", step->folder), &project->products));
	TRY(load_file(TEXT("%s/trainings", step->folder), &outcomes));
	TRY_ALLOC(vec_append(&project->trainings, outcomes.items,
			     outcomes.count / sizeof(struct outcome)));
	if (project->products.count > 0 &&
	    project->trainings.count == project->options->train.count)
		return NULL;
	return error_fix(error_new(FINDING_DAMAGED, "files are missing from %s", step->folder),
			 "remove that folder");
}

/* Before the long part, so that a mistake in it is told at once. */
static struct error *try_bench(struct project *project, const struct build *build)
{
	SCOPED(step_deinit) struct step step = {"baseline", "check", .doing = "trying the bench"};
	(void)step_is_kept(project, &step, 0);
	TRY(step_begin(project, &step));
	return try_load(project, &step, project->options->bench, build, &project->bench);
}

static struct error *note_changing_files(struct project *project, const char *path,
					 text_vec *changing)
{
	SCOPED(sources_deinit) struct sources now = {0};
	TRY(list_sources(&project->texts, project->root, &now));
	TRY(list_changes(&project->sources, &now, changing));
	return save_list(path, changing);
}

static struct error *examine_baseline(struct project *project, const struct build *build)
{
	SCOPED(elf_close) struct elf elf = {0};
	TRY(elf_open(&elf, TEXT("%s/%s", build->folder, product_name(project, 0))));
	project->has_symbols = elf_find_section_type(&elf, SHT_SYMTAB);
	project->has_debug_info = elf_find_section(&elf, ".debug_info");
	if (project->toolchain.optimises)
		return NULL;
	return warn(project->warnings,
		    error_fix(error_new(FINDING_NOT_OPTIMISED,
					"the build compiles without optimisation, so a profile can "
					"do little"),
			      "give a --build that makes a release, such as `make CFLAGS=-O2`"));
}

struct error *make_baseline(struct project *project, struct build *build)
{
	SCOPED(step_deinit)
	struct step step = {"baseline", "build", .doing = "building and running"};
	SCOPED(vec_deinit) text_vec changing = {0};
	const char *folder = step_folder(project, step.action, step.route),
		   *changing_path = TEXT("%s/changing-files", folder);
	TRY(choose_build(project));
	TRY(load_list(&project->texts, changing_path, &changing));
	TRY(learn_from_calls(project, folder));
	*build = (struct build){.folder = TEXT("%s/linked", folder),
				.finished = TEXT("%s/linked", folder)};
	if (step_is_kept(project, &step, make_key(project, &changing))) {
		TRY(load_baseline(project, &step));
		if (project->options->bench)
			TRY(try_bench(project, build));
	} else {
		changing.count = 0;
		TRY(step_begin(project, &step));
		TRY(build_baseline(project, &step));
		TRY(try_training(project, &step, build));
		if (project->options->bench)
			TRY(try_bench(project, build));
		TRY(note_changing_files(project, changing_path, &changing));
		step.key = hash_mix(project->key, make_key(project, &changing));
		TRY(step_finish(project, &step));
	}
	project->key = build->id = step.id;
	return examine_baseline(project, build);
}
