#include "cli/overlap_noise.h"

#include <stdio.h>

/* In percent of the weight: a shift that users would want to hear of. */
static const double telling_shift = 10;

static const struct {
	const char *key, *reason;
} verdicts[NOISE_VERDICTS] = {
	[NOISE_NOT_SAMPLES] = {"unknown", "a profile has neither samples nor counts of what ran"},
	[NOISE_UNLIKE] = {"unknown", "the profiles count different things"},
	[NOISE_TOO_THIN] =
		{"unknown",
		 "with so few independent samples, chance could cost half of the overlap"},
	[NOISE_NONE] = {"exact", NULL},
	[NOISE_WITHIN] = {"within_noise", NULL},
	[NOISE_EXCEEDED] = {"different", NULL},
};

void print_noise(const struct noise *noise, double overlap)
{
	if (verdicts[noise->verdict].reason) {
		printf("\nWhether sampling explains the difference is not known: %s.\n",
		       verdicts[noise->verdict].reason);
		return;
	}
	if (noise->verdict == NOISE_NONE) {
		printf("\nThe counts are exact, so there is no sampling noise.\n");
		return;
	}
	printf("\nSampling alone would give about %.0f%%, and seldom under %.1f%%.\n",
	       noise->expected_overlap, noise->least_overlap);
	if (noise->verdict == NOISE_WITHIN) {
		printf("The difference is within the noise.\n");
		if (100 - noise->least_overlap > telling_shift)
			printf("A shift of %.0f%% of the weight could hide in it: record more "
			       "samples to rule that out.\n",
			       telling_shift);
	} else if (overlap < noise->least_overlap) {
		printf("The difference exceeds the noise.\n");
	} else {
		printf("Yet the difference exceeds the noise: sites of one profile pass twice "
		       "their "
		       "share in the other\nby %.1f%% of the weight, and chance gives up to "
		       "%.1f%%.\n",
		       noise->lopsided, noise->most_lopsided);
	}
}

void put_noise(struct json *json, const struct noise *noise)
{
	json_open_object(json, "noise");
	json_text(json, "verdict", verdicts[noise->verdict].key);
	if (verdicts[noise->verdict].reason)
		json_text(json, "reason", verdicts[noise->verdict].reason);
	if (noise->is_estimated) {
		json_number(json, "expected_overlap", noise->expected_overlap);
		json_number(json, "least_overlap", noise->least_overlap);
		json_number(json, "lopsided", noise->lopsided);
		json_number(json, "most_lopsided", noise->most_lopsided);
	}
	json_close_object(json);
}
