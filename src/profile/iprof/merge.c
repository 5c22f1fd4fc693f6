/*
 * A sum is built afresh from its inputs. Rows get their rank by name as their id, entries are
 * rewritten to those ids and sorted, and those of one context are added up. Nothing of the inputs'
 * ids or order survives. That costs as much as the sum is large, so inputs wait until they are too.
 */
#include "profile/iprof/add_up.h"
#include "profile/iprof/iprof.h"

typedef VEC(uint32_t) id_vec;

struct input {
	const struct iprof *profile;
	id_vec type_ids, method_ids; /* in the sum, by the input's row */
	struct iprof *sum;
};

typedef VEC(struct input) input_vec;

static void inputs_deinit(input_vec *inputs)
{
	vec_each(input, inputs) {
		vec_deinit(&input->type_ids);
		vec_deinit(&input->method_ids);
	}
	vec_deinit(inputs);
}

static uint32_t new_type_id(const struct input *input, uint32_t id)
{
	return input->type_ids.items[iprof_row_number(&input->profile->types, id)];
}

/* A row of an input, with its signature in the sum's ids. */
struct candidate {
	const char *name;
	uint32_t *signature;
	size_t length;
	uint32_t *new_id;
};

typedef VEC(struct candidate) candidate_vec;

/* By owner, by name, then by the rest of the signature. */
static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order = a->length && b->length ? COMPARE(a->signature[0], b->signature[0]) : 0;
	if (!order)
		order = strcmp(a->name, b->name);
	for (size_t i = 1; !order && i < MIN(a->length, b->length); i++)
		order = COMPARE(a->signature[i], b->signature[i]);
	return order ? order : COMPARE(a->length, b->length);
}

static struct error *add_candidates(candidate_vec *candidates, struct arena *arena,
				    const struct input *input, const struct iprof_table *table,
				    id_vec *new_ids)
{
	TRY_ALLOC(vec_reset(new_ids, table->rows.count));
	for (size_t row = 0; row < table->rows.count; row++) {
		const char *name = iprof_name(table, &table->rows.items[row]);
		struct iprof_signature old = iprof_signature_after(name);
		struct candidate candidate = {name, arena_alloc(arena, old.left * sizeof(uint32_t)),
					      old.left, &new_ids->items[row]};
		TRY_ALLOC(candidate.signature && vec_push(candidates, candidate));
		for (size_t i = 0; i < candidate.length; i++)
			candidate.signature[i] = new_type_id(input, iprof_next_type(&old));
	}
	return NULL;
}

static struct error *fill_table(struct iprof_table *table, candidate_vec *candidates)
{
	vec_sort(candidates, compare_candidates);
	vec_each(each, candidates) {
		if (each == candidates->items || compare_candidates(each - 1, each) != 0)
			TRY(iprof_add_row(table, (uint32_t)table->rows.count, each->name,
					  each->signature, each->length));
		*each->new_id = (uint32_t)table->rows.count - 1;
	}
	candidates->count = 0;
	return iprof_index(table);
}

static struct error *unite_tables(struct iprof *sum, input_vec *inputs)
{
	SCOPED(vec_deinit) candidate_vec candidates = {0};
	SCOPED(arena_deinit) struct arena arena = {0};
	vec_each(input, inputs)
		TRY(add_candidates(&candidates, &arena, input, &input->profile->types,
				   &input->type_ids));
	TRY(fill_table(&sum->types, &candidates));
	vec_each(input, inputs)
		TRY(add_candidates(&candidates, &arena, input, &input->profile->methods,
				   &input->method_ids));
	return fill_table(&sum->methods, &candidates);
}

static struct error *copy_entry(void *self, enum iprof_section section, struct iprof_entry *entry)
{
	const struct input *input = self;
	const struct iprof_table *methods = &input->profile->methods;
	vec_each(frame, &entry->frames)
		frame->method = input->method_ids.items[iprof_row_number(methods, frame->method)];
	if (iprof_sections[section].shape == IPROF_TYPE_COUNT)
		vec_each(record, &entry->records)
			record->type = new_type_id(input, record->type);
	return iprof_add_entry(&input->sum->sections[section], section, entry);
}

static bool is_newer(const struct iprof_version *a, const struct iprof_version *b)
{
	if (a->major != b->major)
		return a->major > b->major;
	return a->minor != b->minor ? a->minor > b->minor : a->patch > b->patch;
}

static struct error *rebuild(struct iprof *into, enum on_conflict policy, struct merging *merging)
{
	SCOPED(iprof_deinit) struct iprof sum = {.layout = IPROF_LEGACY};
	SCOPED(inputs_deinit) input_vec inputs = {0};
	TRY_ALLOC(vec_push(&inputs, (struct input){into, .sum = &sum}));
	vec_each(addend, &into->addends)
		TRY_ALLOC(vec_push(&inputs, (struct input){addend, .sum = &sum}));
	TRY(unite_tables(&sum, &inputs));
	vec_each(input, &inputs) {
		const struct iprof *profile = input->profile;
		if (is_newer(&profile->version, &sum.version))
			sum.version = profile->version;
		if (profile->layout == IPROF_CURRENT)
			sum.layout = IPROF_CURRENT;
		sum.spells_instance_of |= profile->spells_instance_of;
		for (enum iprof_section section = 0; section < IPROF_SECTIONS; section++)
			sum.sections[section].present |= profile->sections[section].present;
		TRY(iprof_each_entry(profile, copy_entry, input));
	}
	for (enum iprof_section section = 0; section < IPROF_SECTIONS; section++)
		TRY(iprof_add_up(&sum, section, policy, merging));

	iprof_deinit(into);
	*into = sum;
	sum = (struct iprof){0};
	return NULL;
}

static size_t packed_size(const struct iprof *profile)
{
	size_t size = profile->types.bytes.buffer.count + profile->methods.bytes.buffer.count;
	for (enum iprof_section section = 0; section < IPROF_SECTIONS; section++)
		size += profile->sections[section].bytes.buffer.count;
	return size;
}

struct error *iprof_merge(void *into, void *from, struct merging *merging)
{
	struct iprof *sum = into, *addend = from;
	if (sum->unnamed || addend->unnamed)
		return iprof_blank_tables("cannot be merged by name");
	if (addend->addends.count > 0)
		TRY(rebuild(addend, KEEP_EVERY_VERSION, merging));
	TRY_ALLOC(vec_push(&sum->addends, *addend));
	sum->size_of_addends += packed_size(addend);
	*addend = (struct iprof){0};
	/* Half, so that runs of one program, which are about as large as their sum, never wait. */
	return sum->size_of_addends >= packed_size(sum) / 2
		       ? rebuild(sum, KEEP_EVERY_VERSION, merging)
		       : NULL;
}

struct error *iprof_finish(void *model, struct merging *merging)
{
	struct iprof *profile = model;
	return profile->unnamed ? NULL : rebuild(profile, KEEP_HEAVIEST, merging);
}

struct scaling {
	struct merging *merging;
	struct weight weight;
	struct iprof scaled;
};

static struct error *scale_entry(void *self, enum iprof_section section, struct iprof_entry *entry)
{
	struct scaling *scaling = self;
	vec_each(record, &entry->records)
		record->count =
			weigh(scaling->merging, record->count, scaling->weight, IPROF_MAX_COUNT);
	return iprof_add_entry(&scaling->scaled.sections[section], section, entry);
}

struct error *iprof_scale(void *model, struct merging *merging, struct weight weight)
{
	struct iprof *profile = model;
	struct scaling scaling = {.merging = merging, .weight = weight};
	struct error *error = iprof_each_entry(profile, scale_entry, &scaling);
	for (enum iprof_section section = 0; section < IPROF_SECTIONS && !error; section++) {
		struct writer old = profile->sections[section].bytes;
		profile->sections[section].bytes = scaling.scaled.sections[section].bytes;
		scaling.scaled.sections[section].bytes = old;
	}
	iprof_deinit(&scaling.scaled);
	return error;
}
