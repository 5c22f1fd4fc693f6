#include "flow/call_map.h"

static struct error *add_frameless(struct function_calls *calls,
				   const struct instruction *instruction)
{
	uint64_t end = instruction->address + instruction->size;
	if (calls->frameless.count && vec_last(&calls->frameless).end == instruction->address)
		vec_last(&calls->frameless).end = end;
	else
		TRY_ALLOC(vec_push(&calls->frameless, (struct range){instruction->address, end}));
	return NULL;
}

struct error *call_map_learn(struct call_map *call_map, uint64_t address)
{
	const struct symbol *symbol = symbols_function_at(call_map->symbols, address);
	if (!symbol || map_find(&call_map->known, &symbol->address))
		return NULL;
	struct function_calls *calls = map_insert(&call_map->known, &symbol->address);
	TRY_ALLOC(calls);
	struct code *code = &call_map->code;
	code_clear(code);
	TRY(code_decode(code, symbol->address, saturating_add(symbol->address, symbol->size)));
	vec_each(instruction, &code->instructions) {
		struct call_site site = {instruction->address + instruction->size - 1,
					 instruction->kind == INSTRUCTION_CALL ? instruction->target
									       : 0};
		if (is_call(instruction->kind))
			TRY_ALLOC(vec_push(&calls->sites, site));
	}
	TRY(code->elf->architecture->find_frames(code, &call_map->frames));
	for (size_t i = 0; i < call_map->frames.states.count; i++)
		if (call_map->frames.states.items[i] == FRAME_ABSENT)
			TRY(add_frameless(calls, &code->instructions.items[i]));
	return NULL;
}

const struct function_calls *call_map_at(const struct call_map *call_map, uint64_t address)
{
	const struct symbol *symbol = symbols_function_at(call_map->symbols, address);
	return symbol ? map_find(&call_map->known, &symbol->address) : NULL;
}

uint64_t call_map_target(const struct call_map *call_map, uint64_t address)
{
	const struct function_calls *calls = call_map_at(call_map, address);
	if (!calls)
		return 0;
	size_t at = vec_lower_bound(&calls->sites, last_byte, address);
	const struct call_site *site = at < calls->sites.count ? &calls->sites.items[at] : NULL;
	return site && site->last_byte - address < MAX_INSTRUCTION_SIZE ? site->target : 0;
}

bool call_map_misses(const struct call_map *call_map, uint64_t call, uint64_t address)
{
	uint64_t target = call_map_target(call_map, call);
	const struct function_calls *callee = target ? call_map_at(call_map, target) : NULL,
				    *own = call_map_at(call_map, address);
	return callee && own && callee != own;
}

void call_map_deinit(struct call_map *call_map)
{
	vec_each(calls, &call_map->known) {
		vec_deinit(&calls->sites);
		vec_deinit(&calls->frameless);
	}
	map_deinit(&call_map->known);
	code_deinit(&call_map->code);
	frames_deinit(&call_map->frames);
}
