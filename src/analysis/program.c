#include "analysis/program.h"

static bool is_code_or_local(const struct symbol *symbol)
{
	return symbol->is_code || symbol->is_local;
}

static struct error *read_symbols(struct program *program, struct warnings *warnings)
{
	const struct elf *file;
	TRY(binary_find_section(&program->binary, ".symtab", warnings, &file));
	symbols_init(&program->table, file ? file : &program->binary.elf);
	TRY(symbols_load_functions(&program->table));

	SCOPED(vec_deinit) symbol_vec all = {0};
	SCOPED(window_deinit) struct window strings = {.section = &program->table.names};
	TRY(symbols_collect(&program->table, is_code_or_local, &all));
	TRY_ALLOC(vec_sort_by(&all, name));
	vec_each(symbol, &all) {
		const char *name;
		TRY(window_string(&strings, symbol->name, &name));
		name = intern(&program->names, name);
		TRY_ALLOC(name && vec_push(&program->symbols,
					   (struct named_symbol){
						   symbol->address, symbol->size, symbol->index,
						   name, symbol->is_local, symbol->is_code}));
	}
	TRY_ALLOC(vec_sort_by(&program->symbols, index) && vec_sort_by(&program->symbols, address));
	return NULL;
}

/* Every unit that has an inline function may describe the one copy that the linker kept. */
static void drop_repeats(debug_function_vec *functions)
{
	size_t kept = 0;
	vec_each(function, functions) {
		if (kept == 0 || functions->items[kept - 1].entry != function->entry)
			functions->items[kept++] = *function;
		else
			debug_function_deinit(function);
	}
	functions->count = kept;
}

/* Gives what kept units from being read, if anything did. */
static struct error *explain_skipped_units(const struct debug_info *debug, const char *path)
{
	if (debug->missing_dwo.count)
		return error_fix(error_new(FINDING_MISSING_DWO,
					   "the .dwo files of %zu unit%s were not found (%s)",
					   debug->missing_dwo.count,
					   plural(debug->missing_dwo.count),
					   debug->missing_dwo.first->message),
				 "keep the .dwo files where they were built or beside the binary, "
				 "or their package at BINARY.dwp");
	if (debug->damaged.count)
		return error_fix(
			error_new(FINDING_DAMAGED_DEBUG_INFO,
				  "%zu unit%s of debug information could not be read (%s)",
				  debug->damaged.count, plural(debug->damaged.count),
				  debug->damaged.first->message),
			"rebuild %s; `llvm-dwarfdump --verify` shows what is wrong with it", path);
	return NULL;
}

static struct error *lacks_debug_info(const char *path)
{
	return error_fix(error_new(FINDING_NO_DEBUG_INFO, "%s has no debug information", path),
			 "build it with -g, or name its debug file with --debug-file");
}

struct error *program_open_symbols(struct program *program, const char *path,
				   const struct debug_paths *paths, struct warnings *warnings)
{
	TRY(binary_open(&program->binary, path, paths, warnings));
	program->code.elf = &program->binary.elf;
	return read_symbols(program, warnings);
}

struct error *program_read_debug_info(struct program *program, struct warnings *warnings)
{
	const char *path = program->binary.elf.path;
	struct debug_request request = {.binary = &program->binary,
					.names = &program->names,
					.workers = 1,
					.files = FILES_OF_LINES,
					.lambdas_start_at_class = program->is_for_gcc,
					.symbols = &program->table};
	TRY(binary_find_section(&program->binary, ".debug_info", warnings, &request.debug));
	if (!request.debug)
		return lacks_debug_info(path);
	TRY(debug_info_read(&program->debug, &request));
	drop_repeats(&program->debug.functions);

	struct error *skipped = explain_skipped_units(&program->debug, request.debug->path);
	if (program->debug.functions.count == 0)
		return skipped ? skipped : lacks_debug_info(path);
	return skipped ? warn(warnings, skipped) : NULL;
}

struct error *program_open(struct program *program, const char *path,
			   const struct debug_paths *paths, struct warnings *warnings)
{
	TRY(program_open_symbols(program, path, paths, warnings));
	return program_read_debug_info(program, warnings);
}

void program_close(struct program *program)
{
	vec_deinit(&program->scopes);
	vec_deinit(&program->starts_block);
	vec_deinit(&program->locations);
	code_deinit(&program->code);
	vec_deinit(&program->symbols);
	symbols_deinit(&program->table);
	debug_info_deinit(&program->debug);
	string_pool_deinit(&program->names);
	binary_close(&program->binary);
}

static struct error *find_blocks(struct program *program)
{
	const struct code *code = &program->code;
	TRY_ALLOC(vec_reset(&program->starts_block, code->instructions.count));
	uint64_t next = 0; /* where the instruction before runs on to, in the same block */
	for (size_t i = 0; i < code->instructions.count; i++) {
		const struct instruction *instruction = &code->instructions.items[i];
		enum instruction_kind kind = instruction->kind;
		program->starts_block.items[i] |= instruction->address != next;
		bool runs_on = is_call(kind) || (falls_through(kind) && !is_branch(kind));
		next = runs_on ? instruction->address + instruction->size : 0;
		size_t target = is_direct_jump(kind) ? code_find(code, instruction->target)
						     : NO_INSTRUCTION;
		if (target != NO_INSTRUCTION)
			program->starts_block.items[target] = true;
	}
	return NULL;
}

/* -gline-tables-only declares nothing, so there a function starts where its code does. */
static void note_scope_starts(struct program *program, size_t instruction)
{
	struct source_location location = program->locations.items[instruction];
	do {
		struct scope_start *start = &program->scopes.items[location.scope];
		if (start->instruction == NO_INSTRUCTION)
			start->instruction = instruction;
		if (!start->declaration.file && location.line)
			start->declaration = program_line(program, location);
	} while (program_step_out(program, &location));
}

struct error *program_locate(struct program *program, const struct debug_function *function)
{
	program->function = function;
	TRY(debug_function_decode(function, &program->code));
	TRY(debug_function_locate(function, &program->code, &program->locations));

	program->scopes.count = 0;
	vec_each(scope, &function->scopes) {
		const struct source_function *source = scope->function;
		const char *file = source->name ? program->debug.paths.items[source->file] : NULL;
		TRY_ALLOC(vec_push(&program->scopes,
				   (struct scope_start){NO_INSTRUCTION, {file, source->line}}));
	}
	/* From the entry on first: a cold part may lie before it. */
	size_t count = program->locations.count;
	size_t entry = vec_lower_bound(&program->code.instructions, address, function->entry);
	for (size_t i = 0; i < count; i++)
		note_scope_starts(program, (entry + i) % count);
	return find_blocks(program);
}

const struct named_symbol *program_next_symbol(const struct program *program, uint64_t address,
					       const struct named_symbol *previous)
{
	size_t at = previous ? (size_t)(previous - program->symbols.items) + 1
			     : vec_lower_bound(&program->symbols, address, address);
	return at < program->symbols.count && program->symbols.items[at].address == address
		       ? &program->symbols.items[at]
		       : NULL;
}
