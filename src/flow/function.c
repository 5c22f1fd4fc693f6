#include "flow/function.h"

struct error *flow_load(struct flow_function *function, const struct symbol *symbol,
			struct debug_function *debug)
{
	function->symbol = symbol;
	function->debug = debug;
	function->entry = symbol ? symbol->address : debug ? debug->entry : 0;
	function->parts.count = function->jumps.count = function->blocks.count =
		function->edges.count = 0;
	if (symbol)
		TRY_ALLOC(vec_push(&function->parts,
				   (struct range){symbol->address,
						  saturating_add(symbol->address, symbol->size)}));
	if (debug)
		vec_each(part, &debug->parts)
			TRY_ALLOC(
				vec_push(&function->parts, (struct range){part->start, part->end}));

	struct code *code = &function->code;
	code->elf = &function->image->elf;
	code_clear(code);
	vec_each(part, &function->parts)
		TRY(code_decode(code, part->start, part->end));
	TRY_ALLOC(code->instructions.count < NO_BLOCK &&
		  vec_reset(&function->starts, code->instructions.count));
	return debug ? debug_function_locate(debug, code, &function->locations) : NULL;
}

void flow_function_deinit(struct flow_function *function)
{
	vec_deinit(&function->parts);
	code_deinit(&function->code);
	vec_deinit(&function->locations);
	vec_deinit(&function->starts);
	vec_deinit(&function->jumps);
	vec_deinit(&function->blocks);
	vec_deinit(&function->edges);
	vec_deinit(&function->block_of);
	vec_deinit(&function->counts);
}
