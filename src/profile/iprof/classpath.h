/* Finds class files as the JVM does: in folders and jars, where the first to have one wins. */
#pragma once

#include "base/string_pool.h"
#include "profile/iprof/class_file.h"

struct wanted_class {
	const char *key; /* "java/util/Map$Entry.class" */
	bool found;
};

/* A zeroed one wants nothing. */
struct wanted_classes {
	bool wants_all;
	struct string_pool paths;
	MAP(struct wanted_class) list;
};

/* NULL without memory. */
MUST_CHECK struct wanted_class *want_class(struct wanted_classes *wanted, const char *path);
void wanted_classes_deinit(struct wanted_classes *wanted);

typedef struct error *class_visitor(void *self, const struct class_file *file);

/* Visits each wanted class that is found, once. */
MUST_CHECK struct error *classpath_search(const char *classpath, struct wanted_classes *wanted,
					  class_visitor *visit, void *self);
