#include "convert/formats.h"

#include "base/lines.h"

static const struct format *const converters[] = {
#define CONVERTER(folder) folder##_formats,
#include "convert/converters.def"
};

/* NULL past the last. */
static const struct format *format_at(size_t index)
{
	for (size_t i = 0; i < ARRAY_SIZE(converters); i++)
		for (const struct format *format = converters[i]; format->name; format++)
			if (index-- == 0)
				return format;
	return NULL;
}

const char *convert_format_name(size_t index)
{
	return format_at(index) ? format_at(index)->name : NULL;
}

static bool takes_option(const struct format *format, const char *option)
{
	if (strcmp(option, "dwp") == 0)
		return format->parts & WITH_DWARF;
	if (has_word("debug-file debug-dir symfs text-base original", option))
		return format->make_profile || format->list_counts;
	return format->options && has_word(format->options, option);
}

/* Of every format if `option` is NULL. */
static const char *list_formats(struct writer *names, const char *option)
{
	const struct format *format;
	for (size_t i = 0; (format = format_at(i)); i++)
		if (!option || takes_option(format, option))
			put_format(names, names->buffer.count ? ", %s" : "%s", format->name);
	return writer_text(names);
}

struct error *find_format(const char *name, const struct format **format)
{
	for (size_t i = 0; (*format = format_at(i)); i++)
		if (strcmp((*format)->name, name) == 0)
			return NULL;
	SCOPED(writer_deinit) struct writer names = {0};
	return error_fix(error_new(FINDING_USAGE, "unknown format '%s'", name), "choose one of %s",
			 list_formats(&names, NULL));
}

struct error *check_option_applies(const char *option, const char *name)
{
	const struct format *format;
	TRY(find_format(name, &format));
	SCOPED(writer_deinit) struct writer names = {0};
	/* An option that no format lists is for all. */
	if (takes_option(format, option) || !*list_formats(&names, option))
		return writer_error(&names);
	return error_fix(
		error_new(FINDING_USAGE, "--%s does not apply to the format %s", option, name),
		"leave it out, or use -f %s", writer_text(&names));
}
