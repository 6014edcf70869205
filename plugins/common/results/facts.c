#include "common/results/facts.h"

#include <math.h>

#include "lib/human.h"

struct usage usage_of(const struct perfrig_run *run)
{
    struct usage usage = {0};

    FOR_EACH_RUN_MEASURE (measure) {
        bool is_known = run_measure_is_known(measure, run);

        if (!is_known && !run_measure_reason(measure, run))
            continue;
        usage.counts[usage.count++] = (struct perfrig_count){
            .name = measure->name,
            .event = measure->name,
            .group = "",
            .scope = "total",
            .unit = measure->unit,
            .reason = run_measure_reason(measure, run),
            .value = run_measure_value(measure, run),
            .integer = run_measure_integer(measure, run),
            .status = is_known ? PERFRIG_COUNTED : PERFRIG_NOT_COUNTED,
            .flags = is_known ? PERFRIG_COUNT_INTEGER : 0,
        };
    }
    return usage;
}

bool count_has_value(const struct perfrig_count *count)
{
    return !count->reason && isfinite(count->value);
}

void add_count_value(struct buffer *text, const struct perfrig_count *count)
{
    if (count->flags & PERFRIG_COUNT_INTEGER)
        buffer_u64(text, count->integer);
    else
        buffer_real(text, count->value);
}

const char *count_shown_name(const struct perfrig_count *count)
{
    size_t length = strlen(count->name);

    if (strncmp(count->event, count->name, length) != 0)
        return count->name;
    const char *added = count->event + length;
    /* A spec that has modifiers already, or ends in a slash, takes no colon. */
    bool is_narrowed = !strcmp(added, ":u") || (!strcmp(added, "u") && strpbrk(count->name, ":/"));
    return is_narrowed ? count->event : count->name;
}

bool scope_is_total(const char *scope)
{
    return !strcmp(scope, "total");
}

size_t workload_repeats(const struct perfrig_workload *workload)
{
    return workload->merged_count ? workload->merged_count : workload->run_count;
}

bool run_went_wrong(const struct perfrig_run *run)
{
    return run->flags & (PERFRIG_RUN_FAILED | PERFRIG_RUN_TIMED_OUT | PERFRIG_RUN_INTERRUPTED);
}

/* In incomplete results, a sum may lack a rank, and a recording some of its records. */
static const char *workload_defect(const struct perfrig_results *results,
                                   const struct perfrig_workload *workload)
{
    for (size_t i = 0; i < workload->run_count; i++) {
        const struct perfrig_run *run = workload->runs[i];

        if (run_went_wrong(run))
            return run->flags & PERFRIG_RUN_INTERRUPTED ? "a run was interrupted" : "a run failed";
        if (!results->complete &&
            (workload->merged_count || !(run->flags & PERFRIG_RUN_HAS_WALL_TIME)))
            return "part of its input is missing or damaged";
    }
    return NULL;
}

bool workload_may_be_published(const struct perfrig_host *host,
                               const struct perfrig_results *results,
                               const struct perfrig_workload *workload)
{
    const char *defect = workload_defect(results, workload);

    if (defect)
        host->warn(host, "workload '%s' is left out of the benchmark figures: %s", workload->label,
                   defect);
    else if (!results->complete && workload->run_count)
        host->warn(host, "the job ended early, so the figures of '%s' rest on %zu whole %s",
                   workload->label, workload->run_count, workload->run_count > 1 ? "runs" : "run");
    return !defect;
}

void add_run_fault(struct buffer *text, const struct perfrig_run *run)
{
    if (run->flags & PERFRIG_RUN_TIMED_OUT)
        buffer_puts(text, "timed out");
    else if (run->flags & PERFRIG_RUN_INTERRUPTED)
        buffer_puts(text, "was interrupted");
    else if (run->signal)
        buffer_printf(text, "was killed by signal %d (%s)", run->signal, strsignal(run->signal));
    else if (!(run->flags & PERFRIG_RUN_HAS_EXIT_STATUS))
        buffer_puts(text, "failed");
    else if (!(run->flags & PERFRIG_RUN_HAS_WALL_TIME))
        buffer_puts(text, "could not be started");
    else
        buffer_printf(text, "exited with status %d", run->exit_status);
}

void add_run_name(struct buffer *text, const struct perfrig_results *results,
                  const struct perfrig_workload *workload, const struct perfrig_run *run)
{
    size_t start = text->length;

    if (results->workload_count > 1)
        buffer_puts(text, workload->label);
    if (workload_repeats(workload) > 1)
        buffer_printf(text, "%srun %lu", text->length > start ? ", " : "", run->repeat + 1UL);
    if (run->rank >= 0)
        buffer_printf(text, "%srank %d", text->length > start ? ", " : "", run->rank);
    if (text->length == start)
        buffer_puts(text, *workload->command ? "the workload" : "the run");
}

bool workload_samples(const struct perfrig_workload *workload, struct perfrig_sample_totals *sum)
{
    bool is_sampled = false;

    *sum = (struct perfrig_sample_totals){.has_truncated_stacks = true};
    for (size_t i = 0; i < workload->run_count; i++) {
        const struct perfrig_sample_totals *samples = workload->runs[i]->samples;

        if (!samples)
            continue;
        sum->count += samples->count;
        sum->lost += samples->lost;
        sum->throttled += samples->throttled;
        sum->unknown_records += samples->unknown_records;
        sum->truncated_stacks += samples->truncated_stacks;
        sum->has_truncated_stacks &= samples->has_truncated_stacks;
        is_sampled = true;
    }
    return is_sampled;
}

void add_sample_totals(struct buffer *text, const struct perfrig_sample_totals *totals)
{
    double lost = (double)totals->lost;

    buffer_printf(text, "%s sample%s", human_count(totals->count).text,
                  totals->count == 1 ? "" : "s");
    if (totals->lost)
        buffer_printf(text, ", %s lost (%s)", human_count(totals->lost).text,
                      human_share(lost / (lost + (double)totals->count)).text);
    else
        buffer_puts(text, ", none lost");
    if (totals->throttled)
        buffer_printf(text, ", throttled %s time%s", human_count(totals->throttled).text,
                      totals->throttled == 1 ? "" : "s");
    if (totals->has_truncated_stacks && totals->truncated_stacks)
        buffer_printf(text, ", %s with a truncated stack",
                      human_count(totals->truncated_stacks).text);
    if (totals->unknown_records)
        buffer_printf(text, ", %s skipped as records that cannot be read",
                      human_count(totals->unknown_records).text);
}

struct perfrig_error *open_stateless(const struct perfrig_host *host, void **self)
{
    *self = (void *)host;
    return NULL;
}

const char *plain_command(const struct perfrig_results *results,
                          const struct perfrig_workload *workload)
{
    for (size_t i = 0; i < results->section_count; i++) {
        const struct perfrig_section *section = results->job[i];

        if (strcmp(section->kind, "workload") != 0 || strcmp(section->name, workload->name) != 0)
            continue;
        for (size_t k = 0; k < section->key_count; k++)
            if (strcmp(section->keys[k]->key, "command") != 0 &&
                strcmp(section->keys[k]->key, "example") != 0)
                return NULL;
    }
    return strstr(workload->command, "${") ? NULL : workload->command;
}
