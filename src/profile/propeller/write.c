#include "profile/propeller/clusters.h"

void put_block_id(struct writer *out, uint64_t id)
{
	put_decimal(out, (uint32_t)id);
	if (id >> CLONE_SHIFT)
		put_format(out, ".%" PRIu64, id >> CLONE_SHIFT);
}

static void put_counts(struct writer *out, const struct clustered_function *function)
{
	vec_each(each, &function->counts) {
		bool is_edge = each->successor != NO_SUCCESSOR;
		put_text(out, each == function->counts.items ? "\ng " : is_edge ? "," : " ");
		put_block_id(out, is_edge ? each->successor : each->id);
		put_char(out, ':');
		put_decimal(out, each->count);
	}
	vec_each(each, &function->hashes) {
		put_text(out, each == function->hashes.items ? "\nh " : " ");
		put_block_id(out, each->id);
		put_char(out, ':');
		put_hex(out, each->hash);
	}
}

struct error *clusters_write(void *model, UNUSED const struct write_options *options,
			     struct writer *out, UNUSED struct warnings *warnings)
{
	static const struct {
		const char *start, *function, *alias, *cluster;
	} versions[] = {{"", "!", "/", "\n!!"}, {"v1\n", "f ", " ", "\nc"}};
	const struct cluster_profile *profile = model;
	const __typeof__(*versions) *spelling = &versions[profile->version];
	put_text(out, spelling->start);
	vec_each(function, &profile->functions) {
		if (function->module)
			put_format(out, "m %s\n", function->module);
		vec_each(name, &function->names) {
			put_text(out, name == function->names.items ? spelling->function
								    : spelling->alias);
			put_text(out, *name);
		}
		vec_each(block, &function->blocks) {
			put_text(out, block->starts_cluster ? spelling->cluster : " ");
			put_block_id(out, block->id);
		}
		put_counts(out, function);
		put_char(out, '\n');
	}
	return NULL;
}
