#include "optimize/toolchain.h"

#include "base/lines.h"

#include <ctype.h>
#include <dirent.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

const char *family_name(enum family family)
{
	static const char *const names[] = {"gcc", "clang", "rustc", "go", "c", "strip", "cache"};
	return names[family];
}

/* Takes x86_64-linux-gnu-gcc-12 as well as gcc. */
static bool find_family(const char *name, enum family *family)
{
	static const struct {
		const char *name;
		enum family family;
	} known[] = {
		{"cc", FAMILY_C},	  {"c++", FAMILY_C},	     {"gcc", FAMILY_C},
		{"g++", FAMILY_C},	  {"clang", FAMILY_C},	     {"clang++", FAMILY_C},
		{"strip", FAMILY_STRIP},  {"rustc", FAMILY_RUSTC},   {"go", FAMILY_GO},
		{"ccache", FAMILY_CACHE}, {"sccache", FAMILY_CACHE}, {"distcc", FAMILY_CACHE},
	};
	size_t end = strlen(name);
	const char *dash = strrchr(name, '-');
	if (dash && dash[1] && !dash[1 + strspn(dash + 1, "0123456789.")])
		end = (size_t)(dash - name);
	for (size_t i = 0; i < ARRAY_SIZE(known) && !strpbrk(name, " \t\n"); i++) {
		size_t length = strlen(known[i].name);
		*family = known[i].family;
		bool takes_prefix = *family == FAMILY_C || *family == FAMILY_STRIP;
		if (length <= end && strncmp(name + end - length, known[i].name, length) == 0 &&
		    (length == end || (takes_prefix && name[end - length - 1] == '-')))
			return true;
	}
	return false;
}

static struct tool *find_tool(const struct toolchain *toolchain, const char *name)
{
	vec_each(tool, &toolchain->tools)
		if (strcmp(tool->name, name) == 0)
			return tool;
	return NULL;
}

static struct error *add_tools_in(struct toolchain *toolchain, struct texts *texts,
				  const char *folder)
{
	DIR *listing = opendir(folder);
	bool has_memory = true;
	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		struct tool tool = {0};
		if (!find_family(entry->d_name, &tool.family) ||
		    find_tool(toolchain, entry->d_name) || !find_on_path(texts, entry->d_name))
			continue;
		tool.name = tool.real = text_of(texts, "%s", entry->d_name);
		has_memory &= vec_push(&toolchain->tools, tool);
	}
	if (listing)
		closedir(listing);
	return has_memory ? NULL : error_no_memory();
}

/* The program may follow a cache's name, as in "ccache /usr/bin/gcc". */
const char *choose_tool(struct toolchain *toolchain, struct texts *texts, const char *command)
{
	scan_blanks(&command);
	int length = (int)strcspn(command, " \t");
	const char *real = text_of(texts, "%.*s", length, command), *rest = command + length;
	struct tool chosen = {file_name(real), real, .is_chosen = true};
	if (!find_family(chosen.name, &chosen.family) || !find_on_path(texts, real))
		return command;
	if (chosen.family == FAMILY_CACHE && *rest)
		return choose_tool(toolchain, texts, rest);
	struct tool *tool = find_tool(toolchain, chosen.name);
	if (tool && tool->is_chosen && real == chosen.name)
		return command;
	if (tool || (tool = vec_add(&toolchain->tools)))
		*tool = chosen;
	texts->failed |= !tool;
	return text_of(texts, "%s%s", chosen.name, rest);
}

struct error *find_tools(struct toolchain *toolchain, struct texts *texts)
{
	enum { NAMING_TOOLS = 3 };
	static const char *const variables[] = {
		"CC",	   "CXX",	"RUSTC",   "CFLAGS",	  "CXXFLAGS",	 "CPPFLAGS",
		"LDFLAGS", "RUSTFLAGS", "GOFLAGS", "CGO_ENABLED", "GO111MODULE", "GOAMD64",
	};
	for (const char *at = getenv("PATH"); at && *at; at += *at == ':') {
		int length = (int)strcspn(at, ":");
		TRY(add_tools_in(toolchain, texts, text_of(texts, "%.*s", length, at)));
		at += length;
	}
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *value = getenv(variables[i]);
		if (value && i < NAMING_TOOLS)
			value = choose_tool(toolchain, texts, value);
		if (value)
			TRY_ALLOC(vec_push(&toolchain->variables,
					   text_of(texts, "%s=%s", variables[i], value)));
	}
	vec_sort(&toolchain->tools, compare_text_pointers);
	return NULL;
}

const char *find_compiler_path(struct texts *texts, const char *text)
{
	static const char separators[] = " \t\r\n'\"=;&|()`";
	for (const char *at = text; *(at += strspn(at, separators));
	     at += strcspn(at, separators)) {
		char word[256];
		enum family family;
		(void)snprintf(word, sizeof(word), "%.*s", (int)strcspn(at, separators), at);
		if (*word == '/' && find_family(file_name(word), &family) && family <= FAMILY_C &&
		    find_on_path(texts, word))
			return text_of(texts, "%s", word);
	}
	return NULL;
}

struct error *ask_shell(struct texts *texts, struct runner *runner, const char *folder,
			const char *command, const char **answer)
{
	enum { TIME_LIMIT = 120 };
	struct child child = {(const char *[]){"/bin/sh", "-c", command, NULL}, folder,
			      memfd_create("answer", MFD_CLOEXEC), .logs_output = true,
			      .time_limit = TIME_LIMIT};
	if (child.log < 0)
		return error_from_errno("run", command);
	struct outcome outcome;
	struct error *error = run_child(runner, &child, &outcome);
	size_t size = (size_t)MAX(lseek(child.log, 0, SEEK_END), 0);
	char *text = arena_alloc(&texts->arena, size + 1);
	if (!error && (!text || pread(child.log, text, size, 0) < 0))
		error = error_no_memory();
	close(child.log);
	*answer = text;
	return error;
}

unsigned number_after(const char *text, const char *label)
{
	const char *at = strstr(text, label);
	uint64_t number;
	return at && scan_text(&at, label) && scan_decimal(&at, &number) && number < UINT16_MAX
		       ? (unsigned)number
		       : 0;
}

/* A line is: the tool's name, what it did, whether it optimises, and its output's name. */
static struct error *note_call(struct toolchain *toolchain, char *line)
{
	struct tool *tool = find_tool(toolchain, strsep(&line, " "));
	if (!tool || !line)
		return NULL;
	tool->has_run = true;
	const char *at = line;
	if (!scan_text(&at, "compile ") || !isdigit((unsigned char)at[0]) || !at[1])
		return NULL;
	tool->has_compiled = true;
	toolchain->optimises |= at[0] == '1';
	TRY_ALLOC(intern(&toolchain->outputs, at + 2));
	return NULL;
}

static struct error *identify(struct toolchain *toolchain, struct texts *texts,
			      struct runner *runner, const char *folder, struct tool *tool)
{
	const char *question = tool->family == FAMILY_RUSTC ? "-vV"
			       : tool->family == FAMILY_GO  ? "version"
							    : "-dM -E -x c /dev/null | sort",
		   *answer;
	TRY(ask_shell(texts, runner, folder,
		      text_of(texts, "%s %s", quoted(texts, tool->real), question), &answer));
	toolchain->versions = hash_mix(toolchain->versions, hash_bytes(answer, strlen(answer)));
	unsigned llvm = 0, release;
	if (tool->family == FAMILY_RUSTC) {
		release = number_after(answer, "release: 1.");
		llvm = number_after(answer, "LLVM version: ");
	} else if (tool->family == FAMILY_GO) {
		release = number_after(answer, "go1.");
	} else if ((release = llvm = number_after(answer, "__clang_major__ "))) {
		tool->family = FAMILY_CLANG;
	} else if ((release = number_after(answer, "__GNUC__ "))) {
		tool->family = FAMILY_GCC;
	}
	if (!release || !tool->has_compiled)
		return NULL;
	unsigned *oldest = &toolchain->releases[tool->family];
	*oldest = *oldest ? MIN(*oldest, release) : release;
	toolchain->compilers[tool->family] = tool;
	if (llvm)
		toolchain->llvm = toolchain->llvm ? MIN(toolchain->llvm, llvm) : llvm;
	return NULL;
}

struct error *learn_toolchain(struct toolchain *toolchain, struct texts *texts,
			      struct runner *runner, const char *calls, const char *folder)
{
	forget_toolchain(toolchain);
	SCOPED(vec_deinit) byte_vec content = {0};
	TRY(load_file(calls, &content));
	for (char *rest = (char *)content.items; rest;)
		TRY(note_call(toolchain, strsep(&rest, "\n")));
	vec_each(tool, &toolchain->tools)
		if (tool->has_run && tool->family <= FAMILY_C)
			TRY(identify(toolchain, texts, runner, folder, tool));
	return NULL;
}

void forget_toolchain(struct toolchain *toolchain)
{
	vec_each(tool, &toolchain->tools) {
		tool->has_run = tool->has_compiled = false;
		if (tool->family == FAMILY_GCC || tool->family == FAMILY_CLANG)
			tool->family = FAMILY_C;
	}
	string_pool_deinit(&toolchain->outputs);
	*toolchain =
		(struct toolchain){.tools = toolchain->tools, .variables = toolchain->variables};
}

void toolchain_deinit(struct toolchain *toolchain)
{
	forget_toolchain(toolchain);
	vec_deinit(&toolchain->tools);
	vec_deinit(&toolchain->variables);
}
