/* A sample profile as functions and sites. These suit any model that starts with one. */
#pragma once

#include "profile/call_list.h"
#include "profile/sites.h"

MUST_CHECK struct error *sample_model_visit(const void *model, const struct site_visitor *visitor);
MUST_CHECK struct error *sample_model_summarise(const void *model, struct summary *summary);
MUST_CHECK struct error *sample_model_list_contexts(const void *model, struct call_tree *tree);
MUST_CHECK struct error *sample_model_list_calls(const void *model, struct call_list *list);
