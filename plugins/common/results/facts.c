#include "common/results/facts.h"

#include <math.h>
#include <strings.h>

#include "common/render/human.h"

static void add_usage(struct usage *usage, const char *name, const char *unit, uint64_t value)
{
    usage->counts[usage->count++] = (struct perfrig_count){
        .name = name,
        .event = name,
        .group = "",
        .scope = "total",
        .unit = unit,
        .value = (double)value,
        .integer = value,
        .flags = PERFRIG_COUNT_INTEGER,
    };
}

struct usage usage_of(const struct perfrig_run *run)
{
    struct usage usage = {0};

    if (run->flags & PERFRIG_RUN_HAS_WALL_TIME)
        add_usage(&usage, "wall_time", "ns", run->wall_ns);
    if (run->flags & PERFRIG_RUN_HAS_USAGE) {
        add_usage(&usage, "user_time", "ns", run->user_ns);
        add_usage(&usage, "system_time", "ns", run->system_ns);
        add_usage(&usage, "max_rss", "bytes", run->max_rss_bytes);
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

const char *job_setting(const struct perfrig_results *results, const char *kind, const char *key)
{
    const char *value = NULL;

    for (size_t i = 0; i < results->section_count && !value; i++) {
        const struct perfrig_section *section = results->job[i];

        for (size_t k = 0; k < section->key_count && !strcasecmp(section->kind, kind); k++)
            if (!strcasecmp(section->keys[k]->key, key))
                value = section->keys[k]->value;
    }
    return value;
}

size_t workload_repeats(const struct perfrig_workload *workload)
{
    return workload->merged_count ? workload->merged_count : workload->run_count;
}

bool run_went_wrong(const struct perfrig_run *run)
{
    return run->flags & (PERFRIG_RUN_FAILED | PERFRIG_RUN_TIMED_OUT | PERFRIG_RUN_INTERRUPTED);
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

    *sum = (struct perfrig_sample_totals){0};
    for (size_t i = 0; i < workload->run_count; i++) {
        const struct perfrig_sample_totals *samples = workload->runs[i]->samples;

        if (!samples)
            continue;
        sum->count += samples->count;
        sum->lost += samples->lost;
        sum->throttled += samples->throttled;
        sum->unknown_records += samples->unknown_records;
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
    if (totals->unknown_records)
        buffer_printf(text, ", %s skipped as records that cannot be read",
                      human_count(totals->unknown_records).text);
}

struct perfrig_error *open_stateless(const struct perfrig_host *host, void **self)
{
    *self = (void *)host;
    return NULL;
}
