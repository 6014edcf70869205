#include <string.h>

#include "cli/cli.h"
#include "cli/plan_view.h"
#include "lib/clock.h"
#include "measure/counters/counter_totals.h"

static PRINTF(1, 2) struct perfrig_error *line(const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    TRY_ALLOC(length >= 0);
    cli_put_text(text, stdout);
    putchar('\n');
    free(text);
    return NULL;
}

static struct perfrig_error *print_target(const struct job *job)
{
    VEC_FOREACH (workload, &job->workloads)
        TRY(line("workload %s: %s", workload->label, workload->command));
    switch (job->run.target) {
    case TARGET_WORKLOAD:
        return line("target: the workload, with its threads and children, from exec");
    case TARGET_PID:
        if (job->run.helper)
            return line("target: helper %s, with its threads and children", job->run.helper);
        return line("target: process %d, with its threads", job->run.pid);
    case TARGET_CGROUP:
        return line("target: cgroup %s", job->run.cgroup);
    default:
        return line("target: the system");
    }
}

static struct perfrig_error *print_attr(const struct perfrig_attr *attr)
{
    LOCAL_BUFFER(text);
    json_t *fields = plan_attr_json(attr);
    const char *key;
    json_t *value;

    TRY_ALLOC(fields);
    json_object_foreach (fields, key, value) {
        bool is_mask = strstr(key, "_type") || strstr(key, "_format") || strstr(key, "_regs");

        if (json_is_string(value))
            buffer_printf(&text, " %s=%s", key, json_string_value(value));
        else if (is_mask)
            buffer_printf(&text, " %s=0x%llx", key, (unsigned long long)json_integer_value(value));
        else
            buffer_printf(&text, " %s=%lld", key, (long long)json_integer_value(value));
    }
    json_decref(fields);
    TRY_ALLOC(!text.failed);
    return line("     %s", text.data);
}

static struct perfrig_error *print_entry(const struct plan_entry *entry)
{
    LOCAL_BUFFER(text);
    const struct perfrig_event *traits = &entry->event->resolution.event;
    double scale = traits->scale * entry->source->weight;

    buffer_printf(&text, "    %s on %s", plan_entry_kind(entry), entry->source->instance);
    if (cpuset_count(&entry->cpus)) {
        buffer_puts(&text, cpuset_count(&entry->cpus) > 1 ? ", CPUs " : ", CPU ");
        cpuset_format(&entry->cpus, &text);
    }
    if (entry->group)
        buffer_printf(&text, ", %s kernel group %zu",
                      entry->member == entry->group->members.items ? "leads" : "in",
                      entry->group_number);
    if (entry->group && entry->group->ring_bytes && entry->member == entry->group->members.items)
        buffer_printf(&text, ", a %s ring of %llu KiB",
                      entry->group->is_backward ? "backward" : "forward",
                      (unsigned long long)entry->group->ring_bytes / 1024);
    if (scale != 1)
        buffer_printf(&text, ", %.10g %s a count", scale, traits->unit);
    TRY_ALLOC(!text.failed);
    TRY(line("%s", text.data));
    return entry->member ? print_attr(&entry->member->attr) : NULL;
}

static struct perfrig_error *print_event(const struct plan_event *event, const char *purpose)
{
    const struct perfrig_event *traits = &event->resolution.event;
    bool is_renamed = !event->is_unsupported && strcmp(event->name, event->measured) != 0;

    TRY(line("  %s%s%s", event->name, is_renamed ? " = " : "", is_renamed ? event->measured : ""));
    if (purpose)
        return line("    added: %s", purpose);
    if (event->is_left_to_another)
        return line("    %s", event->passed_over);
    if (event->passed_over)
        TRY(line("    %s: %s", event->is_unsupported ? "unsupported" : "passed over",
                 event->passed_over));
    if (event->is_unsupported)
        return event->remedy ? line("    %s", event->remedy) : NULL;
    if (event->spec.filter)
        TRY(line("    filter: %s", event->spec.filter));
    if (traits->how && *traits->how)
        TRY(line("    %s", traits->how));
    if (event->is_narrowed)
        TRY(line("    in user mode only: this user may not count the kernel"));
    if (event->is_machine_wide)
        TRY(line("    counts for the whole machine, not just the target"));
    if (counter_totals_read_period(traits))
        TRY(line("    read every %g s, so that no wrap is missed",
                 (double)counter_totals_read_period(traits) / NS_PER_S));
    return NULL;
}

static bool is_optional(const struct job_group *group)
{
    VEC_FOREACH (event, &group->events)
        if (event->required)
            return false;
    return true;
}

static struct perfrig_error *print_metric(const struct plan_metric *metric)
{
    LOCAL_BUFFER(groups);

    VEC_FOREACH (group, &metric->groups)
        buffer_printf(&groups, "%s%s", groups.length ? ", " : "", *group);
    TRY_ALLOC(!groups.failed);
    TRY(line("  %s = %s", metric->name, metric->text));
    return groups.length
               ? line("    from group%s %s", metric->groups.count > 1 ? "s" : "", groups.data)
               : NULL;
}

struct perfrig_error *plan_print_text(const struct plan_view *view)
{
    const struct plan *plan = view->plan;
    const entry_list *entries = &view->entries;
    const struct job_group *group = NULL;
    size_t next = 0;

    TRY(print_target(plan->job));
    VEC_FOREACH (event, &plan->events) {
        if (group != (*event)->group) {
            group = (*event)->group;
            putchar('\n');
            TRY(line("group %s%s%s%s", group->name, is_optional(group) ? " (optional)" : "",
                     group->under ? ", under " : "", group->under ?: ""));
        }
        TRY(print_event(*event, NULL));
        for (; next < entries->count && entries->items[next].event == *event &&
               !entries->items[next].purpose;
             next++)
            TRY(print_entry(&entries->items[next]));
    }
    if (next < entries->count)
        puts("\nadded by the planner");
    for (; next < entries->count; next++) {
        TRY(print_event(entries->items[next].event, entries->items[next].purpose));
        TRY(print_entry(&entries->items[next]));
    }
    if (view->metrics.count)
        puts("\nmetrics");
    VEC_FOREACH (metric, &view->metrics)
        TRY(print_metric(metric));
    return NULL;
}
