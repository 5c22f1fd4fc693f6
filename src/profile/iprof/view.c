/* Entries as sites. An entry belongs to its innermost method, and its callers are in the key. */
#include "profile/iprof/iprof.h"

#include <errno.h>

static void put_type(struct writer *out, const struct iprof *profile, uint32_t id)
{
	if (profile->unnamed)
		put_format(out, "type#%d", (int32_t)id);
	else
		put_text(out, iprof_name(&profile->types, iprof_find(&profile->types, id)));
}

/* Monitors belong to no method, so they are not among the sites. */
static void describe_monitors(struct writer *out, const struct iprof *profile)
{
	SCOPED(iprof_entry_deinit) struct iprof_entry entry = {0};
	const uint8_t *at = profile->sections[IPROF_MONITORS].bytes.buffer.items;
	struct iprof_record most = {0};
	uint64_t locks = 0;
	for (size_t i = 0; i < profile->sections[IPROF_MONITORS].count; i++) {
		struct error *error = iprof_unpack(&at, IPROF_MONITORS, &entry);
		if (error) {
			error_destroy(error);
			out->failure = ENOMEM;
			return;
		}
		vec_each(record, &entry.records) {
			add_to(&locks, record->count);
			most = record->count > most.count ? *record : most;
		}
	}
	if (locks == 0)
		return;
	put_format(out, ", %" PRIu64 " lock%s (%" PRIu64 " of ", locks, plural(locks), most.count);
	put_type(out, profile, most.type);
	put_char(out, ')');
}

void iprof_describe(const void *model, struct profile_facts *facts)
{
	const struct iprof *profile = model;
	const struct iprof_entries *sections = profile->sections;
	bool has_counters = sections[IPROF_CALLS].count || sections[IPROF_CONDITIONALS].count;
	facts->format = "iprof";
	facts->unit = !has_counters && sections[IPROF_SAMPLES].count ? "samples" : "executions";

	struct writer *out = &facts->details;
	size_t types = profile->types.rows.count, methods = profile->methods.rows.count;
	put_format(out, "version %u.%u.%u, ", profile->version.major, profile->version.minor,
		   profile->version.patch);
	if (profile->unnamed)
		put_text(out, "blank tables");
	else
		put_format(out, "%zu type%s, %zu method%s", types, plural(types), methods,
			   plural(methods));
	for (enum iprof_section section = 0; section < IPROF_SECTIONS; section++)
		if (sections[section].count && section != IPROF_MONITORS)
			put_format(out, ", %zu %s%s", sections[section].count,
				   iprof_sections[section].noun, plural(sections[section].count));
	describe_monitors(out, profile);
}

/* Gives the rest of the signature, which is empty in a profile without names. */
static struct iprof_signature put_short_name(struct writer *out, const struct iprof *profile,
					     uint32_t id)
{
	if (profile->unnamed) {
		put_format(out, "method#%u", id);
		return (struct iprof_signature){0};
	}
	const char *name = iprof_name(&profile->methods, iprof_find(&profile->methods, id));
	struct iprof_signature signature = iprof_signature_after(name);
	put_type(out, profile, iprof_next_type(&signature));
	put_char(out, '.');
	put_text(out, name);
	return signature;
}

void iprof_put_method(struct writer *out, const struct iprof *profile, uint32_t id)
{
	struct iprof_signature signature = put_short_name(out, profile, id);
	if (signature.left == 0)
		return;
	uint32_t result = iprof_next_type(&signature);
	put_char(out, '(');
	while (signature.left > 0) {
		put_type(out, profile, iprof_next_type(&signature));
		if (signature.left > 0)
			put_text(out, ", ");
	}
	put_text(out, "):");
	put_type(out, profile, result);
}

void iprof_put_callers(struct writer *out, const struct iprof *profile,
		       const struct iprof_entry *entry)
{
	for (size_t i = 1; i < entry->frames.count; i++) {
		put_text(out, " in ");
		put_short_name(out, profile, entry->frames.items[i].method);
		put_format(out, "@%d", entry->frames.items[i].bci);
	}
}

/* A method that has entries. */
struct group {
	uint32_t key;
	uint32_t end; /* of its entries in `positions`; they start at the previous group's */
	bool has_calls;
	uint64_t calls;
};

struct caller {
	uint32_t key;
	uint64_t name_key;
};

struct viewer {
	const struct iprof *profile;
	const struct site_visitor *visitor;
	MAP(struct group) groups;
	/* Where each entry is packed, counted as if the sections followed each other. */
	VEC(uint32_t) positions;
	MAP(struct caller) callers;
	struct iprof_entry entry;
	struct writer name, place;
	bool wants_details;
};

static void viewer_deinit(struct viewer *viewer)
{
	map_deinit(&viewer->groups);
	vec_deinit(&viewer->positions);
	map_deinit(&viewer->callers);
	iprof_entry_deinit(&viewer->entry);
	writer_deinit(&viewer->name);
	writer_deinit(&viewer->place);
}

static struct error *count_entry(void *self, enum iprof_section section, struct iprof_entry *entry)
{
	struct viewer *viewer = self;
	if (section == IPROF_MONITORS)
		return NULL;
	struct group *group = map_insert(&viewer->groups, &entry->frames.items[0].method);
	TRY_ALLOC(group);
	group->end++;
	if (section == IPROF_CALLS) {
		group->has_calls = true;
		add_to(&group->calls, entry->records.items[0].count);
	}
	return NULL;
}

/* A counting sort by innermost method, which takes four bytes for an entry. */
static struct error *group_entries(struct viewer *viewer)
{
	TRY(iprof_each_entry(viewer->profile, count_entry, viewer));
	uint32_t total = 0;
	vec_each(group, &viewer->groups) {
		total += group->end;
		group->end = total - group->end;
	}
	TRY_ALLOC(vec_reset(&viewer->positions, total));
	size_t base = 0;
	for (enum iprof_section section = 0; section < IPROF_SECTIONS; section++) {
		const struct iprof_entries *entries = &viewer->profile->sections[section];
		const uint8_t *start = entries->bytes.buffer.items, *at = start;
		if (base + entries->bytes.buffer.count > UINT32_MAX)
			return iprof_too_large("the entries");
		for (size_t i = 0; i < entries->count && section != IPROF_MONITORS; i++) {
			uint32_t position = (uint32_t)(base + (size_t)(at - start));
			TRY(iprof_unpack(&at, section, &viewer->entry));
			struct group *group =
				map_find(&viewer->groups, &viewer->entry.frames.items[0].method);
			viewer->positions.items[group->end++] = position;
		}
		base += entries->bytes.buffer.count;
	}
	return NULL;
}

static struct writer *emptied(struct writer *text)
{
	text->buffer.count = 0;
	return text;
}

static struct error *context_key(struct viewer *viewer, enum iprof_section section, uint64_t *key)
{
	const struct iprof_entry *entry = &viewer->entry;
	*key = site_key(site_key(0, section), (uint32_t)entry->frames.items[0].bci);
	for (size_t i = 1; i < entry->frames.count; i++) {
		const struct iprof_frame *frame = &entry->frames.items[i];
		struct caller *caller = map_insert(&viewer->callers, &frame->method);
		TRY_ALLOC(caller);
		if (!caller->name_key) {
			iprof_put_method(emptied(&viewer->name), viewer->profile, frame->method);
			caller->name_key = site_key_name(0, writer_text(&viewer->name));
		}
		*key = site_key(site_key(*key, caller->name_key), (uint32_t)frame->bci);
	}
	return NULL;
}

static void put_place(struct writer *out, enum iprof_section section,
		      const struct iprof_entry *entry, const struct iprof_record *record)
{
	int32_t bci = entry->frames.items[0].bci;
	if (section == IPROF_CALLS)
		put_text(out, "entry");
	else if (section == IPROF_CONDITIONALS)
		put_format(out, "@%d -> @%d (arm %d)", bci, record->target, record->arm);
	else if (section == IPROF_INVOKES)
		put_format(out, "@%d receiver", bci);
	else if (section == IPROF_INSTANCEOFS)
		put_format(out, "@%d instanceof", bci);
	else
		put_format(out, "@%d sampled", bci);
}

static struct error *visit_entry(struct viewer *viewer, size_t position)
{
	const struct iprof_entries *sections = viewer->profile->sections;
	enum iprof_section section = 0;
	while (position >= sections[section].bytes.buffer.count)
		position -= sections[section++].bytes.buffer.count;
	bool has_types = iprof_sections[section].shape == IPROF_TYPE_COUNT;

	struct iprof_entry *entry = &viewer->entry;
	const uint8_t *at = sections[section].bytes.buffer.items + position;
	TRY(iprof_unpack(&at, section, entry));
	uint64_t key;
	TRY(context_key(viewer, section, &key));
	vec_each(record, &entry->records) {
		struct site site = {.kind = has_types ? SITE_VALUE : SITE_COUNT,
				    .count = record->count};
		if (has_types) {
			put_type(emptied(&viewer->name), viewer->profile, record->type);
			site.name = writer_text(&viewer->name);
			site.key = site_key_name(key, site.name);
		} else {
			site.key = site_key(site_key(key, (uint32_t)record->target),
					    (uint32_t)record->arm);
		}
		if (viewer->wants_details) {
			put_place(emptied(&viewer->place), section, entry, record);
			iprof_put_callers(&viewer->place, viewer->profile, entry);
			site.place = writer_text(&viewer->place);
		}
		TRY_ALLOC(!viewer->name.failure && !viewer->place.failure);
		TRY(viewer->visitor->site(viewer->visitor->self, &site));
	}
	return NULL;
}

struct error *iprof_visit(const void *model, const struct site_visitor *visitor)
{
	SCOPED(viewer_deinit) struct viewer viewer = {.profile = model, .visitor = visitor};
	TRY(group_entries(&viewer));
	size_t next = 0;
	vec_each(group, &viewer.groups) {
		iprof_put_method(emptied(&viewer.name), viewer.profile, group->key);
		struct function_view view = {.name = writer_text(&viewer.name),
					     .has_entry_count = group->has_calls,
					     .entry_count = group->calls};
		TRY(writer_error(&viewer.name));
		viewer.wants_details = false;
		TRY(visitor->function(visitor->self, &view, &viewer.wants_details));
		for (; next < group->end; next++)
			TRY(visit_entry(&viewer, viewer.positions.items[next]));
	}
	return NULL;
}

struct method_name {
	uint32_t key;
	const char *text;
};

struct tree_builder {
	const struct iprof *profile;
	struct call_tree *tree;
	MAP(struct method_name) methods;
	struct writer name;
};

static void tree_builder_deinit(struct tree_builder *builder)
{
	map_deinit(&builder->methods);
	writer_deinit(&builder->name);
}

/* A sample has a stack of calls. A counter has the methods that its own was inlined into. */
static struct error *add_to_tree(void *self, enum iprof_section section, struct iprof_entry *entry)
{
	struct tree_builder *builder = self;
	if (iprof_sections[section].shape == IPROF_TYPE_COUNT)
		return NULL;
	uint32_t node = CALL_TREE_ROOT;
	for (size_t i = entry->frames.count; i-- > 0;) {
		struct method_name *method =
			map_insert(&builder->methods, &entry->frames.items[i].method);
		TRY_ALLOC(method);
		if (!method->text) {
			iprof_put_method(emptied(&builder->name), builder->profile, method->key);
			method->text = intern(&builder->tree->names, writer_text(&builder->name));
			TRY_ALLOC(method->text && !builder->name.failure);
		}
		TRY(call_tree_enter(builder->tree, &node, method->text,
				    section != IPROF_SAMPLES && node != CALL_TREE_ROOT));
	}
	vec_each(record, &entry->records)
		call_tree_add(builder->tree, node, record->count);
	return NULL;
}

struct error *iprof_list_contexts(const void *model, struct call_tree *tree)
{
	SCOPED(tree_builder_deinit) struct tree_builder builder = {.profile = model, .tree = tree};
	return iprof_each_entry(model, add_to_tree, &builder);
}
