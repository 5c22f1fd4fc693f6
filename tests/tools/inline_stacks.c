/*
 * inline_stacks BINARY: prints what the DWARF reader makes of every instruction, as its address
 * and then, from the innermost frame out, "name line discriminator first-line", all split by tabs.
 */
#include "binary/dwarf/debug_info.h"
#include "flow/function.h"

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

static struct error *print_function(const struct image *image, struct debug_function *debug)
{
	SCOPED(flow_function_deinit) struct flow_function function = {.image = image};
	TRY(flow_load(&function, NULL, debug));
	for (size_t i = 0; i < function.locations.count; i++) {
		printf("%" PRIx64, function.code.instructions.items[i].address);
		print_stack(debug, function.locations.items[i]);
		printf("\n");
	}
	return NULL;
}

static struct error *print_binary(const char *path)
{
	SCOPED(warnings_deinit) struct warnings warnings = {0};
	SCOPED(image_close) struct image image = {.warnings = &warnings};
	SCOPED(vec_deinit) number_vec addresses = {0};
	SCOPED(string_pool_deinit) struct string_pool names = {0};
	SCOPED(debug_info_deinit) struct debug_info info = {0};
	TRY(image_open(&image, path, WITH_DWARF));
	if (!image.dwarf_file)
		return error_new(FINDING_NO_DEBUG_INFO, "%s has no debug information", path);
	TRY(list_code_addresses(&image.elf, &addresses));
	TRY(debug_info_read(&info, &image,
			    (struct debug_request){.addresses = &addresses, .names = &names}));
	TRY(take_error(&info.damaged.first));
	TRY(take_error(&info.missing_dwo.first));
	vec_each(function, &info.functions)
		TRY(print_function(&image, function));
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
