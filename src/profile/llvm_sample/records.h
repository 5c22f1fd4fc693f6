/* The tables and records that LLVM's binary and extensible binary formats are made of. */
#pragma once

#include "profile/llvm_sample/read.h"
#include "profile/llvm_sample/section_reader.h"

/* Set the first two, and zero the rest. */
struct record_reader {
	struct sample_reading *reading;
	/* Functions go straight to the tally, unless later sections have more to say about them. */
	bool may_tally;
	text_vec names;
	function_samples_vec contexts;
};

void record_reader_deinit(struct record_reader *reader);

MUST_CHECK struct error *read_summary_record(struct section_reader *section, uint64_t *functions);
/* `flags` are those of the section. */
MUST_CHECK struct error *read_name_records(struct record_reader *reader,
					   struct section_reader *section, uint64_t flags);
MUST_CHECK struct error *read_context_records(struct record_reader *reader,
					      struct section_reader *section);
/* These go on to the end of the section. */
MUST_CHECK struct error *read_function_records(struct record_reader *reader,
					       struct section_reader *section);
MUST_CHECK struct error *read_metadata_records(struct record_reader *reader,
					       struct section_reader *section, uint64_t flags);
MUST_CHECK struct error *read_symbol_records(struct record_reader *reader,
					     struct section_reader *section);
