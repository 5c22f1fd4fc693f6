#include "cli/drop_in/original.h"

#include "base/lines.h"
#include "base/string_pool.h"
#include "base/writer.h"
#include "binary/elf.h"
#include "cli/terminal.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The programs that have had this command line. A script among them may lead back to pgokit. */
#define TRIED_VARIABLE "PGOKIT_HANDED_TO"

/* Every release has this text, also when it is stripped or linked statically. */
static bool is_pgokit(const char *path)
{
	static const char mark[] = "`pgokit --help` lists the commands";
	SCOPED(elf_close) struct elf elf;
	bool found = false;
	struct error *error = elf_open(&elf, path);
	if (!error) {
		struct section constants = elf_content(&elf, ".rodata");
		error = section_contains(&constants, mark, strlen(mark), &found);
	}
	error_destroy(error);
	return found;
}

struct program {
	const char *path;
	const char *identity; /* its device and inode, between brackets */
};

typedef VEC(struct program) program_vec;

static struct error *add_if_program(const char *path, struct string_pool *texts,
				    program_vec *programs)
{
	struct stat file;
	if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || access(path, X_OK) != 0)
		return NULL;
	char identity[sizeof("[ffffffffffffffff:ffffffffffffffff]")];
	(void)snprintf(identity, sizeof(identity), "[%" PRIx64 ":%" PRIx64 "]",
		       (uint64_t)file.st_dev, (uint64_t)file.st_ino);
	struct program program = {intern(texts, path), intern(texts, identity)};
	TRY_ALLOC(program.path && program.identity && vec_push(programs, program));
	return NULL;
}

static struct error *list_programs(const char *name, struct string_pool *texts,
				   program_vec *programs)
{
	for (const char *at = getenv("PATH"); at;) {
		int length = (int)strcspn(at, ":");
		SCOPED(writer_deinit) struct writer path = {0};
		/* An empty entry is the current folder. */
		put_format(&path, "%.*s/%s", MAX(length, 1), length ? at : ".", name);
		TRY(add_if_program(writer_text(&path), texts, programs));
		TRY(writer_error(&path));
		at = at[length] ? at + length + 1 : NULL;
	}
	return NULL;
}

/* Those before pgokit come last: a script there may be the one that called it. */
static const struct program *choose(const program_vec *programs, const char *tried)
{
	const struct program *earlier = NULL;
	bool is_past_pgokit = false;
	vec_each(program, programs) {
		if (is_pgokit(program->path))
			is_past_pgokit = true;
		else if (strstr(tried, program->identity))
			continue;
		else if (is_past_pgokit)
			return program;
		else if (!earlier)
			earlier = program;
	}
	return earlier;
}

struct error *become_original(const char *name, const char *const *words, const char *reason)
{
	SCOPED(string_pool_deinit) struct string_pool texts = {0};
	SCOPED(vec_deinit) program_vec programs = {0};
	TRY(list_programs(name, &texts, &programs));
	const char *tried = getenv(TRIED_VARIABLE) ?: "";
	const struct program *original = choose(&programs, tried);
	if (!original)
		return NULL;

	SCOPED(vec_deinit) text_vec arguments = {0};
	TRY_ALLOC(vec_push(&arguments, original->path));
	do
		TRY_ALLOC(vec_push(&arguments, *words));
	while (*words++);
	SCOPED(writer_deinit) struct writer now_tried = {0};
	put_format(&now_tried, "%s%s", tried, original->identity);
	TRY_ALLOC(*writer_text(&now_tried) &&
		  setenv(TRIED_VARIABLE, writer_text(&now_tried), true) == 0);
	print_note("%s: running %s", reason, original->path);
	execv(original->path, (char *const *)arguments.items);
	return error_from_errno("run", original->path);
}
