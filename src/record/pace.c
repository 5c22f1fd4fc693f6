#include "record/pace.h"

#include "base/clock.h"
#include "base/map.h"

#define LONGEST_INTERVAL (120 * MILLISECOND)
/* From here on the rate is one for production, where fewer and longer bursts cost less. */
#define LONG_PERIOD (2500 * MICROSECOND)
#define SHORTEST_INTERVAL (250 * MICROSECOND)
/* The kernel's timers take no less than 10 us, and cost some of those at each expiry. */
#define SHORTEST_WAIT (20 * MICROSECOND)
#define RETRY_WAIT (300 * MICROSECOND)
/* More than a few stops can pay is written off. */
enum { MAX_SAMPLES_OWED = 2048 };

struct pace pace_at(uint64_t frequency, uint64_t samples_per_stop)
{
	uint64_t period = NANOSECONDS_PER_SECOND / frequency;
	uint64_t shortest = MAX(period, SHORTEST_INTERVAL);
	if (period >= LONG_PERIOD && samples_per_stop > 1)
		samples_per_stop *= 3;
	uint64_t usual = MIN(period * samples_per_stop, LONGEST_INTERVAL);
	uint64_t seed = clock_nanoseconds();
	return (struct pace){
		.period = period,
		.interval = shortest,
		.usual_interval = MAX(usual, shortest),
		.random = seed,
		.phase = hash_mix(0, seed),
	};
}

bool pace_is_low(const struct pace *pace)
{
	return pace->period >= LONG_PERIOD;
}

uint64_t pace_random_below(struct pace *pace, uint64_t limit)
{
	return random_below(&pace->random, limit);
}

static uint64_t scale(uint64_t time, uint64_t part, uint64_t whole)
{
	return whole ? (uint64_t)((__uint128_t)time * part / whole) : time;
}

uint64_t pace_user_time(const struct pace *pace, uint64_t cpu_time)
{
	return scale(cpu_time, pace->user_time, pace->cpu_time);
}

struct pace_account pace_open_account(struct pace *pace, uint64_t run_time, bool is_new)
{
	/* Steps of the golden ratio cover the interval far more evenly than chance would. */
	pace->phase += 0x9e3779b97f4a7c15U;
	struct pace_account account = {
		.run_time = is_new ? 0 : run_time,
		.wait = scale(pace->interval, pace->phase, UINT64_MAX),
		.first_weight = pace->interval,
		.interval = pace->interval,
	};
	pace_run_without_probe(&account, run_time);
	return account;
}

void pace_run_without_probe(struct pace_account *account, uint64_t run_time)
{
	uint64_t part = MIN(run_time - MIN(run_time, account->run_time), account->wait);
	account->run_time += part;
	account->wait = MAX(account->wait - part, SHORTEST_WAIT);
}

bool pace_run_without_timer(struct pace *pace, struct pace_account *account, uint64_t run_time)
{
	uint64_t part = run_time - MIN(run_time, account->run_time);
	account->run_time += part;
	account->unprobed += part;
	bool is_due = part + RETRY_WAIT >= account->wait;
	account->wait = is_due ? RETRY_WAIT / 2 + pace_random_below(pace, RETRY_WAIT)
			       : account->wait - part;
	return is_due;
}

/* It varies, so as not to beat with the program's own rhythm. */
void pace_plan_probe(struct pace *pace, struct pace_account *account)
{
	uint64_t mean = account->interval;
	if (pace_samples_due(pace, account) > 0)
		mean = MIN(mean, RETRY_WAIT);
	account->wait = mean / 2 + pace_random_below(pace, mean);
}

/* A thread ends half an interval after its last probe, on average, so that much is paid ahead. */
static uint64_t lengthen_interval(const struct pace *pace, struct pace_account *account)
{
	uint64_t growth = pace->interval - account->interval;
	account->interval = pace->interval;
	return growth / 2;
}

static void note_share(struct pace *pace, struct pace_account *account, uint64_t user_time,
		       uint64_t cpu_time)
{
	account->user_time += user_time - account->user_time / 8;
	account->cpu_time += cpu_time - account->cpu_time / 8;
	pace->user_time += user_time;
	pace->cpu_time += cpu_time;
}

void pace_timer_stopped(struct pace *pace, struct pace_account *account, uint64_t elapsed)
{
	/* Its expiries so far fell in the kernel, and earn nothing. */
	uint64_t probed = elapsed - elapsed % account->wait;
	if (probed == 0)
		return;
	account->run_time += probed;
	account->unprobed = 0;
	note_share(pace, account, 0, probed);
}

void pace_timer_struck(struct pace *pace, struct pace_account *account, uint64_t elapsed)
{
	/* An expiry comes a few microseconds late. */
	bool is_first_expiry = elapsed < account->wait + MAX(account->wait / 2, SHORTEST_WAIT);
	uint64_t user_time = is_first_expiry ? elapsed : account->wait, earned = user_time;
	uint64_t weight = account->first_weight;
	earned += is_first_expiry ? account->unprobed : 0;
	if (weight)
		earned = is_first_expiry
				 ? weight
				 : scale(user_time, elapsed - MIN(elapsed, weight), elapsed);
	account->credit +=
		(int64_t)(earned + scale(lengthen_interval(pace, account), user_time, elapsed));
	account->run_time += elapsed;
	account->first_weight = account->unprobed = 0;
	note_share(pace, account, user_time, elapsed);
}

void pace_probed(struct pace *pace, struct pace_account *account, uint64_t run_time,
		 bool is_in_own_code)
{
	/* Time runs backwards when an exec gives the id to another thread. */
	uint64_t elapsed = run_time - MIN(run_time, account->run_time);
	if (account->first_weight)
		elapsed = elapsed - MIN(elapsed, account->wait) + account->first_weight;
	elapsed += lengthen_interval(pace, account);
	account->credit += is_in_own_code ? (int64_t)elapsed : 0;
	account->run_time = run_time;
	account->first_weight = 0;
	note_share(pace, account, is_in_own_code ? elapsed : 0, elapsed);
}

/* A timer also counts what a hypervisor has stolen, and so can be ahead. */
void pace_catch_up(struct pace_account *account, uint64_t run_time)
{
	if (run_time >= account->run_time)
		account->credit += (int64_t)scale(run_time - account->run_time, account->user_time,
						  account->cpu_time);
	else
		account->credit -= (int64_t)scale(account->run_time - run_time, account->user_time,
						  account->cpu_time);
	account->run_time = run_time;
}

uint64_t pace_samples_due(const struct pace *pace, const struct pace_account *account)
{
	return ((uint64_t)MAX(account->credit, 0) + pace->period / 2) / pace->period;
}

void pace_charge(struct pace *pace, struct pace_account *account, uint64_t samples, uint64_t given)
{
	account->credit -= (int64_t)(samples * pace->period);
	int64_t excess = MAX(account->credit - (int64_t)(MAX_SAMPLES_OWED * pace->period), 0);
	account->credit -= excess;
	pace->missed += samples * pace->period - given + (uint64_t)excess;
	pace->interval = MIN(pace->interval + pace->interval / 2, pace->usual_interval);
}

void pace_forfeit(struct pace *pace, struct pace_account *account)
{
	if (pace_samples_due(pace, account) > 0)
		pace->missed += (uint64_t)account->credit;
	account->credit = 0;
}
