#include "convert/gcc/output.h"

#include "base/workers.h"
#include "profile/gcc_afdo/write.h"

enum { FUNCTIONS_PER_CHUNK = 32 };

struct output_worker {
	struct tree_summer summer;
	struct writer records;
	histogram counts;
	uint64_t max_head;
};

struct output {
	struct gcc_functions *functions;
	enum afdo_version version;
	struct name_table table;
	VEC(uint32_t) new_names; /* for each name: its index in the table, plus 1 */
	number_vec starts;	 /* of each function, among the instances */
	VEC(struct output_worker) workers;
	/* They are held, since their size and summary come before them. */
	VEC(byte_vec) chunks;
};

static void output_deinit(struct output *output)
{
	vec_each(worker, &output->workers) {
		tree_summer_deinit(&worker->summer);
		writer_deinit(&worker->records);
		map_deinit(&worker->counts);
	}
	vec_each(chunk, &output->chunks)
		vec_deinit(chunk);
	vec_deinit(&output->chunks);
	vec_deinit(&output->workers);
	vec_deinit(&output->starts);
	vec_deinit(&output->new_names);
	name_table_deinit(&output->table);
}

static struct error *number_names(struct output *output, struct afdo_profile *profile,
				  const struct gcc_names *names)
{
	const atomic_bool *has_name = output->functions->has_name.items;
	SCOPED(vec_deinit) text_vec texts = {0};
	for (uint32_t name = 1; name <= names->all.count; name++)
		if (has_name[name])
			TRY_ALLOC(vec_push(&texts, gcc_name_text(names, name)));
	/* GCC 16 would add namesakes up under one's file, and then find nothing for the others. */
	if (output->version >= AFDO_3)
		TRY(afdo_join_names(profile, &texts));
	vec_each(text, &texts)
		TRY_ALLOC(map_insert(&output->table.numbers, text));
	TRY(afdo_number_names(profile, &output->table));
	TRY_ALLOC(vec_reset(&output->new_names, names->all.count + 1));
	for (size_t name = 1, at = 0; at < texts.count; name++)
		if (has_name[name])
			output->new_names.items[name] =
				name_number(&output->table, texts.items[at++]) + 1;
	return NULL;
}

static struct error *group_instances(struct output *output)
{
	instance_vec *instances = &output->functions->instances;
	vec_each(instance, instances)
		instance->name = output->new_names.items[instance->name];
	TRY_ALLOC(vec_sort_by(instances, name));
	for (size_t i = 0; i < instances->count; i++)
		if (i == 0 || instances->items[i].name != instances->items[i - 1].name)
			TRY_ALLOC(vec_push(&output->starts, i));
	TRY_ALLOC(vec_push(&output->starts, instances->count));
	return NULL;
}

/* The hottest first, and then by name. */
static int compare_targets(const void *left, const void *right)
{
	const struct tree_count *a = left, *b = right;
	return COMPARE(b->count, a->count) ?: COMPARE(a->key, b->key);
}

static void put_node(struct writer *out, struct count_tree *tree, const struct tree_node *node)
{
	const struct tree_node *nodes = tree->nodes.items;
	struct tree_count *counts = tree->counts.items;
	size_t lines = 0, callees = 0;
	for (uint32_t i = node->first_count; i < node->end_count; i++)
		lines += !key_name(counts[i].key);
	for (uint32_t i = node->first_child; i; i = nodes[i].next_sibling)
		callees++;
	afdo_put_instance(out, node->name - 1, lines, callees);
	for (uint32_t line = node->first_count, end; line < node->end_count; line = end) {
		for (end = line + 1; end < node->end_count && key_name(counts[end].key);)
			end++;
		size_t targets = end - line - 1;
		afdo_put_line(out, key_location(counts[line].key), targets, counts[line].count);
		if (targets > 1)
			qsort(&counts[line + 1], targets, sizeof(*counts), compare_targets);
		for (uint32_t i = line + 1; i < end; i++)
			afdo_put_target(out, key_name(counts[i].key) - 1, counts[i].count);
	}
	for (uint32_t i = node->first_child; i; i = nodes[i].next_sibling) {
		put_u32(out, nodes[i].location);
		put_node(out, tree, &nodes[i]);
	}
}

static struct error *put_function(const struct output *output, struct output_worker *worker,
				  size_t index)
{
	const struct gcc_functions *functions = output->functions;
	const struct instance *first = functions->instances.items + output->starts.items[index],
			      *end = functions->instances.items + output->starts.items[index + 1];
	uint64_t head = 0;
	for (const struct instance *each = first; each < end; each++) {
		add_to(&head, each->entries);
		TRY_ALLOC(tree_summer_add(&worker->summer, &functions->trees.items[each->tree],
					  each->node, 1));
	}
	TRY(tree_summer_finish(&worker->summer, (uint32_t)first->name));
	struct count_tree *sum = &worker->summer.sum;
	afdo_put_head(&worker->records, output->version, head, 0);
	put_node(&worker->records, sum, sum->nodes.items);
	if (output->version < AFDO_3)
		return NULL;
	worker->max_head = MAX(worker->max_head, head);
	vec_each(count, &sum->counts)
		if (!key_name(count->key))
			TRY(histogram_add(&worker->counts, count->count));
	return NULL;
}

static struct error *make_chunk(void *shared, size_t number, size_t index)
{
	const struct output *output = shared;
	struct output_worker *worker = &output->workers.items[number];
	size_t start = index * FUNCTIONS_PER_CHUNK;
	worker->records.buffer.count = 0;
	for (size_t i = start; i < MIN(start + FUNCTIONS_PER_CHUNK, output->starts.count - 1); i++)
		TRY(put_function(output, worker, i));
	TRY_ALLOC(vec_append(&output->chunks.items[index], worker->records.buffer.items,
			     worker->records.buffer.count));
	return writer_error(&worker->records);
}

static struct error *summarise_workers(const struct output *output, struct sample_summary *summary)
{
	SCOPED(map_deinit) histogram counts = {0};
	vec_each(worker, &output->workers) {
		summary->max_head = MAX(summary->max_head, worker->max_head);
		TRY(histogram_add_all(&counts, &worker->counts));
	}
	return summarise(&counts, &summary->lines);
}

struct error *put_gcc_functions(struct writer *out, struct afdo_profile *profile,
				struct gcc_functions *functions, const struct gcc_names *names,
				size_t *count)
{
	SCOPED(output_deinit)
	struct output output = {functions, .version = afdo_version_for(names->reader)};
	TRY(number_names(&output, profile, names));
	TRY(group_instances(&output));
	*count = output.starts.count - 1;
	TRY_ALLOC(vec_reset(&output.workers, workers_available()) &&
		  vec_reset(&output.chunks,
			    (*count + FUNCTIONS_PER_CHUNK - 1) / FUNCTIONS_PER_CHUNK));
	vec_each(worker, &output.workers)
		worker->summer.new_names = output.new_names.items;
	TRY(workers_for(output.workers.count, output.chunks.count, make_chunk, &output));

	struct sample_summary summary = {.functions = *count};
	if (output.version >= AFDO_3)
		TRY(summarise_workers(&output, &summary));
	size_t size = 0;
	vec_each(chunk, &output.chunks)
		size += chunk->count;
	TRY(afdo_put_start(out, profile, output.version, &output.table, &summary));
	afdo_begin_functions(out, *count, size);
	vec_each(chunk, &output.chunks)
		put_bytes(out, chunk->items, chunk->count);
	return afdo_put_end(out, profile);
}
