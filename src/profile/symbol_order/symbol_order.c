/* lld takes symbols. gold and GNU ld take the sections that -ffunction-sections names after them.
 */
#include "profile/symbol_order/symbol_order.h"

#include "base/symbol_names.h"
#include "profile/word_lists.h"

#define SCRIPT_START "SECTIONS { .text.ordered : {"
#define SCRIPT_END "} } INSERT BEFORE .text;"
/* Without it, gold puts all other code first. */
#define OTHER_SECTIONS ".text.*"

/* GCC has the last for a cold part, but also for all of a function that it takes for cold. */
enum { FIRST_COLD_PREFIX = 3, UNLIKELY = 4 };
static const char *const prefixes[] = {".text.", ".text.hot.", ".text.startup.", ".text.split.",
				       ".text.unlikely."};

static void deinit(void *model)
{
	struct symbol_order *order = model;
	map_deinit(&order->symbols);
	string_pool_deinit(&order->texts);
}

/* One word alone is more likely a mistake than an order. */
static bool recognise(const uint8_t *head, size_t size)
{
	const char *at = skip_comments((const char *)head), *end = (const char *)head + size;
	if (starts_with(at, SCRIPT_START))
		return true;
	size_t names = 0;
	for (; scan_symbol(&at); names++) {
		scan_text(&at, "*");
		if (strspn(at, " \t") != strcspn(at, "\r\n"))
			return false;
		at = skip_comments(at);
	}
	return at == end && (names > 1 || size == STREAM_PEEK_SIZE);
}

static struct error *add_section(struct symbol_order *order, const char *section, size_t length)
{
	size_t kind = UNLIKELY;
	while (kind > 0 && !starts_with(section, prefixes[kind]))
		kind--;
	size_t prefix = starts_with(section, prefixes[kind]) ? strlen(prefixes[kind]) : 0;
	SCOPED(writer_deinit) struct writer name = {0};
	put_bytes(&name, section + prefix, length - prefix);
	put_text(&name, kind == FIRST_COLD_PREFIX ? COLD_SUFFIX : "");
	TRY(symbol_order_add(order, intern(&order->texts, writer_text(&name))));
	return writer_error(&name);
}

static struct error *read_line(struct symbol_order *order, const struct lines *lines,
			       const char *line)
{
	if (order->linker == LINKER_LLD)
		return symbol_order_add(order, intern(&order->texts, line));
	if (!strcmp(line, SCRIPT_START) || !strcmp(line, SCRIPT_END) ||
	    !strcmp(line, OTHER_SECTIONS))
		return NULL;
	const char *section = line;
	if ((order->linker == LINKER_BFD && !scan_text(&section, "*(")) || *section != '.')
		return lines_error(lines, "a function's section", line);
	return add_section(order, section, strcspn(section, " )"));
}

static struct error *read_order(struct stream *in, void *model, UNUSED struct warnings *warnings)
{
	struct symbol_order *order = model;
	SCOPED(lines_deinit) struct lines lines = {.stream = in};
	const char *line;
	TRY(next_listed_line(&lines, &line));
	if (line)
		order->linker = starts_with(line, SCRIPT_START) ? LINKER_BFD
				: starts_with(line, ".text.")	? LINKER_GOLD
								: LINKER_LLD;
	while (line) {
		TRY(read_line(order, &lines, line));
		TRY(next_listed_line(&lines, &line));
	}
	return NULL;
}

static struct error *write_symbols(void *model, UNUSED const struct write_options *options,
				   struct writer *out, UNUSED struct warnings *warnings)
{
	vec_each(symbol, &((struct symbol_order *)model)->symbols) {
		TRY(check_listed_name(symbol->key, "\r\n"));
		put_format(out, "%s\n", symbol->key);
	}
	return NULL;
}

/* The compiler may have put it in any of these. */
static struct error *put_sections(struct writer *out, const struct ordered_symbol *symbol,
				  const char *separator)
{
	const char *name = symbol->key;
	TRY(check_listed_name(name, " \t\r\n*?[]()\\\",;:{}"));
	size_t length = length_without(name, SUFFIX_SECTION),
	       first = name[length] ? FIRST_COLD_PREFIX : 0;
	for (size_t i = first; i < (first ? ARRAY_SIZE(prefixes) : FIRST_COLD_PREFIX); i++)
		put_format(out, "%s%s%.*s", i > first ? separator : "", prefixes[i], (int)length,
			   name);
	return NULL;
}

/*
 * These follow all the rest. A function that ran may lie wholly in one; but the next build may
 * just as well split it, and its cold part must not come between hot code.
 */
static void put_unlikely_sections(struct writer *out, const struct symbol_order *order,
				  const char *before, const char *after)
{
	vec_each(symbol, &order->symbols)
		if (!symbol->has_cold_part &&
		    !symbol->key[length_without(symbol->key, SUFFIX_SECTION)])
			put_format(out, "%s%s%s%s\n", before, prefixes[UNLIKELY], symbol->key,
				   after);
}

static struct error *write_sections(void *model, UNUSED const struct write_options *options,
				    struct writer *out, UNUSED struct warnings *warnings)
{
	vec_each(symbol, &((struct symbol_order *)model)->symbols) {
		TRY(put_sections(out, symbol, "\n"));
		put_char(out, '\n');
	}
	put_unlikely_sections(out, model, "", "");
	put_text(out, OTHER_SECTIONS "\n");
	return NULL;
}

static struct error *write_script(void *model, UNUSED const struct write_options *options,
				  struct writer *out, UNUSED struct warnings *warnings)
{
	put_text(out, SCRIPT_START "\n");
	vec_each(symbol, &((struct symbol_order *)model)->symbols) {
		put_text(out, "  *(");
		TRY(put_sections(out, symbol, " "));
		put_text(out, ")\n");
	}
	put_unlikely_sections(out, model, "  *(", ")");
	put_text(out, SCRIPT_END "\n");
	return NULL;
}

static const struct profile_format formats[] = {
	[LINKER_LLD] = {"symbol-order", "lld", .write = write_symbols},
	[LINKER_GOLD] = {"section-order", "gold", .write = write_sections},
	[LINKER_BFD] = {"linker-script", "bfd", .write = write_script},
	{0},
};

static const char *const linker_options[] = {
	[LINKER_LLD] = "lld, with --symbol-ordering-file",
	[LINKER_GOLD] = "gold, with --section-ordering-file",
	[LINKER_BFD] = "GNU ld and lld, with -T",
};

static void describe(const void *model, struct profile_facts *facts)
{
	const struct symbol_order *order = model;
	facts->format = formats[order->linker].name;
	facts->unit = "places from the end";
	put_format(&facts->details, "for %s", linker_options[order->linker]);
}

/* It has no counts, so the earlier a function comes, the more it weighs. */
static struct error *visit(const void *model, const struct site_visitor *visitor)
{
	const struct symbol_order *order = model;
	uint64_t weight = order->symbols.count;
	vec_each(symbol, &order->symbols) {
		bool wants_details = false;
		TRY(visitor->function(visitor->self, &(struct function_view){.name = symbol->key},
				      &wants_details));
		TRY(visitor->site(visitor->self,
				  &(struct site){.count = weight--, .place = "from the end"}));
	}
	return NULL;
}

static void name_readers(const void *model, struct readers *readers)
{
	put_text(&readers->text, linker_options[((const struct symbol_order *)model)->linker]);
}

const struct profile_kind symbol_order_kind = {
	.title = "link order",
	.recognise = recognise,
	.read = read_order,
	.model_size = sizeof(struct symbol_order),
	.deinit = deinit,
	.describe = describe,
	.visit = visit,
	.name_readers = name_readers,
	.formats = formats,
};
