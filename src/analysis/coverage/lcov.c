#include "analysis/coverage/lcov.h"

#include "analysis/coverage/records.h"
#include "base/text.h"

#define UNKNOWN_NAME "(unknown)"

static void count_in(struct hit_rate *rate, uint64_t count)
{
	rate->found++;
	rate->hit += count > 0;
}

static void put_rate(struct writer *out, const char *prefix, struct hit_rate rate,
		     struct hit_rate *total)
{
	put_format(out, "%sF:%" PRIu64 "\n%sH:%" PRIu64 "\n", prefix, rate.found, prefix, rate.hit);
	total->found += rate.found;
	total->hit += rate.hit;
}

/* lcov 1 ends a name at a comma. */
static struct error *put_function(struct writer *out, const char *tag, uint64_t number,
				  const char *name)
{
	SCOPED(writer_deinit) struct writer printable = {0};
	put_printable(&printable, *name ? name : UNKNOWN_NAME);
	put_format(out, "%s:%" PRIu64 ",", tag, number);
	vec_each(byte, &printable.buffer) {
		if (*byte == ',')
			put_text(out, "\\x2c");
		else
			put_bytes(out, byte, 1);
	}
	put_char(out, '\n');
	return writer_error(&printable);
}

static struct error *put_functions(struct writer *out, struct records functions,
				   struct hit_rate *total)
{
	struct hit_rate rate = {0};
	for (const struct record *function = functions.first; function != functions.end; function++)
		TRY(put_function(out, "FN", function->line, function->name));
	for (const struct record *function = functions.first; function != functions.end;
	     function++) {
		TRY(put_function(out, "FNDA", function->count, function->name));
		count_in(&rate, function->count);
	}
	put_rate(out, "FN", rate, total);
	return NULL;
}

/* A line's decisions, and their arms, are numbered from 0 with no gaps. */
static void put_branches(struct writer *out, struct records branches, struct hit_rate *total)
{
	struct hit_rate rate = {0};
	uint32_t block = 0, arm = 0;
	for (const struct record *branch = branches.first; branch != branches.end; branch++) {
		if (branch == branches.first || branch[-1].line != branch->line) {
			block = arm = 0;
		} else if (branch[-1].block != branch->block) {
			block++;
			arm = 0;
		}
		put_format(out, "BRDA:%" PRIu32 ",%" PRIu32 ",%" PRIu32 ",%" PRIu64 "\n",
			   branch->line, block, arm++, branch->count);
		count_in(&rate, branch->count);
	}
	if (rate.found)
		put_rate(out, "BR", rate, total);
}

static void put_lines(struct writer *out, struct records lines, struct hit_rate *total)
{
	struct hit_rate rate = {0};
	for (const struct record *line = lines.first; line != lines.end; line++) {
		put_format(out, "DA:%" PRIu32 ",%" PRIu64 "\n", line->line, line->count);
		count_in(&rate, line->count);
	}
	put_rate(out, "L", rate, total);
}

static struct error *put_file(struct writer *out, struct records *all, struct lcov_totals *totals)
{
	const char *file = all->first->file;
	totals->files++;
	put_text(out, "TN:\nSF:");
	put_printable(out, *file ? file : UNKNOWN_NAME);
	put_char(out, '\n');
	TRY(put_functions(out, take_records(all, file, RECORD_FUNCTION), &totals->functions));
	put_branches(out, take_records(all, file, RECORD_BRANCH), &totals->branches);
	put_lines(out, take_records(all, file, RECORD_LINE), &totals->lines);
	put_text(out, "end_of_record\n");
	return NULL;
}

struct error *lcov_write(struct coverage *coverage, struct writer *out, struct lcov_totals *totals,
			 struct warnings *warnings)
{
	SCOPED(vec_deinit) record_vec records = {0};
	TRY(list_records(coverage, &records, warnings));
	if (records.count == 0)
		return NULL;
	struct records all = {records.items, records.items + records.count};
	while (all.first != all.end)
		TRY(put_file(out, &all, totals));
	return writer_error(out);
}
