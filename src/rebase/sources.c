#include "rebase/sources.h"

#include "base/folder.h"
#include "profile/llvm_sample/profile.h"

/* Lines. Code that lies further from the rest of its function is from an included file. */
enum { MAX_HEAD = 40, MAX_STRETCH_WITHOUT_CODE = 200 };

static bool is_regular_file(const char *path, struct stat *file)
{
	return stat(path, file) == 0 && S_ISREG(file->st_mode);
}

static bool is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* Below the folder, the longest end of the path. At the path itself, only if it was not edited. */
static bool find_file(const struct revision *revision, const char *path, struct writer *found,
		      struct stat *file)
{
	for (const char *end = path; revision->source_folder && end; end = strchr(end + 1, '/')) {
		found->buffer.count = 0;
		put_format(found, "%s/%s", revision->source_folder, end + (*end == '/'));
		if (!found->failure && is_regular_file(writer_text(found), file))
			return true;
	}
	struct stat binary;
	found->buffer.count = 0;
	put_text(found, path);
	return is_regular_file(path, file) && stat(revision->path, &binary) == 0 &&
	       !is_later(file->st_mtim, binary.st_mtim);
}

static struct error *load_source(struct revision *revision, const char *path,
				 struct known_source **source)
{
	size_t known = revision->sources.count;
	TRY_ALLOC(*source = map_insert(&revision->sources, &path));
	if (revision->sources.count == known)
		return NULL;
	SCOPED(writer_deinit) struct writer found = {0};
	struct stat file;
	if (!find_file(revision, path, &found, &file))
		return writer_error(&found);
	SCOPED(stream_close) struct stream in = {0};
	struct error *error = stream_open(&in, writer_text(&found));
	if (!error)
		error = error_in_file(read_source_text(&in, &(*source)->lines),
				      writer_text(&found));
	if (!error || error->id == FINDING_OUT_OF_MEMORY) {
		(*source)->file = file;
		return error;
	}
	vec_deinit(&(*source)->lines);
	error->id = FINDING_SOURCE_NOT_USED;
	return warn(revision->image.warnings, with_severity(SEVERITY_NOTE, error));
}

struct error *load_sources(struct revision *revision)
{
	vec_each(routine, &revision->routines) {
		struct known_source *source = NULL;
		TRY((*routine)->path && (*routine)->line
			    ? load_source(revision, (*routine)->path, &source)
			    : NULL);
		(*routine)->has_source = source && source->lines.count > 0;
	}
	return NULL;
}

static const struct text_line *line_numbered(const text_line_vec *lines, uint64_t number)
{
	size_t at = vec_lower_bound(lines, number, number);
	return at < lines->count && lines->items[at].number == number ? &lines->items[at] : NULL;
}

/* Where its braces close, or the last line that has its code if that is later. */
static uint64_t last_line_of(const struct routine *routine, const text_line_vec *lines,
			     const struct text_line *first)
{
	uint64_t last = routine->line;
	int32_t depth = first == lines->items ? 0 : first[-1].depth;
	bool is_open = false;
	for (const struct text_line *line = first;
	     line <= &vec_last(lines) && (is_open || line - first < MAX_HEAD) &&
	     line->number - routine->line < INT16_MAX;
	     line++) {
		is_open |= line->opens;
		last = is_open ? line->number : last;
		if (is_open && line->depth <= depth)
			break;
	}
	vec_each(site, &routine->sites) {
		uint64_t number = (uint64_t)routine->line + location_line(site->location);
		if (number > last && number - last < MAX_STRETCH_WITHOUT_CODE &&
		    line_numbered(lines, number))
			last = number;
	}
	return last;
}

/* In a file that was edited since the build, code would seem to come from blanks and comments. */
static bool fits_code(const struct routine *routine, const text_line_vec *lines, uint64_t last)
{
	enum { SITES_FOR_EACH_MISFIT = 10 };
	size_t all = 0, misfits = 0;
	vec_each(site, &routine->sites) {
		uint64_t number = (uint64_t)routine->line + location_line(site->location);
		all += number <= last;
		misfits += number <= last && !line_numbered(lines, number);
	}
	return misfits * SITES_FOR_EACH_MISFIT <= all;
}

static struct error *take_text(struct routine *routine, const text_line_vec *lines, bool *fits)
{
	/* Lines such as `} else {` say nothing of which function they are in. */
	enum { TRAITS_OF_A_TELLING_LINE = 4 };
	const struct text_line *first = line_numbered(lines, routine->line);
	uint64_t last = first ? last_line_of(routine, lines, first) : 0;
	*fits = first && fits_code(routine, lines, last);
	for (const struct text_line *line = first;
	     *fits && line <= &vec_last(lines) && line->number <= last; line++) {
		TRY_ALLOC(vec_push(
			&routine->text_lines,
			(struct element){line->hash, line->traits,
					 .position = (uint32_t)(line->number - routine->line)}));
		/* The first has the name, which may be all that has changed. */
		if (line != first && __builtin_popcountll(line->traits) >= TRAITS_OF_A_TELLING_LINE)
			TRY_ALLOC(vec_push(&routine->identity.text, line->hash));
	}
	TRY_ALLOC(numbers_sort_unique(&routine->identity.text));
	return NULL;
}

/* One file cannot be both revisions of itself, and nothing says which it is. */
static struct error *mark_shared_files(struct revision *old, struct revision *new)
{
	struct inode {
		uint64_t device, number;
	};
	SCOPED(map_deinit)
	MAP(struct owner {
		struct inode key;
		bool is_old;
		bool is_new;
	}) owners = {0};
	struct revision *both[] = {old, new};
	for (size_t pass = 0; pass < 4; pass++)
		vec_each(source, &both[pass % 2]->sources) {
			struct inode inode = {source->file.st_dev, source->file.st_ino};
			struct owner *owner = map_insert(&owners, &inode);
			TRY_ALLOC(owner);
			*(pass % 2 ? &owner->is_new : &owner->is_old) = true;
			source->is_shared = owner->is_old && owner->is_new;
		}
	return NULL;
}

static struct error *take_texts(struct revision *revision)
{
	vec_each(each, &revision->routines) {
		struct routine *routine = *each;
		if (!routine->has_source || routine->sites.count == 0)
			continue;
		struct known_source *source = map_find(&revision->sources, &routine->path);
		bool fits;
		TRY(take_text(routine, &source->lines, &fits));
		source->misfits.part += !fits;
		source->misfits.whole++;
	}
	return NULL;
}

/* A short function can fit the wrong text by chance, so all those of a file are judged together. */
static bool is_of_other_build(const struct known_source *source)
{
	enum { ROUTINES_FOR_EACH_MISFIT = 5 };
	return source->misfits.part * ROUTINES_FOR_EACH_MISFIT > source->misfits.whole;
}

static struct error *forget_doubtful_texts(struct revision *revision)
{
	/* So can a short file, in a tree of which most does not fit. */
	struct share misfits = {0};
	vec_each(source, &revision->sources) {
		misfits.part += !source->is_shared && is_of_other_build(source);
		misfits.whole += !source->is_shared && source->misfits.whole > 0;
	}
	vec_each(each, &revision->routines) {
		const struct known_source *source = map_find(&revision->sources, &(*each)->path);
		if (source && (source->is_shared || is_of_other_build(source) ||
			       2 * misfits.part > misfits.whole))
			(*each)->text_lines.count = (*each)->identity.text.count = 0;
	}
	vec_each(source, &revision->sources)
		if (revision->source_folder && !source->is_shared && is_of_other_build(source))
			TRY(warn(revision->image.warnings,
				 error_fix(note_new(FINDING_SOURCE_NOT_USED,
						    "the %s in %s is not the one that %s was built "
						    "from, so only its code was aligned",
						    file_name(source->key), revision->source_folder,
						    revision->path),
					   "give the sources that each binary was built from")));
	return NULL;
}

struct error *read_texts(struct revision *old, struct revision *new)
{
	TRY(take_texts(old));
	TRY(take_texts(new));
	TRY(mark_shared_files(old, new));
	TRY(forget_doubtful_texts(old));
	return forget_doubtful_texts(new);
}
