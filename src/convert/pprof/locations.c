#include "convert/pprof/locations.h"

/* A location takes some 40 bytes. */
#define PLACES_PER_CHUNK (GZIP_CHUNK_SIZE / 40)

struct numbered_segment {
	const Elf64_Phdr *key;
};

struct locations {
	struct places *places;
	pprof_strings *strings;
	MAP(struct numbered_segment) segments;
	frame_function_map functions;
	number_vec starts;    /* the first group of each chunk */
	struct writer tables; /* the mappings and functions */
};

static void locations_deinit(struct locations *locations)
{
	map_deinit(&locations->segments);
	map_deinit(&locations->functions);
	vec_deinit(&locations->starts);
	writer_deinit(&locations->tables);
}

/* `last` is that of an address nearby, or NULL. */
static const Elf64_Phdr *segment_at(const struct places *places, uint64_t address,
				    const Elf64_Phdr *last)
{
	if (!address)
		return NULL;
	return last && address - last->p_vaddr < last->p_filesz
		       ? last
		       : elf_segment_at_address(&places->conversion->image->elf, address, PF_X);
}

/* The flags keep pprof from looking the addresses up again, which would lose the start lines. */
static struct error *put_mappings(struct locations *locations, bool has_lines)
{
	const struct places *places = locations->places;
	const struct elf *elf = &places->conversion->image->elf;
	const Elf64_Phdr *last = NULL;
	vec_each(address, &places->addresses) {
		const Elf64_Phdr *segment = segment_at(places, *address, last);
		if (segment && segment != last)
			TRY_ALLOC(map_insert(&locations->segments, &segment));
		last = segment;
	}
	unsigned flags_end = has_lines ? MAPPING_END : MAPPING_FIRST_FLAG + 1;
	struct pprof_mapping mapping = {
		.file = intern(places->pool, elf->path),
		.build_id = intern(places->pool, build_id_text(&elf->build_id).text),
		.flags = (1U << flags_end) - (1U << MAPPING_FIRST_FLAG),
	};
	TRY_ALLOC(mapping.file && mapping.build_id);
	for (size_t i = 0; i < locations->segments.count; i++) {
		const Elf64_Phdr *segment = locations->segments.items[i].key;
		mapping.size = segment->p_filesz;
		mapping.offset = segment->p_offset;
		pprof_put_mapping(&locations->tables, locations->strings, i + 1, &mapping,
				  segment->p_vaddr);
	}
	return NULL;
}

static const struct frame *first_frame(const struct place *place)
{
	return place->frame.function ? &place->frame : NULL;
}

static struct frame_function *
function_of(const struct places *places, const struct place_group *group, const struct frame *frame)
{
	return &places->workers.items[group->worker].functions.items[frame->function - 1];
}

/* Ids go by first use, since each worker's own numbers depend on what it happened to get. */
static struct error *number_function(struct locations *locations, struct frame_function *own)
{
	struct frame_function *function = map_insert(&locations->functions, &own->key);
	TRY_ALLOC(function);
	if (!function->id) {
		function->id = locations->functions.count;
		pprof_put_function(&locations->tables, locations->strings, function->id,
				   &(struct pprof_function){own->key.name, own->key.name,
							    own->key.file,
							    (int64_t)own->key.start_line});
	}
	own->id = function->id;
	return NULL;
}

static struct error *put_functions(struct locations *locations, const struct place_group *group)
{
	vec_each(place, &group->places) {
		if (!atomic_load_explicit(&place->is_used, memory_order_relaxed))
			continue;
		for (const struct frame *frame = first_frame(place); frame;
		     frame = frame_caller(group, frame)) {
			struct frame_function *function =
				function_of(locations->places, group, frame);
			if (!function->id)
				TRY(number_function(locations, function));
		}
	}
	return NULL;
}

static void put_group(const struct locations *locations, const struct place_group *group,
		      struct writer *out)
{
	const Elf64_Phdr *segment = NULL;
	for (size_t i = 0; i < group->places.count; i++) {
		struct place *place = &group->places.items[i];
		if (!atomic_load_explicit(&place->is_used, memory_order_relaxed))
			continue;
		segment = segment_at(locations->places, place->address, segment);
		const struct numbered_segment *mapping = map_find(&locations->segments, &segment);
		size_t start = pprof_begin_location(
			out, group->first_id + i,
			mapping ? (uint64_t)(mapping - locations->segments.items) + 1 : 0,
			place->address);
		for (const struct frame *frame = first_frame(place); frame;
		     frame = frame_caller(group, frame))
			pprof_put_line(out, function_of(locations->places, group, frame)->id,
				       frame->line, 0);
		wire_end(out, start);
	}
}

static struct error *make_locations(void *self, UNUSED size_t worker, size_t index,
				    struct writer *chunk)
{
	const struct locations *locations = self;
	for (size_t i = locations->starts.items[index]; i < locations->starts.items[index + 1]; i++)
		put_group(locations, &locations->places->groups.items[i], chunk);
	return NULL;
}

struct error *put_locations(struct gzip_writer *gzip, pprof_strings *strings, struct places *places,
			    bool has_lines)
{
	SCOPED(locations_deinit) struct locations locations = {places, .strings = strings};
	TRY(put_mappings(&locations, has_lines));
	uint64_t chunk_end = 0;
	for (size_t i = 0; i < places->groups.count; i++) {
		const struct place_group *group = &places->groups.items[i];
		TRY(put_functions(&locations, group));
		if (group->first_id < chunk_end)
			continue;
		TRY_ALLOC(vec_push(&locations.starts, i));
		chunk_end = group->first_id + PLACES_PER_CHUNK;
	}
	TRY_ALLOC(vec_push(&locations.starts, places->groups.count));
	places->conversion->report->functions = locations.functions.count;
	TRY(gzip_put_chunks(gzip, locations.starts.count - 1, make_locations, &locations));
	return gzip_put(gzip, &locations.tables);
}
