/*
 * The text of `perf script --show-mmap-events`, with any columns. Those of `-F ip,brstack`:
 *
 *     PERF_RECORD_MMAP2 7/7: [0x55d0c000(0x1000) @ 0x1000 08:01 42 0]: r-xp /bin/program
 *     3                          (optional: how often the next sample occurred)
 *      55d0c0f4 0x55d0c0f0/0x55d0c0f4/P/-/-/0  0x55d0c29c/0x55d0c0e0/M/-/-/0
 *
 * With a call chain, a sample has a line for the columns before its address, a line that starts
 * with a tab for each frame, leaf first, and a line for its branches.
 */
#include "recording/sample_stats.h"
#include "recording/script_frames.h"

enum { MAX_CHAIN_LENGTH = 65536 };
#define MAX_WEIGHT UINT32_MAX

/* What the line before was taken for. If a frame follows, it was that chain's heading. */
enum heading { NO_HEADING, STRAY_HEADING, ADDRESS_HEADING };

struct script {
	struct reading *reading;
	struct script_lines lines;
	struct script_spaces spaces;
	struct script_frames frames;
	uint64_t weight;
	size_t blank_lines; /* just before the line in hand */

	/* The sample in hand. */
	bool is_open;
	struct script_columns columns;
	VEC(uint64_t) chain;
	bool chain_is_indented; /* by a tab, as perf prints a call chain and not a lone address */
	VEC(struct perf_branch) branches;

	enum heading heading_state;
	struct script_columns heading;
};

static void script_deinit(struct script *script)
{
	script_lines_deinit(&script->lines);
	script_spaces_deinit(&script->spaces);
	script_frames_deinit(&script->frames);
	vec_deinit(&script->chain);
	vec_deinit(&script->branches);
}

/* Of the columns that look like addresses: the last that is in wanted code, or else the last. */
static uint64_t own_address(const struct script_columns *columns, const struct perf_sample *sample)
{
	for (size_t i = columns->address_count; columns->address_count > 1 && i-- > 0;) {
		uint64_t address = columns->addresses[i];
		if (address_space_find(is_kernel_address(address) ? sample->kernel_space
								  : sample->space,
				       address))
			return address;
	}
	return columns->address_count ? columns->addresses[columns->address_count - 1] : 0;
}

/* Counts the branches that were read. Without `frames`, the columns have the address. */
static struct error *count_sample(struct script *script, const uint64_t *frames,
				  size_t chain_length)
{
	struct reading *reading = script->reading;
	struct sample_stats *stats = &reading->info->samples;
	const struct script_columns *columns = &script->columns;
	struct perf_sample sample = {
		.branches = (const uint8_t *)script->branches.items,
		.branch_count = (uint32_t)script->branches.count,
		.chain = (const uint8_t *)frames,
		.chain_length = (uint32_t)chain_length,
		.time = stats->all + 1,
		.period = columns->period,
	};
	uint64_t weight = script->weight;
	script->weight = 1;
	if (*columns->event)
		TRY(recording_find_event(reading->info, columns->event, &sample.event));
	stats_count_text(reading->info, sample.event, weight, sample.branch_count > 0,
			 sample.period);
	TRY(check_total_count(stats->all));
	stats->branch_depth = MAX(stats->branch_depth, sample.branch_count);
	stats->without_period += sample.period == 0;
	reading->branch_entries += weight * sample.branch_count;
	if (!script_wants_sample(&script->spaces, columns)) {
		stats->of_other_processes += weight;
		return NULL;
	}
	if (sample.branch_count == 0 && reading->options->use == USE_BRANCHES)
		return NULL;

	TRY(script_place_sample(&script->spaces, columns, script->lines.lines.number, &sample));
	if (script->chain_is_indented)
		TRY(script_frames_settle(&script->frames, script->chain.items,
					 sample.branch_count == 0 ||
						 reading->options->use == USE_POINTS));
	sample.ip = frames ? *frames : own_address(columns, &sample);
	if (reading->files.has_other_builds)
		stats_credit_other_build(&sample, weight);
	return counter_sample(&reading->counter, &sample, weight);
}

static void forget_sample(struct script *script)
{
	if (script->is_open)
		script->columns = (struct script_columns){0};
	script->is_open = script->chain_is_indented = false;
	script->chain.count = script->branches.count = 0;
	script_frames_forget_chain(&script->frames);
}

/* Addresses that no branches follow are plain samples: one with a call chain, or one each. */
static struct error *end_sample(struct script *script)
{
	if (script->chain_is_indented)
		TRY(count_sample(script, script->chain.items, script->chain.count));
	else if (script->is_open)
		TRY(count_sample(script, NULL, 0));
	else
		vec_each(address, &script->chain)
			TRY(count_sample(script, address, 0));
	forget_sample(script);
	return NULL;
}

static struct error *start_sample(struct script *script, const struct script_columns *columns)
{
	TRY(end_sample(script));
	script->is_open = true;
	script->columns = *columns;
	return NULL;
}

static struct error *read_branches(struct script *script, const char *at)
{
	for (; starts_with(at, "0x") || script_has_branch(at); scan_blanks(&at)) {
		const char *word = at;
		struct perf_branch *branch = vec_add(&script->branches);
		TRY_ALLOC(branch);
		/* Without the flags after it, a target that ends the file may lack digits. */
		if (!script_scan_branch(&at, branch) ||
		    (!*at && script->lines.lines.is_unterminated &&
		     strchr(word, '/') == strrchr(word, '/'))) {
			forget_sample(script);
			return script_lines_error(
				&script->lines, "a branch such as 0x4005c8/0x4005dc/P/-/-/0", word);
		}
	}
	script->reading->info->text_has_chains |= script->chain_is_indented;
	TRY(count_sample(script, script->chain.count ? script->chain.items : NULL,
			 script->chain.count));
	forget_sample(script);
	return NULL;
}

/* perf ends a call chain with an empty line. The next one's heading may be empty too. */
static bool chain_has_ended(const struct script *script)
{
	bool needs_two = script->is_open || script->reading->options->use == USE_BRANCHES;
	return script->chain.count == MAX_CHAIN_LENGTH || script->blank_lines > needs_two;
}

static struct error *read_frame(struct script *script, enum heading heading_state, uint64_t frame,
				const char *rest)
{
	if (heading_state == STRAY_HEADING)
		script_lines_unskip(&script->lines);
	else if (heading_state == ADDRESS_HEADING)
		script->chain.count--;
	if (heading_state != NO_HEADING)
		TRY(start_sample(script, &script->heading));
	else if (script->chain.count > 0 && (!script->chain_is_indented || chain_has_ended(script)))
		TRY(end_sample(script));

	/* The function that it is inlined in follows, at the same address. */
	if (strstr(rest, " (inlined)"))
		return NULL;
	script->chain_is_indented = true;
	TRY_ALLOC(vec_push(&script->chain, frame));
	struct address_space space;
	TRY(script_find_space(&script->spaces, &script->columns, &space));
	return script_frames_add(&script->frames, &script->spaces, script->columns.process, space,
				 frame, rest);
}

static struct error *read_lone_number(struct script *script, const struct script_columns *columns)
{
	if (script->is_open || script->chain_is_indented || script->blank_lines > 0 ||
	    script->chain.count == MAX_CHAIN_LENGTH)
		TRY(end_sample(script));
	script->heading = *columns;
	script->heading_state = ADDRESS_HEADING;
	TRY_ALLOC(vec_push(&script->chain, columns->lone_number));
	return NULL;
}

static struct error *read_repeat_count(struct script *script, const char *line)
{
	const char *at = line;
	uint64_t count;
	if (!scan_decimal(&at, &count) || count == 0 || count > MAX_WEIGHT)
		return script_lines_error(&script->lines, "a repeat count from 1 to 4294967295",
					  line);
	TRY(end_sample(script));
	script->weight = count;
	return NULL;
}

static bool is_repeat_count(const struct script *script, const char *line)
{
	return !script->spaces.has_process_alone && !line[strspn(line, "0123456789")];
}

static struct error *read_sample_line(struct script *script, const char *line,
				      enum heading heading_state)
{
	struct script_columns columns;
	script_read_columns(line, &columns);
	const char *rest = line;
	scan_blanks(&rest);
	uint64_t frame;
	if (!columns.branches && *line == '\t' && scan_hex(&rest, &frame) && strchr(" \t", *rest))
		return read_frame(script, heading_state, frame, rest);

	/* Source lines, registers and physical addresses come after the sample's own address. */
	bool may_go_on = *line == ' ' && script->blank_lines == 0 && script->chain_is_indented;
	bool is_source = starts_with(line, "  ") && line[2] != ' ' &&
			 columns.branches != line + 2 && script->blank_lines == 0 &&
			 (script->is_open || script->chain.count > 0) && !columns.is_lone_number;
	bool starts_sample = columns.has_time || columns.address_count > 0;
	if (columns.branches) {
		if (columns.is_lone_number && !starts_sample &&
		    !script_knows_process(&script->spaces, columns.process))
			columns = (struct script_columns){
				columns.branches, {columns.lone_number}, .address_count = 1};
		if (columns.address_count > 0 || starts_sample || *columns.event ||
		    columns.process || columns.period)
			TRY(start_sample(script, &columns));
		else if (is_source && !script->is_open && !script->chain_is_indented) {
			script->chain.count--;
			TRY(start_sample(script, &script->heading));
		}
		return read_branches(script, columns.branches);
	}
	if (is_repeat_count(script, line))
		return read_repeat_count(script, line);
	if (may_go_on && !columns.has_time)
		return NULL;
	if (columns.is_lone_number)
		return read_lone_number(script, &columns);
	if (starts_sample)
		return start_sample(script, &columns);
	if (is_source)
		return NULL;
	script_lines_skip(&script->lines, line);
	if (!script->chain_is_indented || script->blank_lines > 0) {
		script->heading = columns;
		script->heading_state = STRAY_HEADING;
	}
	return NULL;
}

static struct error *read_line(struct script *script, const char *line)
{
	const char *first = line, *record = strstr(line, "PERF_RECORD_");
	enum heading heading_state = script->heading_state;
	script->heading_state = NO_HEADING;
	scan_blanks(&first);
	if (!*first || *first == '#') {
		script->blank_lines += !*first;
		return NULL;
	}
	TRY(record ? end_sample(script) : read_sample_line(script, line, heading_state));
	script->blank_lines = 0;
	/* A mapping that ends the file serves no sample, and its path may be cut short. */
	return record && !script->lines.lines.is_unterminated &&
			       starts_with(record, "PERF_RECORD_MMAP")
		       ? script_read_mapping(&script->spaces, &script->lines, line, record)
		       : NULL;
}

/* Sets `*ends_within_line` if the last one has no newline, and cannot be read. */
static struct error *read_lines(struct script *script, bool *ends_within_line)
{
	struct reading *reading = script->reading;
	const struct recording_options *options = reading->options;
	for (uint64_t reported = 0;;) {
		const char *line;
		TRY(script_lines_next(&script->lines, &line));
		if (!line)
			return NULL;
		uint64_t strays = script->lines.strays;
		struct error *error = read_line(script, line);
		bool is_stray = script->lines.strays > strays;
		*ends_within_line = (error_is_damage(error) || is_stray) &&
				    script->lines.lines.is_unterminated &&
				    reading->info->samples.all > 0;
		if (*ends_within_line) {
			if (is_stray)
				script_lines_unskip(&script->lines);
			error_destroy(error);
			return NULL;
		}
		TRY(error);
		if (options->progress && reported != reading->stream.stored_offset) {
			reported = reading->stream.stored_offset;
			options->progress(options->observer, "reading", reported,
					  reading->stream.stored_size);
		}
	}
}

struct error *read_perf_script(struct reading *reading)
{
	SCOPED(script_deinit)
	struct script script = {.reading = reading,
				.lines.lines.stream = &reading->stream,
				.spaces.reading = reading,
				.weight = 1};
	reading->info->is_text = true;
	bool ends_within_line = false;
	TRY(read_lines(&script, &ends_within_line));
	TRY(end_sample(&script));
	TRY(script_lines_report(&script.lines, reading->name, reading->info->samples.all > 0,
				reading->warnings));
	TRY(script_warn_of_processes(&script.spaces));
	TRY(script_frames_report(&script.frames, reading));
	if (!reading->stream.cut_short && !ends_within_line)
		return NULL;
	return warn(reading->warnings,
		    error_fix(error_new(FINDING_TRUNCATED, "%s is cut short in line %zu",
					reading->name, script.lines.lines.number),
			      "run `perf script` again, or give perf.data itself"));
}
