/*
 * While a thread is stopped, its samples are only noted in memory, as perf's records. They are
 * counted and written at a flush, so a slow disk holds up the next stop and never the program.
 */
#include "always_on/counts_sink.h"

#include "base/clock.h"

static void begin(struct sink *sink, struct sample_layout layout)
{
	struct counts_sink *self = (struct counts_sink *)sink;
	self->of_writer.begin(sink, layout);
	periods_begin(self->periods);
	sink->flush_by = self->periods->next_end;
}

static struct error *pass_on(struct counts_sink *self, uint64_t missed)
{
	struct tally *tally = &self->periods->tally;
	SCOPED(writer_deinit) struct writer records = perf_writer_take(&self->writer);
	TRY_ALLOC(!records.failure);
	periods_survive(self->periods,
			tally_add(tally, records.buffer.items, records.buffer.count));
	missed = MAX(missed, self->missed);
	tally->store.totals.missed += missed - self->missed;
	self->missed = missed;
	return NULL;
}

static struct error *flush(struct sink *sink, uint64_t missed)
{
	struct counts_sink *self = (struct counts_sink *)sink;
	TRY(pass_on(self, missed));
	if (clock_nanoseconds() >= self->periods->next_end)
		periods_end_one(self->periods, UINT64_MAX);
	sink->flush_by = self->periods->next_end;
	return NULL;
}

static struct error *finish(struct sink *sink, uint64_t missed)
{
	struct counts_sink *self = (struct counts_sink *)sink;
	TRY(pass_on(self, missed));
	return periods_finish(self->periods);
}

static void deinit(struct sink *sink)
{
	struct counts_sink *self = (struct counts_sink *)sink;
	self->of_writer.deinit(sink);
	periods_deinit(self->periods);
}

void counts_sink_init(struct counts_sink *sink, struct periods *periods,
		      const char *const *invocation)
{
	*sink = (struct counts_sink){.periods = periods};
	perf_writer_init(&sink->writer, invocation);
	struct sink *own = &sink->writer.sink;
	sink->of_writer = *own;
	own->begin = begin;
	own->flush = flush;
	own->finish = finish;
	own->deinit = deinit;
}
