#include "profile/iprof/manifest.h"

#include "base/lines.h"
#include "base/writer.h"

#include <strings.h>

/* Lines are cut at 72 bytes, even within a word, and go on after a line break and one space. */
static void put_unfolded(struct writer *out, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '\n' && i + 1 < size && text[i + 1] == ' ')
			i++;
		else if (text[i] != '\r')
			put_char(out, text[i]);
	}
	put_char(out, '\0');
}

/* The line's value if it is of this attribute, or else NULL. */
static char *value_of(char *line, const char *name)
{
	size_t length = strlen(name);
	if (strncasecmp(line, name, length) != 0 || line[length] != ':')
		return NULL;
	return line + length + 1 + strspn(line + length + 1, " ");
}

static const char *url_to_path(char *url)
{
	char *out = url;
	const char *at = url;
	scan_text(&at, "file:");
	for (; *at; at++) {
		if (*at == '%' && hex_digit(at[1]) >= 0 && hex_digit(at[2]) >= 0) {
			*out++ = (char)(hex_digit(at[1]) * 16 + hex_digit(at[2]));
			at += 2;
		} else {
			*out++ = *at;
		}
	}
	*out = '\0';
	return url;
}

struct error *manifest_parse(struct manifest *manifest, const char *text, size_t size)
{
	SCOPED(writer_deinit) struct writer lines = {0};
	put_unfolded(&lines, text, size);
	TRY(writer_error(&lines));
	/* A blank line ends the attributes of the jar as a whole. */
	for (char *rest = (char *)lines.buffer.items, *line;
	     (line = strsep(&rest, "\n")) && *line;) {
		const char *flag = value_of(line, "Multi-Release");
		if (flag)
			manifest->is_multi_release = strncasecmp(flag, "true", strlen("true")) == 0;
		for (char *urls = value_of(line, "Class-Path"), *url; (url = strsep(&urls, " "));)
			if (*url)
				TRY(paths_add(&manifest->class_path, url_to_path(url)));
	}
	return NULL;
}

void manifest_deinit(struct manifest *manifest)
{
	paths_deinit(&manifest->class_path);
}
