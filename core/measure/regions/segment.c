/* Offers a pass's groups to the workload's threads. */
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "lib/clock.h"
#include "measure/regions/region.h"

/* Only the pages that are used take memory. */
#define SEGMENT_SIZE (256 << 20)
#define SETTING_SIZE 64
#define NO_SEGMENT (-1)

#define KEPT_FLAGS                                                                                 \
    (PERFRIG_ATTR_EXCLUDE_USER | PERFRIG_ATTR_EXCLUDE_KERNEL | PERFRIG_ATTR_EXCLUDE_HV |           \
     PERFRIG_ATTR_EXCLUDE_IDLE | PERFRIG_ATTR_EXCLUDE_HOST | PERFRIG_ATTR_EXCLUDE_GUEST)

_Static_assert(sizeof(struct perfrig_attr) <= SEGMENT_ATTR_SIZE, "a slot must hold any attr");

/* Always as long, since the size of the environment moves the stack, and with it the results. */
static void point_at(struct region_link *link, int id, uint64_t token)
{
    snprintf(link->setting, SETTING_SIZE, SEGMENT_VARIABLE "=%08x:%016" PRIx64, (unsigned)id,
             token);
}

struct perfrig_error *region_link_open(struct region_link *link)
{
    char *setting =
        mmap(NULL, SETTING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    TRY_ALLOC(setting != MAP_FAILED);
    link->setting = setting;
    point_at(link, NO_SEGMENT, 0);
    return NULL;
}

void region_link_close(struct region_link *link)
{
    if (link->setting)
        munmap(link->setting, SETTING_SIZE);
    link->setting = NULL;
}

const char *region_why_not(const struct plan *plan, const struct plan_event *event)
{
    unsigned width = event->resolution.event.width;

    if (plan_event_is(event, PERFRIG_EVENT_WRAPPED))
        return "its backend counts whole programs, and knows no regions";
    if (plan_event_is(event, PERFRIG_EVENT_POLLED))
        return "it is polled by perfrig, and a region's thread cannot read it";
    if (plan_event_has(event, PERFRIG_EVENT_HOOKED))
        return "its backend takes part in opening it, which a region's thread cannot ask for";
    if (plan_event_takes_waits(event))
        return "it is worked out from the switches of whole threads, and a region is part of one";
    if (event->spec.filter)
        return "it has a filter, which a region's thread cannot set";
    if (event->is_machine_wide || plan->job->run.target != TARGET_WORKLOAD)
        return "it does not count for the workload's threads, and a region is part of one";
    if (plan->job->run.cpus)
        return "the job counts on chosen CPUs, and a region goes wherever its thread does";
    if (plan_event_has(event, PERFRIG_EVENT_GAUGE))
        return "it is a level, which cannot be added up over a region's calls";
    if (width && width < 64)
        return "it could wrap unseen between a region's begin and end";
    return NULL;
}

static bool is_of_use(const struct plan *plan, const struct plan_group *group)
{
    VEC_FOREACH (member, &group->members)
        if (member->event->job && !region_why_not(plan, member->event))
            return group->roles & ROLE_COUNT;
    return false;
}

static struct perfrig_error *choose_groups(struct region_segment *segment, size_t pass,
                                           enum region_share share, struct arena *arena)
{
    size_t members = 0;

    VEC_FOREACH (item, &segment->plan->groups) {
        const struct plan_group *group = *item;

        if (group->pass != pass || !is_of_use(segment->plan, group))
            continue;
        if (share != SHARE_ALL && group->uses_counters != (share == SHARE_WITH_COUNTERS)) {
            segment->has_left_groups |= group->uses_counters;
            continue;
        }

        struct region_group chosen = {
            .plan = group,
            .first_member = members,
            .word = segment_sizes(segment->groups.count, members).reading_words,
            .is_on_some_cpus =
                group->uses_counters && !cpuset_equal(&group->cpus, &segment->plan->cpus)};
        TRY_ALLOC(VEC_PUSH(arena, &segment->groups, chosen));
        members += group->members.count;
    }
    segment->sizes = segment_sizes(segment->groups.count, members);
    segment->header.group_count = (uint32_t)segment->groups.count;
    segment->header.member_count = (uint32_t)members;
    return NULL;
}

static void lay_out(struct region_segment *segment)
{
    struct segment_header *header = &segment->header;
    size_t attrs_offset = sizeof(*header) + segment->groups.count * sizeof(struct segment_group);
    size_t attrs_end = attrs_offset + (size_t)header->member_count * SEGMENT_ATTR_SIZE;

    header->magic = SEGMENT_MAGIC;
    header->token = clock_now_ns() ^ (uint64_t)getpid() << 40;
    header->version = SEGMENT_VERSION;
    header->flags = segment->plan->job->run.per == PER_THREAD ? SEGMENT_PER_THREAD : 0;
    header->groups_offset = sizeof(*header);
    header->attrs_offset = (uint32_t)attrs_offset;
    header->entries_offset = (uint32_t)roundup(attrs_end, 64);
    header->entry_size = (uint32_t)segment_entry_size(segment->sizes);
    header->entry_limit = (SEGMENT_SIZE - header->entries_offset) / header->entry_size;
}

/* What it counts, and nothing of how perfrig samples or follows it. */
static struct perfrig_attr counting_attr(const struct plan_member *member)
{
    struct perfrig_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                .config = PERF_COUNT_SW_DUMMY,
                                .flags = member->attr.flags & KEPT_FLAGS};

    if (!plan_event_has(member->event, PERFRIG_EVENT_HOOKED))
        attr_copy_event(&attr, &member->attr);
    return perf_attr_for_kernel(&attr);
}

static void fill(const struct region_segment *segment)
{
    char *base = (char *)segment->shared;
    struct segment_group *offered = (void *)(base + segment->header.groups_offset);
    char *slot = base + segment->header.attrs_offset;

    *segment->shared = segment->header;
    VEC_FOREACH (group, &segment->groups) {
        /* After a move to another kind of core, reading a register can kill the thread. */
        *offered++ = (struct segment_group){(uint32_t)group->plan->members.count,
                                            group->plan->uses_counters && !group->is_on_some_cpus};
        VEC_FOREACH (member, &group->plan->members) {
            struct perfrig_attr attr = counting_attr(member);

            memcpy(slot, &attr, sizeof(attr));
            slot += SEGMENT_ATTR_SIZE;
        }
    }
}

static int hand_over(int id, uid_t uid)
{
    struct shmid_ds status;

    if (shmctl(id, IPC_STAT, &status))
        return -1;
    status.shm_perm.uid = uid;
    return shmctl(id, IPC_SET, &status);
}

/* Most programs mark no regions, so this is no failure. */
static struct perfrig_error *go_without(const struct plan *plan, int code)
{
    notices_warn(plan->notices,
                 "any regions that the workload marks go unreported: System V shared memory is "
                 "unavailable (%s)",
                 strerror(code));
    return NULL;
}

/* Should this fail, the library writes its complaint to the workload's standard error. */
static int listen_for_complaints(int id, uint64_t token)
{
    struct sockaddr_un address;
    socklen_t length = segment_complaint_address(id, token, &address);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd >= 0 && bind(fd, (const struct sockaddr *)&address, length))
        close_fd(&fd);
    return fd;
}

struct perfrig_error *region_segment_open(struct region_segment *segment, struct region_link *link,
                                          const struct launch *launch, const struct plan *plan,
                                          size_t pass, enum region_share share, struct arena *arena)
{
    *segment = (struct region_segment){.plan = plan, .link = link};
    TRY(choose_groups(segment, pass, share, arena));
    lay_out(segment);

    int id = shmget(IPC_PRIVATE, SEGMENT_SIZE, SHM_NORESERVE | 0600);
    if (id < 0)
        return go_without(plan, errno);

    void *shared = shmat(id, NULL, 0);
    int code = errno;
    /* Linux lets others attach a removed segment, and frees it however perfrig ends. */
    shmctl(id, IPC_RMID, NULL);
    if ((intptr_t)shared == -1)
        return go_without(plan, code);
    segment->shared = shared;
    segment->complaint_fd = listen_for_complaints(id, segment->header.token);
    if (launch->account && hand_over(id, launch->account->uid))
        return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot share memory with user %s",
                           launch->workload->user);
    fill(segment);
    point_at(link, id, segment->header.token);
    return NULL;
}

void region_segment_close(struct region_segment *segment)
{
    if (segment->shared) {
        point_at(segment->link, NO_SEGMENT, 0);
        shmdt(segment->shared);
        close_fd(&segment->complaint_fd);
    }
    *segment = (struct region_segment){0};
}
