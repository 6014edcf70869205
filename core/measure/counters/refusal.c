#include "measure/counters/refusal.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/resource.h>

#define MAX_RATE_FILE "/proc/sys/kernel/perf_event_max_sample_rate"
#define USE_MOST_PRECISE "use precise = max, or the modifier P, for the best that it can do"

/* Alone, because flags that must match the leader's would otherwise be refused for that. */
static int try_alone(const struct refusal *refusal, const struct perfrig_attr *attr)
{
    struct perf_place alone = refusal->place;

    alone.group_fd = -1;
    return perf_try(attr, alone);
}

/* Whether the kernel knows a feature, asked with an event that it always has. */
static bool kernel_takes(uint64_t flags, uint64_t sample_type, uint64_t read_format)
{
    const struct perfrig_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .flags = flags | PERFRIG_ATTR_DISABLED | PERFRIG_ATTR_EXCLUDE_KERNEL,
        .sample_type = sample_type,
        .read_format = read_format,
    };

    return perf_try(&attr, (struct perf_place){0, -1, -1, false}) != EINVAL;
}

static enum plan_lack find_newer_feature(const struct perfrig_attr *attr)
{
    if ((attr->read_format & PERFRIG_READ_LOST) && !kernel_takes(0, 0, PERFRIG_READ_LOST))
        return LACKS_LOST_FORMAT;
    if ((attr->flags & PERFRIG_ATTR_BUILD_ID) && !kernel_takes(PERFRIG_ATTR_BUILD_ID, 0, 0))
        return LACKS_BUILD_IDS;
    if ((attr->flags & PERFRIG_ATTR_INHERIT) && (attr->sample_type & PERFRIG_FIELD_READ) &&
        !kernel_takes(PERFRIG_ATTR_INHERIT, PERFRIG_FIELD_READ | PERFRIG_FIELD_TID, 0))
        return LACKS_INHERITED_READS;
    return 0;
}

/* Capabilities can look sufficient and not be, as in a user namespace. */
static bool minds_kernel_mode(const struct refusal *refusal)
{
    struct perfrig_attr attr = *refusal->attr;

    if (!plan_group_follows_tasks(refusal->group) || (attr.flags & PERFRIG_ATTR_EXCLUDE_KERNEL))
        return false;
    attr.flags |= PERFRIG_ATTR_EXCLUDE_KERNEL | PERFRIG_ATTR_EXCLUDE_CALLCHAIN_KERNEL;
    return try_alone(refusal, &attr) != EACCES;
}

/* Asks for the source's bare event, with nothing else that could be refused. */
static int try_bare(const struct refusal *refusal, uint64_t flags)
{
    struct perfrig_attr attr = refusal->member->source->attr;

    attr.sample_period = 0;
    attr.flags =
        flags | PERFRIG_ATTR_DISABLED |
        (refusal->attr->flags & (PERFRIG_ATTR_EXCLUDE_KERNEL | PERFRIG_ATTR_EXCLUDE_GUEST));
    return try_alone(refusal, &attr);
}

/* Apple's cores cannot count while a virtual machine runs, and must be told not to. */
static bool minds_guest_mode(const struct refusal *refusal)
{
    return try_bare(refusal, 0) == EOPNOTSUPP && !try_bare(refusal, PERFRIG_ATTR_EXCLUDE_GUEST);
}

/*
 * How many members, from `next` to before `end`, the PMU takes without the flags `cleared`. Arm's
 * driver gives a disabled leader no counter when it checks a group, unless an exec is to enable it,
 * so this asks with such a leader.
 */
static size_t count_fitting(const struct plan_member *next, const struct plan_member *end,
                            uint64_t cleared, struct perf_place place)
{
    if (next == end)
        return 0;

    struct perfrig_attr attr = next->attr;
    error_free(backend_before_open(&next->event->resolution, next->source,
                                   place.is_cgroup ? -1 : place.pid, place.cpu, &attr));
    attr.flags &= ~cleared;
    if (place.group_fd < 0)
        attr.flags |= PERFRIG_ATTR_ENABLE_ON_EXEC;

    CLEANUP(close_fd) int fd = perf_open(&attr, place);
    if (place.group_fd < 0)
        place.group_fd = fd;
    return fd < 0 ? 0 : 1 + count_fitting(next + 1, end, cleared, place);
}

/* On AMD a precise event moves to the IBS PMU, where the other members cannot follow it. */
static const struct plan_event *find_precise_obstacle(const struct refusal *refusal)
{
    const struct plan_member *members = refusal->group->members.items, *precise = members;
    struct perf_place fresh = refusal->place;

    while (precise <= refusal->member && !(precise->attr.flags & PERFRIG_ATTR_PRECISE_MASK))
        precise++;
    fresh.group_fd = -1;
    if (refusal->code != EINVAL || refusal->member == members || precise > refusal->member ||
        members + count_fitting(members, refusal->member + 1, PERFRIG_ATTR_PRECISE_MASK, fresh) <=
            refusal->member)
        return NULL;
    return precise->event;
}

/* AMD's driver answers ENOENT for an event that IBS cannot stand in for. */
static const struct plan_event *find_too_precise(const struct refusal *refusal)
{
    const struct plan_event *event = refusal->member->event;

    if (refusal->code != EINVAL && refusal->code != EOPNOTSUPP && refusal->code != ENOENT)
        return NULL;
    if (!event->precise || !plan_event_wants_most_precise(event))
        event = find_precise_obstacle(refusal);
    return event && plan_event_wants_most_precise(event) ? event : NULL;
}

enum plan_lack refusal_find_lack(const struct refusal *refusal, const struct plan_event **event)
{
    enum plan_lack lack = refusal->code == EINVAL ? find_newer_feature(refusal->attr) : 0;
    const struct plan_event *too_precise;

    if (refusal->code == EACCES && minds_kernel_mode(refusal))
        lack = LACKS_KERNEL_MODE;
    if (refusal->code == EOPNOTSUPP && minds_guest_mode(refusal))
        lack = LACKS_GUEST_MODE;
    if (!lack && (too_precise = find_too_precise(refusal))) {
        *event = too_precise;
        lack = LACKS_PRECISION;
    }
    return lack & ~refusal->plan->lacks;
}

/* x86 answers EINVAL for a cache event that its table marks as having no meaning. */
bool refusal_is_absence(const struct refusal *refusal)
{
    return (refusal->code == ENOENT ||
            (refusal->code == EINVAL && refusal->attr->type == PERF_TYPE_HW_CACHE)) &&
           try_bare(refusal, 0) == refusal->code;
}

static struct perfrig_error *explain_denial(const struct refusal *refusal)
{
    const struct perfrig_attr *attr = refusal->attr;
    const struct job_run *run = &refusal->plan->job->run;
    enum machine_access access = ACCESS_USER_MODE;

    if (refusal->code == EPERM && attr->type == PERF_TYPE_TRACEPOINT &&
        (attr->sample_type & PERFRIG_FIELD_RAW))
        access = ACCESS_RAW_TRACEPOINTS;
    else if (!plan_group_follows_tasks(refusal->group))
        access = ACCESS_CPU_WIDE;
    else if (!(attr->flags & PERFRIG_ATTR_EXCLUDE_KERNEL) ||
             (attr->sample_type & PERFRIG_FIELD_PHYS_ADDR))
        access = ACCESS_KERNEL_MODE;
    return machine_explain_denial(refusal->plan->machine, access,
                                  run->target == TARGET_PID ? run->pid : 0, refusal->code);
}

static struct perfrig_error *explain_frequency(const struct refusal *refusal)
{
    const char *limit;

    if (!(refusal->attr->flags & PERFRIG_ATTR_FREQ))
        return NULL;
    TRY(machine_read_file(refusal->plan->machine, MAX_RATE_FILE, &limit));
    if (!limit || refusal->attr->sample_period <= strtoull(limit, NULL, 10))
        return NULL;
    return error_remedy(
        error_new(PERFRIG_UNAVAILABLE, "the kernel allows at most %s samples a second", limit),
        "lower the frequency, or raise kernel.perf_event_max_sample_rate with sysctl");
}

static struct perfrig_error *explain_group(const struct refusal *refusal)
{
    const struct plan_group *group = refusal->group;
    struct perf_place fresh = refusal->place;

    if (refusal->place.group_fd < 0 || try_alone(refusal, refusal->attr))
        return NULL;
    if (find_precise_obstacle(refusal))
        return error_remedy(error_new(PERFRIG_UNAVAILABLE,
                                      "the %s PMU cannot hold the events of group %s together "
                                      "while one samples precisely",
                                      group->instance, group->job->name),
                            USE_MOST_PRECISE);
    fresh.group_fd = -1;
    return error_remedy(error_new(PERFRIG_UNAVAILABLE,
                                  "group %s is too large for the %s PMU: only %zu of its %zu "
                                  "events fit",
                                  group->job->name, group->instance,
                                  count_fitting(group->members.items, refusal->member, 0, fresh),
                                  group->members.count),
                        "split it; with multiplex = passes each part is still counted in full");
}

/* AMD's IBS is as precise as wanted, but on most kernels cannot leave out a mode. */
static struct perfrig_error *explain_precision(const struct refusal *refusal)
{
    struct perfrig_attr attr = *refusal->attr;
    const char *when = "";

    attr.flags &=
        ~(PERFRIG_ATTR_EXCLUDE_USER | PERFRIG_ATTR_EXCLUDE_KERNEL | PERFRIG_ATTR_EXCLUDE_HV);

    int code = try_alone(refusal, &attr);
    if (!code)
        when = " while it leaves out a mode";
    else if (code == EACCES)
        when = " in user mode alone, which is all that you may sample";
    return error_remedy(
        error_new(PERFRIG_UNAVAILABLE, "its PMU cannot sample so precisely%s", when),
        USE_MOST_PRECISE);
}

static struct perfrig_error *explain_counting(const struct refusal *refusal)
{
    struct perfrig_attr attr = *refusal->attr;

    attr.sample_period = 1 << 20;
    if (try_alone(refusal, &attr))
        return NULL;
    return error_remedy(error_new(PERFRIG_UNAVAILABLE, "its PMU only takes samples"),
                        "add the modifier S, or a [sampling] section");
}

/* Finds the part of a sampling policy that the PMU minds, by taking away one after another. */
static struct perfrig_error *explain_policy(const struct refusal *refusal)
{
    struct perfrig_attr attr = *refusal->attr;

    if (!attr.sample_period)
        return try_alone(refusal, &attr) ? explain_counting(refusal) : NULL;
    attr.flags &= ~PERFRIG_ATTR_PRECISE_MASK;
    if (attr.flags != refusal->attr->flags && !try_alone(refusal, &attr))
        return explain_precision(refusal);
    attr.sample_type &= ~PERFRIG_FIELD_BRANCH_STACK;
    attr.branch_sample_type = 0;
    if (attr.sample_type != refusal->attr->sample_type && !try_alone(refusal, &attr))
        return error_remedy(error_new(PERFRIG_UNAVAILABLE, "its PMU cannot record such branches"),
                            "leave out `branches`, and use callchain = fp or dwarf");
    attr.sample_type = PERFRIG_FIELD_IP;
    if (!try_alone(refusal, &attr))
        return error_remedy(
            error_new(PERFRIG_UNAVAILABLE, "the kernel cannot give all of `fields`"),
            "leave out those that are newer than this kernel");
    attr.sample_period = 0;
    attr.flags &= ~PERFRIG_ATTR_FREQ;
    if (!try_alone(refusal, &attr))
        return error_new(PERFRIG_UNAVAILABLE, "its PMU counts it, but cannot sample it like this");
    return NULL;
}

/* On a fresh cgroup2 mount, perf_event reaches new cgroups only once another controller does. */
static struct perfrig_error *explain_cgroup(const struct refusal *refusal)
{
    const struct perf_place whole_cpu = {-1, refusal->place.cpu, -1, false};

    if (!refusal->place.is_cgroup || perf_try(refusal->attr, whole_cpu) == ENOENT)
        return NULL;
    return error_new(PERFRIG_UNAVAILABLE,
                     "the perf_event controller is not active in that cgroup (on cgroup2, enabling "
                     "any controller in the root's cgroup.subtree_control activates it)");
}

static struct perfrig_error *explain_descriptors(int code)
{
    struct rlimit limit = {0};

    if (code == ENFILE)
        return error_remedy(error_errno(PERFRIG_UNAVAILABLE, code, "cannot open every counter"),
                            "raise fs.file-max with sysctl");
    getrlimit(RLIMIT_NOFILE, &limit);
    return error_remedy(error_new(PERFRIG_UNAVAILABLE,
                                  "the job needs more than the limit of %llu open files: one for "
                                  "each event on each thread or CPU",
                                  (unsigned long long)limit.rlim_cur),
                        "raise the hard limit (ulimit -Hn), or count fewer events");
}

struct perfrig_error *refusal_explain(const struct refusal *refusal)
{
    switch (refusal->code == EINVAL && refusal_is_absence(refusal) ? ENOENT : refusal->code) {
    case EACCES:
    case EPERM:
    case ENOSYS:
        return explain_denial(refusal);
    case EMFILE:
    case ENFILE:
        return explain_descriptors(refusal->code);
    case EBUSY:
        return error_new(PERFRIG_UNAVAILABLE, "another program has its PMU to itself");
    case ENOENT:
        TRY(explain_cgroup(refusal));
        TRY(explain_policy(refusal));
        return error_remedy(error_new(PERFRIG_UNAVAILABLE, "this machine has no such counter"),
                            "`perfrig doctor` says what it can measure");
    case EINVAL:
    case E2BIG:
    case ENOSPC:
    case EOPNOTSUPP:
        TRY(explain_frequency(refusal));
        TRY(explain_group(refusal));
        TRY(explain_policy(refusal));
        break;
    default:
        break;
    }
    return error_remedy(error_errno(PERFRIG_UNAVAILABLE, refusal->code, "the kernel refused it"),
                        "`perfrig plan` shows what was asked for");
}
