#include "binary/debuginfod.h"

#include "base/lines.h"
#include "binary/image.h"

#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define CLIENT "debuginfod-find"
/* The client follows this with the text of an errno. It sets no locale, so that is English. */
#define QUERY_FAILED "Server query failed: "

static const struct {
	const char *request, *name;
} kinds[] = {
	[SERVED_BINARY] = {"executable", "binary"},
	[SERVED_DEBUG_FILE] = {"debuginfo", "debug file"},
};

/* Collects what the client prints. Unlike a pipe, it never fills up. */
struct capture {
	int fd;
	char tail[PATH_MAX + 1];
};

static void capture_deinit(struct capture *capture)
{
	if (capture->fd >= 0)
		close(capture->fd);
}

static const char *last_line(struct capture *capture)
{
	off_t end = lseek(capture->fd, 0, SEEK_END);
	ssize_t size = pread(capture->fd, capture->tail, PATH_MAX, MAX(end - PATH_MAX, 0));
	size -= size > 0 && capture->tail[size - 1] == '\n';
	capture->tail[MAX(size, 0)] = '\0';
	const char *newline = strrchr(capture->tail, '\n');
	return newline ? newline + 1 : capture->tail;
}

/*
 * Gives an errno. The client prints a path only if it succeeds, so its exit status is not needed:
 * a program that ignores SIGCHLD would not get one.
 */
static int run_client(const char *request, const char *id, int output, int messages)
{
	const char *const words[] = {CLIENT, request, id, NULL};
	posix_spawn_file_actions_t files;
	posix_spawn_file_actions_init(&files);
	pid_t pid = 0;
	int failure = posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO)
			      ?: posix_spawn_file_actions_adddup2(&files, messages, STDERR_FILENO);
	if (!failure)
		failure = posix_spawnp(&pid, CLIENT, &files, NULL, (char *const *)words, environ);
	posix_spawn_file_actions_destroy(&files);
	while (!failure && waitpid(pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	return failure;
}

/* NULL if the servers only lack the file. */
static struct error *explain_failure(const char *message)
{
	static const struct {
		const char *reason, *cause, *remedy;
	} known[] = {
		{"Timer expired", "the server is too slow",
		 "raise DEBUGINFOD_TIMEOUT or DEBUGINFOD_MAXTIME"},
		{"Connection refused", "the server is down, or its certificate is not trusted",
		 "check the servers in DEBUGINFOD_URLS"},
		{"No route to host", "the server's name is not known",
		 "check the servers in DEBUGINFOD_URLS"},
		{"File too large", "the file is too large", "raise DEBUGINFOD_MAXSIZE"},
	};
	const char *cause = *message ? message : CLIENT " ended without an answer";
	const char *remedy = "set DEBUGINFOD_VERBOSE=1 and run " CLIENT " to see why";
	if (scan_text(&message, QUERY_FAILED) && strcmp(message, "No such file or directory") == 0)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (strcmp(message, known[i].reason) == 0) {
			cause = known[i].cause;
			remedy = known[i].remedy;
		}
	return error_fix(error_new(FINDING_DEBUGINFOD_FAILED, "%s", cause),
			 "%s; or unset DEBUGINFOD_URLS, to use only this machine's files", remedy);
}

static struct error *check_content(enum served_file kind, const struct build_id *id,
				   const struct elf *elf)
{
	if (!build_id_matches(id, &elf->build_id))
		return error_new(FINDING_DEBUGINFOD_FAILED, "%s has %s%s", elf->path,
				 elf->build_id.size ? "build id " : "no build id",
				 build_id_text(&elf->build_id).text);
	/* dwz's shared file may hold strings alone. */
	bool is_of_kind = kind == SERVED_BINARY ? has_code(elf)
						: elf_find_section(elf, ".debug_info") ||
							  elf_find_section(elf, ".debug_str") ||
							  elf_find_section(elf, ".symtab");
	return is_of_kind ? NULL
			  : error_new(FINDING_DEBUGINFOD_FAILED, "%s is no %s", elf->path,
				      kinds[kind].name);
}

/* The client caches whatever a server sends, unchecked, and gives it again from then on. */
static struct error *open_answer(enum served_file kind, const struct build_id *id, const char *path,
				 struct elf *found)
{
	struct error *error = elf_open(found, path) ?: check_content(kind, id, found);
	if (error)
		elf_close(found);
	if (!error || error == error_no_memory() || error->id == FINDING_IO)
		return error;
	error->id = FINDING_DEBUGINFOD_FAILED;
	return error_fix(error_at(error, "the server sent a wrong file"),
			 "mend the server, and remove %s from the cache", path);
}

struct error *debuginfod_fetch(enum served_file kind, const struct build_id *id, const char *owner,
			       struct elf *found, struct warnings *warnings)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	if (!servers || !servers[strspn(servers, " ")] || id->size == 0)
		return NULL;

	SCOPED(capture_deinit) struct capture output = {.fd = memfd_create("path", MFD_CLOEXEC)};
	SCOPED(capture_deinit) struct capture messages = {.fd = memfd_create("log", MFD_CLOEXEC)};
	if (output.fd < 0 || messages.fd < 0)
		return error_from_errno("run", CLIENT);
	struct build_id_text hex = build_id_text(id);
	errno = run_client(kinds[kind].request, hex.text, output.fd, messages.fd);
	/* Distributions set the variable for gdb's sake, without installing the program. */
	if (errno == ENOENT)
		return warn(
			warnings,
			error_fix(note_new(FINDING_NO_DEBUGINFOD_CLIENT,
					   "DEBUGINFOD_URLS is set, but no server was asked for "
					   "the %s of %s: " CLIENT " is not on PATH",
					   kinds[kind].name, owner),
				  "install it; Debian has it in the package debuginfod"));
	if (errno)
		return error_from_errno("run", CLIENT);

	const char *path = last_line(&output);
	return error_at(*path ? open_answer(kind, id, path, found)
			      : explain_failure(last_line(&messages)),
			"cannot fetch the %s of %s (build id %s) from debuginfod", kinds[kind].name,
			owner, hex.text);
}
