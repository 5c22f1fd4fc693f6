#include "optimize/samples.h"

#include "binary/elf.h"
#include "counts/store.h"
#include "profile/profile.h"

static struct error *open_counts(struct profile *profile, const char *path)
{
	SCOPED(warnings_deinit) struct warnings ignored = {0};
	return profile_open_as(profile, &counts_kind, path, &ignored);
}

/* SIZE_MAX for another file, such as the client of a server, or an installed copy of a product. */
static size_t find_product(const struct project *project, const struct stored_binary *binary)
{
	for (size_t i = 0; i < project->products.count; i++)
		if (starts_with(binary->heading.path, project->scratch) &&
		    strcmp(file_name(binary->heading.path), product_name(project, i)) == 0)
			return i;
	return SIZE_MAX;
}

struct error *count_own_samples(struct project *project, const char *counts, uint64_t *samples)
{
	SCOPED(profile_close) struct profile profile = {0};
	TRY(open_counts(&profile, counts));
	*samples = 0;
	vec_each(binary, &((struct counts_store *)profile.model)->binaries)
		if (find_product(project, binary) != SIZE_MAX)
			*samples += binary->heading.own_samples;
	return NULL;
}

static struct error *add_range(const struct elf *elf, uint32_t start, uint32_t end, uint64_t count,
			       struct product_samples *samples)
{
	/* Longer ones never ran: an interrupt lies between their ends. */
	enum { MAX_RANGE = 65536 };
	const Elf64_Phdr *segment = elf_code_segment_at_offset(elf, start);
	if (!segment || end < start || end - start > MAX_RANGE)
		return NULL;
	struct hot_spot spot = {start - segment->p_offset + segment->p_vaddr,
				count * (end - start + 1)};
	samples->weight += spot.weight;
	TRY_ALLOC(vec_push(&samples->spots, spot));
	return NULL;
}

static struct error *add_binary(const struct stored_binary *binary, const char *path,
				struct product_samples *samples)
{
	SCOPED(elf_close) struct elf elf = {0};
	SCOPED(item_deinit) struct item item = {0};
	TRY(elf_open(&elf, path));
	vec_each(stored, &binary->table.items) {
		uint64_t count = stored->figures.count;
		TRY(item_decode(&item, stored_key(stored)));
		if (item.kind == ITEM_TRACE)
			TRY(add_range(&elf, item.trace.to, item.trace.end, count, samples));
		else if (item.kind == ITEM_POINT)
			TRY(add_range(&elf, item.chain.items[0], item.chain.items[0], count,
				      samples));
		for (size_t i = 1; item.kind == ITEM_CHAINED_SAMPLE && i < item.branches.count; i++)
			TRY(add_range(&elf, item.branches.items[i].to,
				      item.branches.items[i - 1].from, count, samples));
	}
	return NULL;
}

struct error *load_hot_code(struct project *project, const char *counts, const char *folder,
			    hot_code *code)
{
	SCOPED(profile_close) struct profile profile = {0};
	TRY(open_counts(&profile, counts));
	TRY_ALLOC(vec_reset(code, project->products.count));
	vec_each(binary, &((struct counts_store *)profile.model)->binaries) {
		size_t index = find_product(project, binary);
		if (index != SIZE_MAX)
			TRY(add_binary(binary, TEXT("%s/%s", folder, product_name(project, index)),
				       &code->items[index]));
	}
	return NULL;
}

size_t hottest_product(const hot_code *code)
{
	size_t hottest = 0;
	for (size_t i = 1; i < code->count; i++)
		if (code->items[i].weight > code->items[hottest].weight)
			hottest = i;
	return hottest;
}

void hot_code_deinit(hot_code *code)
{
	vec_each(samples, code)
		vec_deinit(&samples->spots);
	vec_deinit(code);
}
