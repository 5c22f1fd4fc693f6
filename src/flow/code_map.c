#include "flow/code_map.h"

/* As llvm-profgen's PrologEpilogTracker: `push %rbp; mov %rsp,%rbp`, and `pop %rbp; ret`. */
enum { PROLOGUE_INSTRUCTIONS = 2 };
/* Between symbols: no code is aligned to more than a page. */
enum { MAX_PADDING = 4096 };

void code_map_init(struct code_map *map, const struct elf *elf, const struct symbols *symbols)
{
	*map = (struct code_map){.symbols = symbols, .code.elf = elf};
}

void code_map_deinit(struct code_map *map)
{
	vec_each(page, &map->pages)
		free(*page);
	vec_deinit(&map->pages);
	code_deinit(&map->code);
	frames_deinit(&map->frames);
	error_destroy(take_error(&map->error));
}

static struct error *add_facts(struct code_map *map, uint64_t offset, unsigned facts)
{
	while (map->pages.count <= offset / CODE_PAGE_SIZE)
		TRY_ALLOC(vec_push(&map->pages, NULL));
	uint16_t **page = &map->pages.items[offset / CODE_PAGE_SIZE];
	if (!*page)
		*page = calloc(CODE_PAGE_SIZE, sizeof(**page));
	TRY_ALLOC(*page);
	(*page)[offset % CODE_PAGE_SIZE] |= (uint16_t)(facts | FACT_KNOWN);
	return NULL;
}

static struct error *add_instruction(struct code_map *map, uint64_t offset,
				     const struct instruction *instruction, unsigned facts)
{
	if (instruction->kind != INSTRUCTION_INVALID)
		facts |= FACT_INSTRUCTION;
	if (instruction->kind == INSTRUCTION_RETURN)
		facts |= FACT_RETURN | FACT_FRAME_EDGE;
	TRY(add_facts(map, offset, is_call(instruction->kind) ? facts | FACT_CALL : facts));
	for (uint32_t i = 1; i < instruction->size; i++)
		TRY(add_facts(map, offset + i,
			      is_call(instruction->kind) && i + 1 == instruction->size
				      ? FACT_CALL_END
				      : 0));
	return NULL;
}

static struct error *learn_function(struct code_map *map, const struct symbol *function,
				    uint64_t offset_less_address)
{
	code_clear(&map->code);
	TRY(code_decode(&map->code, function->address, function->address + function->size));
	const struct architecture *architecture = map->code.elf->architecture;
	TRY(architecture->find_frames(&map->code, &map->frames));
	unsigned framed = map->frames.has_prologue ? FACT_FRAMED : 0;

	uint64_t range_end = 0;
	bool precedes_return = false;
	for (size_t i = map->code.instructions.count; i-- > 0;) {
		const struct instruction *instruction = &map->code.instructions.items[i];
		if (!range_end || !falls_through(instruction->kind))
			range_end = instruction->address;
		unsigned facts = (unsigned)MIN(range_end - instruction->address, MAX_REACH)
				 << FACT_REACH_SHIFT;
		if (i < PROLOGUE_INSTRUCTIONS || precedes_return)
			facts |= FACT_FRAME_EDGE;
		if (architecture->has_link_register && map->frames.states.items[i] == FRAME_ABSENT)
			facts |= FACT_HIDES_CALLER;
		TRY(add_instruction(map, instruction->address + offset_less_address, instruction,
				    facts | framed));
		precedes_return = instruction->kind == INSTRUCTION_RETURN;
	}
	return NULL;
}

const struct symbol *code_map_function(const struct code_map *map, uint32_t offset)
{
	const Elf64_Phdr *segment = elf_code_segment_at_offset(map->code.elf, offset);
	const struct symbol *function =
		segment ? symbols_function_at(map->symbols,
					      segment->p_vaddr + (offset - segment->p_offset))
			: NULL;
	return function && function->address >= segment->p_vaddr ? function : NULL;
}

unsigned code_map_learn(struct code_map *map, uint32_t offset)
{
	const Elf64_Phdr *segment = elf_code_segment_at_offset(map->code.elf, offset);
	if (!segment || map->error)
		return 0;
	const struct symbol *function = code_map_function(map, offset);
	if (function)
		map->error = learn_function(map, function, segment->p_offset - segment->p_vaddr);
	if (!map->error)
		map->error = add_facts(map, offset, 0);
	return map->error ? 0 : map->pages.items[offset / CODE_PAGE_SIZE][offset % CODE_PAGE_SIZE];
}

/* Where the last instruction of a function runs on to in the next, past any padding; or 0. */
static uint32_t run_on(struct code_map *map, uint32_t last)
{
	const Elf64_Phdr *segment = elf_code_segment_at_offset(map->code.elf, last);
	for (uint64_t at = last; segment && !map->error && at - last < MAX_PADDING;) {
		struct instruction instruction;
		map->error = code_peek(&map->code, segment->p_vaddr + (at - segment->p_offset),
				       &instruction);
		if (map->error || (at == last ? !falls_through(instruction.kind)
					      : instruction.kind != INSTRUCTION_NOP))
			break;
		at += instruction.size;
		if (code_map_facts(map, (uint32_t)at) & FACT_INSTRUCTION)
			return (uint32_t)at;
	}
	return 0;
}

bool code_map_is_range(struct code_map *map, uint32_t start, uint32_t end)
{
	while (start <= end) {
		unsigned reach = code_map_facts(map, start) >> FACT_REACH_SHIFT;
		if (LIKELY(end - start <= reach))
			return true;
		uint32_t next = start + reach;
		if (reach < MAX_REACH)
			next = run_on(map, next);
		/* The range is longer than can be stored: ask an instruction further on. */
		while (next > start && !(code_map_facts(map, next) & FACT_INSTRUCTION))
			next--;
		if (next <= start)
			return false;
		start = next;
	}
	return false;
}

uint32_t code_map_call_before(struct code_map *map, uint32_t offset)
{
	if (offset == 0 || !(code_map_facts(map, offset - 1) & FACT_CALL_END))
		return NO_CALL;
	for (uint32_t size = 2; size <= MAX_INSTRUCTION_SIZE; size++)
		if (code_map_facts(map, offset - size) & FACT_CALL)
			return offset - size;
	return NO_CALL;
}
