#include "profile/llvm_instr/local_names.h"

#include "profile/llvm_names.h"

static void rename_md5(const instr_renamings *renamings, uint64_t *md5)
{
	const struct instr_renaming *renaming = map_find(renamings, md5);
	if (renaming)
		*md5 = renaming->new_md5;
}

/* Values that are renamed are taken out and added again, to meet those of the new name. */
static struct error *rename_values(struct instr_function *function,
				   const instr_renamings *renamings, struct merging *merging)
{
	SCOPED(vec_deinit) instr_values renamed = {0};
	size_t kept = 0;
	vec_each(value, &function->values) {
		struct instr_value copy = *value;
		if (instr_kind_of_site(&function->key, copy.site) == CALL_TARGET)
			rename_md5(renamings, &copy.value);
		if (copy.value == value->value)
			function->values.items[kept++] = copy;
		else
			TRY_ALLOC(vec_push(&renamed, copy));
	}
	function->values.count = kept;
	instr_order_values(&renamed);
	TRY(instr_add_values(function, &renamed, merging));
	instr_settle_values(function, merging);
	return NULL;
}

static struct error *rename_traces(struct instr_profile *profile, const instr_renamings *renamings)
{
	SCOPED(vec_deinit) number_vec names = {0};
	size_t count = profile->traces.count;
	profile->traces.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct instr_trace trace = profile->traces.items[i];
		names.count = 0;
		TRY_ALLOC(vec_append(&names, trace.name_md5s, trace.length));
		vec_each(name, &names)
			rename_md5(renamings, name);
		TRY(instr_add_trace(profile, trace.weight, names.items, names.count));
	}
	return NULL;
}

struct error *instr_rename(struct instr_profile *profile, const instr_renamings *renamings,
			   struct merging *merging)
{
	instr_settle_all_values(profile, merging);
	if (renamings->count == 0)
		return NULL;
	SCOPED(instr_functions_deinit) instr_functions old = profile->functions;
	profile->functions = (instr_functions){0};
	vec_each(function, &old) {
		rename_md5(renamings, &function->key.name_md5);
		function->name = instr_name_of(profile, function->key.name_md5);
		TRY(rename_values(function, renamings, merging));
		TRY(instr_add_function(profile, function, merging));
	}
	instr_settle_all_values(profile, merging);
	return rename_traces(profile, renamings);
}

/* Leaves `out` empty unless `name` is a local function's with the other separator. */
static struct error *respell(const struct instr_name *name, char separator, struct writer *out)
{
	size_t prefix = (size_t)(instr_symbol(name->text) - name->text);
	out->buffer.count = 0;
	if (name->is_vtable || prefix < 2 || name->text[prefix - 1] == separator)
		return NULL;
	/* A colon may also be part of a symbol. */
	if (separator == ';' && !memchr(name->text, '.', prefix))
		return NULL;
	put_bytes(out, name->text, prefix - 1);
	put_char(out, separator);
	put_bytes(out, name->text + prefix, strlen(name->text + prefix) + 1);
	return writer_error(out);
}

static struct error *plan(instr_renamings *renamings, uint64_t old_md5, uint64_t new_md5)
{
	struct instr_renaming *renaming = map_insert(renamings, &old_md5);
	TRY_ALLOC(renaming);
	renaming->new_md5 = MAX(renaming->new_md5, new_md5);
	return NULL;
}

struct error *instr_unite_local_names(struct instr_profile *profile, struct merging *merging)
{
	if (!(profile->flags & INSTR_IR))
		return NULL;
	SCOPED(map_deinit) instr_renamings renamings = {0};
	SCOPED(writer_deinit) struct writer text = {0};
	vec_each(name, &profile->names) {
		TRY(respell(name, ':', &text));
		if (text.buffer.count == 0)
			continue;
		uint64_t old_md5 = llvm_name_hash((const char *)text.buffer.items);
		if (instr_name_of(profile, old_md5))
			TRY(plan(&renamings, old_md5, name->key));
	}
	return instr_rename(profile, &renamings, merging);
}

struct error *instr_spell_local_names(struct instr_profile *profile, char separator)
{
	if (!(profile->flags & INSTR_IR))
		return NULL;
	SCOPED(map_deinit) instr_renamings renamings = {0};
	SCOPED(writer_deinit) struct writer text = {0};
	for (size_t i = 0, count = profile->names.count; i < count; i++) {
		TRY(respell(&profile->names.items[i], separator, &text));
		if (text.buffer.count == 0)
			continue;
		const char *name = (const char *)text.buffer.items;
		uint64_t md5 = llvm_name_hash(name);
		TRY_ALLOC(instr_add_name(profile, md5, name, text.buffer.count - 1));
		TRY(plan(&renamings, profile->names.items[i].key, md5));
	}
	SCOPED(merging_deinit) struct merging merging = {0};
	return instr_rename(profile, &renamings, &merging);
}
