/* Adds up each method's entries over their contexts, and matches them with class files by name. */
#include "base/text.h"
#include "profile/iprof/classpath.h"
#include "profile/iprof/flow.h"
#include "profile/iprof/iprof.h"

struct method {
	const char *key; /* "java.util.Map$Entry.setValue(Ljava/lang/Object;)Ljava/lang/Object;" */
	const char *class_path;
	uint64_t calls;
	bool ran, found;
	size_t first_observation, observation_count;
};

struct coverer {
	const struct iprof *profile;
	struct coverage *coverage;
	struct warnings *warnings;
	struct string_pool names;
	struct writer text, file;
	MAP(struct method) methods;
	VEC(uint32_t) method_of_row;
	MAP(struct observation) observations;
	struct wanted_classes classes;
	bool counts_calls; /* samples alone do not show that a method never ran */
	uint32_t next_block;
};

static void coverer_deinit(struct coverer *coverer)
{
	string_pool_deinit(&coverer->names);
	writer_deinit(&coverer->text);
	writer_deinit(&coverer->file);
	map_deinit(&coverer->methods);
	vec_deinit(&coverer->method_of_row);
	map_deinit(&coverer->observations);
	wanted_classes_deinit(&coverer->classes);
}

static void put_replacing(struct writer *out, const char *text, size_t length, char old, char new)
{
	for (size_t i = 0; i < length; i++)
		put_bytes(out, text[i] == old ? &new : &text[i], 1);
}

/* `name` is as Class.getName() gives it. */
static void put_descriptor(struct writer *out, const char *name)
{
	static const char *const primitives[] = {"boolean", "byte",  "short",  "char", "int",
						 "long",    "float", "double", "void"};
	for (size_t i = 0; i < ARRAY_SIZE(primitives); i++) {
		if (strcmp(name, primitives[i]) == 0) {
			put_char(out, "ZBSCIJFDV"[i]);
			return;
		}
	}
	put_text(out, *name == '[' ? "" : "L");
	put_replacing(out, name, strlen(name), '.', '/');
	put_text(out, *name == '[' ? "" : ";");
}

static const char *next_type_name(const struct iprof *profile, struct iprof_signature *signature)
{
	return iprof_name(&profile->types, iprof_find(&profile->types, iprof_next_type(signature)));
}

/* Empties the text. NULL without memory. */
static const char *intern_text(struct coverer *coverer)
{
	const char *text = writer_text(&coverer->text);
	coverer->text.buffer.count = 0;
	return coverer->text.failure ? NULL : intern(&coverer->names, text);
}

static struct error *add_method(struct coverer *coverer, const char *name)
{
	struct writer *text = &coverer->text;
	struct iprof_signature signature = iprof_signature_after(name);
	const char *owner = next_type_name(coverer->profile, &signature);
	const char *result = next_type_name(coverer->profile, &signature);
	/* GraalVM marks its copies of a method with a suffix, as in "computeValue%1". */
	put_format(text, "%s.%.*s(", owner, (int)strcspn(name, "%"), name);
	while (signature.left > 0)
		put_descriptor(text, next_type_name(coverer->profile, &signature));
	put_char(text, ')');
	put_descriptor(text, result);
	const char *key = intern_text(coverer);
	struct method *method = key ? map_insert(&coverer->methods, &key) : NULL;
	TRY_ALLOC(method &&
		  vec_push(&coverer->method_of_row, (uint32_t)(method - coverer->methods.items)));

	/* With every dot gone, no name leads out of a folder of the class path. */
	put_replacing(text, owner, strlen(owner), '.', '/');
	put_text(text, ".class");
	method->class_path = intern_text(coverer);
	TRY_ALLOC(method->class_path && want_class(&coverer->classes, method->class_path));
	return NULL;
}

static struct error *observe(struct coverer *coverer, struct observation_key key, uint64_t count)
{
	if (key.bci < 0)
		return NULL;
	struct observation *observation = map_insert(&coverer->observations, &key);
	TRY_ALLOC(observation);
	add_to(&observation->count, count);
	return NULL;
}

static uint32_t method_number(const struct coverer *coverer, const struct iprof_frame *frame)
{
	size_t row = iprof_row_number(&coverer->profile->methods, frame->method);
	return coverer->method_of_row.items[row];
}

static struct error *add_entry(void *self, enum iprof_section section, struct iprof_entry *entry)
{
	struct coverer *coverer = self;
	uint64_t total = 0;
	vec_each(record, &entry->records)
		add_to(&total, record->count);
	if (total == 0 || section == IPROF_MONITORS)
		return NULL;
	vec_each(frame, &entry->frames) {
		uint32_t number = method_number(coverer, frame);
		coverer->methods.items[number].ran = true;
		TRY(observe(coverer, (struct observation_key){number, frame->bci, NOT_AN_ARM, 0},
			    total));
	}
	const struct iprof_frame *site = &entry->frames.items[0];
	uint32_t number = method_number(coverer, site);
	struct method *method = &coverer->methods.items[number];
	if (section == IPROF_CALLS)
		add_to(&method->calls, total);
	vec_each(record, &entry->records) {
		struct observation_key key = {number, site->bci, record->target, record->arm};
		if (section == IPROF_CONDITIONALS && record->target >= 0)
			TRY(observe(coverer, key, record->count));
	}
	return NULL;
}

static int compare_observations(const void *left, const void *right)
{
	const struct observation_key *a = left, *b = right;
	int order = COMPARE(a->method, b->method) ?: COMPARE(a->bci, b->bci);
	return order ?: COMPARE(a->target, b->target);
}

static struct error *gather(struct coverer *coverer)
{
	const struct iprof_table *table = &coverer->profile->methods;
	vec_each(row, &table->rows)
		TRY(add_method(coverer, iprof_name(table, row)));
	TRY(iprof_each_entry(coverer->profile, add_entry, coverer));
	TRY_ALLOC(vec_reserve(&coverer->observations, 0));
	vec_sort(&coverer->observations, compare_observations);
	for (size_t i = 0; i < coverer->observations.count; i++) {
		uint32_t number = coverer->observations.items[i].key.method;
		if (coverer->methods.items[number].observation_count++ == 0)
			coverer->methods.items[number].first_observation = i;
	}
	return NULL;
}

/* Without a `source_file`, the name is guessed from the outermost class. NULL without memory. */
static const char *source_path(struct coverer *coverer, const char *class_path,
			       struct class_text source_file)
{
	/* A hidden class, such as "Main$$Lambda/0x7f01", has a slash of its own. */
	const char *nested = strstr(class_path, "$$") ?: class_path + strlen(class_path);
	const char *slash = memrchr(class_path, '/', (size_t)(nested - class_path));
	const char *name = slash ? slash + 1 : class_path;
	struct writer *out = &coverer->file;
	out->buffer.count = 0;
	put_bytes(out, class_path, (size_t)(name - class_path));
	if (source_file.length > 0)
		put_bytes(out, source_file.at, source_file.length);
	else
		put_format(out, "%.*s.java",
			   (int)strcspn(name + (*name == '$'), "$.") + (*name == '$'), name);
	const char *path = writer_text(out);
	return out->failure ? NULL : path;
}

static struct error *warn_about(struct coverer *coverer, const struct method *method,
				enum finding_id id, const char *fault, const char *fix)
{
	SCOPED(writer_deinit) struct writer name = {0};
	put_printable(&name, method->key);
	return warn(coverer->warnings,
		    error_fix(error_new(id, "%s %s", writer_text(&name), fault), "%s", fix));
}

static struct error *cover_found(struct coverer *coverer, const struct class_file *file,
				 const struct class_method *code, struct method *method)
{
	struct method_run run = {
		.file = source_path(coverer, method->class_path, file->source_file),
		.name = method->key,
		.calls = method->calls,
		.ran = method->ran,
		.observations = coverer->observations.items + method->first_observation,
		.observation_count = method->observation_count,
	};
	TRY_ALLOC(run.file);
	bool fits_code;
	method->found = true;
	TRY(cover_method(coverer->coverage, code, &run, &coverer->next_block, &fits_code));
	if (!fits_code)
		return warn_about(coverer, method, FINDING_STALE_CLASS,
				  "has other bytecode than was profiled, so its lines are left out",
				  "give the classes that the image was built from");
	if (code->lines.count == 0 && method->ran)
		return warn_about(coverer, method, FINDING_NO_LINE_NUMBERS, "has no line numbers",
				  "compile without -g:none");
	return NULL;
}

/* Leaves `*method` NULL for one that the image does not have. */
static struct error *find_method(struct coverer *coverer, const struct class_file *file,
				 const struct class_method *code, struct method **method)
{
	struct writer *text = &coverer->text;
	put_replacing(text, file->name.at, file->name.length, '/', '.');
	put_char(text, '.');
	put_bytes(text, code->name.at, code->name.length);
	put_bytes(text, code->descriptor.at, code->descriptor.length);
	const char *key = intern_text(coverer);
	TRY_ALLOC(key);
	*method = map_find(&coverer->methods, &key);
	/* Most class initialisers run while the image is built, which no profile tells of. */
	if (*method || !coverer->classes.wants_all || strstr(key, ".<clinit>("))
		return NULL;
	put_bytes(text, file->name.at, file->name.length);
	put_text(text, ".class");
	TRY_ALLOC(*method = map_insert(&coverer->methods, &key));
	TRY_ALLOC((*method)->class_path = intern_text(coverer));
	return NULL;
}

static struct error *cover_class(void *self, const struct class_file *file)
{
	struct coverer *coverer = self;
	vec_each(code, &file->methods) {
		struct method *method;
		TRY(find_method(coverer, file, code, &method));
		if (method && !method->found && (method->ran || coverer->counts_calls))
			TRY(cover_found(coverer, file, code, method));
	}
	return NULL;
}

/* GraalVM's table usually lists every method of the image, but need list only those in contexts. */
static bool lists_only_what_ran(const struct coverer *coverer)
{
	vec_each(method, &coverer->methods)
		if (!method->ran)
			return false;
	return true;
}

static struct error *cover_with_classes(struct coverer *coverer, const char *classpath)
{
	coverer->classes.wants_all = coverer->counts_calls && lists_only_what_ran(coverer);
	TRY(classpath_search(classpath, &coverer->classes, cover_class, coverer));
	size_t ran = 0, missing = 0, found = 0;
	vec_each(method, &coverer->methods) {
		ran += method->ran;
		missing += method->ran && !method->found;
		found += method->found && (method->ran || !coverer->classes.wants_all);
	}
	if (found == 0 && ran > 0)
		return error_fix(
			error_new(FINDING_MISSING_CLASSES,
				  "none of the profile's methods is on the class path %s",
				  classpath),
			"give the program's jars, or the folders in which its packages start");
	if (missing == 0)
		return NULL;
	return warn(
		coverer->warnings,
		error_fix(error_new(FINDING_MISSING_CLASSES,
				    "left out %zu of the %zu methods that ran, which are not on "
				    "the class path",
				    missing, ran),
			  "expect this for the JDK's and GraalVM's own; add other jars to "
			  "--classpath"));
}

static int compare_methods(const void *left, const void *right)
{
	const struct method *a = left, *b = right;
	return strcmp(a->key, b->key);
}

struct made_up_file {
	const char *key;
	uint32_t lines;
};

/* Each method gets a line of its own, so that tools that count only lines give the same share. */
static struct error *cover_methods_only(struct coverer *coverer)
{
	SCOPED(map_deinit) MAP(struct made_up_file) files = {0};
	vec_sort(&coverer->methods, compare_methods); /* nothing is looked up after this */
	vec_each(method, &coverer->methods) {
		if (!method->ran && !coverer->counts_calls)
			continue;
		const char *path = source_path(coverer, method->class_path, (struct class_text){0});
		path = path ? intern(&coverer->names, path) : NULL;
		struct made_up_file *file = path ? map_insert(&files, &path) : NULL;
		TRY_ALLOC(file);
		TRY(cover_function(coverer->coverage, path, ++file->lines, method->key,
				   method->calls ? method->calls : method->ran));
	}
	return warn(
		coverer->warnings,
		error_fix(error_new(FINDING_METHODS_ONLY,
				    "an .iprof has no files or lines, so this reports methods "
				    "only, on made-up lines of files named after their classes"),
			  "give the program's folders and jars with --classpath"));
}

struct error *iprof_cover(const void *model, const struct coverage_sources *sources,
			  struct coverage *coverage, struct warnings *warnings)
{
	const struct iprof *profile = model;
	if (profile->unnamed)
		return iprof_blank_tables("names no method to cover");
	SCOPED(coverer_deinit)
	struct coverer coverer = {.profile = profile,
				  .coverage = coverage,
				  .warnings = warnings,
				  .counts_calls = profile->sections[IPROF_CALLS].count > 0};
	TRY(gather(&coverer));
	TRY(sources->classpath ? cover_with_classes(&coverer, sources->classpath)
			       : cover_methods_only(&coverer));
	if (!coverer.counts_calls)
		return warn_of_hits_only(warnings, "the profile counts no calls",
					 "build the image with --pgo-instrument");
	if (!sources->classpath && lists_only_what_ran(&coverer))
		return warn_of_hits_only(warnings, "the profile names no other method",
					 "give the program's folders and jars with --classpath");
	return NULL;
}
