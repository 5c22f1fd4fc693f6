/* Both versions, as LLVM's BasicBlockSectionsProfileReader takes them. */
#include "base/lines.h"
#include "profile/propeller/clusters.h"
#include "profile/repetition.h"
#include "profile/word_lists.h"

enum { NEWEST_VERSION = 1 };

struct cluster_reader {
	struct cluster_profile *profile;
	struct lines lines;
	const char *module; /* of the next function */
	uint64_t function_key;
	struct repetition repetition;
};

static void cluster_reader_deinit(struct cluster_reader *reader)
{
	lines_deinit(&reader->lines);
}

/* A whole line, such as "v1". */
static bool scan_version(const char **at, uint64_t *version)
{
	const char *next = *at;
	if (!scan_text(&next, "v") || !scan_decimal(&next, version) ||
	    strspn(next, " \t") != strcspn(next, "\r\n"))
		return false;
	*at = strchrnul(next, '\n');
	return true;
}

bool clusters_recognise(const uint8_t *head, UNUSED size_t size)
{
	const char *at = skip_comments((const char *)head);
	uint64_t version;
	if (scan_version(&at, &version)) {
		/* A link order may start with a function named v2, but has no spaces. */
		const char *next = skip_comments(at);
		return version == NEWEST_VERSION || (next[0] && next[1] == ' ');
	}
	return at[0] == '!' && at[1] != '!' &&
	       starts_with(skip_comments(strchrnul(at, '\n')), "!!");
}

static bool scan_block(const char **at, uint64_t *id)
{
	uint64_t clone = 0;
	if (!scan_decimal(at, id) || *id > UINT32_MAX ||
	    (scan_text(at, ".") && (!scan_decimal(at, &clone) || clone >= UINT32_MAX)))
		return false;
	*id |= clone << CLONE_SHIFT;
	return true;
}

/* A layout has nothing to add up, so its repeats would all have to be held. */
static struct error *note_item(struct cluster_reader *reader, uint64_t key, size_t size)
{
	if (!is_mostly_repeats(&reader->repetition, site_key(reader->function_key, key), size))
		return NULL;
	return error_fix(
		error_new(FINDING_LIMIT,
			  "line %zu: the file mostly repeats the same functions or "
			  "blocks, and clang takes each only once",
			  reader->lines.number),
		"cluster files cannot be joined end to end: give all the recordings to one "
		"`pgokit convert`");
}

static struct error *add_count(struct cluster_reader *reader, struct block_count count)
{
	TRY_ALLOC(vec_push(&vec_last(&reader->profile->functions).counts, count));
	return note_item(reader, site_key(site_key('g', count.id), count.successor), sizeof(count));
}

static struct error *read_names(struct cluster_reader *reader, const char *at,
				const char *separators)
{
	struct cluster_profile *profile = reader->profile;
	struct clustered_function *function = vec_add(&profile->functions);
	TRY_ALLOC(function);
	const char *module = profile->version ? NULL : strstr(at, " M="),
		   *end = module ?: strchr(at, '\0');
	function->module =
		module ? intern(&profile->texts, module + strlen(" M=")) : reader->module;
	TRY_ALLOC(!module || function->module);
	reader->module = NULL;
	reader->function_key =
		function->module ? hash_bytes(function->module, strlen(function->module)) : 0;
	for (at += strspn(at, separators); at < end; at += strspn(at, separators)) {
		size_t length = strcspn(at, separators);
		const char *name = intern_bytes(&profile->texts, at, length);
		TRY_ALLOC(name && vec_push(&function->names, name));
		uint64_t key = hash_bytes(at, length);
		TRY(note_item(reader, key, sizeof(*function)));
		if (function->names.count == 1)
			reader->function_key = site_key(reader->function_key, key);
		at += length;
	}
	return function->names.count ? NULL : lines_error(&reader->lines, "a function's name", at);
}

/* Reads one value of a line `c`, `g` or `h`. */
static struct error *read_value(struct cluster_reader *reader, char letter, const char **at,
				bool is_first)
{
	struct clustered_function *function = &vec_last(&reader->profile->functions);
	uint64_t id, number;
	if (!scan_block(at, &id))
		return lines_error(&reader->lines, "a block's id", *at);
	if (letter == 'c') {
		TRY_ALLOC(vec_push(&function->blocks, (struct clustered_block){id, is_first}));
		return note_item(reader, site_key('c', id), sizeof(struct clustered_block));
	}
	if (!scan_text(at, ":") || !(letter == 'h' ? scan_hex : scan_decimal)(at, &number))
		return lines_error(&reader->lines, "a colon and a number", *at);
	if (letter == 'h') {
		TRY_ALLOC(vec_push(&function->hashes, (struct block_hash){id, number}));
		return note_item(reader, site_key('h', id), sizeof(struct block_hash));
	}
	TRY(add_count(reader, (struct block_count){id, NO_SUCCESSOR, number}));
	for (uint64_t successor; scan_text(at, ",");) {
		if (!scan_block(at, &successor) || !scan_text(at, ":") ||
		    !scan_decimal(at, &number))
			return lines_error(&reader->lines, "a successor and its count", *at);
		TRY(add_count(reader, (struct block_count){id, successor, number}));
	}
	return NULL;
}

static struct error *read_line(struct cluster_reader *reader, const char *line)
{
	struct cluster_profile *profile = reader->profile;
	const char *at = line + 1;
	char letter = *line;
	if (!profile->version)
		letter = *(letter != '!' ? "?" : scan_text(&at, "!") ? "c" : "f");
	scan_blanks(&at);
	profile->needs_clang_22 |= strchr("ght", letter) != NULL;
	if (letter == 'f')
		return read_names(reader, at, profile->version ? " " : "/ ");
	if (letter == 'm')
		TRY_ALLOC(reader->module = intern(&profile->texts, at));
	if (strchr("mptiu", letter))
		return NULL;
	if (!strchr("cgh", letter) || profile->functions.count == 0)
		return lines_error(&reader->lines, "a function, and then its clusters", line);
	for (bool is_first = true; *at; is_first = false, scan_blanks(&at))
		TRY(read_value(reader, letter, &at, is_first));
	return NULL;
}

struct error *clusters_read(struct stream *in, void *model, UNUSED struct warnings *warnings)
{
	SCOPED(cluster_reader_deinit) struct cluster_reader reader = {model, .lines.stream = in};
	const char *line;
	TRY(next_listed_line(&reader.lines, &line));
	uint64_t version = 0;
	if (line && scan_version(&line, &version))
		TRY(next_listed_line(&reader.lines, &line));
	if (version > NEWEST_VERSION)
		return error_fix(error_new(FINDING_UNSUPPORTED,
					   "the cluster file is of version %" PRIu64
					   ", and the newest known is %d",
					   version, NEWEST_VERSION),
				 "use a newer pgokit");
	reader.profile->version = version == NEWEST_VERSION;
	while (line) {
		if (*line != '@')
			TRY(read_line(&reader, line));
		TRY(next_listed_line(&reader.lines, &line));
	}
	return NULL;
}
