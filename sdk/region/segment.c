/* Finds perfrig's segment, or says that it cannot. */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "internal.h"

struct segment perfrig_region_segment;

static int missed_id;
static uint64_t missed_token; /* 0 unless perfrig has yet to hear of a miss */

static bool fits(uint64_t offset, uint64_t count, uint64_t item_size, size_t size)
{
    return offset % sizeof(uint64_t) == 0 && offset + count * item_size <= size;
}

static bool is_ours(const struct segment_header *header, uint64_t token, size_t size)
{
    return header->magic == SEGMENT_MAGIC && header->token == token &&
           header->version == SEGMENT_VERSION &&
           fits(header->groups_offset, header->group_count, sizeof(struct segment_group), size) &&
           fits(header->attrs_offset, header->member_count, SEGMENT_ATTR_SIZE, size) &&
           fits(header->entries_offset, header->entry_limit, header->entry_size, size) &&
           header->entry_size >=
               segment_entry_size(segment_sizes(header->group_count, header->member_count));
}

static bool map(int id, uint64_t token)
{
    struct shmid_ds status;

    if (shmctl(id, IPC_STAT, &status) || status.shm_segsz < sizeof(struct segment_header))
        return false;

    struct segment_header *shared = shmat(id, NULL, 0);
    if ((intptr_t)shared == -1)
        return false;

    struct segment_header header = *shared;
    if (!is_ours(&header, token, status.shm_segsz)) {
        shmdt(shared);
        return false;
    }
    madvise(shared, status.shm_segsz, MADV_DONTDUMP);
    perfrig_region_segment =
        (struct segment){shared, header, segment_sizes(header.group_count, header.member_count)};
    return true;
}

bool perfrig_region_map(void)
{
    char *end;
    int id = (int)strtoul(secure_getenv(SEGMENT_VARIABLE) ?: "", &end, 16);
    uint64_t token = *end == ':' ? strtoull(end + 1, NULL, 16) : 0;

    if (token && map(id, token))
        return true;
    missed_id = id;
    missed_token = token;
    return false;
}

bool perfrig_region_has_miss(void)
{
    return __atomic_load_n(&missed_token, __ATOMIC_RELAXED);
}

void perfrig_region_report_miss(void)
{
    static const char warning[] = "perfrig: this process's regions are not counted: it cannot "
                                  "reach perfrig's System V shared memory\n";
    uint64_t token = __atomic_exchange_n(&missed_token, 0, __ATOMIC_RELAXED);
    struct sockaddr_un address;

    if (!token)
        return;

    /* Plain system calls, at which a thread cannot be cancelled. A full queue says enough. */
    socklen_t length = segment_complaint_address(missed_id, token, &address);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || (syscall(SYS_sendto, fd, &token, sizeof(token), 0, &address, length) < 0 &&
                   errno != EAGAIN))
        syscall(SYS_write, STDERR_FILENO, warning, sizeof(warning) - 1);
    if (fd >= 0)
        syscall(SYS_close, fd);
}

void perfrig_region_complain(enum segment_trouble trouble)
{
    __atomic_fetch_or(&perfrig_region_segment.shared->troubles, trouble, __ATOMIC_RELAXED);
}
