/* BOLT's profiles, by whether their offsets lie on the instructions that they need. */
#include "binary/arch/arch.h"
#include "fit/stale/check.h"
#include "flow/bolt_hashes.h"
#include "flow/graph.h"
#include "flow/walk.h"
#include "profile/bolt/fdata_profile.h"
#include "profile/bolt/symbol.h"
#include "profile/bolt/yaml/profile.h"
#include "profile/llvm_names.h"

/* Threads leave the reason for FIT_UNKNOWN here, to be noted afterwards. */
struct judgement {
	enum fit_result fit;
	const char *why_unknown;
};

struct profiled_function {
	const char *name; /* NULL for a stub, data, or code outside the binary */
	struct judgement judgement;
};

struct record_end {
	uint64_t function;
	uint64_t end; /* twice the index of its record, and one more for a target */
};

struct bolt_check {
	struct stale_check *check;
	struct bolt_names names;
	/* For each name of fdata or function of YAML. */
	VEC(struct profiled_function) functions;
	symbol_vec symbols; /* of those that the binary has */
	number_vec owners;  /* for each symbol, the index of its function */

	/* Of fdata. */
	VEC(struct record_end) ends;
	VEC(bool) is_amiss; /* for each end */
};

static void bolt_check_deinit(struct bolt_check *self)
{
	bolt_names_deinit(&self->names);
	vec_deinit(&self->functions);
	vec_deinit(&self->symbols);
	vec_deinit(&self->owners);
	vec_deinit(&self->ends);
	vec_deinit(&self->is_amiss);
}

static enum fit_result settle(struct stale_check *check, struct judgement judgement)
{
	return judgement.why_unknown ? stale_unknown(check, judgement.why_unknown) : judgement.fit;
}

static struct error *add_function(struct bolt_check *self, const char *name)
{
	struct profiled_function function = {name && !is_bolt_stub(name) ? name : NULL,
					     {FIT_UNKNOWN, "some counts are in no function"}};
	TRY_ALLOC(vec_push(&self->functions, function));
	return function.name ? bolt_names_want_symbol(&self->names, name) : NULL;
}

/* A function that is now only inlined is not gone, but none of its offsets is left. */
static struct error *judge_missing(struct stale_check *check, struct profiled_function *function)
{
	if (!check->image.symbol_file) {
		function->judgement.why_unknown = check->staleness->unchecked[FIT_GONE] =
			"the binary has no symbol table";
		return NULL;
	}
	SCOPED(writer_deinit) struct writer text = {0};
	const char *symbol =
		llvm_canonical_name(&check->functions.texts, bolt_symbol(function->name, &text));
	TRY_ALLOC(symbol && !text.failure);
	const struct known_function *known;
	TRY(function_index_find(&check->functions, llvm_name_hash(symbol), NULL, &known));
	if (known && known->has_symbol)
		function->judgement.why_unknown =
			"some functions have another suffix or file in the binary";
	else
		function->judgement =
			(struct judgement){known ? FIT_OFFSETS_CHANGED : FIT_GONE, NULL};
	return NULL;
}

/* Calls `visit` for each function that the binary has, and judges the others. */
static struct error *walk_functions(struct bolt_check *self,
				    struct error *(*visit)(void *, struct flow_function *))
{
	const struct image *image = &self->check->image;
	TRY(bolt_names_read(&self->names));
	for (size_t i = 0; i < self->functions.count; i++) {
		struct profiled_function *function = &self->functions.items[i];
		const struct symbol *symbol =
			function->name ? bolt_names_find_symbol(&self->names, function->name)
				       : NULL;
		if (function->name && !symbol)
			TRY(judge_missing(self->check, function));
		if (!symbol)
			continue;
		function->judgement = (struct judgement){FIT_GOOD, NULL};
		TRY_ALLOC(vec_push(&self->symbols, *symbol) && vec_push(&self->owners, i));
		const struct symbol *around = symbols_function_at(&image->symbols, symbol->address);
		if (symbol->size == 0 && around)
			vec_last(&self->symbols).size =
				around->address + around->size - symbol->address;
	}
	return walk_symbols(image, &self->symbols, (struct visitor){self, .visit = visit});
}

/* NULL if none starts there. */
static const struct instruction *instruction_at(const struct flow_function *function,
						uint64_t offset)
{
	size_t index = bolt_find_instruction(&function->code, function->entry + offset);
	return index == NO_INSTRUCTION ? NULL : &function->code.instructions.items[index];
}

static struct judgement misfit_in(const struct flow_function *function)
{
	return (struct judgement){FIT_OFFSETS_CHANGED,
				  function->code.has_invalid ? "some functions could not be decoded"
							     : NULL};
}

/* BOLT puts the fall out of a block without a branch at any earlier place, even at 0. */
static bool can_reach(const struct flow_function *function, const struct instruction *from,
		      uint64_t offset)
{
	uint64_t target = function->entry + offset;
	if (!is_branch(from->kind))
		return target > from->address;
	if (!is_direct_jump(from->kind) || from->target == target)
		return true;
	size_t first, last;
	return target > from->address &&
	       (from->address == function->entry ||
		code_find_range(&function->code, from->address, target, &first, &last));
}

static bool source_fits(const struct flow_function *function, const struct fdata_profile *profile,
			const struct fdata_record *record)
{
	const struct fdata_record_key *key = &record->key;
	const struct instruction *from = instruction_at(function, key->from_offset);
	/* An interrupt leaves the binary from any instruction. BOLT's table gives only the block.
	 */
	if (!from || profile->is_no_lbr || profile->is_bolted || !fdata_function(profile, key->to))
		return from;
	return key->to == key->from ? can_reach(function, from, key->to_offset)
				    : is_branch(from->kind);
}

/* Where some end is amiss, the function's judgement says what that means. */
static struct error *judge_ends(void *shared, struct flow_function *function)
{
	struct bolt_check *self = shared;
	const struct fdata_profile *profile = self->check->profile->model;
	uint64_t owner = self->owners.items[function->index];
	self->functions.items[owner].judgement = misfit_in(function);
	vec_each_with(each, &self->ends, function, owner) {
		uint64_t end = each->end;
		const struct fdata_record *record = &profile->records.items[end / 2];
		self->is_amiss.items[end] =
			end % 2 ? !instruction_at(function, record->key.to_offset)
				: !source_fits(function, profile, record);
	}
	return NULL;
}

/* The first end that is in a function and does not fit takes the blame. */
static struct error *add_record(struct bolt_check *self, const struct fdata_record *record,
				const bool is_amiss[2])
{
	const struct profiled_function *from = &self->functions.items[record->key.from],
				       *to = &self->functions.items[record->key.to];
	const struct profiled_function *blamed = from->name && is_amiss[0] ? from
						 : to->name && is_amiss[1] ? to
						 : from->name || to->name  ? NULL
									   : from;
	return stale_add(self->check, blamed ? blamed->name : NULL,
			 blamed ? settle(self->check, blamed->judgement) : FIT_GOOD, record->count);
}

struct error *check_fdata(struct stale_check *check)
{
	const struct fdata_profile *profile = check->profile->model;
	check->staleness->unchecked[FIT_CHECKSUM_CHANGED] = "fdata has none";
	SCOPED(bolt_check_deinit) struct bolt_check self = {check, .names.image = &check->image};
	for (uint32_t i = 0; i < profile->names.count; i++)
		TRY(add_function(&self, profile->names.items[i].flag < FDATA_MEMORY
						? fdata_function(profile, i)
						: NULL));
	for (uint64_t end = 0; end < 2 * profile->records.count; end++) {
		const struct fdata_record_key *key = &profile->records.items[end / 2].key;
		TRY_ALLOC(vec_push(&self.ends,
				   (struct record_end){end % 2 ? key->to : key->from, end}) &&
			  vec_push(&self.is_amiss, true));
	}
	TRY_ALLOC(vec_sort_by(&self.ends, function));
	TRY(walk_functions(&self, judge_ends));
	for (size_t i = 0; i < profile->records.count; i++)
		if (!fdata_is_load(profile, &profile->records.items[i]))
			TRY(add_record(&self, &profile->records.items[i],
				       &self.is_amiss.items[2 * i]));
	return NULL;
}

/* Calls are sorted by block, as the blocks are. */
static bool blocks_fit(const struct flow_function *code, const struct bolt_function *function)
{
	size_t next = 0;
	vec_each(block, &function->blocks) {
		uint64_t start = bolt_block_offset(block);
		bool is_placed = start != BOLT_NO_OFFSET;
		if (is_placed && !instruction_at(code, start))
			return false;
		for (;
		     next < function->calls.count && function->calls.items[next].block <= block->id;
		     next++) {
			const struct bolt_call *call = &function->calls.items[next];
			const struct instruction *from = instruction_at(code, start + call->offset);
			if (is_placed && call->block == block->id && call->offset > 0 &&
			    !(from && is_branch(from->kind)))
				return false;
		}
	}
	return true;
}

static bool can_hash(const struct stale_check *check)
{
	const struct bolt_header *header = &((struct bolt_yaml *)check->profile->model)->header;
	return header->uses_xxh3 && !header->is_depth_first &&
	       check->image.elf.architecture->describe;
}

static struct error *judge_blocks(void *shared, struct flow_function *code)
{
	struct bolt_check *self = shared;
	const struct bolt_yaml *profile = self->check->profile->model;
	uint64_t owner = self->owners.items[code->index];
	struct judgement *judgement = &self->functions.items[owner].judgement;
	if (!bolt_has_offsets(&profile->functions.items[owner], code->symbol->size))
		judgement->why_unknown = "the YAML does not say where some blocks are";
	else if (!blocks_fit(code, &profile->functions.items[owner]))
		*judgement = misfit_in(code);
	uint64_t hash = profile->functions.items[owner].key.hash;
	if (judgement->fit != FIT_GOOD || !hash || !can_hash(self->check))
		return NULL;
	SCOPED(bolt_hashes_deinit) struct bolt_hashes hashes = {0};
	TRY(graph_build(code, BLOCKS_OF_BOLT));
	TRY(bolt_hashes_compute(&hashes, code));
	if (!hashes.unknown && !hashes.has_doubtful_jump && hashes.function != hash)
		*judgement = (struct judgement){FIT_CHECKSUM_CHANGED, NULL};
	return NULL;
}

/* Functions are visited in the model's order, without the dropped ones. */
static struct error *take_judgement(struct stale_check *check, void *next,
				    UNUSED const struct function_view *view, enum fit_result *fit)
{
	*fit = settle(check, (*(const struct profiled_function **)next)++->judgement);
	return NULL;
}

struct error *check_bolt_yaml(struct stale_check *check)
{
	const struct bolt_yaml *profile = check->profile->model;
	if (!can_hash(check))
		check->staleness->unchecked[FIT_CHECKSUM_CHANGED] =
			"only llvm-bolt can compute these hashes";
	TRY(image_load_hidden_entries(&check->image));
	SCOPED(bolt_check_deinit) struct bolt_check self = {check, .names.image = &check->image};
	vec_each(function, &profile->functions)
		TRY(add_function(&self, function->is_dropped ? NULL : function->key.name));
	TRY(walk_functions(&self, judge_blocks));

	size_t kept = 0;
	for (size_t i = 0; i < self.functions.count; i++)
		if (!profile->functions.items[i].is_dropped)
			self.functions.items[kept++] = self.functions.items[i];
	const struct profiled_function *next = self.functions.items;
	return stale_add_functions(check, take_judgement, (void *)&next);
}
