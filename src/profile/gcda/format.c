#include "profile/gcda/format.h"

#include <stdio.h>

enum { VERSION_OF_OLDER_CLANGS = '4' << 24 | '0' << 16 | '8' << 8 | '*' };

/* The version is four characters: "B22*" is 12.2, and before GCC 7 "408*" was 4.8. */
struct gcov_release gcov_release(uint64_t version)
{
	uint32_t word = (uint32_t)version;
	unsigned first = word >> 24, second = (word >> 16 & 0xff) - '0';
	unsigned third = (word >> 8 & 0xff) - '0', status = word & 0xff;
	struct gcov_release release = {.is_clang = version & GCOV_BY_CLANG};
	unsigned minor = third;
	if (second > 9 || third > 9)
		return release;
	if (first >= 'A' && first <= 'Z') {
		release.major = (first - 'A') * 10 + second;
	} else if (first >= '0' && first <= '9') {
		release.major = first - '0';
		minor += second * 10;
	}
	release.length_unit = release.major >= GCC_OF_BYTE_LENGTHS ? 1 : sizeof(uint32_t);
	snprintf(release.text, sizeof(release.text), "%s %u.%u%s",
		 release.is_clang ? "clang, as GCC" : "GCC", release.major, minor,
		 status == 'e'	 ? " (experimental)"
		 : status == 'p' ? " (prerelease)"
				 : "");
	return release;
}

struct error *gcov_load_stream(struct stream *in, byte_vec *bytes)
{
	return read_whole(in, GIB, "split the source file that it belongs to", bytes);
}

struct error *gcov_load_file(const char *path, byte_vec *bytes)
{
	SCOPED(stream_close) struct stream in;
	TRY(stream_open(&in, path));
	return gcov_load_stream(&in, bytes);
}

struct error *gcov_check_version(uint64_t version)
{
	struct gcov_release release = gcov_release(version);
	if (release.major == 0)
		return error_damaged(4, "the version 0x%08x is none of GCC's", (uint32_t)version);
	if ((release.major >= GCOV_OLDEST_RELEASE && release.major <= GCOV_NEWEST_RELEASE) ||
	    version == (VERSION_OF_OLDER_CLANGS | GCOV_BY_CLANG))
		return NULL;
	return error_fix(
		error_new(FINDING_UNSUPPORTED,
			  "offset 0x4: the version is that of %s, and pgokit reads GCC %d to %d",
			  release.text, GCOV_OLDEST_RELEASE, GCOV_NEWEST_RELEASE),
		release.major > GCOV_NEWEST_RELEASE ? "use a newer pgokit"
						    : "build with a newer compiler");
}

struct error *gcov_read_header(struct cursor *in, uint32_t magic, struct gcov_header *header)
{
	uint32_t found = cursor_u32(in);
	if (found == __builtin_bswap32(magic))
		return error_fix(
			error_new(FINDING_UNSUPPORTED, "the file is from a big-endian machine"),
			"use that toolchain's gcov-tool");
	if (found != magic && !in->failed)
		return error_damaged(0, "the magic number is not that of a %s file",
				     magic == GCDA_MAGIC ? ".gcda" : ".gcno");
	header->version = cursor_u32(in);
	if (!in->failed && header->version != VERSION_OF_OLDER_CLANGS)
		TRY(gcov_check_version(header->version));
	header->stamp = cursor_u32(in);
	if (gcov_release(header->version).major >= GCC_OF_FILE_CHECKSUMS)
		header->checksum = cursor_u32(in);
	return cursor_error(in, "the header");
}

struct gcov_identity gcov_read_identity(struct cursor *in)
{
	struct gcov_identity identity;
	identity.ident = cursor_u32(in);
	identity.line_checksum = cursor_u32(in);
	identity.graph_checksum = cursor_u32(in);
	return identity;
}
