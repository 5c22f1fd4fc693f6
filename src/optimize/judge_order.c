/* Whether the linker kept to an order of functions. */
#include "binary/names.h"
#include "optimize/applied.h"
#include "profile/profile.h"

struct order_check {
	struct string_pool names;
	MAP(struct rank { const char *key; }) ranks; /* in the order's order */
};

static void order_check_deinit(struct order_check *check)
{
	string_pool_deinit(&check->names);
	map_deinit(&check->ranks);
}

static struct error *add_rank(void *self, const struct function_view *function,
			      UNUSED bool *wants_details)
{
	struct order_check *check = self;
	const char *name = intern(&check->names, function->name);
	TRY_ALLOC(name && map_insert(&check->ranks, &name));
	return NULL;
}

static struct error *ignore_site(UNUSED void *self, UNUSED const struct site *site)
{
	return NULL;
}

/* SIZE_MAX for a function that is not listed. */
static size_t rank_at(const struct order_check *check, const named_symbol_vec *symbols,
		      uint64_t address)
{
	for (const struct named_symbol *symbol = NULL;
	     (symbol = next_symbol_at(symbols, address, symbol));) {
		const struct rank *rank = map_find(&check->ranks, &symbol->name);
		if (rank)
			return (size_t)(rank - check->ranks.items);
	}
	return SIZE_MAX;
}

struct error *judge_by_order(const struct evidence *evidence, const char *order)
{
	/* A neighbour in the list may be gone, or be in another section. */
	enum { MAX_GAP = 3 };
	SCOPED(warnings_deinit) struct warnings ignored = {0};
	SCOPED(order_check_deinit) struct order_check check = {0};
	SCOPED(profile_close) struct profile profile = {0};
	SCOPED(image_close) struct image image = {.warnings = &ignored};
	SCOPED(vec_deinit) named_symbol_vec symbols = {0};
	TRY(profile_open_as(&profile, &symbol_order_kind,
			    text_of(&evidence->project->texts, "%s/%s", evidence->profiles, order),
			    &ignored));
	TRY(profile.kind->visit(profile.model,
				&(struct site_visitor){&check, add_rank, ignore_site}));
	TRY(image_open(&image, evidence->linked, WITH_SYMBOLS));
	TRY(image_load_symbols(&image));
	TRY(name_code_symbols(&image, &check.names, &symbols));
	const symbol_vec *functions = &image.symbols.functions;
	vec_each(spot, &evidence->samples->spots) {
		const struct symbol *function = symbols_function_at(&image.symbols, spot->address);
		size_t rank = function ? rank_at(&check, &symbols, function->address) : SIZE_MAX;
		if (rank == SIZE_MAX)
			continue;
		size_t before = function > functions->items
					? rank_at(&check, &symbols, function[-1].address)
					: SIZE_MAX,
		       after = function != &vec_last(functions)
				       ? rank_at(&check, &symbols, function[1].address)
				       : SIZE_MAX;
		if (check.ranks.count == 1 || (before <= rank && rank - before <= MAX_GAP) ||
		    (after != SIZE_MAX && after >= rank && after - rank <= MAX_GAP))
			evidence->applied->share.part += spot->weight;
	}
	return NULL;
}
