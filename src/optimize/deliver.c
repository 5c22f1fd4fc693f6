#include "optimize/deliver.h"

#include "base/folder.h"

#include <stdio.h>
#include <unistd.h>

/* From the output folder if that lies within it, so that both can be checked out elsewhere. */
static const char *way_to_project(struct project *project)
{
	size_t length = strlen(project->root);
	if (!starts_with(project->output, project->root) || project->output[length] != '/')
		return quoted(&project->texts, project->root);
	const char *way = "\"$here\"";
	for (const char *at = project->output + length; at; at = strchr(at + 1, '/'))
		way = TEXT("%s/..", way);
	return way;
}

static const char *rebuild_script(struct project *project, const char *title,
				  const struct recipe *recipe)
{
	return TEXT("#!/bin/sh\n"
		    "# rebuild.sh [PROJECT-FOLDER]: builds the program as `pgokit optimize` did "
		    "(%s), from the\n"
		    "# profiles beside this script, and puts it here. It needs no recording, and "
		    "no pgokit.\n"
		    "set -eu\n"
		    "here=$(cd \"$(dirname \"$0\")\" && pwd -P)\n"
		    "[ $# -gt 0 ] || set -- %s\n"
		    "cd -P \"$1\"\n"
		    "export PGOKIT_PROFILES=\"$here/profiles\"\n"
		    "%s%s%s",
		    title, way_to_project(project), build_lines(project, recipe),
		    finishing_lines(project, recipe, NULL),
		    !project->options->build && strstr(project->build, BUILD_FOLDER)
			    ? "rm -rf " BUILD_FOLDER "\n"
			    : "");
}

static struct error *gather(struct project *project, const char *title, const struct recipe *recipe,
			    const struct build *build, const char *folder)
{
	TRY(renew_folder(TEXT("%s/profiles", folder)));
	for (size_t i = 0; i < ARRAY_SIZE(recipe->profiles) && recipe->profiles[i]; i++) {
		const char *copy = TEXT("%s/profiles/%s", folder, recipe->profiles[i]);
		TRY(copy_folder(&project->texts,
				step_folder(project, "profile", recipe->profiles[i]), copy));
		unlink(TEXT("%s/" STEP_STAMP, copy));
	}
	for (size_t i = 0; i < project->products.count; i++)
		TRY(copy_file(TEXT("%s/%s", build->finished, product_name(project, i)),
			      TEXT("%s/%s", folder, product_name(project, i))));
	const char *script = rebuild_script(project, title, recipe),
		   *path = TEXT("%s/rebuild.sh", folder);
	TRY(save_wrapper(project, folder));
	TRY(save_file(path, script, strlen(script)));
	return chmod(path, S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH) == 0
		       ? NULL
		       : error_from_errno("write", path);
}

static struct error *move(struct project *project, const char *folder, const char *name)
{
	const char *path = TEXT("%s/%s", project->output, name);
	return rename(TEXT("%s/%s", folder, name), path) == 0 ? NULL
							      : error_from_errno("create", path);
}

/* An earlier result stays until the new one is whole. */
struct error *deliver(struct project *project, const char *title, const struct recipe *recipe,
		      const struct build *build)
{
	static const char ignored[] = "/steps/\n/logs/\n";
	const char *folder = step_folder(project, "deliver", "best");
	TRY(renew_folder(folder));
	TRY(gather(project, title, recipe, build, folder));
	TRY_ALLOC(!project->texts.failed);
	remove_tree(TEXT("%s/profiles", project->output));
	TRY(move(project, folder, "profiles"));
	TRY(move(project, folder, "wrapper.sh"));
	TRY(move(project, folder, "rebuild.sh"));
	for (size_t i = 0; i < project->products.count; i++)
		TRY(move(project, folder, product_name(project, i)));
	const char *path = TEXT("%s/.gitignore", project->output);
	return file_exists(path) ? NULL : save_file(path, ignored, strlen(ignored));
}
