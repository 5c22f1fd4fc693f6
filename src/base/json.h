/* Writes JSON, in memory. A failure sticks, and json_take reports it. */
#pragma once

#include "base/error.h"

struct json {
	struct yajl_gen_t *generator;
	bool failed;
};

/* Opens the outermost object. */
void json_init(struct json *json, bool is_indented);
void json_deinit(struct json *json);
/* Gives `use` what there is so far, with a zero after it, and then forgets that. */
MUST_CHECK struct error *json_take(struct json *json,
				   struct error *(*use)(void *self, const char *text, size_t size),
				   void *self);

/* `key` is NULL within an array. */
void json_open_object(struct json *json, const char *key);
void json_close_object(struct json *json);
void json_open_array(struct json *json, const char *key);
void json_close_array(struct json *json);
void json_bool(struct json *json, const char *key, bool value);
void json_count(struct json *json, const char *key, uint64_t value);
/* Control characters and bytes that are not UTF-8 are spelled out. NULL gives null. */
void json_text(struct json *json, const char *key, const char *text);
/* For text that is printable already, but for its line breaks. */
void json_lines(struct json *json, const char *key, const char *text);
/* A number that the caller has formatted. */
void json_digits(struct json *json, const char *key, const char *digits);
void json_number(struct json *json, const char *key, double number);
