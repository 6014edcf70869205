/* How a thread reads a group of its own, for regions and for libperfrig's counters. */
#ifndef SDK_REGION_GROUP_READ_H
#define SDK_REGION_GROUP_READ_H

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user_read.h"

static inline void unmap(struct member *member)
{
    if (member->page)
        munmap((void *)member->page, (size_t)getpagesize());
    member->page = NULL;
}

static inline bool map_pages(struct group *group)
{
    bool is_readable = true;

    for (uint32_t i = 0; is_readable && i < group->member_count; i++) {
        struct member *member = &group->members[i];
        void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, member->fd, 0);

        member->page = page == MAP_FAILED ? NULL : page;
        is_readable = member->page && member->page->cap_user_rdpmc;
    }
    for (uint32_t i = 0; !is_readable && i < group->member_count; i++)
        unmap(&group->members[i]);
    return is_readable;
}

/* Not read(), at which a thread can be cancelled. */
static inline long read_plainly(int fd, void *buffer, size_t size)
{
#if defined(__x86_64__) && !defined(__ILP32__)
    /* Inline: after a system call, each return to a caller is mispredicted. */
    long result = SYS_read;

    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"((long)fd), "S"(buffer), "d"(size)
                     : "rcx", "r11", "memory");
    return result;
#else
    int usual = errno;
    long result = syscall(SYS_read, fd, buffer, size);

    if (result < 0)
        errno = usual;
    return result;
#endif
}

static inline bool kernel_read(const struct group *group, uint64_t *buffer, uint64_t *words)
{
    size_t size = (KERNEL_VALUES + 2 * (size_t)group->member_count) * sizeof(*buffer);

    if (read_plainly(group->members[0].fd, buffer, size) != (long)size ||
        buffer[KERNEL_VALUES + 1] != group->members[0].id)
        return false;
    words[GROUP_ENABLED] = buffer[KERNEL_ENABLED];
    words[GROUP_WAITED] = buffer[KERNEL_ENABLED] - buffer[KERNEL_RUNNING];
    for (size_t i = 0; i < group->member_count; i++)
        words[GROUP_VALUES + i] = buffer[KERNEL_VALUES + 2 * i];
    return true;
}

#endif
