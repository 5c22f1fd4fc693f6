#include "profile/iprof/iprof.h"

struct error *iprof_blank_tables(const char *consequence)
{
	return error_fix(error_new(FINDING_BLANK_TABLES,
				   "the profile's table of types or methods is blank, so it %s",
				   consequence),
			 "run the instrumented image again, or build it with another GraalVM");
}

static bool has_names(const struct iprof_table *table)
{
	vec_each(row, &table->rows)
		if (*iprof_name(table, row))
			return true;
	return false;
}

static struct error *no_row(const char *what, uint32_t id)
{
	return error_new(FINDING_DAMAGED, "%s %d is not in \"%ss\"", what, (int32_t)id, what);
}

static struct error *check_signature(const struct iprof *profile, const struct iprof_row *method)
{
	struct iprof_signature types = iprof_signature_after(iprof_name(&profile->methods, method));
	if (types.left < 2)
		return error_new(FINDING_DAMAGED, "expected at least an owner and a return type");
	while (types.left > 0) {
		uint32_t type = iprof_next_type(&types);
		if (!iprof_find(&profile->types, type))
			return no_row("type", type);
	}
	return NULL;
}

struct checker {
	const struct iprof *profile;
	size_t entries_seen[IPROF_SECTIONS];
};

static struct error *check_entry(void *self, enum iprof_section section, struct iprof_entry *entry)
{
	struct checker *checker = self;
	const struct iprof *profile = checker->profile;
	const char *key = iprof_section_key(profile, section);
	size_t number = checker->entries_seen[section]++;
	vec_each(frame, &entry->frames)
		if (!iprof_find(&profile->methods, frame->method))
			return error_at(no_row("method", frame->method), "%s[%zu].%s", key, number,
					iprof_layouts[profile->layout].context);
	if (iprof_sections[section].shape == IPROF_TYPE_COUNT)
		vec_each(record, &entry->records)
			if (!iprof_find(&profile->types, record->type))
				return error_at(no_row("type", record->type), "%s[%zu].records",
						key, number);
	return NULL;
}

/* Some files have one row in each table, with the id -1 and no name. */
static bool has_blank_table(const struct iprof *profile)
{
	const struct iprof_table *types = &profile->types, *methods = &profile->methods;
	bool has_contexts = false;
	for (enum iprof_section section = 0; section < IPROF_SECTIONS; section++)
		has_contexts |= section != IPROF_MONITORS && profile->sections[section].count > 0;
	return (!has_names(methods) && (methods->rows.count > 0 || has_contexts)) ||
	       (!has_names(types) && (types->rows.count > 0 || methods->rows.count > 0));
}

struct error *iprof_check_ids(struct iprof *profile)
{
	TRY(error_at(iprof_index(&profile->types), "types"));
	TRY(error_at(iprof_index(&profile->methods), "methods"));
	profile->unnamed = has_blank_table(profile);
	if (profile->unnamed)
		return NULL;
	vec_each(method, &profile->methods.rows)
		TRY(error_at(check_signature(profile, method), "methods: signature of id %d",
			     (int32_t)method->id));
	return iprof_each_entry(profile, check_entry, &(struct checker){.profile = profile});
}
