#include "optimize/project.h"

#include "base/folder.h"
#include "base/system_files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

static struct error *resolve(struct project *project, const char *path, const char **real)
{
	char resolved[PATH_MAX];
	if (!realpath(path, resolved))
		return error_from_errno("find", path);
	*real = TEXT("%s", resolved);
	return NULL;
}

/* The watchdog of a run that was killed holds the lock until that run's children have ended. */
static struct error *lock_output(struct project *project, const char *mark)
{
	enum { TRIES = 100, MILLISECONDS = 100 };
	project->lock = open(mark, O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
	if (project->lock < 0)
		return error_from_errno("create", mark);
	for (int i = 0; i < TRIES; i++, poll(NULL, 0, MILLISECONDS))
		if (flock(project->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
			return NULL;
	return error_fix(
		error_new(FINDING_USAGE, "another run is using %s", project->options->output),
		"wait for it, or name another folder with -o");
}

static struct error *open_output(struct project *project)
{
	const char *given = project->options->output, *mark = TEXT("%s/" OUTPUT_MARK, given);
	SCOPED(paths_deinit) path_vec files = {0};
	if (is_folder(given) && !file_exists(mark))
		TRY(list_files_below(given, &files));
	if (files.count == 0)
		TRY(make_parent_folders(mark));
	TRY(resolve(project, given, &project->output));
	if (files.count > 0 ||
	    starts_with(TEXT("%s/", project->root), TEXT("%s/", project->output)))
		return error_fix(error_new(FINDING_USAGE,
					   "%s holds other files than those of `optimize`", given),
				 "name a new or empty folder with -o");
	return lock_output(project, mark);
}

/* Its name is the same for each run, since instrumented programs that were kept write into it. */
static struct error *open_scratch(struct project *project)
{
	const char *temporary = getenv("TMPDIR");
	struct error *error =
		resolve(project, temporary && *temporary ? temporary : "/tmp", &temporary);
	if (error)
		return error_fix(error, "make that folder, or set TMPDIR to another");
	const char *scratch = TEXT("%s/pgokit-%012" PRIx64, temporary,
				   hash_text(getuid(), project->output) >> 16);
	struct stat left;
	if (lstat(scratch, &left) == 0 && left.st_uid == geteuid())
		remove_tree(scratch);
	if (mkdir(scratch, S_IRWXU) != 0)
		return error_fix(error_from_errno("create", scratch),
				 "set TMPDIR to another folder");
	project->runner.scratch = project->scratch = scratch;
	project->temporary = TEXT("%s/tmp", scratch);
	project->mirror = TEXT("%s/tree", scratch);
	project->tree = TEXT("%s%s", project->mirror, project->root);
	TRY(runner_start(&project->runner));
	/* It may lie within the project. */
	return save_file(TEXT("%s/" OUTPUT_MARK, scratch), "", 0);
}

struct error *project_open(struct project *project)
{
	const struct optimize_options *options = project->options;
	project->lock = -1;
	project->runner = (struct runner){.tick = options->tick, .observer = options->observer};
	TRY(require_proc());
	TRY(resolve(project, "/proc/self/exe", &project->pgokit));
	TRY(resolve(project, ".", &project->root));
	if (strcmp(project->root, "/") == 0)
		return error_fix(error_new(FINDING_USAGE, "the current folder is /"),
				 "run this in the project's own folder");
	TRY(open_output(project));
	TRY(open_scratch(project));
	TRY(find_tools(&project->toolchain, &project->texts));
	TRY(list_sources(&project->texts, project->root, &project->sources));
	TRY(mirror_parents(&project->texts, project->root, project->mirror));
	return copy_sources(&project->texts, &project->sources, project->root,
			    TEXT("%s/sources", project->scratch));
}

struct error *renew_tree(struct project *project)
{
	return copy_sources(&project->texts, &project->sources,
			    TEXT("%s/sources", project->scratch), project->tree);
}

void project_close(struct project *project)
{
	runner_stop(&project->runner);
	if (project->lock > 0)
		close(project->lock);
	sources_deinit(&project->sources);
	toolchain_deinit(&project->toolchain);
	vec_deinit(&project->products);
	vec_deinit(&project->trainings);
	arena_deinit(&project->texts.arena);
}
