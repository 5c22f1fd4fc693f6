#include "convert/pprof/outlines.h"

static struct error *add_frameless(struct outline *outline, const struct instruction *instruction)
{
	uint64_t end = instruction->address + instruction->size;
	if (outline->frameless.count && vec_last(&outline->frameless).end == instruction->address)
		vec_last(&outline->frameless).end = end;
	else
		TRY_ALLOC(vec_push(&outline->frameless, (struct range){instruction->address, end}));
	return NULL;
}

/* Up to `mov %rsp,%rbp`, which in Go follows a check of the stack, and at each return. */
static struct error *find_frameless_x86(struct code *code, struct outline *outline)
{
	static const uint8_t set_frame_pointer[] = {0x48, 0x89, 0xe5};
	bool has_frame = false;
	vec_each(instruction, &code->instructions) {
		if (!has_frame || instruction->kind == INSTRUCTION_RETURN)
			TRY(add_frameless(outline, instruction));
		if (has_frame || instruction->size != sizeof(set_frame_pointer))
			continue;
		struct cursor bytes;
		TRY(code_read(code, instruction->address, instruction->size, &bytes));
		has_frame = cursor_left(&bytes) == sizeof(set_frame_pointer) &&
			    memcmp(bytes.at, set_frame_pointer, sizeof(set_frame_pointer)) == 0;
	}
	return NULL;
}

static struct error *find_frameless_aarch64(struct outlines *outlines, struct outline *outline)
{
	TRY(frames_find(&outlines->frames, &outlines->code));
	for (size_t i = 0; i < outlines->frames.states.count; i++)
		if (outlines->frames.states.items[i] == FRAME_ABSENT)
			TRY(add_frameless(outline, &outlines->code.instructions.items[i]));
	return NULL;
}

struct error *outlines_learn(struct outlines *outlines, uint64_t address)
{
	const struct symbol *symbol = symbols_function_at(outlines->symbols, address);
	if (!symbol || map_find(&outlines->known, &symbol->address))
		return NULL;
	struct outline *outline = map_insert(&outlines->known, &symbol->address);
	TRY_ALLOC(outline);
	struct code *code = &outlines->code;
	code_clear(code);
	TRY(code_decode(code, symbol->address, saturating_add(symbol->address, symbol->size)));
	vec_each(instruction, &code->instructions) {
		struct call_site site = {instruction->address + instruction->size - 1,
					 instruction->kind == INSTRUCTION_CALL ? instruction->target
									       : 0};
		if (is_call(instruction->kind))
			TRY_ALLOC(vec_push(&outline->calls, site));
	}
	return elf_is_aarch64(code->elf) ? find_frameless_aarch64(outlines, outline)
					 : find_frameless_x86(code, outline);
}

const struct outline *outline_at(const struct outlines *outlines, uint64_t address)
{
	const struct symbol *symbol = symbols_function_at(outlines->symbols, address);
	return symbol ? map_find(&outlines->known, &symbol->address) : NULL;
}

uint64_t outlines_call_target(const struct outlines *outlines, uint64_t address)
{
	const struct outline *outline = outline_at(outlines, address);
	if (!outline)
		return 0;
	size_t at = vec_lower_bound(&outline->calls, last_byte, address);
	const struct call_site *site = at < outline->calls.count ? &outline->calls.items[at] : NULL;
	return site && site->last_byte - address < MAX_INSTRUCTION_SIZE ? site->target : 0;
}

bool outlines_call_misses(const struct outlines *outlines, uint64_t call, uint64_t address)
{
	uint64_t target = outlines_call_target(outlines, call);
	const struct outline *callee = target ? outline_at(outlines, target) : NULL,
			     *own = outline_at(outlines, address);
	return callee && own && callee != own;
}

void outlines_deinit(struct outlines *outlines)
{
	vec_each(outline, &outlines->known) {
		vec_deinit(&outline->calls);
		vec_deinit(&outline->frameless);
	}
	map_deinit(&outlines->known);
	code_deinit(&outlines->code);
	frames_deinit(&outlines->frames);
}
