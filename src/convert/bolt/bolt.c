#include "convert/bolt/bolt.h"

void put_event_name(struct writer *out, const char *name)
{
	for (; *name; name++)
		put_char(out, (char)(*name > ' ' && *name <= '~' ? *name : '_'));
}

const struct format bolt_formats[] = {
	{"bolt", ".fdata", .parts = WITH_SYMBOLS, .make_profile = make_fdata, .is_post_link = true,
	 .reads_bat = true, .takes_points = true},
	{"bolt-yaml", ".yaml", .parts = WITH_SYMBOLS, .make_profile = make_yaml,
	 .is_post_link = true, .reads_bat = true, .takes_points = true},
	{"bolt-preagg", ".preagg", .list_counts = list_preaggregated, .is_post_link = true,
	 .reads_bat = true, .takes_points = true},
	{0},
};
