/* The layout of LLVM's extensible binary sample profile. */
#pragma once

#include "base/common.h"

/* "SPROF42" and the format's number. Like the version, it is stored as a ULEB. */
#define EXTBINARY_MAGIC 0x5350524f46343204U
/* The two older formats. */
#define BINARY_MAGIC 0x5350524f463432ffU
#define COMPACT_BINARY_MAGIC 0x5350524f46343202U
#define EXTBINARY_VERSION 103
/* It differs only in flags that it may have. */
#define EXTBINARY_NEWEST_VERSION 104

enum extbinary_section_type {
	SECTION_SUMMARY = 1,
	SECTION_NAMES = 2,
	SECTION_SYMBOL_LIST = 3,
	SECTION_FUNCTION_OFFSETS = 4,
	SECTION_METADATA = 5,
	SECTION_CONTEXTS = 6,
	SECTION_FUNCTIONS = 32, /* every later type holds functions too */
};

#define SECTION_COMPRESSED ((uint64_t)1 << 0)
#define SECTION_FLAT ((uint64_t)1 << 1) /* its functions have no inlinees */

/* The upper half of a section's flags depends on its type. */
#define SECTION_FLAG(bit) ((uint64_t)1 << (32 + (bit)))
#define SUMMARY_PARTIAL SECTION_FLAG(0)
#define SUMMARY_FULL_CONTEXTS SECTION_FLAG(1)
#define SUMMARY_FLOW_SENSITIVE SECTION_FLAG(2)
#define SUMMARY_PREINLINED SECTION_FLAG(4)
#define SUMMARY_VTABLES SECTION_FLAG(5)
#define OFFSETS_ORDERED SECTION_FLAG(0)
#define METADATA_CHECKSUMS SECTION_FLAG(0)
#define METADATA_ATTRIBUTES SECTION_FLAG(1)
#define NAMES_MD5 SECTION_FLAG(0)
#define NAMES_FIXED_LENGTH SECTION_FLAG(1)
#define NAMES_UNIQUE_SUFFIX SECTION_FLAG(2)
/* These came after LLVM 23, and are refused. */
#define NAMES_INDEXED SECTION_FLAG(3)
#define SYMBOL_LIST_MD5 SECTION_FLAG(0)

struct extbinary_section {
	uint64_t type, flags, offset, size;
};
