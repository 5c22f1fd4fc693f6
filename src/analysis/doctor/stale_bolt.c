/* BOLT's profiles, by whether their offsets lie on the instructions that they need. */
#include "analysis/bolt_symbols.h"
#include "analysis/doctor/stale_kinds.h"
#include "profile/bolt/fdata_profile.h"
#include "profile/bolt/symbol.h"
#include "profile/bolt/yaml/profile.h"
#include "profile/llvm_names.h"

/* One function of the binary at a time, decoded. */
struct decoder {
	struct stale_check *check;
	struct bolt_symbols symbols;
	const char *name;
	enum fit_result fit; /* FIT_GOOD if the rest is set */
	uint64_t start, size;
};

static void decoder_deinit(struct decoder *decoder)
{
	bolt_symbols_deinit(&decoder->symbols);
}

static bool has_symbol_table(const struct program *program)
{
	return elf_find_section(program->table.elf, ".symtab");
}

/* A function that is now only inlined is not gone, but none of its offsets is left. */
static struct error *judge_missing(struct decoder *decoder, enum fit_result *fit)
{
	struct stale_check *check = decoder->check;
	if (!has_symbol_table(&check->program)) {
		*fit = stale_unknown(check, "the binary has no symbol table");
		check->staleness->unchecked[FIT_GONE] = "the binary has no symbol table";
		return NULL;
	}
	SCOPED(writer_deinit) struct writer text = {0};
	const char *symbol =
		llvm_canonical_name(&check->program.names, bolt_symbol(decoder->name, &text));
	TRY_ALLOC(symbol && !text.failure);
	TRY(function_index_build(&check->functions));
	uint64_t hash = llvm_name_hash(symbol);
	const struct known_function *known = map_find(&check->functions.known, &hash);
	*fit = !known		   ? FIT_GONE
	       : known->has_symbol ? stale_unknown(check, "some functions have another suffix or "
							  "file in the binary")
				   : FIT_OFFSETS_CHANGED;
	return NULL;
}

/* `name` outlives the decoder. */
static struct error *decode(struct decoder *decoder, const char *name)
{
	if (name == decoder->name)
		return NULL;
	decoder->name = name;
	struct program *program = &decoder->check->program;
	const struct named_symbol *symbol = bolt_symbols_find(&decoder->symbols, name);
	if (!symbol)
		return judge_missing(decoder, &decoder->fit);

	const struct symbol *around = symbols_function_at(&program->table, symbol->address);
	decoder->fit = FIT_GOOD;
	decoder->start = symbol->address;
	decoder->size = symbol->size || !around ? symbol->size
						: around->address + around->size - symbol->address;
	code_clear(&program->code);
	return code_decode(&program->code, decoder->start,
			   saturating_add(decoder->start, decoder->size));
}

/* NULL if none starts there. */
static const struct instruction *instruction_at(const struct decoder *decoder, uint64_t offset)
{
	const struct code *code = &decoder->check->program.code;
	size_t index = code_find(code, decoder->start + offset);
	return index == NO_INSTRUCTION ? NULL : &code->instructions.items[index];
}

static enum fit_result classify_misfit(struct decoder *decoder)
{
	return decoder->check->program.code.has_invalid
		       ? stale_unknown(decoder->check, "some functions could not be decoded")
		       : FIT_OFFSETS_CHANGED;
}

/* BOLT puts the fall out of a block without a branch at any earlier place, even at 0. */
static bool can_reach(const struct decoder *decoder, const struct instruction *from,
		      uint64_t offset)
{
	uint64_t target = decoder->start + offset;
	if (!is_branch(from->kind))
		return target > from->address;
	if (!is_direct_jump(from->kind) || from->target == target)
		return true;
	size_t first, last;
	return target > from->address && (from->address == decoder->start ||
					  code_find_range(&decoder->check->program.code,
							  from->address, target, &first, &last));
}

struct judged_record {
	uint64_t name; /* of the end that is looked at next, to sort by */
	const struct fdata_record *record;
	enum fit_result fit;
	const char *blamed;
};

static bool source_fits(const struct decoder *decoder, const struct fdata_profile *profile,
			const struct fdata_record *record)
{
	const struct fdata_record_key *key = &record->key;
	const struct instruction *from = instruction_at(decoder, key->from_offset);
	/* An interrupt leaves the binary from any instruction. */
	if (!from || profile->is_no_lbr || !fdata_function(profile, key->to))
		return from;
	return key->to == key->from ? can_reach(decoder, from, key->to_offset)
				    : is_branch(from->kind);
}

static struct error *judge_end(struct decoder *decoder, const struct fdata_profile *profile,
			       struct judged_record *judged, bool is_source)
{
	const char *name = fdata_function(profile, (uint32_t)judged->name);
	if (!name || is_bolt_stub(name) || (judged->blamed && judged->fit != FIT_GOOD))
		return NULL;
	TRY(decode(decoder, name));
	judged->blamed = name;
	judged->fit = decoder->fit;
	if (decoder->fit == FIT_GOOD &&
	    !(is_source ? source_fits(decoder, profile, judged->record)
			: instruction_at(decoder, judged->record->key.to_offset) != NULL))
		judged->fit = classify_misfit(decoder);
	return NULL;
}

struct error *check_fdata(struct stale_check *check)
{
	const struct fdata_profile *profile = check->profile->model;
	check->staleness->unchecked[FIT_CHECKSUM_CHANGED] = "fdata has none";
	SCOPED(decoder_deinit)
	struct decoder decoder = {.check = check, .symbols.program = &check->program};
	TRY(bolt_symbols_index(&decoder.symbols));

	SCOPED(vec_deinit) VEC(struct judged_record) records = {0};
	vec_each(record, &profile->records)
		if (!fdata_is_load(profile, record))
			TRY_ALLOC(vec_push(&records, (struct judged_record){.record = record}));
	for (int is_source = true; is_source >= false; is_source--) {
		vec_each(judged, &records)
			judged->name =
				is_source ? judged->record->key.from : judged->record->key.to;
		TRY_ALLOC(vec_sort_by(&records, name));
		vec_each(judged, &records)
			TRY(judge_end(&decoder, profile, judged, is_source));
	}
	vec_each(judged, &records)
		TRY(stale_add(check, judged->blamed,
			      judged->blamed
				      ? judged->fit
				      : stale_unknown(check, "some counts are in no function"),
			      judged->record->count));
	return NULL;
}

/* Calls are sorted by block, as the blocks are. */
static bool blocks_fit(const struct decoder *decoder, const struct bolt_function *function)
{
	size_t next = 0;
	vec_each(block, &function->blocks) {
		uint64_t start = block->hash & BLOCK_OFFSET_MASK;
		/* BOLT's own blocks, such as that of a conditional tail call, have no offset. */
		bool is_placed = start != BLOCK_OFFSET_MASK;
		if (is_placed && !instruction_at(decoder, start))
			return false;
		for (;
		     next < function->calls.count && function->calls.items[next].block <= block->id;
		     next++) {
			const struct bolt_call *call = &function->calls.items[next];
			const struct instruction *from =
				instruction_at(decoder, start + call->offset);
			if (is_placed && call->block == block->id && call->offset > 0 &&
			    !(from && is_branch(from->kind)))
				return false;
		}
	}
	return true;
}

static bool has_offsets(const struct decoder *decoder, const struct bolt_function *function)
{
	vec_each(block, &function->blocks)
		if (block->hash == 0)
			return false;
	return decoder->size <= BLOCK_OFFSET_MASK;
}

struct yaml_judge {
	struct decoder decoder;
	size_t next; /* the functions are visited in the model's order */
};

static struct error *judge_yaml_function(struct stale_check *check, void *self,
					 const struct function_view *view, enum fit_result *fit)
{
	struct yaml_judge *judge = self;
	struct decoder *decoder = &judge->decoder;
	const struct bolt_yaml *profile = check->profile->model;
	while (profile->functions.items[judge->next].is_dropped)
		judge->next++;
	const struct bolt_function *function = &profile->functions.items[judge->next++];
	if (is_bolt_stub(view->name)) {
		*fit = stale_unknown(check, "some counts are in no function");
		return NULL;
	}
	TRY(decode(decoder, function->key.name));
	*fit = decoder->fit;
	if (*fit == FIT_GOOD && !has_offsets(decoder, function))
		*fit = stale_unknown(check, "the YAML does not say where some blocks are");
	else if (*fit == FIT_GOOD && !blocks_fit(decoder, function))
		*fit = classify_misfit(decoder);
	return NULL;
}

struct error *check_bolt_yaml(struct stale_check *check)
{
	check->staleness->unchecked[FIT_CHECKSUM_CHANGED] = "only llvm-bolt can compute its hashes";
	struct yaml_judge judge = {.decoder = {.check = check, .symbols.program = &check->program}};
	struct error *error = bolt_symbols_index(&judge.decoder.symbols);
	if (!error)
		error = stale_add_functions(check, judge_yaml_function, &judge);
	decoder_deinit(&judge.decoder);
	return error;
}
