/* Takes live or replayed data; adds metrics, summaries and checks; feeds the sinks. */
#ifndef CORE_STREAM_STREAM_H
#define CORE_STREAM_STREAM_H

#include "plugin/registry.h"
#include "stream/analysis/checks.h"

/*
 * One thread at a time may use a stream. A sink that fails is reported through the notices and
 * dropped, so errors returned here are the stream's own.
 */
struct stream;

/* Opens the job's sinks, without touching their files. */
struct perfrig_error *stream_open(struct registry *registry, struct stream **stream);
/* The same, but its runs get profiles even if no sink or check needs them. */
struct perfrig_error *stream_open_for_profiles(struct registry *registry, struct stream **stream);
void stream_close(struct stream *stream);
/* What any sink needs: enum perfrig_need. */
uint32_t stream_needs(const struct stream *stream);

/* Before stream_begin: true if a sink needs standard output for itself. */
bool stream_takes_stdout(const struct stream *stream);

/* Before stream_begin: this results file is the baseline of every comparison and ratio. */
void stream_compare_with(struct stream *stream, const char *path);

/*
 * Loads the baselines and opens the outputs; an error here means that nothing should be run. Of
 * the outline it copies the origin, job, seed, warnings, the workloads without their runs and
 * summaries, and any checks, which then stand in for the job's checks of the same name.
 */
struct perfrig_error *stream_begin(struct stream *stream, const struct perfrig_results *outline);
/* The run has its workload (a label), hostname, repeat and rank. recording may be NULL. */
struct perfrig_error *stream_begin_run(struct stream *stream, const struct perfrig_run *run,
                                       const struct perfrig_recording *recording);
/*
 * For the rest of this run, sinks that can take the kernel's bytes get those alone. Returns what
 * the others still need.
 */
uint32_t stream_use_raw(struct stream *stream);
/* Adds the metrics, unless the interval brings saved ones. Nothing of it is kept. */
struct perfrig_error *stream_interval(struct stream *stream,
                                      const struct perfrig_interval *interval);
/* These two enclose a dump's samples. A sink with %n in its path gets a finished file for it. */
void stream_dump(struct stream *stream, const struct perfrig_dump *dump);
void stream_end_dump(struct stream *stream);
void stream_samples(struct stream *stream, const struct perfrig_sample *const *samples,
                    size_t count);
void stream_records(struct stream *stream, const struct perfrig_record *const *records,
                    size_t count);
void stream_raw(struct stream *stream, const void *bytes, size_t size);
/* Every ring has been read once more. */
void stream_end_round(struct stream *stream);
/* Makes what stream sinks have written readable. Intervals, rounds, dumps and runs end with this.
 */
void stream_flush(struct stream *stream);
/* Once all records have come. *time is NULL unless waits were followed, with no gap. */
struct perfrig_error *stream_finish_waits(struct stream *stream, const struct perfrig_time **time);
/* Copies the run, and adds the job's metrics that it does not bring (as it brings `extract`s). */
struct perfrig_error *stream_end_run(struct stream *stream, const struct perfrig_run *run);
/* For `repeat = auto`, after each round of all workloads: is every check decided? */
struct perfrig_error *stream_is_decided(struct stream *stream, bool *decided);
/* True once such a look has seen a check fail that will ask for profiling rounds. */
bool stream_expects_profiling(const struct stream *stream);
/* False once every sink has failed: there is then nobody to measure for. */
bool stream_has_sinks(const struct stream *stream);
/* For a job that measured nothing: drops the sinks that would replace earlier results. */
void stream_spare_files(struct stream *stream);

/* After the last run: summarises and judges, unless that is done. */
struct perfrig_error *stream_judge(struct stream *stream, const unexplained_list **unexplained);
/* Give one of those checks its causes, from the runs of another stream; or say why it has none. */
struct perfrig_error *stream_explain(struct stream *stream, struct perfrig_check *check,
                                     const struct perfrig_workload *baseline,
                                     const struct perfrig_workload *workload);
struct perfrig_error *stream_excuse(struct stream *stream, struct perfrig_check *check,
                                    const char *note);
/* Judges if need be (failures go to the notices), and finishes the sinks. */
struct perfrig_error *stream_end(struct stream *stream, bool complete);
/* Whole after stream_end; they last as long as the stream. */
const struct perfrig_results *stream_results(const struct stream *stream);

#endif
