#include "convert/bolt/bolt.h"

void put_event_name(struct writer *out, const char *name)
{
	for (; *name; name++)
		put_char(out, (char)(*name > ' ' && *name <= '~' ? *name : '_'));
}

static struct error *make_second(struct conversion *conversion, struct converted *result)
{
	return conversion->options->second_output ? make_yaml(conversion, &result->second) : NULL;
}

static struct error *make_fdata_profiles(struct conversion *conversion, struct converted *result)
{
	return make_second(conversion, result) ?: make_fdata(conversion, &result->profile);
}

static struct error *make_yaml_profiles(struct conversion *conversion, struct converted *result)
{
	return make_second(conversion, result) ?: make_yaml(conversion, &result->profile);
}

const struct format bolt_formats[] = {
	{"bolt", ".fdata", "yaml", WITH_SYMBOLS, make_fdata_profiles, .is_post_link = true,
	 .reads_bat = true, .takes_points = true},
	{"bolt-yaml", ".yaml", "yaml", WITH_SYMBOLS, make_yaml_profiles, .is_post_link = true,
	 .reads_bat = true, .takes_points = true},
	{"bolt-preagg", ".preagg", .list_counts = list_preaggregated, .is_post_link = true,
	 .reads_bat = true, .takes_points = true},
	{0},
};
