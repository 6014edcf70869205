#include "stream/stream.h"

#include <string.h>

#include "lib/clock.h"
#include "lib/perf_format.h"
#include "plugin/sink_paths.h"
#include "stream/analysis/causes.h"
#include "stream/analysis/summaries.h"
#include "stream/dump_files.h"
#include "stream/run_profiles.h"
#include "stream/threads/syscalls.h"
#include "stream/threads/waits.h"

struct stream {
    struct registry *registry;
    const struct job *job;
    struct notices *notices;
    sink_list sinks;
    uint32_t needs;
    struct symbols *symbols; /* NULL unless a sink needs them */
    struct store store;
    struct checks checks;
    struct perfrig_run run; /* as it began */
    const struct perfrig_recording *recording;
    struct dump_files dumps;
    struct run_profiles profiles;
    bool has_begun_judging;
    bool is_judged;
    struct waits *waits; /* of this run, or NULL; like the next */
    struct syscalls *syscalls;
};

/* With no sink to take them, the stacks of a job are still walked, to count those that are cut. */
static bool only_counts_stacks(const struct stream *stream)
{
    VEC_FOREACH (sink, &stream->sinks)
        if (sink->needs & (PERFRIG_NEED_SAMPLES | PERFRIG_NEED_RAW))
            return false;
    VEC_FOREACH (group, &stream->job->groups)
        if (group->sampling && group->sampling->callchain != CALLCHAIN_NONE)
            return true;
    return false;
}

/* What the sinks need of the decoder, and what the stream needs to serve them. */
static uint32_t gather_needs(const struct stream *stream)
{
    uint32_t needs = stream->dumps.are_wanted ? PERFRIG_NEED_SAMPLES | PERFRIG_NEED_RECORDS : 0;

    VEC_FOREACH (sink, &stream->sinks)
        if (sink->instance && !sink->is_raw)
            needs |= sink->needs;
    if (stream->profiles.are_wanted || only_counts_stacks(stream))
        needs |= PERFRIG_NEED_SAMPLES | PERFRIG_NEED_SYMBOLS | PERFRIG_NEED_TIME_ORDER;
    return needs & PERFRIG_NEED_SYMBOLS ? needs | PERFRIG_NEED_RECORDS : needs;
}

static struct perfrig_error *open_sinks(struct stream *stream)
{
    VEC_FOREACH (section, &stream->job->sinks)
        TRY_ALLOC(VEC_PUSH(NULL, &stream->sinks,
                           (struct sink){.registry = stream->registry, .section = section}));
    VEC_FOREACH (sink, &stream->sinks)
        TRY(sink_open(sink));
    stream->dumps = (struct dump_files){
        .sinks = &stream->sinks, .store = &stream->store, .notices = stream->notices};
    dump_files_choose(&stream->dumps, stream->job);
    run_profiles_choose(&stream->profiles, stream->job, &stream->sinks);
    stream->needs = gather_needs(stream);
    if (stream->needs & PERFRIG_NEED_SYMBOLS)
        TRY(symbols_open(stream->notices, &stream->symbols));
    stream->dumps.symbols = stream->profiles.symbols = stream->symbols;
    return NULL;
}

static struct perfrig_error *open_stream(struct registry *registry, bool wants_profiles,
                                         struct stream **opened)
{
    const struct services *services = registry_services(registry);
    struct stream *stream = calloc(1, sizeof(*stream));

    TRY_ALLOC(*opened = stream);
    stream->registry = registry;
    stream->profiles.are_wanted = wants_profiles;
    stream->job = services->job;
    stream->notices = services->notices;
    stream->checks =
        (struct checks){.job = stream->job, .store = &stream->store, .notices = stream->notices};

    struct perfrig_error *error = open_sinks(stream);
    if (error) {
        stream_close(stream);
        *opened = NULL;
    }
    return error;
}

struct perfrig_error *stream_open(struct registry *registry, struct stream **stream)
{
    return open_stream(registry, false, stream);
}

struct perfrig_error *stream_open_for_profiles(struct registry *registry, struct stream **stream)
{
    return open_stream(registry, true, stream);
}

static void stop_following_threads(struct stream *stream)
{
    waits_close(stream->waits);
    syscalls_close(stream->syscalls);
    stream->waits = NULL;
    stream->syscalls = NULL;
}

void stream_close(struct stream *stream)
{
    if (!stream)
        return;
    VEC_FOREACH (sink, &stream->sinks)
        sink_close(sink);
    VEC_FREE(&stream->sinks);
    if (stream->symbols)
        symbols_close(stream->symbols);
    stop_following_threads(stream);
    dump_files_free(&stream->dumps);
    run_profiles_free(&stream->profiles);
    checks_free(&stream->checks);
    store_free(&stream->store);
    free(stream);
}

uint32_t stream_needs(const struct stream *stream)
{
    return stream->needs;
}

bool stream_takes_stdout(const struct stream *stream)
{
    VEC_FOREACH (sink, &stream->sinks)
        if (sink_takes_stdout(sink))
            return true;
    return false;
}

bool stream_has_sinks(const struct stream *stream)
{
    VEC_FOREACH (sink, &stream->sinks)
        if (!sink->has_failed)
            return true;
    return !stream->sinks.count;
}

void stream_compare_with(struct stream *stream, const char *path)
{
    stream->checks.common_path = path;
}

static struct perfrig_error *start_outputs(struct stream *stream)
{
    const struct perfrig_origin *origin = stream->store.results.origin;

    /* Every path is checked before the first file is touched, and again once others may exist. */
    VEC_FOREACH (sink, &stream->sinks)
        TRY(sink_claim_path(sink, &stream->sinks, origin, 0));
    VEC_FOREACH (sink, &stream->sinks) {
        TRY(sink_claim_path(sink, &stream->sinks, origin, 0));
        TRY(sink_start_output(sink, stream->symbols));
    }
    return NULL;
}

struct perfrig_error *stream_begin(struct stream *stream, const struct perfrig_results *outline)
{
    TRY(store_begin(&stream->store, stream->job, outline));
    TRY(checks_begin(&stream->checks, outline));

    struct baseline *old =
        (struct baseline *)baselines_find(stream->checks.baselines, stream->checks.common_path);
    if (old)
        TRY(summaries_make(&old->store, &old->dataset, NULL, stream->checks.notices));
    stream->store.results.baseline = old ? &old->store.results : NULL;
    stream->store.results.compares_recordings = outline->compares_recordings;
    /* Or a run that fails its check would be the next one's baseline, and pass. */
    for (const struct baseline *each = stream->checks.baselines; each; each = each->next)
        TRY(registry_protect_input(stream->registry, each->path));
    TRY(start_outputs(stream));
    VEC_FOREACH (sink, &stream->sinks)
        if (!sink->is_per_dump)
            TRY(sink_begin(sink, &stream->store.results));
    return NULL;
}

void stream_flush(struct stream *stream)
{
    VEC_FOREACH (sink, &stream->sinks)
        sink_flush(sink);
}

/* Such a sink gets the kernel's own samples, from which a later reader works the waits out again.
 */
static bool stores_records(const struct sink *sink)
{
    return sink->needs & PERFRIG_NEED_RAW;
}

static void deliver_samples(struct stream *stream, const struct perfrig_sample *const *samples,
                            size_t count)
{
    if (!count)
        return;
    VEC_FOREACH (sink, &stream->sinks)
        if (sink_needs(sink, PERFRIG_NEED_SAMPLES) && !stores_records(sink))
            SINK_CALL(sink, samples, samples, count);
    notices_fail(stream->notices, run_profiles_add(&stream->profiles, samples, count));
    if (stream->symbols)
        notices_fail(stream->notices, symbols_end_batch(stream->symbols, samples, count));
}

static void deliver_wait(void *stream, const struct perfrig_sample *sample)
{
    deliver_samples(stream, &sample, 1);
}

static struct perfrig_error *follow_threads(struct stream *stream,
                                            const struct perfrig_recording *recording)
{
    stop_following_threads(stream);
    if (!recording)
        return NULL;
    TRY(waits_open(recording, stream->needs & PERFRIG_NEED_WAITS, stream->job->run.delay_ns,
                   deliver_wait, stream, &stream->waits));
    return syscalls_open(recording, stream->store.results.origin->arch, &stream->syscalls);
}

struct perfrig_error *stream_begin_run(struct stream *stream, const struct perfrig_run *run,
                                       const struct perfrig_recording *recording)
{
    struct store *store = &stream->store;

    if (!map_get(&store->by_label, run->workload, strlen(run->workload)))
        return error_new(PERFRIG_SYSTEM_ERROR, "a run of the unknown workload '%s'", run->workload);
    stream->run = (struct perfrig_run){
        .workload = store_text(store, run->workload),
        .hostname = store_text(store, run->hostname),
        .repeat = run->repeat,
        .rank = run->rank,
    };
    TRY_ALLOC(!store->failed);
    stream->recording = recording;
    TRY(follow_threads(stream, recording));
    run_profiles_begin(&stream->profiles,
                       stream->waits ? waits_recording(stream->waits) : recording);
    if (stream->symbols)
        TRY(symbols_begin_run(stream->symbols, recording, store->results.origin));
    VEC_FOREACH (sink, &stream->sinks) {
        sink->is_raw = false;
        SINK_CALL(sink, begin_run, &stream->run,
                  stream->waits && !stores_records(sink) ? waits_recording(stream->waits)
                                                         : recording);
    }
    return NULL;
}

uint32_t stream_use_raw(struct stream *stream)
{
    VEC_FOREACH (sink, &stream->sinks)
        sink->is_raw = sink_needs(sink, PERFRIG_NEED_RAW);
    return gather_needs(stream);
}

struct perfrig_error *stream_interval(struct stream *stream,
                                      const struct perfrig_interval *interval)
{
    struct perfrig_interval whole = *interval;
    struct metric_input input = {.counts = interval->counts,
                                 .count_count = interval->count_count,
                                 .seconds = (double)interval->measured_ns / NS_PER_S};
    metric_list metrics;

    if (!interval->metric_count || stream->store.metrics_changed) {
        TRY(metrics_evaluate(stream->store.metrics, &input, &metrics));
        whole.metrics = metrics.items;
        whole.metric_count = metrics.count;
    }
    VEC_FOREACH (sink, &stream->sinks)
        SINK_CALL(sink, interval, &whole);
    stream_flush(stream);
    return NULL;
}

void stream_dump(struct stream *stream, const struct perfrig_dump *dump)
{
    notices_fail(stream->notices, dump_files_open(&stream->dumps, &stream->run, stream->recording));
    VEC_FOREACH (sink, &stream->sinks)
        SINK_CALL(sink, dump, dump);
}

void stream_end_dump(struct stream *stream)
{
    notices_fail(stream->notices, dump_files_finish(&stream->dumps));
    stream_flush(stream);
}

void stream_samples(struct stream *stream, const struct perfrig_sample *const *samples,
                    size_t count)
{
    size_t first = 0;

    dump_files_take_samples(&stream->dumps, samples, count);
    VEC_FOREACH (sink, &stream->sinks)
        if (sink_needs(sink, PERFRIG_NEED_SAMPLES) && stores_records(sink))
            SINK_CALL(sink, samples, samples, count);
    if (stream->syscalls)
        notices_fail(stream->notices, syscalls_take_samples(stream->syscalls, samples, count));
    for (size_t i = 0; stream->waits && i < count; i++) {
        /* A wait that one of them ends comes after those before it. */
        if (waits_need(stream->waits, samples[i]->event)) {
            deliver_samples(stream, samples + first, i - first);
            first = i + attr_has_mark(samples[i]->event->attr, MARK_SERVES_WAITS);
            notices_fail(stream->notices, waits_take_sample(stream->waits, samples[i]));
        }
    }
    deliver_samples(stream, samples + first, count - first);
}

void stream_records(struct stream *stream, const struct perfrig_record *const *records,
                    size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (stream->waits)
            notices_fail(stream->notices, waits_take_record(stream->waits, records[i]));
        if (stream->syscalls)
            notices_fail(stream->notices, syscalls_take_record(stream->syscalls, records[i]));
        if (stream->symbols)
            notices_fail(stream->notices, symbols_take_record(stream->symbols, records[i]));
        notices_fail(stream->notices, dump_files_take_record(&stream->dumps, records[i]));
    }
    VEC_FOREACH (sink, &stream->sinks)
        if (sink_needs(sink, PERFRIG_NEED_RECORDS))
            SINK_CALL(sink, records, records, count);
}

void stream_raw(struct stream *stream, const void *bytes, size_t size)
{
    VEC_FOREACH (sink, &stream->sinks)
        if (sink->is_raw && size)
            SINK_CALL(sink, raw, bytes, size);
}

void stream_end_round(struct stream *stream)
{
    VEC_FOREACH (sink, &stream->sinks)
        if (sink->is_raw)
            SINK_CALL(sink, end_round);
    stream_flush(stream);
}

struct perfrig_error *stream_finish_waits(struct stream *stream, const struct perfrig_time **time)
{
    if (!stream->waits)
        return NULL;
    TRY(waits_finish(stream->waits, time));
    if (!*time)
        notices_warn(stream->notices, "some switches of threads are missing, so waits may be "
                                      "missing or too long, and their totals are withheld");
    return NULL;
}

struct perfrig_error *stream_end_run(struct stream *stream, const struct perfrig_run *run)
{
    const struct perfrig_run *kept = NULL;
    struct perfrig_run whole = *run;
    struct perfrig_sample_totals totals;

    TRY(stream_finish_waits(stream, &whole.time));
    if (stream->syscalls)
        TRY(syscalls_fill_run(stream->syscalls, &whole));
    if (stream->recording && run->samples) {
        totals = *run->samples;
        if (stream->waits)
            TRY(waits_adjust_totals(stream->waits, &totals));
        if (stream->symbols)
            symbols_end_run(stream->symbols, &totals, stream->notices);
        whole.samples = &totals;
    }
    TRY(dump_files_finish(&stream->dumps));
    sideband_free(&stream->dumps.sideband);
    TRY(run_profiles_end(&stream->profiles, &whole));
    TRY(store_add_run(&stream->store, &whole, &kept));
    VEC_FOREACH (sink, &stream->sinks)
        SINK_CALL(sink, end_run, kept);
    stream->recording = NULL;
    stream_flush(stream);
    return NULL;
}

struct perfrig_error *stream_is_decided(struct stream *stream, bool *decided)
{
    return checks_are_decided(&stream->checks, decided);
}

bool stream_expects_profiling(const struct stream *stream)
{
    return stream->checks.expects_profiling;
}

void stream_spare_files(struct stream *stream)
{
    VEC_FOREACH (sink, &stream->sinks)
        sink_spare_file(sink);
}

struct perfrig_error *stream_judge(struct stream *stream, const unexplained_list **unexplained)
{
    CLEANUP(dataset_free) struct dataset dataset = {0};
    struct checks *checks = &stream->checks;
    struct store *store = &stream->store;

    *unexplained = &checks->unexplained;
    if (stream->is_judged)
        return NULL;
    if (stream->has_begun_judging)
        return error_new(PERFRIG_SYSTEM_ERROR, "the checks could not be judged");
    stream->has_begun_judging = true;
    TRY(dataset_gather(&dataset, store));
    TRY(summaries_make(store, &dataset, baselines_find(checks->baselines, checks->common_path),
                       stream->notices));
    TRY(checks_judge(checks, &dataset));
    stream->is_judged = true;
    return NULL;
}

struct perfrig_error *stream_explain(struct stream *stream, struct perfrig_check *check,
                                     const struct perfrig_workload *baseline,
                                     const struct perfrig_workload *workload)
{
    return causes_find(&stream->store, check, workload->runs[0]->profiles[0]->event, baseline,
                       workload, "profiled after the verdict, ");
}

struct perfrig_error *stream_excuse(struct stream *stream, struct perfrig_check *check,
                                    const char *note)
{
    check->causes_note = store_text(&stream->store, note);
    TRY_ALLOC(!stream->store.failed);
    return NULL;
}

struct perfrig_error *stream_end(struct stream *stream, bool complete)
{
    struct store *store = &stream->store;
    const unexplained_list *unexplained;

    store->results.complete = complete;
    TRY(stream_judge(stream, &unexplained));
    VEC_FOREACH (sink, &stream->sinks) {
        TRY(store_gather_warnings(store, stream->notices));
        sink_end(sink, &store->results);
    }
    TRY(store_gather_warnings(store, stream->notices));
    checks_report(&stream->checks);
    return NULL;
}

const struct perfrig_results *stream_results(const struct stream *stream)
{
    return &stream->store.results;
}
