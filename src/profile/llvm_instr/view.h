/* The profile as functions and sites, and in one line. Both are those of struct profile_kind. */
#pragma once

#include "profile/llvm_instr/profile.h"

void instr_describe(const void *model, struct profile_facts *facts);
void instr_take_census(const void *model, size_t *functions, uint64_t *total);
MUST_CHECK struct error *instr_visit(const void *model, const struct site_visitor *visitor);
MUST_CHECK struct error *instr_list_calls(const void *model, struct call_list *list);
