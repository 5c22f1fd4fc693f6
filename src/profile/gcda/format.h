/* What GCC's data (.gcda) and notes (.gcno) files have in common. Clang writes them too. */
#pragma once

#include "profile/reading.h"

enum {
	GCDA_MAGIC = 0x67636461,
	GCNO_MAGIC = 0x67636e6f,

	GCOV_TAG_FUNCTION = 0x01000000,
	GCOV_TAG_BLOCKS = 0x01410000,
	GCOV_TAG_ARCS = 0x01430000,
	GCOV_TAG_LINES = 0x01450000,
	GCOV_TAG_FIRST_COUNTER = 0x01a10000,
	GCOV_TAG_COUNTER_STEP = 0x00020000,
};

/* The release that brought each thing. */
enum {
	GCOV_OLDEST_RELEASE = 8, /* but for the layout of 4.8, as older clangs write it */
	GCC_OF_OBJECT_SUMMARIES = 9,
	GCC_OF_NOTED_FOLDERS = 9,
	GCC_OF_FOUR_VALUES = 10,
	GCC_OF_GROWING_LISTS = 11,
	GCC_OF_OMITTED_ZEROS = 11,
	GCC_OF_BYTE_LENGTHS = 12,
	GCC_OF_FILE_CHECKSUMS = 12,
	GCOV_NEWEST_RELEASE = 16,
};

#define GCOV_TAG_SUMMARY 0xa1000000U
#define GCOV_TAG_PROGRAM_SUMMARY 0xa3000000U

#define GCDA_MAX_COUNT ((uint64_t)INT64_MAX)

/* Clang writes the version of a GCC, but other counters, so this sets its files apart. */
#define GCOV_BY_CLANG (UINT64_C(1) << 32)

struct gcov_header {
	uint64_t version;  /* the file's, and GCOV_BY_CLANG */
	uint32_t stamp;	   /* of the compilation */
	uint32_t checksum; /* of all the functions */
};

struct gcov_identity {
	uint32_t ident; /* a hash of the name, unique in its file */
	uint32_t line_checksum, graph_checksum;
};

static inline uint64_t gcov_hash(const struct gcov_identity *identity)
{
	return (uint64_t)identity->line_checksum << 32 | identity->graph_checksum;
}

struct gcov_release {
	unsigned major;
	bool is_clang;
	size_t length_unit; /* in bytes, of a record or string */
	char text[48];	    /* "GCC 12.2" */
};

struct gcov_release gcov_release(uint64_t version);

/* Each replaces the content of `bytes`. */
MUST_CHECK struct error *gcov_load_stream(struct stream *in, byte_vec *bytes);
MUST_CHECK struct error *gcov_load_file(const char *path, byte_vec *bytes);

MUST_CHECK struct error *gcov_read_header(struct cursor *in, uint32_t magic,
					  struct gcov_header *header);
/* Refuses a release that is too old, once it is known whether clang wrote the file. */
MUST_CHECK struct error *gcov_check_version(uint64_t version);
struct gcov_identity gcov_read_identity(struct cursor *in);
