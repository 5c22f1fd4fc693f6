/* Finding the text that a function was compiled from. */
#pragma once

#include "rebase/revision.h"

/* Reads the files that are found, and tells their routines. */
MUST_CHECK struct error *load_sources(struct revision *revision);
/* Sets the text of each routine that has sites, where its file is found and fits the binary. */
MUST_CHECK struct error *read_texts(struct revision *old, struct revision *new);
