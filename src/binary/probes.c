#include "binary/probes.h"

/* An item is a probe or the head of a node. */
enum { MAX_ITEM_SIZE = 48, MAX_PROBE_TYPE = 2 };
#define SCAN_SIZE (128 * KIB)
#define MAX_NAME_SIZE (64 * MIB)

enum probe_flag {
	PROBE_TYPE_MASK = 0x0f,	  /* 0 for a block, else a call */
	PROBE_RESERVED = 0x10,	  /* LLVM has not yet given it a meaning */
	PROBE_IS_SENTINEL = 0x20, /* not a probe: it names the symbol that addresses start from */
	PROBE_HAS_DISCRIMINATOR = 0x40,
	PROBE_IS_RELATIVE = 0x80, /* to the probe before */
};

struct reader {
	struct window window;
	struct cursor in;
	struct probes *probes;
	uint64_t address;
	bool is_absolute; /* addresses follow on from an absolute one */
};

struct node_head {
	uint64_t guid, call_index, probe_count, child_count;
};

static void reader_deinit(struct reader *reader)
{
	window_deinit(&reader->window);
}

static ALWAYS_INLINE struct error *prepare_item(struct reader *reader)
{
	struct cursor *in = &reader->in;
	if (LIKELY(cursor_left(in) >= MAX_ITEM_SIZE))
		return NULL;
	TRY(cursor_error(in, "a record"));
	return in->end_offset == reader->window.section->size
		       ? NULL
		       : window_peek(&reader->window, cursor_offset(in), SCAN_SIZE, in);
}

static ALWAYS_INLINE struct error *read_head(struct reader *reader, bool is_inlined,
					     struct node_head *head)
{
	TRY(prepare_item(reader));
	struct cursor *in = &reader->in;
	head->call_index = is_inlined ? cursor_uleb(in) : 0;
	head->guid = cursor_u64(in);
	head->probe_count = cursor_uleb(in);
	head->child_count = cursor_uleb(in);
	return cursor_error(in, "a record");
}

static struct error *refuse_probe(const struct cursor *in, uint8_t flags)
{
	TRY(cursor_error(in, "a record"));
	if (flags & PROBE_RESERVED)
		return error_damaged(cursor_offset(in), "a probe has the unknown attribute 1");
	return error_damaged(cursor_offset(in), "a probe has the unknown type %d",
			     flags & PROBE_TYPE_MASK);
}

static ALWAYS_INLINE struct error *read_probe(struct reader *reader, struct probe *probe)
{
	TRY(prepare_item(reader));
	struct cursor *in = &reader->in;
	probe->index = (uint32_t)cursor_uleb(in);
	uint8_t flags = cursor_u8(in);
	if (!LIKELY((flags & (PROBE_TYPE_MASK | PROBE_RESERVED)) <= MAX_PROBE_TYPE))
		return refuse_probe(in, flags);
	if (LIKELY(flags & PROBE_IS_RELATIVE)) {
		reader->address += (uint64_t)cursor_sleb(in);
	} else {
		reader->address = cursor_u64(in);
		reader->is_absolute = true;
		TRY(cursor_error(in, "a record"));
	}
	probe->address = reader->address;
	probe->discriminator = flags & PROBE_HAS_DISCRIMINATOR ? (uint32_t)cursor_uleb(in) : 0;
	probe->is_call = flags & PROBE_TYPE_MASK;
	return NULL;
}

/* A record belongs to the symbol of its function's name, unless a sentinel names another. */
static struct error *read_symbol(struct reader *reader, struct node_head *head, uint64_t *symbol)
{
	TRY(prepare_item(reader));
	struct cursor in = reader->in;
	cursor_uleb(&in);
	uint8_t flags = cursor_u8(&in);
	*symbol = head->guid;
	if (head->probe_count == 0 || (flags & PROBE_IS_RELATIVE) || !(flags & PROBE_IS_SENTINEL))
		return NULL;
	*symbol = cursor_u64(&in);
	head->probe_count--;
	reader->is_absolute = false;
	reader->in = in;
	return NULL;
}

static struct error *skim_tree(struct reader *reader, struct node_head head)
{
	for (uint64_t nodes_left = 0;; nodes_left--) {
		struct probe probe;
		reader->probes->probes_in_section += head.probe_count;
		for (uint64_t left = head.probe_count; left > 0; left--)
			TRY(read_probe(reader, &probe));
		add_to(&nodes_left, head.child_count);
		if (nodes_left == 0)
			return NULL;
		TRY(read_head(reader, true, &head));
	}
}

static struct error *keep_tree(struct reader *reader, const struct node_head *head, uint32_t parent,
			       size_t depth)
{
	struct probes *probes = reader->probes;
	if (depth > MAX_PROBE_DEPTH)
		return error_damaged(cursor_offset(&reader->in),
				     "inlining is deeper than the limit of %d", MAX_PROBE_DEPTH);
	TRY_ALLOC(probes->nodes.count < NO_PROBE_NODE && probes->list.count < UINT32_MAX);
	uint32_t node = (uint32_t)probes->nodes.count;
	TRY_ALLOC(vec_push(&probes->nodes,
			   (struct probe_node){head->guid, parent, (uint32_t)head->call_index,
					       (uint32_t)probes->list.count,
					       (uint32_t)head->probe_count}));

	probes->probes_in_section += head->probe_count;
	for (uint64_t left = head->probe_count; left > 0; left--) {
		struct probe probe = {.node = node};
		TRY(read_probe(reader, &probe));
		TRY_ALLOC(vec_push(&probes->list, probe));
	}
	for (uint64_t left = head->child_count; left > 0; left--) {
		struct node_head child;
		TRY(read_head(reader, true, &child));
		TRY(keep_tree(reader, &child, node, depth + 1));
	}
	return NULL;
}

static bool has_probe_in(const struct probes *probes, const struct probe_record *record,
			 const range_vec *code)
{
	for (size_t i = record->first_probe; i < probes->list.count; i++)
		if (range_at(code, probes->list.items[i].address))
			return true;
	return false;
}

static struct error *keep_record(struct reader *reader, const struct node_head *head,
				 struct probe_record record, const range_vec *code)
{
	struct probes *probes = reader->probes;
	record.first_node = (uint32_t)probes->nodes.count;
	record.first_probe = (uint32_t)probes->list.count;
	if (!reader->is_absolute)
		reader->address = 0;
	TRY(keep_tree(reader, head, NO_PROBE_NODE, 0));
	record.is_absolute = reader->is_absolute;
	if (record.is_absolute && !has_probe_in(probes, &record, code)) {
		probes->nodes.count = record.first_node;
		probes->list.count = record.first_probe;
		return NULL;
	}
	record.node_count = (uint32_t)probes->nodes.count - record.first_node;
	record.probe_count = (uint32_t)probes->list.count - record.first_probe;
	TRY_ALLOC(vec_push(&probes->records, record));
	return NULL;
}

/*
 * Nothing in a record says that it follows on from an absolute address. As in LLVM's
 * MCPseudoProbeDecoder::buildAddress2ProbeMap, all do once one such address has been seen.
 */
static struct error *read_record(struct reader *reader, const struct wanted_probes *wanted)
{
	struct probes *probes = reader->probes;
	struct probe_record record = {0};
	struct node_head head;
	TRY(read_head(reader, false, &head));
	TRY(read_symbol(reader, &head, &record.symbol));
	probes->records_in_section++;
	const struct wanted_symbol *symbol = map_find(&wanted->symbols, &record.symbol);
	if (!symbol && !reader->is_absolute) {
		uint64_t offset = cursor_offset(&reader->in), seen = probes->probes_in_section;
		TRY(skim_tree(reader, head));
		if (LIKELY(!reader->is_absolute))
			return NULL;
		reader->in = cursor_over("", 0, offset);
		probes->probes_in_section = seen;
	}
	record.function = symbol ? symbol->function : NULL;
	return keep_record(reader, &head, record, &wanted->code);
}

static struct error *read_records(struct probes *probes, const struct section *section,
				  const struct wanted_probes *wanted)
{
	SCOPED(reader_deinit)
	struct reader reader = {
		.window.section = section, .in = cursor_over("", 0, 0), .probes = probes};
	while (cursor_offset(&reader.in) < section->size) {
		TRY(read_record(&reader, wanted));
		TRY(cursor_error(&reader.in, "a record"));
	}
	vec_each(node, &probes->nodes)
		TRY_ALLOC(map_insert(&probes->descriptors, &node->guid));
	return NULL;
}

/* Each is a GUID, the checksum of the function's control flow graph, and its name. */
static struct error *read_descriptors(struct probes *probes, const struct section *section,
				      struct string_pool *names, probe_descriptor_vec *all)
{
	SCOPED(window_deinit) struct window window = {.section = section};
	for (uint64_t offset = 0; offset < section->size;) {
		struct cursor in;
		TRY(window_peek(&window, offset, MAX_ITEM_SIZE, &in));
		uint64_t guid = cursor_u64(&in), checksum = cursor_u64(&in),
			 size = cursor_uleb(&in);
		if (in.failed || size > MAX_NAME_SIZE ||
		    !fits(cursor_offset(&in), size, section->size))
			return error_damaged(offset, "a descriptor is cut short");
		offset = cursor_offset(&in) + size;
		TRY_ALLOC(!all || vec_push(all, (struct probe_descriptor){guid, checksum, NULL}));

		struct probe_descriptor *descriptor = map_find(&probes->descriptors, &guid);
		if (!descriptor || descriptor->name || size == 0)
			continue;
		TRY(window_read(&window, offset - size, size, &in));
		if (memchr(in.at, 0, size))
			return error_damaged(offset - size, "a name holds a zero byte");
		descriptor->checksum = checksum;
		descriptor->name = intern_bytes(names, (const char *)in.at, size);
		TRY_ALLOC(descriptor->name);
	}
	return NULL;
}

struct error *probes_read(struct probes *probes, const struct elf *elf,
			  const struct wanted_probes *wanted, struct string_pool *names)
{
	struct section records = elf_content(elf, ".pseudo_probe");
	struct section descriptors = elf_content(elf, ".pseudo_probe_desc");
	struct error *error = section_error(&records, read_records(probes, &records, wanted));
	if (!error)
		error = section_error(&descriptors,
				      read_descriptors(probes, &descriptors, names, NULL));
	if (!error_is_damage(error))
		return error;
	error->id = FINDING_DAMAGED_PROBES;
	return error_fix(error,
			 "rebuild the binary, or add --ignore-probes for a profile by lines");
}

/* Moves the record's nodes that stay, and their probes, to the ends of the lists. */
static void compact_record(struct probes *probes, struct probe_record *record, uint32_t *numbers)
{
	uint32_t first = record->first_node, end = first + record->node_count;
	record->first_node = (uint32_t)probes->nodes.count;
	record->first_probe = (uint32_t)probes->list.count;
	for (uint32_t old = first; old < end; old++) {
		struct probe_node node = probes->nodes.items[old];
		bool is_root = node.parent == NO_PROBE_NODE;
		numbers[old] = NO_PROBE_NODE;
		if (!map_find(&probes->descriptors, &node.guid)->name ||
		    (!is_root && numbers[node.parent] == NO_PROBE_NODE))
			continue;
		const struct probe *probe = probes->list.items + node.first_probe;
		numbers[old] = (uint32_t)probes->nodes.count;
		node.parent = is_root ? NO_PROBE_NODE : numbers[node.parent];
		node.first_probe = (uint32_t)probes->list.count;
		probes->nodes.items[probes->nodes.count++] = node;
		for (uint32_t left = node.probe_count; left > 0; left--, probe++) {
			probes->list.items[probes->list.count] = *probe;
			probes->list.items[probes->list.count++].node = numbers[old];
		}
	}
	record->node_count = (uint32_t)probes->nodes.count - record->first_node;
	record->probe_count = (uint32_t)probes->list.count - record->first_probe;
}

struct error *probes_drop_nameless(struct probes *probes, size_t *dropped)
{
	SCOPED(vec_deinit) VEC(uint32_t) numbers = {0}; /* the new one for each node */
	TRY_ALLOC(vec_reset(&numbers, probes->nodes.count));
	size_t before = probes->list.count, kept = 0;
	probes->nodes.count = probes->list.count = 0;
	vec_each(record, &probes->records) {
		compact_record(probes, record, numbers.items);
		if (record->node_count > 0)
			probes->records.items[kept++] = *record;
	}
	probes->records.count = kept;
	*dropped = before - probes->list.count;
	return NULL;
}

struct error *probes_list_descriptors(const struct elf *elf, probe_descriptor_vec *all)
{
	struct section section = elf_content(elf, ".pseudo_probe_desc");
	return section_error(&section, read_descriptors(&(struct probes){0}, &section, NULL, all));
}

bool probe_record_fits(const struct probes *probes, const struct probe_record *record,
		       const struct code *code, uint64_t start, uint64_t size)
{
	const struct probe *probe = probes->list.items + record->first_probe;
	for (uint32_t left = record->probe_count; left > 0; left--, probe++)
		if (probe->address > size ||
		    (probe->address < size && !code->has_invalid &&
		     code_find(code, start + probe->address) == NO_INSTRUCTION))
			return false;
	return true;
}

void probes_deinit(struct probes *probes)
{
	vec_deinit(&probes->records);
	vec_deinit(&probes->nodes);
	vec_deinit(&probes->list);
	map_deinit(&probes->descriptors);
}
