#include "analysis/merge_inputs.h"

#include "base/file_guard.h"
#include "base/folder.h"
#include "base/lines.h"
#include "profile/profile.h"

#include <ctype.h>

struct weight weight_product(struct weight a, struct weight b)
{
	__uint128_t above = (__uint128_t)a.numerator * b.numerator;
	__uint128_t below = (__uint128_t)a.denominator * b.denominator;
	__uint128_t divisor = above;
	for (__uint128_t other = below; other != 0;) {
		__uint128_t rest = divisor % other;
		divisor = other;
		other = rest;
	}
	above /= divisor;
	below /= divisor;
	while ((above | below) > UINT64_MAX) {
		above >>= 1;
		below >>= 1;
	}
	return (struct weight){MAX((uint64_t)above, 1), MAX((uint64_t)below, 1)};
}

static bool scan_fraction_digits(const char **at, struct weight *weight)
{
	for (; isdigit((unsigned char)**at); ++*at)
		if (__builtin_mul_overflow(weight->numerator, 10, &weight->numerator) ||
		    __builtin_add_overflow(weight->numerator, **at - '0', &weight->numerator) ||
		    __builtin_mul_overflow(weight->denominator, 10, &weight->denominator))
			return false;
	return true;
}

/* Moves `*word` past "WEIGHT,". */
static struct error *scan_weight(const char **word, struct weight *weight)
{
	const char *at = *word;
	*weight = (struct weight){0, 1};
	bool is_number = *at == '.' || scan_decimal(&at, &weight->numerator);
	if (is_number && scan_text(&at, "."))
		is_number = scan_fraction_digits(&at, weight);
	else if (is_number && scan_text(&at, "/"))
		is_number = scan_decimal(&at, &weight->denominator);
	if (!is_number || !weight->numerator || !weight->denominator || !scan_text(&at, ",") ||
	    !*at)
		return error_fix(
			error_new(FINDING_USAGE, "'%.200s' is not WEIGHT,FILE", *word),
			"give a weight above zero, of at most 19 digits, such as 3, 0.25 or "
			"1/3, then a comma and the file");
	*weight = weight_product(*weight, WEIGHT_ONE);
	*word = at;
	return NULL;
}

struct error *read_input_list(struct stream *in,
			      struct error *(*add)(void *, const char *, struct weight), void *self)
{
	SCOPED(lines_deinit) struct lines lines = {.stream = in};
	for (;;) {
		const char *line;
		TRY(lines_next(&lines, &line));
		if (!line)
			return NULL;
		scan_blanks(&line);
		if (!*line || *line == '#')
			continue;
		struct weight weight = WEIGHT_ONE;
		size_t numeric = strspn(line, "0123456789./-");
		struct error *error =
			numeric > 0 && line[numeric] == ',' ? scan_weight(&line, &weight) : NULL;
		TRY(error_at(error ? error : add(self, line, weight), "line %zu", lines.number));
	}
}

static struct error *add_profile(struct merge_inputs *inputs, const char *path,
				 struct weight weight)
{
	struct merge_input input = {intern(&inputs->paths, path), .weight = weight};
	TRY_ALLOC(input.path && vec_push(&inputs->list, input));
	/* So that `merge -o sum sum new` adds to the sum. */
	return inputs->output ? file_guard_allow_replacing(path) : NULL;
}

static struct error *add_folder_profiles(struct merge_inputs *inputs, const char *path,
					 struct weight weight)
{
	SCOPED(paths_deinit) path_vec folders = {0};
	TRY(list_folder_profiles(path, &folders));
	vec_each(folder, &folders)
		TRY(add_profile(inputs, *folder, weight));
	return NULL;
}

static struct error *add_path(struct merge_inputs *inputs, const char *path, struct weight weight)
{
	if (!is_folder(path))
		return add_profile(inputs, path, weight);
	if (inputs->output)
		TRY(writer_check_is_not_input(inputs->output, path));

	SCOPED(paths_deinit) path_vec files = {0};
	TRY(list_files_below(path, &files));
	if (files.count == 0)
		return error_fix(
			error_new(FINDING_EMPTY_FOLDER, "the folder %s has no files", path),
			"check where the profiled program writes its profiles");
	vec_each(file, &files)
		if (is_part_of_folder_profile(*file))
			return add_folder_profiles(inputs, path, weight);
	vec_each(file, &files) {
		TRY(add_profile(inputs, *file, weight));
		vec_last(&inputs->list).is_from_folder = true;
	}
	return NULL;
}

struct weighted_list {
	struct merge_inputs *inputs;
	struct weight weight;
};

static struct error *add_listed(void *self, const char *path, struct weight weight)
{
	const struct weighted_list *list = self;
	return add_path(list->inputs, path, weight_product(weight, list->weight));
}

struct error *merge_inputs_add(struct merge_inputs *inputs, const char *word, struct weight weight)
{
	if (*word != '@')
		return add_path(inputs, word, weight);
	if (inputs->output)
		TRY(writer_check_is_not_input(inputs->output, word + 1));
	SCOPED(stream_close) struct stream in;
	TRY(stream_open(&in, word + 1));
	TRY(error_at(read_input_list(&in, add_listed, &(struct weighted_list){inputs, weight}),
		     "%s", in.name));
	return in.cut_short ? error_fix(error_new(FINDING_TRUNCATED, "%s is cut short", in.name),
					"make the list again")
			    : NULL;
}

struct error *merge_inputs_add_weighted(struct merge_inputs *inputs, const char *word)
{
	struct weight weight;
	TRY(scan_weight(&word, &weight));
	return merge_inputs_add(inputs, word, weight);
}

void merge_inputs_deinit(struct merge_inputs *inputs)
{
	vec_deinit(&inputs->list);
	string_pool_deinit(&inputs->paths);
}
