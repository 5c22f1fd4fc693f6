/*
 * Fetching files by build id from the servers in DEBUGINFOD_URLS, into elfutils' cache.
 *
 * The client is elfutils' program debuginfod-find. Its library would load libcurl and some thirty
 * more at each start of pgokit, and could not be part of the static build.
 */
#pragma once

#include "binary/elf.h"

enum served_file { SERVED_BINARY, SERVED_DEBUG_FILE };

/*
 * `found` stays closed if no server is set, or none has the file; and, with a note, if the client
 * is not installed. A server that cannot be reached, or a file that is not the one that was asked
 * for, is a FINDING_DEBUGINFOD_FAILED. `owner` is what messages call the binary.
 */
MUST_CHECK struct error *debuginfod_fetch(enum served_file kind, const struct build_id *id,
					  const char *owner, struct elf *found,
					  struct warnings *warnings);
