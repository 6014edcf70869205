// SPDX-License-Identifier: GPL-2.0
#include <linux/bits.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "compat.h"
#include "counter.h"

/* A 32-bit count of cache lines takes this long to wrap at 1.1 TB/s. */
#define FOLD_PERIOD_MS 250

/* On the event's CPU and in hard interrupt context, like the PMU callbacks. */
#define FOLD_TIMER_MODE HRTIMER_MODE_REL_PINNED_HARD

struct counter {
	struct perf_event *event;
	perfrig_read_fn read;
	u64 mask;
	/* Not hw.hrtimer, which shares its storage with hw.config. */
	struct hrtimer fold_timer;
	/* hw.prev_count holds a reading. */
	bool has_origin;
	/* The migration that stopped the event, or 0. */
	unsigned long stopped_by;
};

/* The PMU being migrated and the migration's number; hotplug serialises them.
 */
static struct pmu *migrating_pmu;
static unsigned long migrations;

static unsigned long current_migration(const struct perf_event *event)
{
	if (READ_ONCE(migrating_pmu) != event->pmu)
		return 0;
	return READ_ONCE(migrations);
}

static bool can_wrap(const struct counter *counter)
{
	return counter->mask != U64_MAX;
}

/* Adds what the register has gained since its last reading to the count. */
static void counter_fold(struct perf_event *event)
{
	struct counter *counter = event->pmu_private;
	local64_t *origin = &event->hw.prev_count;
	u64 before, now;

	if (!counter->has_origin)
		return;

	/* A sampling leader's NMI may fold the same event in between. */
	do {
		before = local64_read(origin);
		if (!counter->read(event, &now))
			return;
	} while (local64_cmpxchg(origin, before, now) != before);

	local64_add((now - before) & counter->mask, &event->count);
}

static enum hrtimer_restart counter_fold_timer(struct hrtimer *timer)
{
	counter_fold(container_of(timer, struct counter, fold_timer)->event);
	hrtimer_forward_now(timer, ms_to_ktime(FOLD_PERIOD_MS));
	return HRTIMER_RESTART;
}

static void counter_set_origin(struct counter *counter)
{
	u64 now;

	if (!counter->read(counter->event, &now))
		return;
	local64_set(&counter->event->hw.prev_count, now);
	/* An NMI must not see the flag before the reading. */
	barrier();
	counter->has_origin = true;
}

static void counter_start(struct perf_event *event, int flags)
{
	struct counter *counter = event->pmu_private;
	unsigned long migration = current_migration(event);

	if (!(event->hw.state & PERF_HES_STOPPED))
		return;
	event->hw.state = 0;

	/* What happened while the event was between two CPUs still counts. */
	if (migration && migration == counter->stopped_by)
		counter->has_origin = true;
	else
		counter_set_origin(counter);
}

static void counter_stop(struct perf_event *event, int flags)
{
	struct counter *counter = event->pmu_private;

	if (event->hw.state & PERF_HES_STOPPED)
		return;
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;

	counter_fold(event);
	counter->stopped_by =
		counter->has_origin ? current_migration(event) : 0;
	counter->has_origin = false;
}

/*
 * The timer runs from add() to del(), not from start() to stop(): throttling a
 * sampling leader can stop its members from an NMI, where timers are off
 * limits.
 */
static int counter_add(struct perf_event *event, int flags)
{
	struct counter *counter = event->pmu_private;

	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	if (flags & PERF_EF_START)
		counter_start(event, flags);
	if (can_wrap(counter))
		hrtimer_start(&counter->fold_timer, ms_to_ktime(FOLD_PERIOD_MS),
			      FOLD_TIMER_MODE);
	return 0;
}

static void counter_del(struct perf_event *event, int flags)
{
	struct counter *counter = event->pmu_private;

	if (can_wrap(counter))
		hrtimer_cancel(&counter->fold_timer);
	counter_stop(event, PERF_EF_UPDATE);
}

static void counter_destroy(struct perf_event *event)
{
	kfree(event->pmu_private);
}

void perfrig_counter_fill_pmu(struct pmu *pmu)
{
	pmu->module = THIS_MODULE;
	pmu->capabilities = PERF_PMU_CAP_NO_INTERRUPT | PERF_PMU_CAP_NO_EXCLUDE;
	pmu->add = counter_add;
	pmu->del = counter_del;
	pmu->start = counter_start;
	pmu->stop = counter_stop;
	pmu->read = counter_fold;
}

bool perfrig_counter_attr_valid(const struct perf_event *event)
{
	return !event->attr.sample_period && !event->attr.config1 &&
	       !event->attr.config2;
}

int perfrig_counter_attach(struct perf_event *event, perfrig_read_fn read,
			   unsigned int width)
{
	struct counter *counter = kzalloc(sizeof(*counter), GFP_KERNEL);

	if (!counter)
		return -ENOMEM;

	counter->event = event;
	counter->read = read;
	counter->mask = GENMASK_ULL(width - 1, 0);
	hrtimer_setup(&counter->fold_timer, counter_fold_timer, CLOCK_MONOTONIC,
		      FOLD_TIMER_MODE);

	event->pmu_private = counter;
	event->destroy = counter_destroy;
	return 0;
}

void perfrig_counter_migrate(struct pmu *pmu, int from, int to)
{
	WRITE_ONCE(migrations, migrations + 1);
	WRITE_ONCE(migrating_pmu, pmu);
	perf_pmu_migrate_context(pmu, from, to);
	WRITE_ONCE(migrating_pmu, NULL);
}
