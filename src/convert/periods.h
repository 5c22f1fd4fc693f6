/* The inputs of a conversion, where the periods of `record --every` count as one recording. */
#pragma once

#include "base/folder.h"
#include "convert/convert.h"

/* A zeroed one is empty. */
struct recording_inputs {
	path_vec paths;
	/* If it is not empty, a counts file that stands for the last path. */
	struct writer periods;
};

/* Looks into folders of periods, and adds those up as `merge` would. */
MUST_CHECK struct error *recording_inputs_find(struct recording_inputs *inputs,
					       const struct convert_options *options);
void recording_inputs_deinit(struct recording_inputs *inputs);

/* NULL for an input that is read from its path. */
static inline const byte_vec *recording_input_bytes(const struct recording_inputs *inputs,
						    size_t index)
{
	return index + 1 == inputs->paths.count && inputs->periods.buffer.count > 0
		       ? &inputs->periods.buffer
		       : NULL;
}
