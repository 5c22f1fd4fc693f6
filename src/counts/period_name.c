#include "counts/period_name.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#define SUFFIX ".counts"
enum { MILLISECONDS_PER_SECOND = 1000, FIRST_YEAR = 1900 };

struct period_name period_name(uint64_t time, const char *host)
{
	struct period_name name;
	struct tm parts = {0};
	gmtime_r(&(time_t){(time_t)(time / MILLISECONDS_PER_SECOND)}, &parts);
	size_t length = strftime(name.text, sizeof(name.text), "%Y%m%dT%H%M%S", &parts);
	(void)snprintf(name.text + length, sizeof(name.text) - length, ".%03uZ-%.64s" SUFFIX,
		       (unsigned)(time % MILLISECONDS_PER_SECOND), host);
	for (char *at = name.text; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr(".-", *at))
			*at = '_';
	return name;
}

static int number_at(const char *digits, size_t count)
{
	int number = 0;
	for (size_t i = 0; i < count; i++)
		number = number * 10 + (digits[i] - '0');
	return number;
}

bool period_time(const char *path, uint64_t *time)
{
	static const char shape[] = "00000000T000000.000Z-";
	const char *name = file_name(path);
	for (size_t i = 0; shape[i]; i++)
		if (shape[i] == '0' ? !isdigit((unsigned char)name[i]) : name[i] != shape[i])
			return false;
	struct tm parts = {.tm_year = number_at(name, 4) - FIRST_YEAR,
			   .tm_mon = number_at(name + 4, 2) - 1,
			   .tm_mday = number_at(name + 6, 2),
			   .tm_hour = number_at(name + 9, 2),
			   .tm_min = number_at(name + 11, 2),
			   .tm_sec = number_at(name + 13, 2)};
	time_t seconds = timegm(&parts);
	*time = (uint64_t)seconds * MILLISECONDS_PER_SECOND + (uint64_t)number_at(name + 16, 3);
	/* Only a real date comes back as it was. */
	return seconds >= 0 && strstr(name, SUFFIX) &&
	       strncmp(period_name(*time, "").text, name, strlen(shape)) == 0;
}

bool period_has_expired(const char *path)
{
	struct stat status;
	return is_period(path) && lstat(path, &status) != 0 && errno == ENOENT;
}
