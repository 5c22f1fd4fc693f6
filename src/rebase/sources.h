/* Finding the text that a function was compiled from. */
#pragma once

#include "rebase/revision.h"

/* Sets the text of each routine that has sites, where its file is found and fits the binary. */
MUST_CHECK struct error *read_texts(struct revision *old, struct revision *new);
