/* A build log, audited against the heap profile that comes before it, up to a zero byte. */
#include "analysis/memprof/audit.h"
#include "harness.h"
#include "profile/profile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *end = memchr(data, 0, size);
	if (!end)
		return -1;
	size_t length = (size_t)(end - data);
	SCOPED(input_close) struct input text = input_file(data, length);
	SCOPED(input_close) struct input log = input_file(end + 1, size - length - 1);
	SCOPED(warnings_deinit) struct warnings warnings = {0};
	SCOPED(profile_close) struct profile profile = {0};
	if (!settle(profile_open_as(&profile, &memprof_kind, text.path, &warnings)) ||
	    ((struct memprof *)profile.model)->binaries.count)
		return 0;

	SCOPED(logs_deinit) struct match_logs logs = {.profile = profile.model};
	struct audit_options options = {.coldness = DEFAULT_COLDNESS, .depth = size % 4};
	SCOPED(audit_deinit) struct audit audit = {0};
	if (settle(logs_read(&logs, log.path, &warnings)) &&
	    settle(audit_matches(&audit, &logs, &options, &warnings)))
		REQUIRE(audit.context_matched.contexts <= audit.allocation_matched.contexts &&
			matched_call_sites(&audit) <= logs.profile->call_sites.count);
	return 0;
}
