/* Whose an SPE record is. It may name a thread; otherwise perf tells who ran on its CPU. */
#pragma once

#include "recording/records.h"

/* As perf writes it, for a thread or a CPU. */
#define SPE_ANY UINT32_MAX
/* Of a process that is not known. Nothing is mapped in it. */
#define SPE_NO_PROCESS (UINT32_MAX - 1)

struct spe_thread {
	uint32_t key, pid;
};

struct spe_turn {
	uint64_t since;
	uint32_t pid;
};

struct spe_cpu {
	uint32_t key;
	VEC(struct spe_turn) turns; /* in order of time */
};

struct spe_threads {
	MAP(struct spe_thread) threads;
	MAP(struct spe_cpu) cpus;
	uint64_t guesses; /* of a sample's process, among several, for lack of its time */
};

/* Takes any record of the kernel's. */
MUST_CHECK struct error *spe_threads_note(struct spe_threads *threads,
					  const struct perf_events *events,
					  const struct record *record, uint64_t time);
/* Sets the sample's process. A CPU's samples must come in order of time. */
void spe_threads_place(struct spe_threads *threads, struct perf_sample *sample);
void spe_threads_deinit(struct spe_threads *threads);
