#include "cli/overlap_report.h"

#include "cli/overlap_noise.h"
#include "cli/table.h"

#include <stdio.h>

/* In percent: what is worth a remark, and what passes for all or the same. */
static const double notable = 1, nearly_all = 99;

static const struct {
	const char *key, *row, *word;
} causes[ALL_LOSS_CAUSES] = {
	[LOSS_SHIFTED] = {"shifted", "shifted, in functions that ran in both", "shifted"},
	[LOSS_ONLY_HERE] = {"only_here", "in functions that ran only here", "only"},
	[LOSS_HASH_CHANGED] = {"hash_changed", "in functions whose hash changed", "new hash"},
	[LOSS_RENAMED] = {"renamed", "in functions that were only renamed", "renamed"},
	[LOSS_MOVED] = {"moved", "at bytecode that only moved", "moved"},
	[LOSS_INLINED] = {"inlined", "in methods that were inlined otherwise", "inlining"},
	[LOSS_UNPAIRED] = {"unpaired", "not known: new or removed bytecode", "not known"},
};

static size_t causes_sought(const struct loss *loss)
{
	return loss->has_compared_builds ? ALL_LOSS_CAUSES : LOSS_CAUSES;
}

static double larger_side(const struct loss *loss, enum loss_cause cause)
{
	return MAX(loss->shares[cause][0], loss->shares[cause][1]);
}

static void print_renaming(const struct loss *loss, double overlap)
{
	double renamed = larger_side(loss, LOSS_RENAMED), unnamed = loss->overlap_ignoring_renames;
	if (renamed < notable)
		return;
	if (overlap < notable && renamed >= nearly_all)
		printf("\nThe compiler will match nothing of one profile in the other's build: the "
		       "functions were renamed.\n");
	else
		printf("\nThe compiler matches functions by name, so %.1f%% of the weight is lost "
		       "to "
		       "renaming.\n",
		       renamed);
	printf("Without the parts of names that a rebuild changes, the overlap is %.3f%%%s.\n",
	       unnamed, unnamed >= nearly_all ? ": the behaviour is the same" : "");
	printf("Record the profile with the flags of the build that uses it. In Cargo, opt-level "
	       "and "
	       "lto change symbols.\n");
}

static void print_builds(const struct loss *loss, const struct noise *noise)
{
	double moved = larger_side(loss, LOSS_MOVED), inlined = larger_side(loss, LOSS_INLINED);
	double unpaired = larger_side(loss, LOSS_UNPAIRED), rest = loss->overlap_ignoring_builds;
	bool has_new_code = moved + unpaired >= notable, has_new_inlining = inlined >= notable;
	if (!has_new_code && !has_new_inlining)
		return;
	printf("\nThe builds differ in %s%s%s.\n", has_new_code ? "their bytecode" : "",
	       has_new_code && has_new_inlining ? ", and in " : "",
	       has_new_inlining ? "what they inlined" : "");
	printf("Apart from that, the overlap is %.3f%%", rest);
	if (rest >= nearly_all)
		printf(": the workload is the same%s.\n",
		       unpaired >= notable ? ", in the code that both have" : "");
	else if (noise->verdict == NOISE_NONE && larger_side(loss, LOSS_SHIFTED) >= notable)
		printf(": the runs differ too.\n");
	else
		printf(".\n");
	printf("Record the profile with the toolchain and the classes of the build that uses "
	       "it.\n");
}

static struct error *print_culprits(const struct loss *loss, size_t count)
{
	if (count > 0)
		printf("\nFunctions that cost most\n  %8s %8s %8s\n", "loss", "of A", "of B");
	for (const struct culprit *culprit = loss->culprits.items; count > 0; culprit++, count--) {
		const char *word = causes[culprit->cause].word;
		if (culprit->cause == LOSS_ONLY_HERE)
			word = culprit->shares[0] > 0 ? "only in A" : "only in B";
		printf("  %7.3f%% %7.3f%% %7.3f%%  %-9s  ", culprit->loss, culprit->shares[0],
		       culprit->shares[1], word);
		TRY(print_name(culprit->name));
		putchar('\n');
	}
	return NULL;
}

static struct error *print_input(const struct overlap_report *report, size_t index)
{
	const struct weights *profile = &report->comparison.profiles.items[index];
	TRY(print_text(report->paths[index]));
	printf(" (%s%s%s)\n", profile->kind->title, *profile->site_scheme ? ", " : "",
	       profile->site_scheme);
	return NULL;
}

static struct error *print_pair(const struct overlap_report *report)
{
	const struct loss *loss = &report->loss;
	double overlap = overlap_of(&report->comparison, 0, 1);
	printf("Overlap: %.3f%%%s\n", overlap,
	       compares_by_function(&report->comparison, 0, 1) ? ", by function" : "");
	for (size_t i = 0; i < 2; i++) {
		printf("  %c  ", "AB"[i]);
		TRY(print_input(report, i));
	}

	print_noise(&report->noise, overlap);

	printf("\n%-44s %8s %8s\n", "Weight", "of A", "of B");
	printf("  %-42s %7.3f%% %7.3f%%\n", "in common", overlap, overlap);
	for (size_t cause = 0; cause < causes_sought(loss); cause++)
		printf("  %-42s %7.3f%% %7.3f%%\n", causes[cause].row, loss->shares[cause][0],
		       loss->shares[cause][1]);
	TRY(print_culprits(loss, MIN(report->culprits, loss->culprits.count)));
	print_renaming(loss, overlap);
	print_builds(loss, &report->noise);
	if (overlap == 0 && compares_by_function(&report->comparison, 0, 1))
		printf("\nNo function ran in both. If they are of one program, check the names "
		       "with `pgokit show`:\n.gcda files have none without their .gcno files.\n");
	if (larger_side(loss, LOSS_HASH_CHANGED) >= notable)
		printf("\nThe compiler ignores the counts of a function whose hash changed. If the "
		       "source, the compiler\nor a flag is new, record the profile again.\n");
	return NULL;
}

static struct error *print_groups(const struct overlap_report *report)
{
	const number_vec *groups = &report->groups;
	printf("\nGroups that can share a build, with %g%% or more between any two\n",
	       report->minimum);
	for (size_t first = 0; first < groups->count; first++) {
		for (size_t i = first; i < groups->count; i++) {
			if (groups->items[i] != first)
				continue;
			printf(i == first ? "  " : ", ");
			TRY(print_text(report->paths[i]));
		}
		if (groups->items[first] == first)
			putchar('\n');
	}
	return NULL;
}

static struct error *print_matrix(const struct overlap_report *report)
{
	const struct comparison *comparison = &report->comparison;
	size_t count = comparison->profiles.count;
	bool any_by_function = false;
	printf("Overlap, in percent\n    ");
	for (size_t b = 0; b < count; b++)
		printf(b + 1 < count ? " %6zu " : " %6zu\n", b + 1);
	for (size_t a = 0; a < count; a++) {
		printf("%4zu", a + 1);
		for (size_t b = 0; b < count; b++) {
			bool by_function = compares_by_function(comparison, a, b);
			any_by_function |= by_function;
			printf(" %6.2f%c", overlap_of(comparison, a, b), by_function ? '*' : ' ');
		}
		putchar(' ');
		TRY(print_input(report, a));
	}
	if (any_by_function)
		printf("* by function\n");
	return report->groups.count ? print_groups(report) : NULL;
}

struct error *print_overlap(const struct overlap_report *report)
{
	return report->comparison.profiles.count == 2 ? print_pair(report) : print_matrix(report);
}

static void put_sides(struct json *json, const double shares[2])
{
	json_number(json, "a", shares[0]);
	json_number(json, "b", shares[1]);
}

static void put_pair(struct json *json, const struct overlap_report *report)
{
	const struct loss *loss = &report->loss;
	json_number(json, "overlap", overlap_of(&report->comparison, 0, 1));
	json_number(json, "overlap_ignoring_renames", loss->overlap_ignoring_renames);
	if (loss->has_compared_builds)
		json_number(json, "overlap_ignoring_builds", loss->overlap_ignoring_builds);
	put_noise(json, &report->noise);
	json_bool(json, "by_function", compares_by_function(&report->comparison, 0, 1));
	json_open_object(json, "loss");
	for (size_t cause = 0; cause < causes_sought(loss); cause++) {
		json_open_object(json, causes[cause].key);
		put_sides(json, loss->shares[cause]);
		json_close_object(json);
	}
	json_close_object(json);

	json_open_array(json, "contributors");
	for (size_t i = 0; i < MIN(report->culprits, loss->culprits.count); i++) {
		const struct culprit *culprit = &loss->culprits.items[i];
		json_open_object(json, NULL);
		json_names(json, culprit->name);
		json_text(json, "cause", causes[culprit->cause].key);
		json_number(json, "loss", culprit->loss);
		put_sides(json, culprit->shares);
		json_close_object(json);
	}
	json_close_array(json);
}

static void put_groups(struct json *json, const struct overlap_report *report)
{
	const number_vec *groups = &report->groups;
	json_open_array(json, "groups");
	for (size_t first = 0; first < groups->count; first++) {
		if (groups->items[first] != first)
			continue;
		json_open_array(json, NULL);
		for (size_t i = first; i < groups->count; i++)
			if (groups->items[i] == first)
				json_text(json, NULL, report->paths[i]);
		json_close_array(json);
	}
	json_close_array(json);
}

void put_overlap(struct json *json, const struct overlap_report *report)
{
	size_t count = report->comparison.profiles.count;
	json_open_array(json, "inputs");
	for (size_t i = 0; i < count; i++)
		json_text(json, NULL, report->paths[i]);
	json_close_array(json);
	if (count == 2)
		put_pair(json, report);

	json_open_array(json, "matrix");
	for (size_t a = 0; a < count; a++) {
		json_open_array(json, NULL);
		for (size_t b = 0; b < count; b++)
			json_number(json, NULL, overlap_of(&report->comparison, a, b));
		json_close_array(json);
	}
	json_close_array(json);
	if (report->groups.count)
		put_groups(json, report);
}
