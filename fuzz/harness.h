/* What the fuzz targets share. */
#pragma once

#include "base/writer.h"
#include "convert/convert.h"

#define MAX_CODE (4 * KIB)
#define LOAD_ADDRESS ((uint64_t)1 << 40)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A fuzzer's way to report a broken promise. */
#define REQUIRE(condition) ((condition) ? (void)0 : abort())

/* Bytes that the library can open by name. */
struct input {
	int fd;
	char path[32];
};

struct input input_file(const void *data, size_t size);
/* For data that fits a pipe's buffer. */
struct input input_pipe(const void *data, size_t size);
void input_close(struct input *input);

/* Gives whether there was no error. Whatever the input, an error must say what to do. */
bool settle(struct error *error);
/* Starts the `perf script` text of a run, with the whole file at LOAD_ADDRESS. */
void put_mapping(struct writer *script, const char *path);
/* Fills in the binary, the recording, the output and the threads. */
void convert_script(const char *binary, struct convert_options options,
		    const struct writer *script);

/* Reads a recording of the program that fuzz/seeds.py pretends to have run. */
void fuzz_recording(const uint8_t *data, size_t size);
/* Converts a made-up run through every branch of a binary. */
void convert_made_up_run(const char *binary, struct convert_options options);
/* The same for a binary in memory, which is its own .dwp file. */
void fuzz_binary(const void *data, size_t size, const char *format);
