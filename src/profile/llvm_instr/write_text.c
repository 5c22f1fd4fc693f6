/* The comments are those of llvm-profdata, so that the two tools' outputs can be compared. */
#include "base/lines.h"
#include "profile/llvm_instr/format.h"
#include "profile/llvm_instr/merge.h"
#include "profile/llvm_instr/release.h"
#include "profile/llvm_instr/text.h"
#include "profile/llvm_instr/write.h"

struct printer {
	struct instr_profile *profile;
	struct writer *out;
	uint32_t version; /* the indexed one whose content is written */
	instr_values values;
	size_t nameless; /* targets and traced functions known only by their MD5 */
};

static void printer_deinit(struct printer *printer)
{
	vec_deinit(&printer->values);
}

static void put_field(struct writer *out, const char *comment, uint64_t number)
{
	put_text(out, comment);
	put_decimal(out, number);
	put_char(out, '\n');
}

/* The format has no escapes. `forbidden` are the characters that would end the name. */
static struct error *put_name(struct writer *out, const char *name, const char *forbidden)
{
	if (strpbrk(name, forbidden) || strchr("#: \t", name[0]) ||
	    strchr(" \t", name[strlen(name) - 1]) || is_number_line(name) ||
	    starts_with(name, BYTE_ORDER_MARK))
		return error_fix(error_new(FINDING_UNSUPPORTED,
					   "the name '%s' cannot be written as text", name),
				 "use -f llvm-instr");
	put_text(out, name);
	return NULL;
}

static const char *name_or_external(struct printer *printer, uint64_t md5)
{
	const char *name = instr_name_of(printer->profile, md5);
	printer->nameless += !name && md5 != 0;
	return name ? name : EXTERNAL_SYMBOL;
}

static struct error *print_traces(struct printer *printer)
{
	struct writer *out = printer->out;
	instr_sort_traces(printer->profile);
	put_field(out, "# Num Temporal Profile Traces:\n", printer->profile->traces.count);
	put_field(out, "# Temporal Profile Trace Stream Size:\n", printer->profile->traces_seen);
	vec_each(trace, &printer->profile->traces) {
		put_field(out, "# Weight:\n", trace->weight);
		for (size_t i = 0; i < trace->length; i++) {
			TRY(put_name(out, name_or_external(printer, trace->name_md5s[i]), ",\r\n"));
			put_char(out, ',');
		}
		put_char(out, '\n');
	}
	put_char(out, '\n');
	return NULL;
}

static struct error *print_flags(struct printer *printer)
{
	uint64_t left = printer->profile->flags;
	if (printer->version < INDEXED_TRACES)
		left &= ~INSTR_TEMPORAL;
	if (!(left & INSTR_IR))
		put_text(printer->out, ":fe\n");
	for (const struct text_flag *flag = text_flags; flag < text_flags + ARRAY_SIZE(text_flags);
	     flag++) {
		if (!flag->set || (left & flag->set) != flag->set)
			continue;
		left &= ~flag->set;
		put_format(printer->out, "%s\n", flag->line);
		if (flag->set == INSTR_TEMPORAL)
			TRY(print_traces(printer));
	}
	return NULL;
}

static struct error *print_site(struct printer *printer, size_t kind, size_t start, size_t count)
{
	put_field(printer->out, "", count);
	for (size_t i = start; i < start + count; i++) {
		const struct instr_value *value = &printer->values.items[i];
		if (kind == MEMOP_SIZE)
			put_decimal(printer->out, value->value);
		else
			TRY(put_name(printer->out, name_or_external(printer, value->value),
				     "\r\n"));
		put_field(printer->out, ":", value->count);
	}
	return NULL;
}

static struct error *print_values(struct printer *printer, const struct instr_function *function)
{
	static const char *const comments[VALUE_KINDS] = {
		"# ValueKind = IPVK_IndirectCallTarget:\n",
		"# ValueKind = IPVK_MemOPSize:\n",
		"# ValueKind = IPVK_VTableTarget:\n",
	};
	const uint32_t *site_counts = function->key.site_counts;
	size_t kinds = printer->version >= INDEXED_VTABLES ? VALUE_KINDS : VTABLE_TARGET;
	size_t kinds_used = 0, next = 0;
	for (size_t kind = 0; kind < kinds; kind++)
		kinds_used += site_counts[kind] > 0;
	if (kinds_used == 0)
		return NULL;

	put_field(printer->out, "# Num Value Kinds:\n", kinds_used);
	TRY(instr_list_values(function, &printer->values));
	for (uint32_t kind = 0, site = 0; kind < kinds; kind++) {
		if (site_counts[kind] == 0)
			continue;
		put_field(printer->out, comments[kind], kind);
		put_field(printer->out, "# NumValueSites:\n", site_counts[kind]);
		for (uint32_t end = site + site_counts[kind]; site < end; site++) {
			size_t count = instr_values_at(&printer->values, next, site);
			TRY(print_site(printer, kind, next, count));
			next += count;
		}
	}
	return NULL;
}

static struct error *print_function(struct printer *printer, const struct instr_function *function)
{
	struct writer *out = printer->out;
	TRY(put_name(out, function->name, "\r\n"));
	put_field(out, "\n# Func Hash:\n", function->key.hash);
	put_field(out, "# Num Counters:\n", function->key.counter_count);
	put_text(out, "# Counter Values:\n");
	for (size_t i = 0; i < function->key.counter_count; i++)
		put_field(out, "", function->counters[i]);
	if (function->key.bitmap_size > 0 &&
	    instr_keeps_bitmaps(printer->profile, printer->version)) {
		put_field(out, "# Num Bitmap Bytes:\n$", function->key.bitmap_size);
		put_text(out, "# Bitmap Byte Values:\n");
		for (size_t i = 0; i < function->key.bitmap_size; i++)
			put_format(out, "0x%x\n", function->bitmap[i]);
		put_char(out, '\n');
	}
	TRY(print_values(printer, function));
	put_char(out, '\n');
	return NULL;
}

static struct error *warn_of_losses(const struct printer *printer, struct warnings *warnings)
{
	const struct instr_profile *profile = printer->profile;
	const struct {
		bool is_lost;
		enum finding_id id;
		const char *what;
	} losses[] = {
		{profile->binary_ids.count > 0, FINDING_BINARY_IDS_LEFT_OUT, "binary ids"},
		{profile->heap, FINDING_MEMPROF_LEFT_OUT, "the heap profile"},
		{printer->nameless > 0, FINDING_TARGETS_LEFT_OUT,
		 "targets whose names the profile lacks, which become " EXTERNAL_SYMBOL},
		{profile->flags & INSTR_ENTRY_ONLY, FINDING_FLAG_LEFT_OUT,
		 "the flag that only function entries were covered"},
		{instr_is_of_old_front_end(profile) || profile->bitmaps == BITMAPS_OF_LLVM_18,
		 FINDING_VERSION_LEFT_OUT,
		 "the old version that gives hashes or bitmaps their meaning"},
	};
	for (size_t i = 0; i < ARRAY_SIZE(losses); i++)
		if (losses[i].is_lost)
			TRY(warn(warnings, error_fix(error_new(losses[i].id, "text cannot hold %s",
							       losses[i].what),
						     "if that matters, use -f llvm-instr")));
	return NULL;
}

struct error *instr_write_text(void *model, const struct write_options *options, struct writer *out,
			       struct warnings *warnings)
{
	SCOPED(printer_deinit) struct printer printer = {.profile = model, .out = out};
	SCOPED(vec_deinit) instr_listing listing = {0};
	TRY(instr_fit_release(printer.profile, options->llvm_version, &printer.version, warnings));
	TRY(print_flags(&printer));
	TRY(instr_list(printer.profile, &listing));
	vec_each(function, &listing)
		TRY(print_function(&printer, *function));
	return warn_of_losses(&printer, warnings);
}
