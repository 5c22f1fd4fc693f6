#include "recording/reading.h"

#include "base/folder.h"
#include "counts/file.h"
#include "recording/aggregated.h"
#include "recording/choice.h"

#include <elf.h>
#include <stdio.h>

void reading_deinit(struct reading *reading)
{
	stream_close(&reading->stream);
	mapped_files_deinit(&reading->files);
	address_spaces_deinit(&reading->spaces);
	counter_deinit(&reading->counter);
	store_deinit(&reading->stored);
}

static bool has_magic(const struct stream *stream, const char *magic)
{
	return memcmp(stream->head, magic, strlen(magic)) == 0;
}

static struct error *read_by_content(struct reading *reading, const char *folder)
{
	const struct stream *stream = &reading->stream;
	if (has_magic(stream, PERF_MAGIC))
		return read_perf_data(reading, folder);
	if (is_counts_file(stream->head, stream->head_size))
		return read_counts_file(reading);
	if (has_magic(stream, PERF_MAGIC_BIG_ENDIAN) || has_magic(stream, PERF_MAGIC_OLD))
		return error_fix(
			error_new(FINDING_UNSUPPORTED_RECORDING,
				  "this perf.data is big-endian or from before Linux 3.4"),
			"convert the output of `perf script --show-mmap-events -F ip,brstack`");
	if (has_magic(stream, ELFMAG))
		return error_fix(
			error_new(FINDING_NOT_A_RECORDING, "this is an ELF file, not a recording"),
			"name the binary with -b, and the recording without an option");
	if (stream->head_size == 0)
		return error_fix(error_new(FINDING_NOT_A_RECORDING, "the file is empty"),
				 "record again");
	if (memchr(stream->head, 0, MIN(stream->head_size, PERF_PIPE_HEADER_SIZE)))
		return error_fix(
			error_new(FINDING_NOT_A_RECORDING,
				  "this is neither perf.data nor the text of `perf script`"),
			"give a file that `perf record` or `pgokit record` wrote");
	if (reading->options->store && (is_bolt_preaggregated(stream) || is_counted_ranges(stream)))
		return error_fix(
			error_new(FINDING_AGGREGATED_COUNTS,
				  "these are another tool's counts, which "
				  "only their binary can place"),
			"give them to `pgokit convert -b BINARY`, beside any counts files");
	if (is_bolt_preaggregated(stream))
		return read_bolt_preaggregated(reading);
	return is_counted_ranges(stream) ? read_counted_ranges(reading) : read_perf_script(reading);
}

static struct error *read_input(struct reading *reading, const char *path, const byte_vec *bytes)
{
	const char *folder = !bytes && is_folder(path) ? path : NULL;
	if (folder)
		(void)snprintf(reading->header_path, PATH_MAX, "%s/data", path);

	struct error *error =
		bytes ? stream_open_memory(&reading->stream, path, bytes)
		      : stream_open(&reading->stream, folder ? reading->header_path : path);
	reading->name = folder ? path : reading->stream.name;
	if (!error) {
		struct stat status;
		if (!bytes && reading->stream.seekable && fstat(reading->stream.fd, &status) == 0)
			reading->files.recorded = status.st_mtim;
		TRY_ALLOC(reading->info->name = intern(&reading->info->texts, reading->name));
		error = read_by_content(reading, folder);
	}
	if (!error)
		error = stream_check(&reading->stream);
	error = error_fix_damage(error, "copy the file again, or record again");
	return error_in_file(error, reading->name);
}

struct error *recording_read_memory(struct reading *reading, const char *name,
				    const byte_vec *bytes)
{
	const struct recording_options *options = reading->options;
	reading->files.options = reading->counter.options = options;
	recording_info_deinit(reading->info);
	reading->info->needs_branches = options->use == USE_BRANCHES || options->prefers_branches;
	TRY(read_input(reading, name, bytes));
	TRY(choose_events(reading));
	return recording_list_files(reading);
}

struct error *recording_read(struct reading *reading, const char *path)
{
	return recording_read_memory(reading, path, NULL);
}
