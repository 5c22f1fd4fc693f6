/* What a build makes: the program, and those of its libraries that the project builds too. */
#pragma once

#include "optimize/files.h"

/* The program comes first. Each is a path within the project's folder, or else an absolute one. */
typedef text_vec product_vec;

/* Looks in `tree`, a copy of `root`, after a build that began at `start`. `wanted` may be NULL. */
MUST_CHECK struct error *find_products(struct texts *texts, const char *root, const char *tree,
				       const char *wanted, time_t start, product_vec *products);
const char *product_path(struct texts *texts, const char *tree, const char *product);
/*
 * Copies one that was built below `mirror`. A path of the mirror within it, such as a run path,
 * would soon lead nowhere, or to whatever anyone puts there: in the copy it leads to the project.
 */
MUST_CHECK struct error *copy_product(const char *from, const char *to, const char *mirror);
