/* One repetition of one workload. */
#ifndef CORE_MEASURE_RUN_H
#define CORE_MEASURE_RUN_H

#include "measure/regions/region.h"
#include "process/capture.h"
#include "process/child.h"
#include "process/helpers.h"
#include "stream/stream.h"

/* A workload's commands, made once for all its runs. */
struct commands {
    const struct job_workload *workload; /* NULL if the job has none */
    const char *label;
    const char *title; /* for messages: "workload main" */
    struct launch main;
    struct launch prepare;
};

/* What all runs of a job share. */
struct rig {
    const struct job *job;
    struct notices *notices;
    struct planner *planner;
    const struct plan *plan;
    struct stream *stream;
    struct control_input input;
    struct child child;
    struct helpers helpers;
    int target_exit_fd; /* readable once the process that the job names has ended; or -1 */
    struct input_replay stdin_replay;
    struct capture capture;
    struct region_link region_link;
    struct perfrig_origin origin;
    struct perfrig_results outline;
    bool has_begun; /* outputs are touched only once something is about to be measured */
};

struct run {
    struct rig *rig;
    const struct commands *commands;
    bool is_warm_up;
    struct arena arena;
    struct perfrig_run result;
    count_list *counts; /* for each of the plan's events */
    metric_list extracted;
    struct region_findings regions;
    bool needs_region_pass; /* the last pass found regions, and left some of their groups out */
    bool has_begun;         /* the sinks know of it */
    bool could_not_start;
};

/* Runs all its passes and, unless it is a warm-up, gives the result to the stream. */
struct perfrig_error *run_measure(struct run *run);

/* For the passes, each of which runs the workload anew: runs its `prepare`. */
struct perfrig_error *run_prepare(struct run *run);
/* For the passes: tells the sinks that the run begins, if they do not know yet. */
struct perfrig_error *run_begin(struct run *run, const struct perfrig_recording *recording);
/* For the passes: a workload that has never started must not cost the results of an earlier job. */
void run_spare_files(const struct run *run);
/* For the passes: reports the workload's failure, and marks the run. */
void run_fail(struct run *run, struct perfrig_error *error);

/*
 * Runs the workload, or waits, under the counters of one pass. With the number of passes added to
 * its number, only the workload's regions count.
 */
struct perfrig_error *pass_measure(struct run *run, size_t number);
/* Runs the workload once more for the wrapped events of that event's backend. */
struct perfrig_error *wrapped_measure(struct run *run, const struct plan_event *first);

#endif
