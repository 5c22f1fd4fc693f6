/* What a jar's META-INF/MANIFEST.MF says about finding classes. */
#pragma once

#include "base/folder.h"

#define MANIFEST_PATH "META-INF/MANIFEST.MF"

/* A zeroed one is that of a jar without a manifest. */
struct manifest {
	bool is_multi_release;
	path_vec class_path; /* more jars and folders: absolute, or from the jar's own folder */
};

/* Passes over whatever it does not know, so it fails only without memory. */
MUST_CHECK struct error *manifest_parse(struct manifest *manifest, const char *text, size_t size);
void manifest_deinit(struct manifest *manifest);
