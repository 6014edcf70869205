#include "replay/replay.h"

#include <errno.h>
#include <sys/stat.h>

#include "replay/merge/merge.h"
#include "replay/recordings.h"
#include "replay/results.h"

/* Naming a recording's samples takes many times as long as counting them. */
#define SMALL_RECORDING (8 << 20)

struct replay {
    struct replay_request request;
    struct arena arena;
    /* The input is one or the other. */
    recording_list recordings;
    const struct perfrig_results *results;
    struct merge merge;
    const char *compared[2]; /* the names of two recordings that are compared; else NULL */
    bool has_large_input;
    bool compares_profiles; /* of two results files */

    struct job *job;
    struct machine *machine;
    struct registry *registry;
    struct stream *stream;
};

static struct perfrig_error *open_input(struct replay *replay, const char *path)
{
    CLEANUP(input_close) struct input input = {0};
    bool is_recording = true;

    TRY(input_open(&input, path));
    input.stop = replay->request.stop;
    if (replay->request.kind == REPLAY_REPORT && replay->request.paths.count == 1)
        TRY(perf_data_recognise(&input, &is_recording));
    if (!is_recording)
        return results_load(&replay->arena, &input, &replay->results);
    TRY_ALLOC(VEC_PUSH(&replay->arena, &replay->recordings, NULL));

    struct perf_data **data = &replay->recordings.items[replay->recordings.count - 1];
    uint64_t size = input.is_seekable ? input.size : UINT64_MAX;
    TRY(perf_data_open(&input, data));
    replay->has_large_input |=
        size > SMALL_RECORDING / (perf_data_description(*data)->compression_ratio ?: 1);
    return NULL;
}

static bool has_profiles(const struct perfrig_results *results)
{
    for (size_t i = 0; i < results->workload_count; i++) {
        const struct perfrig_workload *workload = results->workloads[i];

        for (size_t k = 0; k < workload->run_count && !workload->merged_count; k++)
            if (workload->runs[k]->profile_count)
                return true;
    }
    return false;
}

/* It reads only what can be read twice. The stream loads OLD, and says what is wrong with it. */
static bool is_recording(const char *path)
{
    CLEANUP(input_close) struct input input = {0};
    struct stat status;
    bool is_one = false;

    if (!stat(path, &status) && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        error_free(input_open(&input, path) ?: perf_data_recognise(&input, &is_one));
    return is_one;
}

static struct perfrig_error *open_compared(struct replay *replay, const char *old, const char *new)
{
    bool old_is_recording = is_recording(old), new_is_recording = is_recording(new);

    if (!old_is_recording && !new_is_recording) {
        TRY(saved_load(&replay->arena, new, &replay->results));
        results_report_failures(replay->request.notices, new, replay->results);
        replay->compares_profiles = has_profiles(replay->results);
        return NULL;
    }
    if (old_is_recording != new_is_recording) {
        const char *recording = old_is_recording ? old : new, *other = old_is_recording ? new : old;

        if (access(other, R_OK))
            return error_errno(PERFRIG_BAD_INPUT, errno, "cannot read %s", other);
        return error_at(
            error_remedy(
                error_new(PERFRIG_BAD_INPUT, "this is a perf.data recording, and %s is not", other),
                "give two of a kind; `perfrig report %s -o json:FILE -s sink.json.profile=yes` "
                "makes results of it",
                recording),
            recording);
    }
    replay->compared[0] = old;
    TRY_ALLOC(replay->compared[1] =
                  strcmp(old, new) ? new : arena_printf(&replay->arena, "%s (again)", new));
    return open_input(replay, old) ?: open_input(replay, new);
}

static struct perfrig_error *open_inputs(struct replay *replay)
{
    const struct replay_request *request = &replay->request;
    string_list paths = request->paths;

    if (request->kind == REPLAY_COMPARE) {
        TRY(open_compared(replay, paths.items[0], paths.items[1]));
    } else if (request->kind == REPLAY_MERGE) {
        replay->merge = (struct merge){.arena = &replay->arena, .notices = request->notices};
        TRY(merge_load(&replay->merge, &paths));
        replay->results = replay->merge.files.items[0].results; /* for its job, until the join */
    } else {
        VEC_FOREACH (path, &paths)
            TRY(open_input(replay, *path));
    }
    return NULL;
}

static struct perfrig_error *load_job(struct replay *replay)
{
    struct job_request *job = &replay->request.job;
    bool has_samples =
        !replay->results && !perf_data_description(replay->recordings.items[0])->has_counts;

    job->is_replay = true;
    if (replay->request.adds_default_sink)
        job->default_sink = has_samples ? replay->compared[0] ? "diff" : "hotspots" : "table";
    if (replay->request.adds_default_sink && replay->compares_profiles && !job->outputs.count)
        job->sampling_sink = "diff";
    if (replay->results)
        TRY(results_fill_request(&replay->arena, replay->results,
                                 replay->request.kind == REPLAY_COMPARE, job));
    TRY(job_load(job, replay->request.notices, &replay->job));
    /* A report sums a recording's repeats, and their profile would pass for that of one. */
    if (replay->request.kind == REPLAY_REPORT && !replay->results)
        replay->job->spares_profiles =
            replay->has_large_input ||
            perf_data_description(replay->recordings.items[0])->runs.count > 1;
    VEC_FOREACH (check, &replay->job->checks)
        if (replay->compared[0] && !check->assertion)
            check->baseline = replay->compared[0];
    return NULL;
}

static struct perfrig_error *set_up(struct replay *replay)
{
    const struct replay_request *request = &replay->request;

    TRY(open_inputs(replay));
    if (request->kind != REPLAY_WALK)
        TRY(load_job(replay));
    /* Even a walk has backends, which name the events that an old file does not. */
    TRY(machine_open(NULL, &replay->machine));
    TRY(registry_open(&(struct services){replay->job, replay->machine, request->notices, NULL},
                      &replay->registry));
    if (request->kind == REPLAY_WALK)
        return NULL;
    VEC_FOREACH (path, &request->paths)
        TRY(registry_protect_input(replay->registry, strcmp(*path, "-") ? *path : "/dev/stdin"));
    TRY(stream_open(replay->registry, &replay->stream));
    if (request->kind == REPLAY_COMPARE && replay->results)
        stream_compare_with(replay->stream, request->paths.items[0]);
    if (request->kind == REPLAY_MERGE)
        TRY(merge_join(&replay->merge, replay->job, &replay->results));
    return NULL;
}

struct perfrig_error *replay_open(const struct replay_request *request, struct replay **replay)
{
    TRY_ALLOC(*replay = calloc(1, sizeof(**replay)));
    (*replay)->request = *request;

    struct perfrig_error *error = set_up(*replay);
    if (error) {
        replay_close(*replay);
        *replay = NULL;
    }
    return error;
}

void replay_close(struct replay *replay)
{
    if (!replay)
        return;
    stream_close(replay->stream);
    VEC_FOREACH (recording, &replay->recordings)
        perf_data_close(*recording);
    registry_close(replay->registry);
    machine_close(replay->machine);
    job_free(replay->job);
    arena_free(&replay->arena);
    free(replay);
}

struct perfrig_error *replay_run(struct replay *replay)
{
    if (replay->results)
        return results_replay(replay->results, replay->stream);
    return recordings_replay(&replay->recordings, replay->registry, replay->stream,
                             replay->compared[0] ? replay->compared : NULL);
}

const struct perfrig_results *replay_results(const struct replay *replay)
{
    return stream_results(replay->stream);
}

struct perfrig_error *replay_walk(struct replay *replay, uint32_t needs, record_visit_fn visit,
                                  void *context)
{
    struct perf_data *data = replay->recordings.items[0];

    if (perf_data_description(data)->has_counts)
        return error_at(
            error_remedy(error_new(PERFRIG_BAD_INPUT,
                                   "this holds the counts of `perf stat record`, and no samples"),
                         "read it with `perfrig report`"),
            perf_data_description(data)->name);
    TRY(perf_data_start(data, replay->registry, needs));
    return perf_data_walk(data, visit, context);
}

struct perf_data *replay_recording(const struct replay *replay)
{
    return replay->recordings.items[0];
}
