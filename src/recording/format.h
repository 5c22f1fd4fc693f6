/*
 * The layout of perf.data. The kernel's records are in <linux/perf_event.h>; here is what the perf
 * tool adds, and what is newer than the oldest kernel headers that we build with.
 */
#pragma once

#include "base/build_id.h"
#include "base/kernel_layout.h"

#include <linux/perf_event.h>

#define PERF_MAGIC "PERFILE2"
#define PERF_MAGIC_BIG_ENDIAN "2ELIFREP"
#define PERF_MAGIC_OLD "PERFFILE"

/* The process that maps the kernel and its modules. */
#define PERF_KERNEL_PID UINT32_MAX

enum { PERF_MAGIC_SIZE = 8, PERF_PIPE_HEADER_SIZE = 16, PERF_FEATURE_BITS = 256 };

struct perf_section {
	uint64_t offset, size;
};

/* After the data comes one struct perf_section for each bit set in `features`. */
struct perf_file_header {
	char magic[PERF_MAGIC_SIZE];
	uint64_t size;
	uint64_t attr_size; /* of a perf_event_attr and the perf_section of its ids */
	struct perf_section attrs, data, event_types;
	uint64_t features[PERF_FEATURE_BITS / 64];
};

enum perf_feature {
	PERF_FEATURE_BUILD_ID = 2,
	PERF_FEATURE_VERSION = 5,
	PERF_FEATURE_ARCH = 6,
	PERF_FEATURE_CPUDESC = 8,
	PERF_FEATURE_CMDLINE = 11,
	PERF_FEATURE_EVENT_DESC = 12,
	PERF_FEATURE_BRANCH_STACK = 15,
	PERF_FEATURE_DIR_FORMAT = 24,
	PERF_FEATURE_COMPRESSED = 27,
};

/* Ends a call chain, with a cookie. A later record has that cookie and the user's frames. */
#define PERF_CHAIN_DEFERRED ((uint64_t)-640)
enum { PERF_RECORD_DEFERRED_CHAIN = 22 };

enum perf_tool_record {
	PERF_RECORD_HEADER_ATTR = 64,
	PERF_RECORD_HEADER_TRACING_DATA = 66,
	PERF_RECORD_HEADER_BUILD_ID = 67,
	PERF_RECORD_FINISHED_ROUND = 68,
	PERF_RECORD_ID_INDEX = 69,
	PERF_RECORD_AUXTRACE_INFO = 70,
	PERF_RECORD_AUXTRACE = 71,
	PERF_RECORD_TIME_CONV = 79,
	PERF_RECORD_HEADER_FEATURE = 80,
	PERF_RECORD_COMPRESSED = 81,
	PERF_RECORD_COMPRESSED2 = 83,
};

/* The body of a build id record, before the file's name. */
struct perf_build_id_entry {
	int32_t pid;
	uint8_t id[PERF_BUILD_ID_SIZE];
	uint8_t size; /* if the record's misc has PERF_MISC_BUILD_ID_SIZE */
	uint8_t reserved[3];
};

#define PERF_MISC_BUILD_ID_SIZE (1U << 15)
/* On LOST_SAMPLES: a filter dropped them on purpose. */
#define PERF_MISC_FILTERED_OUT (1U << 15)

/* struct perf_branch_entry, without its bit fields. */
struct perf_branch {
	uint64_t from, to, flags;
};

#define PERF_BRANCH_MISPREDICTED (1U << 0)
#define PERF_BRANCH_SPECULATION_MASK (3U << 24)
#define PERF_BRANCH_WRONG_PATH (1U << 24)
#define PERF_BRANCH_NOT_TAKEN (1ULL << 33) /* set only by `perf inject`, from SPE */

/* In bytes. Arm's hardware leaves some addresses to be worked out from others. */
enum { AARCH64_INSTRUCTION_SIZE = 4 };
