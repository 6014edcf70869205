/* Sampling policies, and the groups that follow them. */
#include <perfrig/sample.h>

#include "job/steps.h"
#include "lib/clock.h"

#define TRIGGER_INTERVAL_NS (100 * NS_PER_MS)
#define LARGEST_STACK (64 << 10)

static struct perfrig_error *check_policy(const struct section *section,
                                          const struct job_sampling *policy)
{
    const uint64_t weights = PERFRIG_FIELD_WEIGHT | PERFRIG_FIELD_WEIGHT_STRUCT;

    if ((policy->fields & weights) == weights)
        return error_at(
            error_remedy(bad_input("a sample cannot hold both weight and weight_struct"),
                         "keep weight_struct, which includes the weight"),
            section_place(section, "fields"));
    if ((policy->fields & PERFRIG_FIELD_CALLCHAIN) && policy->callchain == CALLCHAIN_NONE)
        return error_at(bad_input("'callchain = none' contradicts the field callchain"),
                        section_place(section, "callchain"));
    if ((section_get(section, "stack") && !policy->stack_bytes) ||
        policy->stack_bytes > LARGEST_STACK)
        return error_at(bad_input("'stack' must be above 0 and at most 64K, the kernel's limit"),
                        section_place(section, "stack"));
    if (section_get(section, "stack") && policy->callchain != CALLCHAIN_DWARF &&
        policy->callchain != CALLCHAIN_AUTO && !(policy->fields & PERFRIG_FIELD_STACK_USER))
        return error_at(error_remedy(bad_input("'stack' has no effect, since no stack is copied"),
                                     "add callchain = dwarf"),
                        section_place(section, "stack"));
    if (policy->trigger && !policy->overwrite)
        return error_at(
            error_remedy(bad_input("'trigger' dumps a flight recorder, and this is none"),
                         "add mode = overwrite"),
            section_place(section, "trigger"));
    if (section_get(section, "holdoff") && !policy->trigger)
        return error_at(bad_input("'holdoff' has no effect without 'trigger'"),
                        section_place(section, "holdoff"));
    return NULL;
}

static struct perfrig_error *read_policy(struct builder *builder, const struct section *section,
                                         struct job_sampling *policy)
{
    *policy = (struct job_sampling){.place = section->place, .name = section->name};
    TRY(builder_read(builder, section, policy));
    if ((policy->fields & PERFRIG_FIELD_CALLCHAIN) && !section_get(section, "callchain"))
        policy->callchain = CALLCHAIN_FP;
    policy->has_callchain = section_get(section, "callchain") || policy->callchain;
    if (policy->trigger && !builder->job->run.interval_ns)
        builder->job->run.interval_ns = TRIGGER_INTERVAL_NS;
    return check_policy(section, policy);
}

struct perfrig_error *build_policies(struct builder *builder)
{
    SECTION_FOREACH (section, builder->document, KIND_SAMPLING) {
        struct job_sampling policy;

        TRY(read_policy(builder, section, &policy));
        TRY_ALLOC(VEC_PUSH(builder->arena, &builder->policies, policy));
    }
    return NULL;
}

struct perfrig_error *find_policy(struct builder *builder, const char *name,
                                  const struct job_sampling **policy)
{
    struct spelling spelling = {.word = name};

    VEC_FOREACH (each, &builder->policies) {
        *policy = each;
        if (!strcmp(each->name, name))
            return NULL;
    }
    VEC_FOREACH (each, &builder->policies)
        spelling_offer(&spelling, each->name);
    return text_suggest(bad_input("there is no [sampling %s]", name), &spelling);
}

static bool asks_for_leader_sampling(const struct job_group *group)
{
    VEC_FOREACH (event, &group->events)
        VEC_FOREACH (spec, &event->alternatives)
            if (spec->modifiers & SPEC_SAMPLE_READ)
                return true;
    return false;
}

static const struct job_sampling *first_unused(const struct builder *builder)
{
    VEC_FOREACH (policy, &builder->policies) {
        bool is_used = false;

        VEC_FOREACH (group, &builder->job->groups)
            is_used |= group->sampling == policy;
        if (!is_used)
            return policy;
    }
    return NULL;
}

static struct perfrig_error *default_policy(struct builder *builder, const char *place,
                                            const struct job_sampling **policy)
{
    struct section empty = {.kind = KIND_SAMPLING, .name = "leader", .place = place};
    struct job_sampling *made = ARENA_NEW(builder->arena, struct job_sampling);

    TRY_ALLOC(*policy = made);
    return read_policy(builder, &empty, made);
}

/* A policy that no group names goes to the groups with :S or, if there are none, to those of -e. */
struct perfrig_error *assign_policies(struct builder *builder)
{
    const struct job_sampling *spare = first_unused(builder);
    bool is_taken = false;

    VEC_FOREACH (group, &builder->job->groups) {
        if (!asks_for_leader_sampling(group))
            continue;
        if (!group->sampling && !spare)
            TRY(default_policy(builder, group->place, &spare));
        is_taken |= !group->sampling;
        if (!group->sampling)
            group->sampling = spare;
        if (group->sampling->by_each)
            return error_at(
                bad_input("the modifier S, which samples by the leader, contradicts 'by = each'"),
                group->place);
    }
    VEC_FOREACH (group, &builder->job->groups)
        if (!is_taken && !group->sampling && !strcmp(group->place, "-e"))
            group->sampling = spare;
    if (!(spare = first_unused(builder)))
        return NULL;
    return error_at(
        error_remedy(bad_input("no group uses [sampling %s]", spare->name),
                     "add 'sampling = %s' to a [group], or give the events to sample with -e",
                     spare->name),
        spare->place);
}
