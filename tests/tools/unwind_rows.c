/* unwind_rows BINARY: for each address on standard input, its rules in the words of readelf -wF. */
#include "binary/eh_frame.h"

#include <stdio.h>

static const char *const names[] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
				    "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "ra",  "c"};

static void print_row(const struct unwind_row *row)
{
	printf("CFA=%s%s%+d", row->cfa.kind == REGISTER_IS ? "" : "*", names[row->cfa.base],
	       row->cfa.offset);
	for (size_t i = 0; i < DWARF_REGISTER_COUNT; i++) {
		struct register_rule rule = row->registers[i];
		if (rule.kind == REGISTER_SAVED_AT && rule.base == DWARF_CFA)
			printf(" %s=c%+d", names[i], rule.offset);
	}
}

int main(int argc, char **argv)
{
	SCOPED(elf_close) struct elf elf = {0};
	SCOPED(eh_frame_deinit) struct eh_frame frames = {0};
	if (argc != 2 || elf_open(&elf, argv[1]) || eh_frame_read(&frames, &elf))
		return 2;
	for (char line[32]; fgets(line, sizeof(line), stdin); putchar('\n')) {
		struct unwind_row row;
		if (eh_frame_row(&frames, strtoull(line, NULL, 16), &row))
			print_row(&row);
	}
	return 0;
}
