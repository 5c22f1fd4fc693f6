/*
 * A packed row is its terminated name, the length of its signature, and the type ids. A packed
 * entry is (method + 1, bci) for each frame, a 0, the number of records, and the records. Numbers
 * are LEB128, and signed ones zigzag. Only this file packs them, so unpacking checks nothing.
 */
#include "profile/iprof/model.h"
#include "profile/fold.h"

const struct iprof_section_format iprof_sections[IPROF_SECTIONS] = {
	[IPROF_CALLS] = {{"callCountProfiles", "hotnessPoints"}, IPROF_BARE_COUNT, "call count"},
	[IPROF_CONDITIONALS] = {{"conditionalProfiles", "conditionalPoints"},
				IPROF_ARM_COUNT,
				"conditional"},
	[IPROF_INVOKES] = {{"virtualInvokeProfiles", "invokePoints"},
			   IPROF_TYPE_COUNT,
			   "virtual call"},
	[IPROF_INSTANCEOFS] = {{"instanceofProfiles"}, IPROF_TYPE_COUNT, "instanceof test"},
	[IPROF_MONITORS] = {{"monitorProfiles", "monitorsProfile"}, IPROF_TYPE_COUNT, "lock"},
	[IPROF_SAMPLES] = {{"samplingProfiles"}, IPROF_BARE_COUNT, "sampled stack"},
};

const struct iprof_layout_format iprof_layouts[IPROF_LAYOUTS] = {
	[IPROF_CURRENT] = {"name", "name", "ctx", '<'},
	[IPROF_LEGACY] = {"typeName", "methodName", "methodBciList", ','},
};

const char *iprof_section_key(const struct iprof *profile, enum iprof_section section)
{
	return section == IPROF_INSTANCEOFS && profile->spells_instance_of
		       ? IPROF_INSTANCE_OF_KEY
		       : iprof_sections[section].keys[profile->layout];
}

static ALWAYS_INLINE uint64_t unpack(const uint8_t **at)
{
	uint64_t number = 0;
	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = *(*at)++;
		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
}

static ALWAYS_INLINE int32_t unpack_signed(const uint8_t **at)
{
	uint32_t number = (uint32_t)unpack(at);
	return (int32_t)(number & 1 ? ~(number >> 1) : number >> 1);
}

static void pack_signed(struct writer *out, int32_t number)
{
	put_uleb(out, number < 0 ? ~((uint32_t)number << 1) : (uint32_t)number << 1);
}

static void table_deinit(struct iprof_table *table)
{
	vec_deinit(&table->rows);
	vec_deinit(&table->buckets);
	writer_deinit(&table->bytes);
}

void iprof_deinit(void *model)
{
	struct iprof *profile = model;
	table_deinit(&profile->types);
	table_deinit(&profile->methods);
	for (size_t section = 0; section < IPROF_SECTIONS; section++)
		writer_deinit(&profile->sections[section].bytes);
	vec_each(addend, &profile->addends)
		iprof_deinit(addend);
	vec_deinit(&profile->addends);
	*profile = (struct iprof){0};
}

struct error *iprof_too_large(const char *what)
{
	return error_fix(error_new(FINDING_LIMIT, "%s take more than 4 GiB when packed", what),
			 "check that the profiles are of one program");
}

struct error *iprof_add_row(struct iprof_table *table, uint32_t id, const char *name,
			    const uint32_t *signature, size_t signature_length)
{
	size_t offset = table->bytes.buffer.count;
	if (offset > UINT32_MAX)
		return iprof_too_large("the names");
	put_bytes(&table->bytes, name, strlen(name) + 1);
	put_uleb(&table->bytes, signature_length);
	for (size_t i = 0; i < signature_length; i++)
		put_uleb(&table->bytes, signature[i]);
	TRY_ALLOC(!table->bytes.failure &&
		  vec_push(&table->rows, (struct iprof_row){id, (uint32_t)offset}));
	return NULL;
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(((const struct iprof_row *)a)->id, ((const struct iprof_row *)b)->id);
}

struct error *iprof_index(struct iprof_table *table)
{
	const struct iprof_row *rows = table->rows.items;
	size_t count = table->rows.count;
	if (count == 0)
		return NULL;
	vec_sort_if_needed(&table->rows, compare_ids);
	for (size_t i = 1; i < count; i++)
		if (rows[i].id == rows[i - 1].id)
			return error_new(FINDING_DAMAGED, "id %d is used twice",
					 (int32_t)rows[i].id);

	size_t highest = rows[count - 1].id;
	for (table->shift = 0; highest > count; highest /= 2)
		table->shift++;
	TRY_ALLOC(vec_reset(&table->buckets, highest + 2));
	for (size_t bucket = 0, row = 0; bucket < table->buckets.count; bucket++) {
		while (row < count && rows[row].id >> table->shift < bucket)
			row++;
		table->buckets.items[bucket] = (uint32_t)row;
	}
	return NULL;
}

const struct iprof_row *iprof_find(const struct iprof_table *table, uint32_t id)
{
	size_t bucket = id >> table->shift;
	if (bucket + 1 >= table->buckets.count)
		return NULL;
	const uint32_t *start = &table->buckets.items[bucket];
	return bsearch(&(struct iprof_row){.id = id}, table->rows.items + start[0],
		       start[1] - start[0], sizeof(struct iprof_row), compare_ids);
}

struct iprof_signature iprof_signature_after(const char *name)
{
	struct iprof_signature signature = {(const uint8_t *)name + strlen(name) + 1, 0};
	signature.left = unpack(&signature.at);
	return signature;
}

uint32_t iprof_next_type(struct iprof_signature *signature)
{
	signature->left--;
	return (uint32_t)unpack(&signature->at);
}

struct error *iprof_add_entry(struct iprof_entries *entries, enum iprof_section section,
			      const struct iprof_entry *entry)
{
	struct writer *out = &entries->bytes;
	enum iprof_shape shape = iprof_sections[section].shape;
	vec_each(frame, &entry->frames) {
		put_uleb(out, (uint64_t)frame->method + 1);
		pack_signed(out, frame->bci);
	}
	put_uleb(out, 0);
	put_uleb(out, entry->records.count);
	vec_each(record, &entry->records) {
		if (shape >= IPROF_TYPE_COUNT)
			pack_signed(out, record->target);
		if (shape == IPROF_ARM_COUNT)
			pack_signed(out, record->arm);
		put_uleb(out, record->count);
	}
	TRY_ALLOC(!out->failure);
	entries->count++;
	return NULL;
}

struct error *iprof_unpack(const uint8_t **at, enum iprof_section section,
			   struct iprof_entry *entry)
{
	enum iprof_shape shape = iprof_sections[section].shape;
	entry->frames.count = 0;
	for (uint64_t method; (method = unpack(at));) {
		struct iprof_frame frame = {(uint32_t)(method - 1), unpack_signed(at)};
		TRY_ALLOC(vec_push(&entry->frames, frame));
	}
	size_t count = unpack(at);
	TRY_ALLOC(vec_reset(&entry->records, count));
	vec_each(record, &entry->records) {
		if (shape >= IPROF_TYPE_COUNT)
			record->target = unpack_signed(at);
		if (shape == IPROF_ARM_COUNT)
			record->arm = unpack_signed(at);
		record->count = unpack(at);
	}
	return NULL;
}

int iprof_compare_contexts(const uint8_t *a, const uint8_t *b)
{
	for (bool is_method = true;; is_method = !is_method) {
		uint64_t left = unpack(&a), right = unpack(&b);
		if (left != right || (is_method && left == 0))
			return COMPARE(left, right);
	}
}

void iprof_entry_deinit(struct iprof_entry *entry)
{
	vec_deinit(&entry->frames);
	vec_deinit(&entry->records);
}

struct error *iprof_each_entry(const struct iprof *profile, iprof_entry_visitor *visit, void *self)
{
	SCOPED(iprof_entry_deinit) struct iprof_entry entry = {0};
	for (enum iprof_section section = 0; section < IPROF_SECTIONS; section++) {
		const uint8_t *at = profile->sections[section].bytes.buffer.items;
		for (size_t i = 0; i < profile->sections[section].count; i++) {
			TRY(iprof_unpack(&at, section, &entry));
			TRY(visit(self, section, &entry));
		}
	}
	return NULL;
}
