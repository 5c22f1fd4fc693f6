#include "convert/source.h"

struct error *list_sampled_addresses(const struct conversion *conversion, number_vec *addresses)
{
	vec_each(trace, &conversion->traces) {
		if (addresses->count == 0 || trace->to != vec_last(addresses))
			TRY_ALLOC(vec_push(addresses, trace->to));
	}
	vec_each(trace, &conversion->traces)
		TRY_ALLOC(vec_push(addresses, trace->from));
	vec_each(point, &conversion->points)
		TRY_ALLOC(vec_push(addresses, point->address));
	vec_each(context, &conversion->contexts)
		TRY_ALLOC(vec_push(addresses, context->call));
	TRY_ALLOC(numbers_sort_unique(addresses));
	return NULL;
}

struct error *read_debug_info(const struct conversion *conversion, const struct symbols *symbols,
			      const number_vec *addresses, enum wanted_files files,
			      struct string_pool *names, struct debug_info *info)
{
	return debug_info_read(
		info, &(struct debug_request){.binary = &conversion->binary,
					      .debug = conversion->dwarf_file,
					      .symbols = symbols,
					      .addresses = addresses,
					      .names = names,
					      .workers = conversion->workers,
					      .files = files,
					      .lambdas_start_at_class = files != FILES_NONE});
}

static struct error *explain_unplaced_code(const struct conversion *conversion,
					   const void *evidence, double share)
{
	const struct debug_info *debug = evidence;
	const struct skipped_units *missing = &debug->missing_dwo;
	const struct skipped_units *damaged = &debug->damaged;
	const char *path = conversion->dwarf_file->path;
	if (missing->count)
		return error_fix(
			error_new(FINDING_MISSING_DWO,
				  "%.1f%% of the code that ran is left out: the .dwo files of "
				  "%zu sampled unit%s were not found (%s)",
				  share, missing->count, plural(missing->count),
				  missing->first->message),
			"keep the .dwo files where they were built or beside the binary, or "
			"name their package with --dwp");
	if (damaged->count)
		return error_fix(
			error_new(FINDING_DAMAGED_DEBUG_INFO,
				  "%.1f%% of the code that ran is left out: %zu unit%s of debug "
				  "information could not be read (%s)",
				  share, damaged->count, plural(damaged->count),
				  damaged->first->message),
			"rebuild %s; `llvm-dwarfdump --verify` shows what is wrong with it", path);
	return error_fix(error_new(FINDING_NO_DEBUG_INFO,
				   "%s has no debug information for %.1f%% of the code that ran",
				   path, share),
			 "build all of it with -g (for clang: -gline-tables-only "
			 "-fdebug-info-for-profiling)");
}

struct gaps gaps_in_debug_info(const struct debug_info *debug)
{
	return (struct gaps){debug->missing_dwo.count + debug->damaged.count > 0,
			     explain_unplaced_code, debug};
}
