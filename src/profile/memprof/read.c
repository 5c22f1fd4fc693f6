#include "profile/memprof/read.h"

#include "profile/llvm_instr/format.h"
#include "profile/reading.h"

struct error *no_memprof_data(const char *what_it_is)
{
	return error_fix(error_new(FINDING_NO_MEMPROF_DATA, "this is %s", what_it_is),
			 "build with clang++ -fmemory-profile -gmlt -fdebug-info-for-profiling "
			 "-fno-omit-frame-pointer -Wl,--build-id, run the program, and give its "
			 "memprof.profraw.PID");
}

struct error *raw_needs_binary(const struct memprof *profile)
{
	const struct build_id *id = &profile->binaries.items[0].id;
	return error_fix(error_new(FINDING_NO_BINARY, "a raw MemProf profile has only addresses"),
			 "name the program that wrote it with -b%s%s",
			 id->size ? "; its build id is " : "", build_id_text(id).text);
}

struct error *memprof_read(struct stream *in, struct memprof *profile)
{
	uint64_t magic = load_number(in->head, sizeof(magic));
	if (memprof_is_yaml((const char *)in->head))
		return memprof_read_yaml(in, profile);
	if ((uint16_t)magic == 0xfeff || (uint16_t)magic == 0xfffe)
		return error_fix(error_new(FINDING_NOT_A_PROFILE, "this is UTF-16 text"),
				 "convert it with `iconv -f UTF-16 -t UTF-8`");
	if (magic != MEMPROF_RAW_MAGIC && magic != INDEXED_MAGIC)
		return no_memprof_data(in->head_size ? "not a MemProf profile" : "an empty file");
	uint64_t version = load_number(in->head + AT_INDEXED_VERSION, sizeof(version));
	if (magic == INDEXED_MAGIC)
		TRY(instr_check_indexed_version(version));
	if (magic == INDEXED_MAGIC && !(version & HAS_MEMPROF_SECTION))
		return no_memprof_data("an indexed profile without MemProf data, as llvm-profdata "
				       "also leaves when it merges an indexed one");

	profile->file_version = magic == INDEXED_MAGIC ? (uint32_t)version : 0;
	if (magic == MEMPROF_RAW_MAGIC)
		return memprof_read_raw(in, profile);
	/* Its tables point at each other. */
	SCOPED(vec_deinit) byte_vec bytes = {0};
	TRY(read_whole(in, MEMPROF_MAX_FILE_SIZE, MEMPROF_SIZE_REMEDY, &bytes));
	return memprof_read_indexed(cursor_over(bytes.items, bytes.count, 0), profile);
}
