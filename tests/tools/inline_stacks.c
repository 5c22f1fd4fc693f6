/*
 * inline_stacks BINARY: prints what the DWARF reader makes of every instruction, as its address
 * and then, from the innermost frame out, "name line discriminator first-line", all split by tabs.
 */
#include "binary/dwarf/debug_info.h"

#include <stdio.h>

static struct error *list_code_addresses(const struct elf *elf, number_vec *addresses)
{
	vec_each(section, &elf->sections)
		for (uint64_t i = 0; elf_section_is_code(section) && i < section->header.sh_size;
		     i++)
			TRY_ALLOC(vec_push(addresses, section->header.sh_addr + i));
	TRY_ALLOC(numbers_sort_unique(addresses));
	return NULL;
}

static void print_stack(const struct debug_function *function, struct source_location place)
{
	for (;;) {
		const struct scope *scope = &function->scopes.items[place.scope];
		printf("\t%s %" PRIu32 " %" PRIu32 " %" PRIu32, scope->function->name, place.line,
		       place.discriminator, scope->function->line);
		if (place.scope == 0)
			return;
		place = scope_call(scope);
	}
}

static struct error *print_function(const struct elf *elf, const struct debug_function *function)
{
	SCOPED(code_deinit) struct code code = {.elf = elf};
	SCOPED(vec_deinit) source_location_vec locations = {0};
	TRY(debug_function_decode(function, &code));
	TRY(debug_function_locate(function, &code, &locations));
	for (size_t i = 0; i < locations.count; i++) {
		printf("%" PRIx64, code.instructions.items[i].address);
		print_stack(function, locations.items[i]);
		printf("\n");
	}
	return NULL;
}

static struct error *print_binary(const char *path)
{
	SCOPED(warnings_deinit) struct warnings warnings = {0};
	SCOPED(binary_close) struct binary binary = {0};
	SCOPED(vec_deinit) number_vec addresses = {0};
	SCOPED(string_pool_deinit) struct string_pool names = {0};
	SCOPED(debug_info_deinit) struct debug_info info = {0};
	struct debug_request request = {
		.binary = &binary, .addresses = &addresses, .names = &names, .workers = 2};

	TRY(binary_open(&binary, path, &(struct debug_paths){0}, &warnings));
	TRY(binary_find_section(&binary, ".debug_info", &warnings, &request.debug));
	if (!request.debug)
		return error_new(FINDING_NO_DEBUG_INFO, "%s has no debug information", path);
	TRY(list_code_addresses(&binary.elf, &addresses));
	TRY(debug_info_read(&info, &request));
	TRY(take_error(&info.damaged.first));
	TRY(take_error(&info.missing_dwo.first));
	vec_each(function, &info.functions)
		TRY(print_function(&binary.elf, function));
	return NULL;
}

int main(int count, char **words)
{
	struct error *error = count == 2 ? print_binary(words[1])
					 : error_new(FINDING_USAGE, "usage: inline_stacks BINARY");
	if (!error)
		return 0;
	(void)fprintf(stderr, "%s\n", error->message);
	error_destroy(error);
	return 2;
}
