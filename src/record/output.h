/* The file of a recording. It is private, replaces no input, and keeps the one before it. */
#pragma once

#include "base/writer.h"
#include "record/record.h"

/* Refuses a `path`, or its .old, that is a program, or an input of the recorded one. */
MUST_CHECK struct error *output_check(const char *path, const struct record_options *options);
/* Whether `path` is "-", or another name of standard output. */
bool output_is_stdout(const char *path);

/*
 * Opens a pipe or a device. For a file, only checks that it could be made, and leaves `out` as it
 * was: an earlier recording stays until there is a new one.
 */
MUST_CHECK struct error *output_prepare(struct writer *out, const char *path);
/* Makes the new file. Only once that holds `start` does the earlier one move to PATH.old. */
MUST_CHECK struct error *output_create(struct writer *out, const char *path, const byte_vec *start);
