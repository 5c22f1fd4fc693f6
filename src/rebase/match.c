#include "rebase/match.h"

#include "base/workers.h"
#include "rebase/sites.h"
#include "rebase/sources.h"

struct error *match_want(struct match *match, const char *name)
{
	uint64_t key;
	TRY(name_key(name, &key, &(bool){0}));
	TRY_ALLOC(vec_push(&match->wanted, key));
	return NULL;
}

static struct error *open_revision(struct revision *revision, enum dialect dialect)
{
	unsigned parts = WITH_SYMBOLS | (dialect == BY_SYMBOLS ? 0 : WITH_DWARF) |
			 (dialect == LLVM_PROBES ? WITH_PROBES : 0);
	revision->dialect = dialect;
	TRY(image_open(&revision->image, revision->path, parts));
	TRY(refuse_rewritten(&revision->image));
	if (revision->image.symbol_file)
		return NULL;
	return error_fix(error_new(FINDING_NO_SYMBOLS, "%s has no symbol table", revision->path),
			 "give it as it was before stripping, or keep its debug file where "
			 "--debug-dir finds it");
}

static struct error *read_symbols(void *shared, UNUSED size_t worker, size_t side)
{
	struct match *match = shared;
	return revision_read_symbols(side ? &match->new : &match->old);
}

static bool has_lost_symbols(const struct match *match)
{
	vec_each(key, &match->wanted)
		if (numbers_include(&match->old.symbol_keys, *key) &&
		    !numbers_include(&match->new.symbol_keys, *key))
			return true;
	return false;
}

struct error *match_read(struct match *match, enum dialect dialect)
{
	match->old.names = match->new.names = &match->names;
	TRY_ALLOC(numbers_sort_unique(&match->wanted));
	TRY(open_revision(&match->old, dialect));
	TRY(open_revision(&match->new, dialect));
	TRY(workers_for(MIN(workers_available(), 2), 2, read_symbols, match));
	/* One after the other: each uses all cores, and both may add to one list of warnings. */
	TRY(revision_read_code(&match->old, &match->wanted, NULL));
	return revision_read_code(&match->new, &match->wanted,
				  has_lost_symbols(match) ? &match->old.symbol_keys : NULL);
}

struct error *match_pair(struct match *match)
{
	TRY(pair_bodies(match));
	if (match->old.dialect == BY_SYMBOLS)
		return NULL;
	TRY(load_sources(&match->old));
	TRY(load_sources(&match->new));
	TRY(gather_routines(match));
	TRY(read_texts(&match->old, &match->new));
	return pair_routines(match);
}

void match_deinit(struct match *match)
{
	revision_deinit(&match->old);
	revision_deinit(&match->new);
	vec_deinit(&match->wanted);
	string_pool_deinit(&match->names);
}
