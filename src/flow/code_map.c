#include "flow/code_map.h"

/* As llvm-profgen's PrologEpilogTracker: `push %rbp; mov %rsp,%rbp`, and `pop %rbp; ret`. */
enum { PROLOGUE_INSTRUCTIONS = 2 };
/* Between symbols: no code is aligned to more than a page. */
enum { MAX_PADDING = 4096 };

struct error *known_code_init(struct known_code *facts, const struct elf *elf,
			      const struct symbols *symbols)
{
	uint64_t end = 0;
	vec_each(segment, &elf->segments)
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
			end = MAX(end, saturating_add(segment->p_offset, segment->p_filesz));
	size_t count = MIN(end / CODE_PAGE_SIZE + 1, UINT32_MAX / CODE_PAGE_SIZE);
	*facts = (struct known_code){elf, symbols, .pages = calloc(count, sizeof(*facts->pages))};
	TRY_ALLOC(facts->pages);
	facts->page_count = count;
	return NULL;
}

void known_code_deinit(struct known_code *facts)
{
	for (size_t i = 0; i < facts->page_count; i++)
		free((void *)facts->pages[i]);
	free((void *)facts->pages);
	*facts = (struct known_code){0};
}

void code_map_deinit(struct code_map *map)
{
	code_deinit(&map->code);
	frames_deinit(&map->frames);
	error_destroy(take_error(&map->error));
}

static struct error *set_facts(struct code_map *map, uint64_t offset, unsigned facts)
{
	if (offset / CODE_PAGE_SIZE >= map->known.page_count)
		return NULL;
	_Atomic(code_page *) *slot = &map->known.pages[offset / CODE_PAGE_SIZE];
	code_page *page = *slot;
	if (!page) {
		code_page *fresh = calloc(1, sizeof(*fresh));
		TRY_ALLOC(fresh);
		if (atomic_compare_exchange_strong(slot, &page, fresh))
			page = fresh;
		else
			free((void *)fresh);
	}
	atomic_store_explicit(&(*page)[offset % CODE_PAGE_SIZE], (uint16_t)(facts | FACT_KNOWN),
			      memory_order_relaxed);
	return NULL;
}

static struct error *add_instruction(struct code_map *map, uint64_t offset,
				     const struct instruction *instruction, unsigned facts)
{
	if (instruction->kind != INSTRUCTION_INVALID)
		facts |= FACT_INSTRUCTION;
	if (instruction->kind == INSTRUCTION_RETURN)
		facts |= FACT_RETURN | FACT_FRAME_EDGE;
	TRY(set_facts(map, offset, is_call(instruction->kind) ? facts | FACT_CALL : facts));
	for (uint32_t i = 1; i < instruction->size; i++)
		TRY(set_facts(map, offset + i,
			      is_call(instruction->kind) && i + 1 == instruction->size
				      ? FACT_CALL_END | (unsigned)instruction->size
								<< FACT_REACH_SHIFT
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
		segment ? symbols_function_at(map->known.symbols,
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
	if (!map->error && !code_map_known_facts(map, offset))
		map->error = set_facts(map, offset, 0);
	return map->error ? 0 : code_map_known_facts(map, offset);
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
