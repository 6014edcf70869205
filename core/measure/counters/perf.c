#include "measure/counters/perf.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <perfrig/sample.h>

#define USUAL_ATTR_SIZE 128
/* A group cannot be read while a task that has inherited it is being made or torn down. */
#define READ_ATTEMPTS 1000

uint32_t perf_attr_size(const struct perfrig_attr *attr)
{
    const unsigned char *bytes = (const unsigned char *)attr;
    size_t size = sizeof(*attr);

    while (size > USUAL_ATTR_SIZE && !bytes[size - 1])
        size--;
    return (uint32_t)roundup(size, sizeof(uint64_t));
}

/* The kernel declares the flags as bit fields, which a big-endian machine fills from the top. */
static uint64_t kernel_flags(uint64_t flags)
{
    if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
        return flags;

    uint64_t turned = (flags & PERFRIG_ATTR_PRECISE_MASK) << (62 - 2 * PERFRIG_ATTR_PRECISE_SHIFT);
    for (unsigned bit = 0; bit < 64; bit++)
        turned |= ((flags & ~PERFRIG_ATTR_PRECISE_MASK) >> bit & 1) << (63 - bit);
    return turned;
}

struct perfrig_attr perf_attr_for_kernel(const struct perfrig_attr *attr)
{
    struct perfrig_attr copy = *attr;

    copy.size = perf_attr_size(attr);
    copy.flags = kernel_flags(attr->flags);
    return copy;
}

static bool raise_descriptor_limit(void)
{
    struct rlimit limit;
    bool raised = !getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur < limit.rlim_max &&
                  !setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});

    errno = EMFILE;
    return raised;
}

int perf_open(const struct perfrig_attr *attr, struct perf_place place)
{
    unsigned long flags = PERF_FLAG_FD_CLOEXEC | (place.is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
    struct perfrig_attr copy = perf_attr_for_kernel(attr); /* the kernel may write to it */
    long fd;

    do
        fd = syscall(SYS_perf_event_open, &copy, place.pid, place.cpu, place.group_fd, flags);
    while (fd < 0 && errno == EMFILE && raise_descriptor_limit());
    return (int)fd;
}

int perf_open_dummy(uint64_t flags, int tid, int cpu)
{
    const struct perfrig_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .flags = flags | PERFRIG_ATTR_EXCLUDE_KERNEL,
        .sample_type = PERFRIG_FIELD_TID | PERFRIG_FIELD_IDENTIFIER,
    };

    return perf_open(&attr, (struct perf_place){tid, cpu, -1, false});
}

int perf_try(const struct perfrig_attr *attr, struct perf_place place)
{
    AUTO_CLOSE int fd = perf_open(attr, place);

    return fd < 0 ? errno : 0;
}

struct perf_reading perf_parse(const uint64_t *words, size_t word_count, uint64_t read_format,
                               struct perf_value *values, size_t capacity)
{
    bool has_lost = read_format & PERFRIG_READ_LOST;
    size_t stride = 2 + has_lost;

    if (word_count < (size_t)4 + has_lost)
        return (struct perf_reading){0};

    struct perf_reading reading = {words[1], words[2], 1};
    if (!(read_format & PERFRIG_READ_GROUP)) {
        values[0] = (struct perf_value){words[0], words[3], has_lost ? words[4] : 0};
        return reading;
    }
    reading.count = MIN(MIN(words[0], (word_count - 3) / stride), capacity);
    for (size_t i = 0; i < reading.count; i++) {
        const uint64_t *value = words + 3 + i * stride;

        values[i] = (struct perf_value){value[0], value[1], has_lost ? value[2] : 0};
    }
    return reading;
}

int perf_read(int fd, uint64_t read_format, struct perf_value *values, size_t capacity,
              struct perf_reading *reading)
{
    uint64_t words[PERF_READ_WORDS];
    ssize_t size;

    for (int attempt = 0; (size = read(fd, words, sizeof(words))) < 0; attempt++) {
        if ((errno != ECHILD && errno != EINTR) || attempt == READ_ATTEMPTS)
            return errno;
        usleep((useconds_t)attempt);
    }
    *reading = perf_parse(words, (size_t)size / sizeof(*words), read_format, values, capacity);
    return 0;
}
