#include "profile/kind.h"

const struct profile_kind *const profile_kinds[] = {
#define KIND(name, folder) &name##_kind,
#include "profile/kinds.def"
	NULL,
};

const char *profile_format_name(size_t index)
{
	for (const struct profile_kind *const *kind = profile_kinds; *kind; kind++)
		for (const struct profile_format *format = (*kind)->formats; format->name; format++)
			if (index-- == 0)
				return format->name;
	return NULL;
}
