/* What sets the Linux kernel and its modules apart from programs. */
#pragma once

#include "base/kernel_layout.h"
#include "binary/elf.h"

enum image_kind image_kind(const struct elf *elf);
/* Gives a module's sections their addresses, and a segment each. */
MUST_CHECK struct error *module_place_sections(struct elf *elf);

MUST_CHECK struct error *kernel_find_anchors(const struct elf *elf, struct kernel_anchors *anchors);
