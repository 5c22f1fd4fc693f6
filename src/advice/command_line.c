#include "advice/command_line.h"

#include "base/clock.h"
#include "base/lines.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>

enum { RECORD_PROCESS = RECORD_MAPPINGS << 1 };

struct known_option {
	char letter;
	const char *name;
	/* An optional value is always joined to its option. */
	enum { FLAG, VALUE, OPTIONAL_VALUE } takes;
	unsigned role;
};

/* Of perf record, simpleperf record and pgokit record: those that matter here, or take a value. */
// clang-format off
static const struct known_option known_options[] = {
	{'e', "event", VALUE, RECORD_EVENT},         {0, "pfm-events", VALUE, RECORD_EVENT},
	{'c', "count", VALUE, RECORD_RATE},          {'F', "freq", VALUE, RECORD_RATE},
	{0, "frequency", VALUE, RECORD_RATE},        {'b', "branch-any", FLAG, RECORD_BRANCHES},
	{'j', "branch-filter", VALUE, RECORD_BRANCHES},
	{'g', "call-chains", FLAG, RECORD_CALL_GRAPH},
	{0, "call-graph", VALUE, RECORD_CALL_GRAPH}, {'m', "mmap-pages", VALUE, 0},
	{'a', "all-cpus", FLAG, RECORD_ALL_CPUS},    {0, "synth", VALUE, RECORD_MAPPINGS},
	{0, "proc-map-timeout", VALUE, RECORD_MAPPINGS},
	{'p', "pid", VALUE, RECORD_PROCESS},
	{'o', "output", VALUE, 0},   {'t', "tid", VALUE, 0},     {'u', "uid", VALUE, 0},
	{'C', "cpu", VALUE, 0},      {'G', "cgroup", VALUE, 0},  {'D', "delay", VALUE, 0},
	{'r', "realtime", VALUE, 0}, {'k', "clockid", VALUE, 0}, {0, "filter", VALUE, 0},
	{0, "mmap-flush", VALUE, 0}, {0, "vmlinux", VALUE, 0},   {0, "affinity", VALUE, 0},
	{0, "max-size", VALUE, 0},   {0, "control", VALUE, 0},   {0, "setup-filter", VALUE, 0},
	{0, "switch-output-event", VALUE, 0},   {0, "switch-max-files", VALUE, 0},
	{0, "num-thread-synthesize", VALUE, 0}, {0, "off-cpu-thresh", VALUE, 0},
	{0, "clang-path", VALUE, 0}, {0, "clang-opt", VALUE, 0}, {0, "duration", VALUE, 0},
	{0, "method", VALUE, RECORD_METHOD}, {0, "root", VALUE, 0},
	{0, "app", VALUE, 0},        {0, "symfs", VALUE, 0},     {0, "addr-filter", VALUE, 0},
	{'I', "intr-regs", OPTIONAL_VALUE, 0},  {'S', "snapshot", OPTIONAL_VALUE, 0},
	{'z', "compression-level", OPTIONAL_VALUE, 0}, {0, "switch-output", OPTIONAL_VALUE, 0},
};
// clang-format on

static const struct known_option other_flag = {.takes = FLAG};

/* Walks the options one by one, taking clusters such as -agF99 apart. */
struct walk {
	const text_vec *command;
	size_t start;	     /* the word after "record" */
	size_t next;	     /* word */
	const char *cluster; /* what is left of one, or NULL */
	bool is_simpleperf;

	/* The option in hand. */
	unsigned role;
	char letter;	   /* or 0, for a long one */
	const char *word;  /* a long one whole, or what is joined to the letter, or NULL */
	const char *value; /* if it is a word of its own */
};

bool is_simpleperf(const text_vec *command)
{
	return command->count > 0 && strstr(file_name(command->items[0]), "simpleperf");
}

bool is_pgokit(const text_vec *command)
{
	return command->count > 0 && strcmp(file_name(command->items[0]), "pgokit") == 0;
}

static struct walk walk_options(const text_vec *command)
{
	struct walk walk = {.command = command};
	for (size_t i = 1; i < command->count && !walk.start; i++)
		if (strcmp(command->items[i], "record") == 0)
			walk.start = i + 1;
	walk.next = walk.start ? walk.start : command->count;
	walk.is_simpleperf = is_simpleperf(command);
	return walk;
}

bool is_record_command(const text_vec *command)
{
	return walk_options(command).start > 0;
}

static const struct known_option *find_letter(const struct walk *walk, char letter)
{
	if (walk->is_simpleperf && letter == 'f')
		letter = 'F';
	for (size_t i = 0; i < ARRAY_SIZE(known_options); i++)
		if (known_options[i].letter == letter)
			return &known_options[i];
	return &other_flag;
}

/* perf takes any start of a name that is not ambiguous. */
static const struct known_option *find_name(const char *name)
{
	const struct known_option *found = &other_flag;
	size_t length = strcspn(name, "=");
	for (size_t i = 0; i < ARRAY_SIZE(known_options); i++) {
		if (strncmp(known_options[i].name, name, length) != 0)
			continue;
		found = &known_options[i];
		if (!found->name[length])
			break;
	}
	return found;
}

static void take_value(struct walk *walk, const struct known_option *option, bool is_joined)
{
	bool is_next = option->takes == VALUE && !is_joined && walk->next < walk->command->count;
	walk->role = option->role;
	walk->value = is_next ? walk->command->items[walk->next++] : NULL;
}

static void take_letter(struct walk *walk, const char *letters)
{
	const struct known_option *option = find_letter(walk, *letters);
	const char *rest = letters[1] ? letters + 1 : NULL;
	walk->letter = *letters;
	walk->word = option->takes == FLAG ? NULL : rest;
	walk->cluster = option->takes == FLAG ? rest : NULL;
	take_value(walk, option, rest);
}

/* Gives false at "--", at the workload, or at the end. */
static bool next_option(struct walk *walk)
{
	if (walk->cluster) {
		take_letter(walk, walk->cluster);
		return true;
	}
	if (walk->next == walk->command->count)
		return false;
	const char *word = walk->command->items[walk->next];
	if (word[0] != '-' || !word[1] || strcmp(word, "--") == 0)
		return false;

	walk->next++;
	if (word[1] != '-') {
		take_letter(walk, word + 1);
		return true;
	}
	walk->letter = 0;
	walk->word = word;
	take_value(walk, find_name(word + 2), strchr(word, '='));
	return true;
}

bool command_has_option(const text_vec *command, enum record_option option)
{
	for (struct walk walk = walk_options(command); next_option(&walk);)
		if (walk.role & option)
			return true;
	return false;
}

/* An index of `command`, which is its count if there is no workload. */
static size_t find_workload(const text_vec *command)
{
	struct walk walk = walk_options(command);
	while (next_option(&walk))
		continue;
	return walk.next +
	       (walk.next < command->count && strcmp(command->items[walk.next], "--") == 0);
}

const char *command_workload(const text_vec *command)
{
	size_t index = find_workload(command);
	return index < command->count ? file_name(command->items[index]) : NULL;
}

static void put_words(struct writer *out, const text_vec *command, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++) {
		if (i > 0)
			put_char(out, ' ');
		put_shell_word(out, command->items[i]);
	}
}

void put_command(struct writer *out, const text_vec *command)
{
	put_words(out, command, 0, command->count);
}

/* An event's own rate, as in cycles/period=100/, would overrule the one that is advised. */
static void put_without_rate(struct writer *out, const char *events)
{
	SCOPED(writer_deinit) struct writer rest = {0};
	for (const char *at = events; *at;) {
		bool starts_term = at > events && strchr("/,", at[-1]);
		if (!starts_term || !(scan_text(&at, "period=") || scan_text(&at, "freq="))) {
			put_char(&rest, *at++);
			continue;
		}
		at += strcspn(at, ",/");
		if (!scan_text(&at, ",") && rest.buffer.count > 0 && vec_last(&rest.buffer) == ',')
			rest.buffer.count--;
	}
	put_shell_word(out, writer_text(&rest));
	out->failure = out->failure ? out->failure : rest.failure;
}

static void put_option(struct writer *out, const struct walk *walk, unsigned dropped)
{
	bool drops_rate = (walk->role & RECORD_EVENT) && (dropped & RECORD_RATE);
	void (*put)(struct writer *, const char *) = drops_rate ? put_without_rate : put_shell_word;
	put_char(out, ' ');
	if (walk->letter) {
		put_char(out, '-');
		put_shell_word(out, (char[]){walk->letter, '\0'});
	}
	if (walk->word)
		put(out, walk->word);
	if (walk->value) {
		put_char(out, ' ');
		put(out, walk->value);
	}
}

void put_edited_command(struct writer *out, const text_vec *command,
			const struct command_edit *edit)
{
	struct walk walk = walk_options(command);
	if (walk.start)
		put_words(out, command, 0, walk.start);
	else
		put_text(out, edit->is_software ? "pgokit record --software" : "perf record");
	if (edit->event) {
		put_text(out, " -e ");
		(edit->dropped & RECORD_RATE ? put_without_rate : put_shell_word)(out, edit->event);
	}
	put_text(out, edit->added);
	/* Before any event, so that it holds for all of them. */
	if (edit->period)
		put_format(out, " -c %" PRIu64, edit->period);
	else if (edit->frequency)
		put_format(out, " -%c %" PRIu64, walk.is_simpleperf ? 'f' : 'F', edit->frequency);

	while (next_option(&walk))
		if (!(walk.role & edit->dropped))
			put_option(out, &walk, edit->dropped);
	put_words(out, command, walk.next, command->count);
	if (!walk.start)
		put_text(out, " -- COMMAND");
}

void put_software_command(struct writer *out, const text_vec *command)
{
	put_text(out, "pgokit record --software");
	for (struct walk walk = walk_options(command); next_option(&walk);)
		if (walk.role & RECORD_PROCESS) {
			/* perf takes a list, and pgokit one process. */
			const char *pids = walk.value ? walk.value : walk.word;
			pids = pids ? strpbrk(pids, "0123456789") : NULL;
			put_format(out, " -p %.*s", pids ? (int)strspn(pids, "0123456789") : 3,
				   pids ? pids : "PID");
			return;
		}
	const char *workload = command_workload(command);
	bool is_the_subject = workload && !(strcmp(workload, "sleep") == 0 &&
					    command_has_option(command, RECORD_ALL_CPUS));
	put_text(out, is_the_subject ? " --" : " -- COMMAND");
	if (is_the_subject)
		put_words(out, command, find_workload(command), command->count);
}

void edit_replace(struct command_edit *edit, unsigned dropped, const char *words)
{
	size_t length = strlen(edit->added);
	edit->dropped |= dropped;
	if (*words)
		(void)snprintf(edit->added + length, sizeof(edit->added) - length, " %s", words);
}

uint64_t prime_from(double least)
{
	uint64_t number = (uint64_t)fmin(fmax(ceil(least), 2), UINT32_MAX);
	for (uint64_t divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0) {
			number++;
			divisor = 1;
		}
	return number;
}

void edit_rate(struct command_edit *edit, const struct perf_event *event, double factor)
{
	/* A clock's period is in nanoseconds, and pgokit's recorder takes only a frequency. */
	double rate = (double)MAX(event->attr.sample_period, 1);
	bool is_frequency = event->attr.freq || is_clock_event(event);
	double frequency = event->attr.freq ? rate : NANOSECONDS_PER_SECOND / rate;
	edit->dropped |= RECORD_RATE;
	edit->frequency = is_frequency ? prime_from(frequency * factor) : 0;
	edit->period = is_frequency ? 0 : prime_from(rate / factor);
}
