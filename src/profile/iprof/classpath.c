#include "profile/iprof/classpath.h"

#include "base/lines.h"
#include "profile/iprof/manifest.h"
#include "profile/iprof/zip.h"

#include <dirent.h>
#include <strings.h>

/* The first is far above any class file. Both bound what a small archive can unpack to. */
#define MAX_CLASS_SIZE (64 * MIB)
#define MAX_INNER_JAR_SIZE GIB

/* Where Spring Boot's jars, and web archives, keep the program's classes and the jars it needs. */
static const char *const class_folders[] = {"BOOT-INF/classes/", "WEB-INF/classes/"};
static const char *const jar_folders[] = {"BOOT-INF/lib/", "WEB-INF/lib/", "WEB-INF/lib-provided/"};

struct file_identity {
	uint64_t device, inode;
};

struct search {
	struct wanted_classes *wanted;
	class_visitor *visit;
	void *self;
	path_vec to_come; /* folders and jars; the next is the last */
	MAP(struct { struct file_identity key; }) searched; /* manifests may name each other */
	struct writer name, content;
};

static void search_deinit(struct search *search)
{
	paths_deinit(&search->to_come);
	map_deinit(&search->searched);
	writer_deinit(&search->name);
	writer_deinit(&search->content);
}

struct wanted_class *want_class(struct wanted_classes *wanted, const char *path)
{
	const char *key = intern(&wanted->paths, path);
	return key ? map_insert(&wanted->list, &key) : NULL;
}

void wanted_classes_deinit(struct wanted_classes *wanted)
{
	string_pool_deinit(&wanted->paths);
	map_deinit(&wanted->list);
}

static bool has_ending(const char *path, const char *ending)
{
	const char *dot = strrchr(path, '.');
	return dot && strcasecmp(dot, ending) == 0;
}

static bool is_regular_file(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static struct error *name_file(struct error *error, const char *path)
{
	error = error_fix_damage(error, "copy the file again, or build the program again");
	return error_in_file(error, path);
}

/* Marks the class at `path` as found, and sets `*is_wanted` unless it was found before. */
static struct error *claim(struct wanted_classes *wanted, const char *path, bool *is_wanted)
{
	*is_wanted = false;
	if (!has_ending(path, ".class") || starts_with(path, "META-INF/"))
		return NULL;
	if (!wanted->wants_all && !string_pool_find(&wanted->paths, path, strlen(path)))
		return NULL;
	struct wanted_class *class = want_class(wanted, path);
	TRY_ALLOC(class);
	*is_wanted = !class->found;
	class->found = true;
	return NULL;
}

static struct error *visit_content(struct search *search)
{
	SCOPED(class_file_deinit) struct class_file file;
	TRY(class_file_parse(&file, search->content.buffer.items, search->content.buffer.count));
	return search->visit(search->self, &file);
}

/* Leaves the path in `search->name`. NULL without memory. */
static const char *join(struct search *search, const char *folder, const char *name)
{
	search->name.buffer.count = 0;
	put_format(&search->name, "%s%s%s", folder, *file_name(folder) ? "/" : "", name);
	const char *path = writer_text(&search->name);
	return search->name.failure ? NULL : path;
}

static int is_jar_entry(const struct dirent *entry)
{
	return has_ending(entry->d_name, ".jar");
}

static int compare_backwards(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*b)->d_name, (*a)->d_name);
}

/* The JVM takes them in any order. Here it is that of their names, so that the result is fixed. */
static struct error *add_jars_in(struct search *search, const char *folder)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, is_jar_entry, compare_backwards);
	if (count < 0)
		return error_from_errno("open", folder);
	struct error *error = NULL;
	for (int i = 0; i < count; i++) {
		const char *path = join(search, folder, entries[i]->d_name);
		if (!error)
			error = path ? paths_add(&search->to_come, path) : error_no_memory();
		free(entries[i]);
	}
	free(entries);
	return error;
}

/* A member of a jar, or a file in a folder, and the class that it holds. */
struct versioned_path {
	const char *path;
	uint64_t release; /* the oldest Java that takes this version of it; 0 for any */
};

static struct versioned_path class_path_of(const char *name, bool is_multi_release)
{
	for (size_t i = 0; i < ARRAY_SIZE(class_folders); i++)
		scan_text(&name, class_folders[i]);
	struct versioned_path versioned = {name, 0};
	if (is_multi_release && scan_text(&versioned.path, "META-INF/versions/") &&
	    scan_decimal(&versioned.path, &versioned.release) && scan_text(&versioned.path, "/"))
		return versioned;
	return (struct versioned_path){name, 0};
}

static struct error *visit_file(struct search *search, const char *path)
{
	SCOPED(stream_close) struct stream in;
	TRY(stream_open(&in, path));
	search->content.buffer.count = 0;
	TRY(stream_append(&in, MAX_CLASS_SIZE + 1, &search->content.buffer));
	if (search->content.buffer.count > MAX_CLASS_SIZE)
		return error_new(FINDING_DAMAGED, "a class file of more than %zu MiB",
				 MAX_CLASS_SIZE / MIB);
	return visit_content(search);
}

static struct error *visit_wanted_files(struct search *search, const char *folder)
{
	vec_each(class, &search->wanted->list) {
		if (class->found)
			continue;
		const char *path = join(search, folder, class->key);
		TRY_ALLOC(path);
		class->found = is_regular_file(path);
		if (class->found)
			TRY(name_file(visit_file(search, path), path));
	}
	return NULL;
}

static struct error *visit_all_files(struct search *search, const char *folder)
{
	SCOPED(paths_deinit) path_vec files = {0};
	TRY(list_files_below(folder, &files));
	vec_each(file, &files) {
		const char *name = *file + strlen(folder);
		bool is_wanted;
		TRY(claim(search->wanted, class_path_of(name + strspn(name, "/"), false).path,
			  &is_wanted));
		if (is_wanted)
			TRY(name_file(visit_file(search, *file), *file));
	}
	return NULL;
}

/* It may be an unpacked Spring Boot jar, as in a container's layers. */
static struct error *search_folder(struct search *search, const char *folder)
{
	TRY((search->wanted->wants_all ? visit_all_files : visit_wanted_files)(search, folder));
	for (size_t i = ARRAY_SIZE(jar_folders); i-- > 0;) {
		const char *path = join(search, folder, jar_folders[i]);
		SCOPED(free_pointer) char *jars = path ? strdup(path) : NULL;
		TRY_ALLOC(jars);
		if (is_folder(jars))
			TRY(add_jars_in(search, jars));
	}
	for (size_t i = 0; i < ARRAY_SIZE(class_folders); i++) {
		const char *classes = join(search, folder, class_folders[i]);
		TRY_ALLOC(classes);
		if (is_folder(classes))
			TRY(paths_add(&search->to_come, classes));
	}
	return NULL;
}

struct jar_member {
	struct zip_member stored;
	const char *name, *class_path;
	uint64_t rank; /* the lowest comes first */
};

struct jar {
	struct zip zip;
	struct string_pool names;
	VEC(struct jar_member) members;
	struct manifest manifest;
};

static void jar_deinit(struct jar *jar)
{
	zip_close(&jar->zip);
	string_pool_deinit(&jar->names);
	vec_deinit(&jar->members);
	manifest_deinit(&jar->manifest);
}

static struct error *list_members(struct jar *jar, struct writer *content)
{
	for (;;) {
		struct jar_member member = {0};
		TRY(zip_next(&jar->zip, &member.stored));
		if (!member.stored.name)
			return NULL;
		member.name =
			intern_bytes(&jar->names, member.stored.name, member.stored.name_length);
		TRY_ALLOC(member.name && vec_push(&jar->members, member));
		if (strcasecmp(member.name, MANIFEST_PATH) != 0)
			continue;
		TRY(name_file(zip_extract(&jar->zip, &member.stored, MAX_CLASS_SIZE, content),
			      member.name));
		TRY(manifest_parse(&jar->manifest, (const char *)content->buffer.items,
				   content->buffer.count));
	}
}

/* A profile does not say which Java built the image, so a class's newest version is taken. */
static struct error *search_classes(struct search *search, struct jar *jar)
{
	TRY(list_members(jar, &search->content));
	vec_each(member, &jar->members) {
		struct versioned_path versioned =
			class_path_of(member->name, jar->manifest.is_multi_release);
		member->class_path = versioned.path;
		member->rank = UINT64_MAX - versioned.release;
	}
	TRY_ALLOC(vec_sort_by(&jar->members, rank));
	vec_each(member, &jar->members) {
		bool is_wanted;
		TRY(claim(search->wanted, member->class_path, &is_wanted));
		if (!is_wanted)
			continue;
		struct error *error =
			zip_extract(&jar->zip, &member->stored, MAX_CLASS_SIZE, &search->content);
		TRY(name_file(error ? error : visit_content(search), member->name));
	}
	return NULL;
}

static bool is_inner_jar(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(jar_folders); i++)
		if (starts_with(name, jar_folders[i]))
			return has_ending(name, ".jar");
	return false;
}

static struct error *search_inner_jar(struct search *search, struct jar *outer,
				      const struct jar_member *member)
{
	SCOPED(writer_deinit) struct writer bytes = {0};
	TRY(zip_extract(&outer->zip, &member->stored, MAX_INNER_JAR_SIZE, &bytes));
	SCOPED(jar_deinit) struct jar jar = {0};
	TRY(zip_open_bytes(&jar.zip, &bytes.buffer));
	return search_classes(search, &jar);
}

/* As for `java -jar`. Those that are not there are passed over, as the JVM does. */
static struct error *add_class_path_of(struct search *search, const struct manifest *manifest,
				       const char *jar_path)
{
	SCOPED(free_pointer) char *folder = real_folder(jar_path);
	TRY_ALLOC(folder);
	for (size_t i = manifest->class_path.count; i-- > 0;) {
		const char *name = manifest->class_path.items[i];
		const char *path = *name == '/' ? name : join(search, folder, name);
		TRY_ALLOC(path);
		if (is_folder(path) || is_regular_file(path))
			TRY(paths_add(&search->to_come, path));
	}
	return NULL;
}

static struct error *search_jar(struct search *search, const char *path)
{
	SCOPED(stream_close) struct stream in;
	TRY(stream_open(&in, path));
	SCOPED(jar_deinit) struct jar jar = {0};
	TRY(zip_open(&jar.zip, &in));
	TRY(search_classes(search, &jar));
	vec_each(member, &jar.members)
		if (is_inner_jar(member->name))
			TRY(name_file(search_inner_jar(search, &jar, member), member->name));
	return add_class_path_of(search, &jar.manifest, path);
}

static struct error *search_next(struct search *search)
{
	SCOPED(free_pointer) char *path = search->to_come.items[--search->to_come.count];
	struct stat status;
	if (stat(path, &status) != 0)
		return error_from_errno("open", path);
	struct file_identity file = {status.st_dev, status.st_ino};
	if (map_find(&search->searched, &file))
		return NULL;
	TRY_ALLOC(map_insert(&search->searched, &file));
	return S_ISDIR(status.st_mode) ? search_folder(search, path)
				       : name_file(search_jar(search, path), path);
}

static struct error *search_element(struct search *search, char *element)
{
	if (strcmp(file_name(element), "*") == 0) {
		element[strlen(element) - 1] = '\0';
		TRY(add_jars_in(search, *element ? element : "."));
	} else if (*element) {
		TRY(paths_add(&search->to_come, element));
	}
	while (search->to_come.count > 0)
		TRY(search_next(search));
	return NULL;
}

struct error *classpath_search(const char *classpath, struct wanted_classes *wanted,
			       class_visitor *visit, void *self)
{
	SCOPED(search_deinit)
	struct search search = {.wanted = wanted, .visit = visit, .self = self};
	SCOPED(free_pointer) char *copy = strdup(classpath);
	TRY_ALLOC(copy);
	for (char *rest = copy, *element; (element = strsep(&rest, ":"));)
		TRY(search_element(&search, element));
	return NULL;
}
