/* The parser of fdata's lines. */
#pragma once

#include "base/lines.h"
#include "profile/bolt/fdata_profile.h"

/* Set `profile` and the stream of `lines`, and zero the rest. */
struct fdata_reader {
	struct fdata_profile *profile;
	struct lines lines;
	/* Optional, in place of the profile's. A name is then its number here, and its flag. */
	struct string_pool *names;
	bool has_records;
	VEC(char) unescaped;
	/* Most names repeat the last record's first, and are then not looked up. */
	struct fdata_name last;
	uint32_t last_index;
};

/* A line that is no record is blank, or sets the profile's mode. `record` starts zeroed. */
MUST_CHECK struct error *fdata_parse_line(struct fdata_reader *reader, const char *line,
					  struct fdata_record *record, bool *is_record);
void fdata_reader_deinit(struct fdata_reader *reader);
