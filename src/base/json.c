#include "base/json.h"

#include "base/text.h"

#include <stdio.h>
#include <yajl/yajl_gen.h>

#define EMIT(json, call) ((json)->failed = (json)->failed || (call) != yajl_gen_status_ok)

static void put_string(struct json *json, const char *text)
{
	EMIT(json, yajl_gen_string(json->generator, (const unsigned char *)text, strlen(text)));
}

static void put_key(struct json *json, const char *key)
{
	if (key)
		put_string(json, key);
}

void json_init(struct json *json, bool is_indented)
{
	json->generator = yajl_gen_alloc(NULL);
	json->failed = !json->generator ||
		       !yajl_gen_config(json->generator, yajl_gen_beautify, is_indented) ||
		       !yajl_gen_config(json->generator, yajl_gen_indent_string, "  ");
	json_open_object(json, NULL);
}

void json_deinit(struct json *json)
{
	if (json->generator)
		yajl_gen_free(json->generator);
}

struct error *json_take(struct json *json,
			struct error *(*use)(void *self, const char *text, size_t size), void *self)
{
	const unsigned char *text = NULL;
	size_t size = 0;
	EMIT(json, yajl_gen_get_buf(json->generator, &text, &size));
	TRY_ALLOC(!json->failed);
	TRY(use(self, (const char *)text, size));
	yajl_gen_clear(json->generator);
	return NULL;
}

void json_open_object(struct json *json, const char *key)
{
	put_key(json, key);
	EMIT(json, yajl_gen_map_open(json->generator));
}

void json_close_object(struct json *json)
{
	EMIT(json, yajl_gen_map_close(json->generator));
}

void json_open_array(struct json *json, const char *key)
{
	put_key(json, key);
	EMIT(json, yajl_gen_array_open(json->generator));
}

void json_close_array(struct json *json)
{
	EMIT(json, yajl_gen_array_close(json->generator));
}

void json_bool(struct json *json, const char *key, bool value)
{
	put_key(json, key);
	EMIT(json, yajl_gen_bool(json->generator, value));
}

void json_count(struct json *json, const char *key, uint64_t value)
{
	char digits[24];
	(void)snprintf(digits, sizeof(digits), "%" PRIu64, value);
	json_digits(json, key, digits);
}

void json_text(struct json *json, const char *key, const char *text)
{
	put_key(json, key);
	if (!text) {
		EMIT(json, yajl_gen_null(json->generator));
		return;
	}
	SCOPED(writer_deinit) struct writer printable = {0};
	put_printable(&printable, text);
	put_string(json, writer_text(&printable));
	json->failed |= printable.failure != 0;
}

void json_lines(struct json *json, const char *key, const char *text)
{
	put_key(json, key);
	put_string(json, text);
}

void json_digits(struct json *json, const char *key, const char *digits)
{
	put_key(json, key);
	EMIT(json, yajl_gen_number(json->generator, digits, strlen(digits)));
}

void json_number(struct json *json, const char *key, double number)
{
	char digits[32];
	(void)snprintf(digits, sizeof(digits), "%.6f", number);
	json_digits(json, key, digits);
}
