/* What signals do to a command. */
#pragma once

#include "base/file_guard.h"

/*
 * From now on, a signal that ends the process first removes the temporary files of `guard`, and a
 * write past `ulimit -f` fails instead. Signals that are ignored stay so.
 */
void handle_signals(struct file_guard *guard);
