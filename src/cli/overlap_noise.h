/* What `overlap` says of sampling noise, as text or as JSON. */
#pragma once

#include "analysis/noise.h"
#include "cli/json.h"

void print_noise(const struct noise *noise, double overlap);
void put_noise(struct json *json, const struct noise *noise);
