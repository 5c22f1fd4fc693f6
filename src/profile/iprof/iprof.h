/* The parts of iprof_kind. See struct profile_kind for what each does. */
#pragma once

#include "profile/iprof/model.h"
#include "profile/kind.h"

bool iprof_recognise(const uint8_t *head, size_t size);
MUST_CHECK struct error *iprof_read(struct stream *in, struct iprof *profile,
				    struct warnings *warnings);
/* Indexes the tables of a profile just read, and checks that every id has a row. */
MUST_CHECK struct error *iprof_check_ids(struct iprof *profile);
MUST_CHECK struct error *iprof_write(void *model, const struct write_options *options,
				     struct writer *out, struct warnings *warnings);

void iprof_describe(const void *model, struct profile_facts *facts);
MUST_CHECK struct error *iprof_visit(const void *model, const struct site_visitor *visitor);
MUST_CHECK struct error *iprof_summarise(const void *model, struct summary *summary);
MUST_CHECK struct error *iprof_list_contexts(const void *model, struct call_tree *tree);
/* "Owner.name(int, java.lang.String):void" */
void iprof_put_method(struct writer *out, const struct iprof *profile, uint32_t id);
/* " in Caller.name@12 in Root.name@3": the frames around the innermost. */
void iprof_put_callers(struct writer *out, const struct iprof *profile,
		       const struct iprof_entry *entry);

MUST_CHECK struct error *iprof_scale(void *model, struct merging *merging, struct weight weight);
MUST_CHECK struct error *iprof_merge(void *into, void *from, struct merging *merging);
MUST_CHECK struct error *iprof_finish(void *model, struct merging *merging);

MUST_CHECK struct error *iprof_cover(const void *model, const struct coverage_sources *sources,
				     struct coverage *coverage, struct warnings *warnings);

/* `consequence` completes "... so it". */
RETURNS_ERROR struct error *iprof_blank_tables(const char *consequence);
