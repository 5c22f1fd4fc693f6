#include "optimize/applied.h"

struct error *add_unapplied(struct applied *applied, const char *name, size_t length,
			    const char *cause, uint64_t weight)
{
	const char *key = intern_bytes(&applied->names, name, length);
	struct unapplied *entry = key ? map_insert(&applied->rest, &key) : NULL;
	TRY_ALLOC(entry);
	entry->cause = cause;
	entry->weight += weight;
	return NULL;
}

static int compare_weights(const void *left, const void *right)
{
	const struct unapplied *a = left, *b = right;
	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : strcmp(a->key, b->key);
}

struct error *measure_applied(struct project *project, const char *route, const struct build *build,
			      const char *counts, judge_function *judge, struct applied *applied)
{
	SCOPED(hot_code_deinit) hot_code code = {0};
	TRY(load_hot_code(project, counts, build->finished, &code));
	applied->is_known = true;
	for (size_t i = 0; i < code.count; i++) {
		const char *name = product_name(project, i);
		applied->share.whole += code.items[i].weight;
		if (code.items[i].weight > 0)
			TRY(judge(&(struct evidence){
				project, step_folder(project, "profile", route), i,
				TEXT("%s/%s", build->folder, name),
				TEXT("%s/%s", build->finished, name), &code.items[i], applied}));
	}
	applied->is_known &= applied->share.whole > 0;
	vec_sort(&applied->rest, compare_weights);
	return NULL;
}

void applied_deinit(struct applied *applied)
{
	map_deinit(&applied->rest);
	string_pool_deinit(&applied->names);
}

const char *describe_unapplied(struct texts *texts, const struct applied *applied)
{
	enum { MAX_NAMED = 3 };
	const double least_percent = 2;
	SCOPED(writer_deinit) struct writer out = {0};
	for (size_t i = 0; i < MIN(applied->rest.count, MAX_NAMED); i++) {
		const struct unapplied *part = &applied->rest.items[i];
		double share = percent(part->weight, applied->share.whole);
		if (share < least_percent)
			break;
		put_format(&out, "%s%.0f%% %sin %s", i ? "; " : "", share, i ? "" : "is ",
			   part->key);
		if (part->cause)
			put_format(&out, " (%s)", part->cause);
	}
	return out.buffer.count ? keep_text(texts, &out) : NULL;
}
