#include "fit/coverage/covering.h"

#include "profile/sample_kinds.h"

/* Percentages. Two unrelated programs still have `main` in common. */
static const double loss_worth_a_warning = 1, loss_of_another_program = 90;
/* Start-up code and the like never have debug information. */
static const double lineless_worth_a_warning = 10;

struct error *covering_open(struct covering *covering, const char *binary)
{
	struct image *image = &covering->image;
	covering->function.image = image;
	TRY(image_open(image, binary, WITH_SYMBOLS | WITH_DWARF | WITH_PROBES));
	TRY(refuse_rewritten(image));
	TRY(image_load_symbols(image));
	TRY(name_code_symbols(image, &covering->names, &covering->symbols));
	if (image->dwarf_file)
		TRY(debug_info_read(
			&covering->debug, image,
			(struct debug_request){NULL, &covering->names, FILES_OF_LINES,
					       covering->profile->kind == &gcc_afdo_kind}));

	struct error *fault = debug_info_fault(&covering->debug, image);
	if (covering->debug.functions.count > 0)
		return fault ? warn(image->warnings, fault) : NULL;
	return fault ? fault
		     : error_fix(error_new(FINDING_NO_DEBUG_INFO, "%s has no debug information",
					   binary),
				 "build it with -g, or name its debug file with --debug-file");
}

void covering_close(struct covering *covering)
{
	vec_deinit(&covering->scopes);
	flow_function_deinit(&covering->function);
	vec_deinit(&covering->symbols);
	debug_info_deinit(&covering->debug);
	string_pool_deinit(&covering->names);
	image_close(&covering->image);
}

/* -gline-tables-only declares nothing, so there a function starts where its code does. */
static void note_scope_starts(struct covering *covering, size_t instruction)
{
	struct source_location location = covering->function.locations.items[instruction];
	do {
		struct scope_start *start = &covering->scopes.items[location.scope];
		if (start->instruction == NO_INSTRUCTION)
			start->instruction = instruction;
		if (!start->declaration.file && location.line)
			start->declaration = covering_line(covering, location);
		if (covering_line(covering, location).file == start->declaration.file)
			start->last_line = MAX(start->last_line, location.line);
	} while (flow_step_out(&covering->function, &location));
}

struct error *covering_locate(struct covering *covering, struct debug_function *function)
{
	TRY(flow_load(&covering->function, NULL, function));

	covering->scopes.count = 0;
	vec_each(scope, &function->scopes) {
		const struct source_function *source = scope->function;
		const char *file = source->name ? covering->debug.paths.items[source->file] : NULL;
		TRY_ALLOC(vec_push(&covering->scopes,
				   (struct scope_start){NO_INSTRUCTION, {file, source->line}, 0}));
	}
	/* From the entry on first: a cold part may lie before it. */
	size_t count = covering->function.locations.count;
	size_t entry =
		vec_lower_bound(&covering->function.code.instructions, address, function->entry);
	for (size_t i = 0; i < count; i++)
		note_scope_starts(covering, (entry + i) % count);
	vec_each(start, &covering->scopes)
		if (start->declaration.file)
			TRY(cover_extent(covering->coverage, start->declaration.file,
					 start->declaration.line, start->last_line));
	return NULL;
}

struct error *covering_check_fit(const struct covering *covering, struct fit fit)
{
	const char *path = covering->image.elf.path;
	double lineless = percent(fit.without_lines, fit.total);
	if (lineless >= lineless_worth_a_warning) {
		struct error *error = error_fix(
			error_new(FINDING_NO_DEBUG_INFO,
				  "%s has no debug information for %.1f%% of the profile's counts",
				  path, lineless),
			"build all of it with -g");
		TRY(fit.found == 0 ? error : warn(covering->image.warnings, error));
	}

	uint64_t known = MIN(saturating_add(fit.found, fit.without_lines), fit.total);
	double loss = percent(fit.total - known, fit.total);
	if (loss < loss_worth_a_warning)
		return NULL;
	struct error *error =
		error_fix(error_new(FINDING_BINARY_MISMATCH,
				    "%s does not fit the profile: %.1f%% of the counts were not "
				    "found in it%s%s",
				    path, loss, fit.example ? ", such as in " : "",
				    fit.example ? fit.example : ""),
			  "give the very binary that was profiled, with all of it built with -g");
	return loss >= loss_of_another_program ? error : warn(covering->image.warnings, error);
}
