/* A thread's own copy of the job's groups. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "group_read.h"

#define HIGH_DESCRIPTOR 256

/* The last quarter of the descriptors is left to the program. */
static bool is_affordable(int fd)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_NOFILE, &limit) || (rlim_t)fd < limit.rlim_cur - limit.rlim_cur / 4;
}

/* Out of the program's way: if it closes ours, its next files do not get their numbers. */
static int move_up(int fd)
{
    int moved = fd < HIGH_DESCRIPTOR ? fcntl(fd, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR) : -1;

    if (moved < 0)
        return fd;

    bool takes_it = is_affordable(moved);
    syscall(SYS_close, takes_it ? fd : moved);
    return takes_it ? moved : fd;
}

static int open_member(struct member *member, const char *wanted, int leader_fd, uint32_t mode,
                       bool maps)
{
    union {
        struct perf_event_attr fields;
        char bytes[SEGMENT_ATTR_SIZE];
    } attr;

    memcpy(attr.bytes, wanted, sizeof(attr.bytes));
    attr.fields.disabled = leader_fd < 0;
    if (maps)
        attr.fields.config1 |= USER_READ_CONFIG1;
    attr.fields.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED |
                              PERF_FORMAT_TOTAL_TIME_RUNNING;
    if (mode == MODE_USER_ONLY)
        attr.fields.exclude_kernel = attr.fields.exclude_hv = 1;

    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader_fd, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return errno;
    member->fd = fd = move_up(fd);

    int code = !is_affordable(fd) ? EMFILE : ioctl(fd, PERF_EVENT_IOC_ID, &member->id) ? errno : 0;
    if (code)
        syscall(SYS_close, fd);
    return code;
}

void perfrig_region_close(struct member *members, size_t count, bool has_mappings)
{
    while (count--) {
        struct member *member = &members[count];
        uint64_t id;

        if (has_mappings)
            unmap(member);
        if (member->id && !ioctl(member->fd, PERF_EVENT_IOC_ID, &id) && id == member->id)
            syscall(SYS_close, member->fd);
        *member = (struct member){0};
    }
}

static int try_group(struct group *group, const char *attrs, uint32_t mode, bool maps)
{
    int code = 0;

    for (size_t i = 0; !code && i < group->member_count; i++)
        code = open_member(&group->members[i], attrs + i * SEGMENT_ATTR_SIZE,
                           i ? group->members[0].fd : -1, mode, maps);
    group->is_mapped = !code && maps && map_pages(group);
    if (!code && ioctl(group->members[0].fd, PERF_EVENT_IOC_ENABLE, 0))
        code = errno;
    if (code) {
        perfrig_region_close(group->members, group->member_count, true);
        group->is_mapped = false;
    }
    return code;
}

static int open_in_mode(struct group *group, const char *attrs, uint32_t mode, bool maps)
{
    int code = try_group(group, attrs, mode, maps);

    return code && maps ? try_group(group, attrs, mode, false) : code;
}

/* The program may have fewer rights than perfrig, which planned for its own. */
static struct segment_outcome open_group(struct group *group, const char *attrs, bool maps)
{
    int code = open_in_mode(group, attrs, MODE_AS_ASKED, maps);

    if (!code)
        return (struct segment_outcome){.modes = MODE_AS_ASKED};
    if ((code == EACCES || code == EPERM) && !open_in_mode(group, attrs, MODE_USER_ONLY, maps))
        return (struct segment_outcome){.modes = MODE_USER_ONLY};
    return (struct segment_outcome){.error = (uint32_t)code};
}

void perfrig_region_open(struct thread *thread)
{
    const struct segment *segment = &perfrig_region_segment;
    const char *base = (const char *)segment->shared;
    const struct segment_group *wanted = (const void *)(base + segment->header.groups_offset);
    uint32_t first = 0;

    for (uint32_t i = 0; i < segment->header.group_count; i++) {
        struct group *group = &thread->groups[i];
        uint32_t count = wanted[i].member_count;

        *group = (struct group){.outcome.error = EINVAL};
        if (!count || count > segment->header.member_count - first)
            continue;
        group->members = thread->members + first;
        group->member_count = count;
        group->word = READING_GROUPS + i * GROUP_VALUES + first;
        group->outcome = open_group(
            group, base + segment->header.attrs_offset + (size_t)first * SEGMENT_ATTR_SIZE,
            HAS_USER_READ && wanted[i].tries_user_read);
        first += count;
    }
    thread->epoch++;
}

static inline __attribute__((always_inline)) bool read_groups(struct thread *thread,
                                                              uint64_t *reading, bool mapped)
{
    bool is_whole = true;

    for (size_t i = 0; i < perfrig_region_segment.sizes.groups; i++) {
        const struct group *group = &thread->groups[i];
        uint64_t *words = reading + group->word;

        if (group->is_mapped == mapped && !group->outcome.error)
            is_whole &= (mapped && user_read(group, words)) ||
                        kernel_read(group, thread->from_kernel, words);
    }
    return is_whole;
}

static __attribute__((noinline)) void reopen(struct thread *thread, uint64_t *reading)
{
    int usual = errno;

    perfrig_region_close(thread->members, perfrig_region_segment.header.member_count, true);
    perfrig_region_open(thread);
    if (!read_groups(thread, reading, false) || !read_groups(thread, reading, true))
        for (size_t i = 0; i < perfrig_region_segment.sizes.groups; i++)
            thread->groups[i].outcome.error = EIO;
    errno = usual;
}

void perfrig_region_read(struct thread *thread, uint64_t *reading, bool is_end)
{
    struct timespec now;

    if (!read_groups(thread, reading, is_end))
        reopen(thread, reading);
    clock_gettime(CLOCK_MONOTONIC, &now);
    reading[READING_WALL] = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    if (!read_groups(thread, reading, !is_end))
        reopen(thread, reading);
}
