/*
 * When to sample, and how much. A thread earns a sample for each period of its user time, and is
 * stopped now and then to pay them out. Times are in nanoseconds, of a thread's CPU time.
 *
 * The kernel measures only user and system time together exactly. So the share of user time is
 * sampled too: a probe that finds the thread in its own code earns the time since the last probe,
 * and one that finds it in the kernel earns nothing.
 */
#pragma once

#include "base/common.h"

struct pace {
	uint64_t period;
	/* Between stops, on average. It starts short, for programs that end soon. */
	uint64_t interval, usual_interval;
	uint64_t random, phase;
	uint64_t user_time, cpu_time; /* as all probes have found */
	uint64_t missed;	      /* user time that was earned, and will not be paid */
};

struct pace_account {
	uint64_t run_time;	      /* how much of the thread's is accounted for */
	uint64_t interval;	      /* between its probes, on average */
	uint64_t wait;		      /* from then to the next probe */
	uint64_t first_weight;	      /* what the first probe earns, until that is made */
	uint64_t unprobed;	      /* run without a timer; the next probe stands for it too */
	uint64_t user_time, cpu_time; /* as its recent probes have found */
	int64_t credit;
};

struct pace pace_at(uint64_t frequency, uint64_t samples_per_stop);
/* Whether the rate is one for production, where cost matters most. */
bool pace_is_low(const struct pace *pace);
uint64_t pace_random_below(struct pace *pace, uint64_t limit);
/* The likely user time within `cpu_time` of a thread of which little is known. */
uint64_t pace_user_time(const struct pace *pace, uint64_t cpu_time);

/*
 * For a thread that has run for `run_time`, which earns samples if the thread `is_new`. The first
 * probe falls anywhere in the first interval and earns all of it, so a thread that lives for a
 * tenth of one is sampled one time in ten.
 */
struct pace_account pace_open_account(struct pace *pace, uint64_t run_time, bool is_new);
/* Takes the time up to `run_time` off the wait. */
void pace_run_without_probe(struct pace_account *account, uint64_t run_time);
/* The same after the first probe. Tells whether the next is due, and then leaves a short wait. */
bool pace_run_without_timer(struct pace *pace, struct pace_account *account, uint64_t run_time);
/* For a timer that is stopped after `elapsed`, and has not struck. */
void pace_timer_stopped(struct pace *pace, struct pace_account *account, uint64_t elapsed);
/* Sets the wait: a short one if samples are owed. */
void pace_plan_probe(struct pace *pace, struct pace_account *account);
/* For a timer that struck after `elapsed`: its earlier expiries all fell in the kernel. */
void pace_timer_struck(struct pace *pace, struct pace_account *account, uint64_t elapsed);
/* For a look at a thread that has run for `run_time` in all. */
void pace_probed(struct pace *pace, struct pace_account *account, uint64_t run_time,
		 bool is_in_own_code);
/* For the time between a timer's strike and the stop, which has no probe of its own. */
void pace_catch_up(struct pace_account *account, uint64_t run_time);

/* As a server's thread does. */
static inline bool pace_spends_time_in_kernel(const struct pace_account *account)
{
	return account->user_time < account->cpu_time / 10 * 9;
}

uint64_t pace_samples_due(const struct pace *pace, const struct pace_account *account);
/*
 * A stop pays for the samples that it was to give even if it gave only `given` of user time, or
 * code that is easy to follow would get those of the rest.
 */
void pace_charge(struct pace *pace, struct pace_account *account, uint64_t samples, uint64_t given);
/* Writes off what a thread is owed. */
void pace_forfeit(struct pace *pace, struct pace_account *account);
