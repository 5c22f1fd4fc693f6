/* One row or entry to a line, so that two files can be compared with diff. */
#include "profile/iprof/iprof.h"

static void put_int(struct writer *out, int32_t number)
{
	if (number < 0)
		put_char(out, '-');
	put_decimal(out, (uint64_t)llabs(number));
}

static void put_string(struct writer *out, const char *text)
{
	put_char(out, '"');
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			put_char(out, '\\');
		if ((uint8_t)*text < ' ')
			put_format(out, "\\u%04x", (unsigned)*text);
		else
			put_char(out, *text);
	}
	put_char(out, '"');
}

static void put_key(struct writer *out, const char *before, const char *key)
{
	put_text(out, before);
	put_string(out, key);
	put_char(out, ':');
}

static void put_signature(struct writer *out, struct iprof_signature signature)
{
	put_text(out, ",\"signature\":[");
	while (signature.left > 0) {
		put_int(out, (int32_t)iprof_next_type(&signature));
		if (signature.left > 0)
			put_char(out, ',');
	}
	put_char(out, ']');
}

static void put_table(struct writer *out, const struct iprof_table *table, const char *name_key,
		      bool has_signatures)
{
	put_char(out, '[');
	vec_each(row, &table->rows) {
		put_key(out, row == table->rows.items ? "\n{" : ",\n{", "id");
		put_int(out, (int32_t)row->id);
		put_key(out, ",", name_key);
		put_string(out, iprof_name(table, row));
		if (has_signatures)
			put_signature(out, iprof_signature_after(iprof_name(table, row)));
		put_char(out, '}');
	}
	put_text(out, "\n]");
}

static void put_context(struct writer *out, const struct iprof_layout_format *layout,
			const struct iprof_entry *entry)
{
	put_key(out, "", layout->context);
	put_text(out, entry->frames.count ? "\"" : "\"0:0");
	vec_each(frame, &entry->frames) {
		if (frame != entry->frames.items)
			put_char(out, layout->frame_separator);
		put_decimal(out, frame->method);
		put_char(out, ':');
		put_int(out, frame->bci);
	}
	put_text(out, "\",");
}

static void put_records(struct writer *out, enum iprof_shape shape, const struct iprof_entry *entry)
{
	put_text(out, "\"records\":[");
	vec_each(record, &entry->records) {
		if (record != entry->records.items)
			put_char(out, ',');
		if (shape >= IPROF_TYPE_COUNT) {
			put_int(out, record->target);
			put_char(out, ',');
		}
		if (shape == IPROF_ARM_COUNT) {
			put_int(out, record->arm);
			put_char(out, ',');
		}
		put_decimal(out, record->count);
	}
	put_char(out, ']');
}

static struct error *put_section(struct writer *out, const struct iprof *profile,
				 enum iprof_section section)
{
	SCOPED(iprof_entry_deinit) struct iprof_entry entry = {0};
	const struct iprof_entries *entries = &profile->sections[section];
	const uint8_t *at = entries->bytes.buffer.items;
	bool is_bare_object = section == IPROF_MONITORS && profile->layout == IPROF_LEGACY;
	put_key(out, ",\n", iprof_section_key(profile, section));
	put_text(out, is_bare_object ? "" : "[");
	for (size_t i = 0; i < entries->count; i++) {
		TRY(iprof_unpack(&at, section, &entry));
		put_text(out, i == 0 ? "\n{" : ",\n{");
		if (!is_bare_object)
			put_context(out, &iprof_layouts[profile->layout], &entry);
		put_records(out, iprof_sections[section].shape, &entry);
		put_char(out, '}');
	}
	put_text(out, is_bare_object ? "" : "\n]");
	return NULL;
}

struct error *iprof_write(void *model, UNUSED const struct write_options *options,
			  struct writer *out, UNUSED struct warnings *warnings)
{
	const struct iprof *profile = model;
	const struct iprof_layout_format *layout = &iprof_layouts[profile->layout];
	put_format(out, "{\"version\":\"%u.%u.%u\"", profile->version.major, profile->version.minor,
		   profile->version.patch);
	put_key(out, ",\n", "types");
	put_table(out, &profile->types, layout->type_name, false);
	put_key(out, ",\n", "methods");
	put_table(out, &profile->methods, layout->method_name, true);
	for (enum iprof_section section = 0; section < IPROF_SECTIONS; section++)
		if (profile->sections[section].present)
			TRY(put_section(out, profile, section));
	put_text(out, "}\n");
	return writer_error(out);
}
