#include "measure/counters/inheritance.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include "measure/counters/perf.h"

#define RING_BYTES ((size_t)256 * 1024)

/* A switch record, as the markers ask for it. */
struct report {
    struct perf_event_header header;
    int pid, tid;
    uint64_t id;
};

int inheritance_open(struct inheritance *inheritance, const struct cpuset *cpus)
{
    CPUSET_FOREACH (cpu, cpus) {
        if (!VEC_PUSH(&inheritance->arena, &inheritance->rings, (struct marker_ring){.cpu = cpu}))
            return ENOMEM;

        struct marker_ring *ring = &inheritance->rings.items[inheritance->rings.count - 1];
        ring->fd = perf_open_dummy(PERFRIG_ATTR_DISABLED, 0, cpu);
        int code = ring->fd < 0 ? errno : ring_map(&ring->ring, ring->fd, RING_BYTES, false);
        if (code)
            return code;
    }
    return 0;
}

int inheritance_mark(struct inheritance *inheritance, int tid, bool is_second)
{
    const uint64_t flags =
        PERFRIG_ATTR_INHERIT | PERFRIG_ATTR_CONTEXT_SWITCH | PERFRIG_ATTR_SAMPLE_ID_ALL;
    struct marker *marker = ARENA_NEW(&inheritance->arena, struct marker);

    if (!marker || !VEC_PUSH(&inheritance->arena, &inheritance->markers, marker))
        return ENOMEM;
    *marker =
        (struct marker){.tid = tid, .is_second = is_second, .number = inheritance->markers.count};
    VEC_FOREACH (ring, &inheritance->rings) {
        uint64_t id;

        if (!VEC_PUSH(&inheritance->arena, &marker->fds, -1))
            return ENOMEM;

        int fd = marker->fds.items[marker->fds.count - 1] = perf_open_dummy(flags, tid, ring->cpu);
        if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ||
            ioctl(fd, PERF_EVENT_IOC_ID, &id))
            return errno == ESRCH ? 0 : errno;

        void **entry = map_slot(&inheritance->by_id, &id, sizeof(id));
        if (!entry)
            return ENOMEM;
        *entry = marker;
    }
    return 0;
}

int inheritance_collect(struct inheritance *inheritance)
{
    VEC_FOREACH (ring, &inheritance->rings) {
        struct report report;

        /* A ring that is nearly full may have dropped a record that it has not yet told of. */
        if (ring_waiting(&ring->ring) > RING_BYTES - 4 * sizeof(report))
            return ENOBUFS;
        for (size_t left = ring_waiting(&ring->ring); left; left -= sizeof(report)) {
            ring_take(&ring->ring, &report, sizeof(report));
            if (report.header.type != PERF_RECORD_SWITCH)
                return ENOBUFS;

            struct marker *marker = map_get(&inheritance->by_id, &report.id, sizeof(report.id));
            void **entry = map_slot(&inheritance->by_tid, &report.tid, sizeof(report.tid));
            if (!entry)
                return ENOMEM;

            const struct marker *known = *entry;
            if (marker && (!known || known->number < marker->number))
                *entry = marker;
        }
    }
    return 0;
}

const struct marker *inheritance_find(const struct inheritance *inheritance, int tid)
{
    const struct marker *marker = map_get(&inheritance->by_tid, &tid, sizeof(tid));

    return marker && marker->tid ? marker : NULL;
}

static void close_marker(struct marker *marker)
{
    VEC_FOREACH (fd, &marker->fds)
        close_fd(fd);
    marker->tid = 0;
}

void inheritance_unmark(struct inheritance *inheritance, int tid)
{
    VEC_FOREACH (marker, &inheritance->markers)
        if ((*marker)->tid == tid)
            close_marker(*marker);
}

void inheritance_close(struct inheritance *inheritance)
{
    VEC_FOREACH (marker, &inheritance->markers)
        close_marker(*marker);
    VEC_FOREACH (ring, &inheritance->rings) {
        ring_unmap(&ring->ring);
        close_fd(&ring->fd);
    }
    map_free(&inheritance->by_id);
    map_free(&inheritance->by_tid);
    arena_free(&inheritance->arena);
    *inheritance = (struct inheritance){0};
}
