/* Where the Linux kernel and its modules lie in memory. */
#pragma once

#include "base/common.h"

/* What perf calls the kernel's own mapping. */
#define PERF_KERNEL_NAME "[kernel.kallsyms]"

enum image_kind { IMAGE_PROGRAM, IMAGE_KERNEL, IMAGE_MODULE };

/* A module is not linked, so we give its sections these addresses, in the kernel's order. */
#define MODULE_ADDRESS ((uint64_t)0xffffffffc0000000U)
#define MODULE_INIT_ADDRESS (MODULE_ADDRESS + 64 * MIB)
#define MODULE_DATA_ADDRESS (MODULE_ADDRESS + 128 * MIB)
/* Of every symbol that a module takes from elsewhere. */
#define MODULE_IMPORT_ADDRESS (MODULE_ADDRESS - 4 * KIB)

static inline bool is_kernel_address(uint64_t address)
{
	return (int64_t)address < 0;
}

/* The linked addresses of the symbols by which a recording tells where the code was. */
struct kernel_anchors {
	uint64_t text, stext;
};
