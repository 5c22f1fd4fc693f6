#include "optimize/products.h"

#include "base/folder.h"
#include "binary/elf.h"
#include "optimize/sources.h"

#include <fcntl.h>
#include <fts.h>
#include <sys/mman.h>
#include <unistd.h>

const char *product_path(struct texts *texts, const char *tree, const char *product)
{
	return *product == '/' ? product : text_of(texts, "%s/%s", tree, product);
}

enum product_kind { NO_PRODUCT, PROGRAM, LIBRARY };

/* Appends the names of the libraries that it needs, if `needed` is not NULL. */
static struct error *read_dynamic(struct texts *texts, const struct elf *elf, bool *is_pie,
				  text_vec *needed)
{
	const struct elf_section *dynamic = elf_find_section_type(elf, SHT_DYNAMIC);
	if (!dynamic)
		return NULL;
	struct section strings = elf_linked_content(elf, dynamic);
	SCOPED(window_deinit) struct window names = {.section = &strings};
	Elf64_Dyn entry;
	for (uint64_t at = 0; fits(at, sizeof(entry), dynamic->content.size); at += sizeof(entry)) {
		TRY(section_read(&dynamic->content, at, &entry, sizeof(entry)));
		*is_pie |= entry.d_tag == DT_DEBUG ||
			   (entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE);
		const char *name;
		if (entry.d_tag != DT_NEEDED || !needed)
			continue;
		TRY(window_string(&names, entry.d_un.d_val, &name));
		TRY_ALLOC(vec_push(needed, text_of(texts, "%s", name)));
	}
	return NULL;
}

static enum product_kind kind_of(struct texts *texts, const char *path)
{
	SCOPED(elf_close) struct elf elf = {0};
	bool is_pie = false;
	struct error *error = elf_open(&elf, path);
	if (!error)
		error = read_dynamic(texts, &elf, &is_pie, NULL);
	enum product_kind kind = error					  ? NO_PRODUCT
				 : is_pie || elf.header.e_type == ET_EXEC ? PROGRAM
				 : elf.header.e_type == ET_DYN		  ? LIBRARY
									  : NO_PRODUCT;
	error_destroy(error);
	return kind;
}

/* Where build systems keep their own programs, and their first copies of the user's. */
static bool is_scaffolding(const FTSENT *folder)
{
	const char *name = folder->fts_name;
	bool is_of_cargo = strcmp(folder->fts_parent->fts_name, "release") == 0 &&
			   (strcmp(name, "build") == 0 || strcmp(name, "deps") == 0);
	return is_of_cargo || strcmp(name, "CMakeFiles") == 0 ||
	       strcmp(name, "meson-private") == 0 || strcmp(name, ".git") == 0;
}

struct built_files {
	text_vec programs, libraries; /* in order */
};

static void built_files_deinit(struct built_files *files)
{
	vec_deinit(&files->programs);
	vec_deinit(&files->libraries);
}

static struct error *list_built_files(struct texts *texts, const char *tree,
				      struct built_files *files)
{
	FTS *walk = fts_open((char *[]){(char *)tree, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	if (!walk)
		return error_from_errno("list", tree);
	bool has_memory = true;
	for (FTSENT *entry; (entry = fts_read(walk));) {
		if (entry->fts_info == FTS_D && entry->fts_level > 0 && is_scaffolding(entry))
			fts_set(walk, entry, FTS_SKIP);
		/* A library is needed by the name of a link to it, and may have come prebuilt. */
		bool may_be_library = strstr(entry->fts_name, ".so") &&
				      (entry->fts_info == FTS_F || entry->fts_info == FTS_SL);
		bool may_be_program = entry->fts_info == FTS_F &&
				      entry->fts_statp->st_mode & S_IXUSR &&
				      !was_only_copied(entry->fts_statp);
		enum product_kind kind = may_be_library || may_be_program
						 ? kind_of(texts, entry->fts_path)
						 : NO_PRODUCT;
		if (kind == LIBRARY || (kind == PROGRAM && may_be_program))
			has_memory &= texts_insert(
				kind == PROGRAM ? &files->programs : &files->libraries,
				text_of(texts, "%s", entry->fts_path + strlen(tree) + 1));
	}
	fts_close(walk);
	return has_memory ? NULL : error_no_memory();
}

static struct error *refuse_programs(const char *wanted, const text_vec *programs)
{
	enum { MAX_LISTED = 8 };
	SCOPED(writer_deinit) struct writer list = {0};
	for (size_t i = 0; i < MIN(programs->count, MAX_LISTED); i++)
		put_format(&list, "%s%s", i ? ", " : "", programs->items[i]);
	if (programs->count > MAX_LISTED)
		put_format(&list, " and %zu more", programs->count - MAX_LISTED);
	if (programs->count == 0)
		return error_fix(error_new(FINDING_PROGRAM_NOT_BUILT,
					   "the build succeeded, but did not make %s",
					   wanted ? wanted : "any program"),
				 "give a --build COMMAND that compiles and links it from clean");
	return error_fix(wanted ? error_new(FINDING_PROGRAM_NOT_BUILT,
					    "--binary %s is not just one of the programs that the "
					    "build made: %s",
					    wanted, writer_text(&list))
				: error_new(FINDING_PROGRAM_NOT_BUILT,
					    "the build made several programs: %s",
					    writer_text(&list)),
			 "name one with --binary");
}

static bool is_new_program(struct texts *texts, const char *path, time_t start)
{
	struct stat file;
	return stat(path, &file) == 0 && file.st_mtime >= start && kind_of(texts, path) == PROGRAM;
}

static struct error *choose_program(struct texts *texts, const char *root, const char *tree,
				    const char *wanted, time_t start, const text_vec *programs,
				    const char **program)
{
	size_t length = strlen(root);
	*program = wanted && starts_with(wanted, root) && wanted[length] == '/'
			   ? wanted + length + 1
			   : wanted;
	if (wanted && is_new_program(texts, product_path(texts, tree, *program), start))
		return NULL;
	/* The user's build command may write there by the same absolute path. */
	*program = wanted;
	if (wanted && *wanted == '/' && is_new_program(texts, wanted, start))
		return NULL;

	/* pgokit's build folder is not the user's, and libtool puts a script in the program's
	 * place. */
	size_t matches = 0;
	vec_each(built, programs)
		if (!wanted || strcmp(file_name(*built), file_name(wanted)) == 0) {
			*program = *built;
			matches++;
		}
	return matches == 1 ? NULL : refuse_programs(wanted, programs);
}

static const char *find_by_name(const text_vec *paths, const char *name)
{
	vec_each(path, paths)
		if (strcmp(file_name(*path), name) == 0)
			return *path;
	return NULL;
}

static struct error *add_libraries_of(struct texts *texts, const char *path,
				      const text_vec *libraries, product_vec *products)
{
	SCOPED(elf_close) struct elf elf = {0};
	SCOPED(vec_deinit) text_vec needed = {0};
	bool is_pie = false;
	TRY(elf_open(&elf, path));
	TRY(read_dynamic(texts, &elf, &is_pie, &needed));
	vec_each(name, &needed) {
		const char *library = find_by_name(libraries, file_name(*name));
		if (library && strchr(*name, '/'))
			return error_fix(
				error_new(FINDING_UNSUPPORTED,
					  "%s needs the project's library by its path, %s, so "
					  "each build would run the same one",
					  file_name(path), *name),
				"link the library with -Wl,-soname,%s, or statically",
				file_name(*name));
		if (library && !find_by_name(products, *name))
			TRY_ALLOC(vec_push(products, library));
	}
	return NULL;
}

struct error *find_products(struct texts *texts, const char *root, const char *tree,
			    const char *wanted, time_t start, product_vec *products)
{
	SCOPED(built_files_deinit) struct built_files files = {0};
	TRY(list_built_files(texts, tree, &files));
	const char *program = NULL;
	TRY(choose_program(texts, root, tree, wanted, start, &files.programs, &program));
	products->count = 0;
	TRY_ALLOC(vec_push(products, program));
	for (size_t i = 0; i < products->count; i++)
		TRY(add_libraries_of(texts, product_path(texts, tree, products->items[i]),
				     &files.libraries, products));
	return NULL;
}

struct error *copy_product(const char *from, const char *to, const char *mirror)
{
	TRY(copy_file(from, to));
	int fd = open(to, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return error_from_errno("write", to);
	off_t end = lseek(fd, 0, SEEK_END);
	size_t size = (size_t)end, length = strlen(mirror);
	char *bytes =
		end > 0 ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;
	struct error *error = bytes == MAP_FAILED ? error_from_errno("write", to) : NULL;
	close(fd);
	TRY(error);
	/* As many slashes move nothing else in the file. */
	for (char *at = bytes; (at = memmem(at, size - (size_t)(at - bytes), mirror, length));)
		memset(at, '/', length);
	munmap(bytes, size);
	return NULL;
}
