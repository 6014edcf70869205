#include <inttypes.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/plan_view.h"
#include "measure/counters/counter_totals.h"

/* Gives up the object at the first value that could not be made or added. */
static json_t *with(json_t *object, const char *key, json_t *value)
{
    if (!json_object_set_new(object, key, value))
        return object;
    json_decref(object);
    return NULL;
}

static json_t *followed_by(json_t *array, json_t *value)
{
    if (!json_array_append_new(array, value))
        return array;
    json_decref(array);
    return NULL;
}

static json_t *with_number(json_t *object, const char *key, uint64_t value)
{
    return value ? with(object, key, json_integer((json_int_t)value)) : object;
}

static json_t *with_text(json_t *object, const char *key, const char *text)
{
    return text ? with(object, key, json_string(text)) : object;
}

static json_t *with_flags(json_t *object, uint64_t flags)
{
    /* In the order of their bits; precise_ip takes two. */
    static const char *const names[] = {
        "disabled",
        "inherit",
        "pinned",
        "exclusive",
        "exclude_user",
        "exclude_kernel",
        "exclude_hv",
        "exclude_idle",
        "mmap",
        "comm",
        "freq",
        "inherit_stat",
        "enable_on_exec",
        "task",
        "watermark",
        NULL,
        NULL,
        "mmap_data",
        "sample_id_all",
        "exclude_host",
        "exclude_guest",
        "exclude_callchain_kernel",
        "exclude_callchain_user",
        "mmap2",
        "comm_exec",
        "use_clockid",
        "context_switch",
        "write_backward",
        "namespaces",
        "ksymbol",
        "bpf_event",
        "aux_output",
        "cgroup",
        "text_poke",
        "build_id",
    };

    for (size_t bit = 0; bit < ARRAY_LENGTH(names); bit++)
        if (names[bit])
            object = with_number(object, names[bit], flags >> bit & 1);
    return with_number(object, "precise_ip",
                       (flags & PERFRIG_ATTR_PRECISE_MASK) >> PERFRIG_ATTR_PRECISE_SHIFT);
}

json_t *plan_attr_json(const struct perfrig_attr *attr)
{
    const struct {
        const char *name;
        uint64_t value;
    } configs[] = {{"config", attr->config},
                   {"config1", attr->config1},
                   {"config2", attr->config2},
                   {"config3", attr->config3},
                   {"config4", attr->config4}},
      numbers[] = {
          {attr->flags & PERFRIG_ATTR_FREQ ? "sample_freq" : "sample_period", attr->sample_period},
          {"sample_type", attr->sample_type},
          {"read_format", attr->read_format},
          {"wakeup_events", attr->wakeup_events},
          {"bp_type", attr->bp_type},
          {"branch_sample_type", attr->branch_sample_type},
          {"sample_regs_user", attr->sample_regs_user},
          {"sample_stack_user", attr->sample_stack_user},
          {"clockid", (uint64_t)attr->clockid},
          {"sample_regs_intr", attr->sample_regs_intr},
          {"sample_max_stack", attr->sample_max_stack},
      };
    json_t *object = with(json_object(), "type", json_integer(attr->type));

    for (size_t i = 0; i < ARRAY_LENGTH(configs); i++)
        if (i == 0 || configs[i].value)
            object = with(object, configs[i].name, json_sprintf("0x%" PRIx64, configs[i].value));
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
        object = with_number(object, numbers[i].name, numbers[i].value);
    return with_flags(object, attr->flags);
}

/* As for perf_event_open, -1 is whichever CPU the task runs on. */
static json_t *cpus_json(const struct plan_entry *entry)
{
    json_t *cpus = json_array();

    CPUSET_FOREACH (cpu, &entry->cpus)
        cpus = followed_by(cpus, json_integer(cpu));
    return entry->group && entry->group->reach == REACH_TASK ? followed_by(cpus, json_integer(-1))
                                                             : cpus;
}

static json_t *entry_json(const struct plan_entry *entry)
{
    const struct plan_event *event = entry->event;
    const struct perfrig_event *traits = &event->resolution.event;
    json_t *object = json_pack(
        "{ss ss ss ss ss sb so sf ss}", "name", event->name, "event", event->measured, "group",
        event->group ? event->group->name : "", "kind", plan_entry_kind(entry), "pmu",
        entry->source->instance, "leader",
        entry->group && entry->member == entry->group->members.items, "cpus", cpus_json(entry),
        "scale", traits->scale * entry->source->weight, "unit", traits->unit);

    if (entry->member) {
        object = with(object, "kernel_group", json_integer((json_int_t)entry->group_number));
        object = with(object, "attr", plan_attr_json(&entry->member->attr));
        object = with_number(object, "buffer_bytes", entry->group->ring_bytes);
    }
    if (event->is_machine_wide)
        object = with(object, "machine_wide", json_true());
    if (plan_event_has(event, PERFRIG_EVENT_GAUGE))
        object = with(object, "gauge", json_true());
    object = with_number(object, "width_bits", traits->width < 64 ? traits->width : 0);
    object = with_number(object, "read_every_ns", counter_totals_read_period(traits));
    object = with_text(object, "how", traits->how && *traits->how ? traits->how : NULL);
    object = with_text(object, "passed_over_reason", event->passed_over);
    return with_text(object, "added_reason", entry->purpose);
}

static json_t *metric_json(const struct plan_metric *metric)
{
    json_t *groups = json_array();

    VEC_FOREACH (group, &metric->groups)
        groups = followed_by(groups, json_string(*group));
    return json_pack("{ss ss so}", "name", metric->name, "expr", metric->text, "groups", groups);
}

struct perfrig_error *plan_print_json(const struct plan_view *view)
{
    json_t *metrics = json_array();
    json_t *events = json_array();
    json_t *unsupported = json_array();

    VEC_FOREACH (entry, &view->entries)
        events = followed_by(events, entry_json(entry));
    VEC_FOREACH (metric, &view->metrics)
        metrics = followed_by(metrics, metric_json(metric));
    VEC_FOREACH (item, &view->plan->events) {
        const struct plan_event *event = *item;

        if (event->is_unsupported)
            unsupported =
                followed_by(unsupported, json_pack("{ss ss ss ss?}", "name", event->name, "group",
                                                   event->group->name, "reason", event->passed_over,
                                                   "remedy", event->remedy));
    }
    return cli_put_json(json_pack("{ss si so so so}", "format", "perfrig-plan", "version", 1,
                                  "events", events, "unsupported", unsupported, "metrics",
                                  metrics));
}
