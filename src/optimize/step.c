#include "optimize/step.h"

#include "base/clock.h"
#include "base/folder.h"
#include "base/lines.h"
#include "base/text.h"

#include <fcntl.h>
#include <unistd.h>

const char *step_folder(struct project *project, const char *action, const char *route)
{
	return TEXT("%s/steps/%s/%s", project->output, action, route);
}

static void announce(const struct project *project, const struct step *step, bool is_kept)
{
	const struct optimize_options *options = project->options;
	if (options->on_step)
		options->on_step(options->observer, step->route, step->doing, is_kept);
}

bool step_is_kept(struct project *project, struct step *step, uint64_t key)
{
	step->folder = step_folder(project, step->action, step->route);
	step->log_path = TEXT("%s/logs/%s.%s.log", project->output, step->route, step->action);
	step->key = hash_mix(project->key, key);
	SCOPED(vec_deinit) byte_vec stamp = {0};
	struct error *error = load_file(TEXT("%s/" STEP_STAMP, step->folder), &stamp);
	const char *at = (const char *)stamp.items;
	uint64_t stored;
	bool is_kept = !error && scan_hex(&at, &stored) && stored == step->key &&
		       scan_text(&at, " ") && scan_hex(&at, &step->id);
	error_destroy(error);
	if (is_kept)
		announce(project, step, true);
	return is_kept;
}

struct error *step_begin(struct project *project, struct step *step)
{
	announce(project, step, false);
	unlink(TEXT("%s/" STEP_STAMP, step->folder));
	TRY(renew_folder(step->folder));
	TRY(make_parent_folders(step->log_path));
	step->log = open(step->log_path, O_RDWR | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC,
			 DEFFILEMODE);
	return step->log < 0 ? error_from_errno("create", step->log_path) : NULL;
}

struct error *step_finish(struct project *project, struct step *step)
{
	step->id = hash_mix(step->key, clock_read(CLOCK_REALTIME));
	const char *stamp = TEXT("%" PRIx64 " %" PRIx64 "\n", step->key, step->id);
	return save_file(TEXT("%s/" STEP_STAMP, step->folder), stamp, strlen(stamp));
}

void step_deinit(struct step *step)
{
	if (step->log > 0)
		close(step->log);
	step->log = 0;
}

struct error *step_run(struct project *project, const struct step *step, struct child child,
		       struct outcome *outcome)
{
	SCOPED(writer_deinit) struct writer line = {0};
	put_char(&line, '$');
	for (const char *const *word = child.words; *word; word++) {
		put_char(&line, ' ');
		put_shell_word(&line, *word);
	}
	put_char(&line, '\n');
	TRY_ALLOC(!project->texts.failed);
	if (write(step->log, line.buffer.items, line.buffer.count) < 0)
		return error_from_errno("write", step->log_path);
	child.log = step->log;
	return run_child(&project->runner, &child, outcome);
}

struct error *step_blame(const struct step *step, struct error *error, const char *fix)
{
	SCOPED(writer_deinit) struct writer lines = {0};
	if (fix) {
		put_printable(&lines, fix);
		put_char(&lines, '\n');
	}
	put_text(&lines, "see ");
	put_printable(&lines, step->log_path);
	put_text(&lines, ", which ends:");
	put_log_tail(&lines, step->log);
	return error_fix_from(error, &lines);
}

/* The last error that a pgokit wrote to the log. */
static struct error *step_pgokit_error(struct project *project, const struct step *step)
{
	static const char label[] = "pgokit: error: ";
	SCOPED(vec_deinit) byte_vec log = {0};
	TRY(load_file(step->log_path, &log));
	const char *message = "pgokit failed", *end = (const char *)log.items + log.count;
	for (const char *at = (const char *)log.items;
	     (at = memmem(at, (size_t)(end - at), label, strlen(label)));)
		message = at += strlen(label);
	return step_blame(step,
			  error_new(FINDING_COMMAND_FAILED, "%s",
				    TEXT("%.*s", (int)strcspn(message, "\n"), message)),
			  NULL);
}

struct error *step_run_pgokit(struct project *project, const struct step *step,
			      const char *const *words)
{
	SCOPED(vec_deinit) text_vec all = {0};
	TRY_ALLOC(vec_push(&all, project->pgokit));
	do
		TRY_ALLOC(vec_push(&all, *words));
	while (*words++);
	struct outcome outcome;
	TRY(step_run(project, step, (struct child){all.items, .logs_output = true}, &outcome));
	return outcome.status == 0 ? NULL : step_pgokit_error(project, step);
}
