/* Running under the names of other tools, whose options are translated to a command's. */
#pragma once

#include <stddef.h>

struct tool;

/* The tool that `path` names, with or without a version such as -22; or NULL. */
const struct tool *find_tool(const char *path);
/* `words` starts with the name that found the tool, and ends with NULL. Gives the exit status. */
int run_tool(const struct tool *tool, char **words);
/* NULL past the last. */
const char *tool_name(size_t index);
