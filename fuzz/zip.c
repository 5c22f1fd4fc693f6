/* A zip file: every member is unpacked, and read as a jar's manifest and as a zip in a zip. */
#include "profile/iprof/zip.h"

#include "harness.h"
#include "profile/iprof/manifest.h"

static struct error *extract_all(struct zip *zip)
{
	SCOPED(writer_deinit) struct writer content = {0};
	for (struct zip_member member;;) {
		TRY(zip_next(zip, &member));
		if (!member.name)
			return NULL;
		put_bytes(&content, member.name, member.name_length);
		TRY(zip_extract(zip, &member, 64 * MIB, &content));
		REQUIRE(content.buffer.count == member.size);

		SCOPED(manifest_deinit) struct manifest manifest = {0};
		TRY(manifest_parse(&manifest, (const char *)content.buffer.items, member.size));
		if (!zip->in)
			continue;
		SCOPED(zip_close) struct zip inner;
		struct error *error = zip_open_bytes(&inner, &content.buffer);
		error_destroy(error ? error : extract_all(&inner));
	}
}

static struct error *extract_file(const char *path)
{
	SCOPED(stream_close) struct stream in;
	TRY(stream_open(&in, path));
	SCOPED(zip_close) struct zip zip;
	TRY(zip_open(&zip, &in));
	return extract_all(&zip);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(input_close) struct input file = input_file(data, size);
	struct error *error = extract_file(file.path);
	REQUIRE(!error || error->fix || error_is_damage(error));
	error_destroy(error);
	return 0;
}
